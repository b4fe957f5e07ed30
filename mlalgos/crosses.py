"""Sums, differences, products and ratios of pairs of columns. A tree cuts one column at a time, so it needs many
cuts to follow any of these."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

_LEADING = 12
_CHOOSING_ROWS = 4_000


class Crosses:
    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        skip: Sequence[int],
        most: int,
        gains: Callable[[np.ndarray, np.ndarray], np.ndarray],
    ) -> None:
        """`gains` says what each column is worth to a quick model: it picks the columns to cross, then the crosses."""
        X, y = X[:: (step := len(X) // _CHOOSING_ROWS + 1)], y[::step]
        ranked = (int(column) for column in np.argsort(-gains(X, y), kind="stable") if column not in skip)
        leading = [column for column in ranked if len(np.unique(X[:200, column])) > 4][:_LEADING]
        self.pairs = np.array(list(combinations(leading, 2)), int).reshape(-1, 2)
        low, high = (
            np.nan_to_num(np.nanquantile(X[:, self.pairs.ravel()], [0.05, 0.95], axis=0)).reshape(2, -1, 2)
            if leading[1:]
            else np.zeros((2, 0, 2))
        )
        spread = np.where(high > low, high - low, 1)
        # Columns of like spread are probably in one unit, and are joined as they are.
        balance = spread[:, 0] / spread[:, 1]
        self.balance = np.where((balance > 0.5) & (balance < 2), 1, balance).astype(np.float32)
        self.chosen = np.arange(4 * len(self.pairs))
        worth = gains(self.transform(X), y)[X.shape[1] :]
        self.chosen = np.sort(np.argsort(-worth, kind="stable")[: min(most, np.count_nonzero(worth))])

    def transform(self, X: np.ndarray) -> np.ndarray:
        way, pair = np.divmod(self.chosen, max(1, len(self.pairs)))
        a, b = (np.asarray(X, np.float32)[:, self.pairs[pair, side]] for side in (0, 1))
        with np.errstate(all="ignore"):
            crossed = np.choose(way, [a + self.balance[pair] * b, a - self.balance[pair] * b, a * b, a / b])
        return np.hstack([X, np.clip(crossed, -1e30, 1e30)], dtype=np.float32)
