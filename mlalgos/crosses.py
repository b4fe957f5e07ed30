"""New columns for trees, which cut one column at a time and so need many cuts to follow a ratio or a slanted line."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

_LEADING = 12
_CHOOSING_ROWS = 4_000
_ROTATED_COLUMNS, _ROTATED_CLASSES = 300, 10


class Crosses:
    """The most useful sums, differences, products and ratios of two columns."""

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
        varied = np.count_nonzero(np.diff(np.sort(np.nan_to_num(X[:500]), axis=0), axis=0), axis=0) > 3
        varied[list(skip)] = False
        self.chosen = np.empty(0, int)
        if varied.sum() < 2:
            return
        ranked = np.argsort(-gains(X, y), kind="stable")
        self.pairs = np.array(list(combinations(ranked[varied[ranked]][:_LEADING], 2)))
        low, high = np.nanquantile(X[:, self.pairs], [0.05, 0.95], axis=0)
        spread = np.where(high > low, high - low, 1)
        # Columns of like spread are probably in one unit, and are joined as they are.
        balance = spread[:, 0] / spread[:, 1]
        self.balance = np.where((balance > 0.5) & (balance < 2), 1, balance).astype(np.float32)
        self.chosen = np.arange(4 * len(self.pairs))
        worth = gains(np.hstack([X, self(X)]), y)[X.shape[1] :]
        self.chosen = np.sort(np.argsort(-worth, kind="stable")[: min(most, np.count_nonzero(worth))])

    def __call__(self, X: np.ndarray) -> np.ndarray:
        crossed = np.empty((len(X), len(self.chosen)), np.float32)
        if len(self.chosen):
            way, pair = np.divmod(self.chosen, len(self.pairs))
            for start in range(0, len(X), 50_000):
                a, b = (X[start : start + 50_000, self.pairs[pair, side]].astype(np.float32) for side in (0, 1))
                with np.errstate(all="ignore"):
                    ways = [a + self.balance[pair] * b, a - self.balance[pair] * b, a * b, a / b]
                crossed[start : start + 50_000] = np.clip(np.choose(way, ways), -1e30, 1e30)
        return crossed


class Rotations:
    """The leading principal components of the numbers, and their best linear score for the target or each class."""

    def __init__(self, X: np.ndarray, y: np.ndarray, skip: Sequence[int], components: int, classes: int) -> None:
        X, y = X[:: (step := len(X) // (5 * _CHOOSING_ROWS) + 1)], y[::step]
        self.columns = np.setdiff1d(np.flatnonzero(~np.isnan(X).all(axis=0)), skip)[:_ROTATED_COLUMNS]
        self.bounds = np.nanquantile(X[:, self.columns], [0.01, 0.5, 0.99], axis=0).reshape(3, len(self.columns))
        numbers = self._tamed(X)
        spread = np.where(np.ptp(numbers, axis=0) > 0, numbers.std(axis=0), np.inf)
        numbers = (numbers - numbers.mean(axis=0)) / spread
        targets = y[:, None] == np.arange(classes == 2, min(classes, _ROTATED_CLASSES)) if classes else y[:, None]
        gram = numbers.T @ numbers
        # A firm ridge, since the trees are grown on these same rows and would trust an overfitted score.
        scores = np.linalg.solve(gram + (0.02 * len(X) + 10 * len(gram)) * np.eye(len(gram)), numbers.T @ targets)
        self.directions = np.hstack([np.linalg.eigh(gram)[1][:, ::-1][:, :components], scores]) / spread[:, None]

    def _tamed(self, X: np.ndarray) -> np.ndarray:
        numbers, (low, middle, high) = X[:, self.columns], self.bounds
        return np.where(np.isnan(numbers), middle, np.clip(numbers, low, high)).astype(float)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        blocks = (X[start : start + 50_000] for start in range(0, len(X), 50_000))
        return np.vstack([self._tamed(block) @ self.directions for block in blocks], dtype=np.float32)
