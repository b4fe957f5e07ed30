"""New columns for trees, which cut one column at a time and so need many cuts to follow a ratio or a slanted line."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

# Fits a quick model, or with `True` a rougher one, and gives each column's gains to it and each row's residual.
Probe = Callable[[np.ndarray, np.ndarray, bool], tuple[np.ndarray, np.ndarray]]

_LEADING, _SCANNED, _FOUND = 10, 64, 100
_CHOOSING_ROWS, _SCANNING_ROWS, _BINS = 4_000, 1_500, 16
_HUGE = 1e30
_ROTATED_COLUMNS, _ROTATED_CLASSES = 300, 10


class Crosses:
    """The most useful sums, differences, products and ratios of two columns."""

    def __init__(self, X: np.ndarray, y: np.ndarray, skip: Sequence[int], most: int, probe: Probe) -> None:
        X, y = X[:: (step := len(X) // _CHOOSING_ROWS + 1)], y[::step]
        varied = np.count_nonzero(np.diff(np.sort(np.nan_to_num(X[:500]), axis=0), axis=0), axis=0) > 3
        varied[list(skip)] = False
        self.chosen = np.empty(0, int)
        if varied.sum() < 2:
            return
        gains, residuals = probe(X, y, True)
        ranked = np.argsort(-gains, kind="stable")
        columns = ranked[varied[ranked]][:_SCANNED]
        self.pairs = np.array(list(combinations(columns, 2)))
        spread = np.ones(X.shape[1])
        spread[columns] = np.ptp(np.nanquantile(X[:, columns], [0.05, 0.95], axis=0), axis=0)
        # Columns of like spread are probably in one unit, and are joined as they are.
        balance = np.divide(*np.where(spread > 0, spread, 1)[self.pairs].T)
        self.balance = np.where((balance > 0.2) & (balance < 5), 1, balance).astype(np.float32)
        self.chosen = np.flatnonzero(np.tile(np.isin(self.pairs, columns[:_LEADING]).all(axis=1), 4))
        if len(columns) > _LEADING:
            # Two columns that say nothing alone may say much together.
            self.chosen = np.union1d(
                self.chosen, np.argsort(-self._residual_spread(X, residuals), kind="stable")[:_FOUND]
            )
        gains = probe(np.hstack([X, self(X)]), y, False)[0][X.shape[1] :]
        self.chosen = np.sort(self.chosen[np.argsort(-gains, kind="stable")[: min(most, np.count_nonzero(gains))]])

    def _residual_spread(self, X: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """For every cross, how unevenly the residuals fall among its quantiles. Rows with large ones are favoured."""
        random, size = np.random.default_rng(0), np.abs(residuals) + 0.2 * np.abs(residuals).mean() + 1e-12
        chances = np.minimum(1, _SCANNING_ROWS * size / size.sum())
        rows = random.permutation(np.flatnonzero(random.random(len(X)) < chances))
        rows = rows[: len(rows) // _BINS * _BINS]
        pulls, columns, parts = (residuals / chances)[rows], np.ascontiguousarray(X[rows].T), []
        for start in range(0, len(self.pairs), 32):
            pairs, balance = self.pairs[start : start + 32], self.balance[start : start + 32, None]
            crossed = np.nan_to_num(_operations(columns[pairs[:, 0]], columns[pairs[:, 1]], balance), nan=_HUGE)
            sums = pulls[np.argsort(crossed)].reshape(4, len(pairs), _BINS, len(rows) // _BINS).sum(axis=3)
            parts.append(sums.var(axis=2))
        return np.hstack(parts).ravel()

    def __call__(self, X: np.ndarray) -> np.ndarray:
        crossed = np.empty((len(X), len(self.chosen)), np.float32)
        if len(self.chosen):
            operation, pair = np.divmod(self.chosen, len(self.pairs))
            for start in range(0, len(X), 50_000):
                a, b = (X[start : start + 50_000, self.pairs[pair, side]].T.astype(np.float32) for side in (0, 1))
                results = np.array(_operations(a, b, self.balance[pair, None]))[operation, np.arange(len(pair))]
                crossed[start : start + 50_000] = np.clip(results, -_HUGE, _HUGE).T
        return crossed


def _operations(a: np.ndarray, b: np.ndarray, balance: np.ndarray) -> list[np.ndarray]:
    with np.errstate(all="ignore"):
        return [a + balance * b, a - balance * b, a * b, a / b]


class Rotations:
    """The leading principal components of the numbers, and their best linear score for the target or each class."""

    def __init__(self, X: np.ndarray, y: np.ndarray, skip: Sequence[int], components: int, classes: int) -> None:
        X, y = X[:: (step := len(X) // (5 * _CHOOSING_ROWS) + 1)], y[::step]
        self.columns = np.setdiff1d(np.flatnonzero(~np.isnan(X).all(axis=0)), skip)[:_ROTATED_COLUMNS]
        self.bounds = np.nanquantile(X[:, self.columns], [0.01, 0.5, 0.99], axis=0).reshape(3, len(self.columns))
        numbers = self._winsorised(X)
        spread = np.where(np.ptp(numbers, axis=0) > 0, numbers.std(axis=0), np.inf)
        numbers = (numbers - numbers.mean(axis=0)) / spread
        targets = y[:, None] == np.arange(classes == 2, min(classes, _ROTATED_CLASSES)) if classes else y[:, None]
        gram = numbers.T @ numbers
        # A firm ridge, since the trees are grown on these same rows and would trust an overfitted score.
        scores = np.linalg.solve(gram + (0.02 * len(X) + 10 * len(gram)) * np.eye(len(gram)), numbers.T @ targets)
        self.directions = np.hstack([np.linalg.eigh(gram)[1][:, ::-1][:, :components], scores]) / spread[:, None]

    def _winsorised(self, X: np.ndarray) -> np.ndarray:
        numbers, (low, middle, high) = X[:, self.columns], self.bounds
        return np.where(np.isnan(numbers), middle, np.clip(numbers, low, high)).astype(float)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        blocks = (X[start : start + 50_000] for start in range(0, len(X), 50_000))
        return np.vstack([self._winsorised(block) @ self.directions for block in blocks], dtype=np.float32)
