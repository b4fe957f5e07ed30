"""What resamplers share: checking the input, and working out how many rows each class should have."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from mlalgos.base import BlanksAllowed, standardised

# Growing many rare classes to the size of the largest could multiply a table many times over.
_MAX_GROWTH, _FREE_ROWS = 3, 100_000
_LEVELS = 30


class Resampler(BlanksAllowed, BaseEstimator):
    """`ratio` is the size of a rare class over that of the largest. `counts` gives sizes by label, and wins."""

    grows = True

    def __init__(self, ratio: float = 1.0, counts: Mapping[Any, int] | None = None, random_state: int = 0) -> None:
        self.ratio = ratio
        self.counts = counts
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Resampler:
        self._checked(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        return self._resample(*self._checked(X, y), np.random.default_rng(self.random_state))

    def _checked(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", dtype=[np.float64, np.float32])
        if not 0 < self.ratio <= 1:
            raise ValueError(f"ratio must be above 0 and at most 1, not {self.ratio}")
        labels, sizes = np.unique(y, return_counts=True)
        if self.counts is not None:
            wanted = np.array([self.counts.get(label, size) for label, size in zip(labels, sizes, strict=True)])
        elif self.grows:
            extra = np.maximum(0, round(sizes.max() * self.ratio) - sizes)
            room = max(_FREE_ROWS, (_MAX_GROWTH - 1) * len(y))
            wanted = sizes + (extra if extra.sum() <= room else extra * room // extra.sum())
        else:
            # One tiny class among many must not shrink them all to nothing.
            floor = sizes.min() if len(sizes) == 2 else max(sizes.min(), 30)
            wanted = np.minimum(sizes, round(floor / self.ratio))
        self.sizes_ = dict(zip(labels.tolist(), wanted.tolist(), strict=True))
        return X, y

    def _resample(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError


def distance_space(X: np.ndarray, categorical: list[int]) -> np.ndarray:
    """Rows whose squared distance is that of their standardised numbers, plus 1 for each level that differs.

    Only a column's commonest levels get a dimension, so that the width does not grow with the number of levels.
    """
    parts = [standardised(np.delete(X, categorical, axis=1))]
    for column in X[:, categorical].T:
        levels, counts = np.unique(column, return_counts=True)
        common = levels[np.argsort(-counts, kind="stable")[:_LEVELS]]
        parts.append((column[:, None] == common) * np.float32(0.5**0.5))
    return np.hstack(parts)
