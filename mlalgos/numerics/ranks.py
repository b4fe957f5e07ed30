"""Two ways to tame outliers: squashing, and the normal scores of ranks, which also undo skew."""

import numpy as np
from scipy.special import ndtri

_KNOTS = 100


def squashed(X: np.ndarray, farthest: float) -> np.ndarray:
    """Nearly unchanged near 0, and never beyond `farthest`."""
    return X / np.hypot(1, X / farthest)


class NormalScores:
    """Leaves two-valued columns alone. On a few rows it is many times faster than QuantileTransformer."""

    def __init__(self, X: np.ndarray, weights: np.ndarray | None = None) -> None:
        shares = (np.arange(_KNOTS) + 0.5) / _KNOTS
        scores = ndtri(shares)
        self.knots: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        if weights is None or not X.size:
            table = np.sort(X, axis=0)[(shares * len(X)).astype(int)]
        else:
            table = np.quantile(X, shares, axis=0, weights=weights, method="inverted_cdf")
        for column, quantiles in enumerate(table.T):
            knots, which = np.unique(quantiles, return_inverse=True)
            if len(knots) > 2:
                self.knots[column] = knots, np.bincount(which, scores) / np.bincount(which)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        ranked = X.copy(order="F")
        for column, (knots, scores) in self.knots.items():
            ranked[:, column] = np.interp(ranked[:, column], knots, scores)
        return ranked
