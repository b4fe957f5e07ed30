"""Columns as levels, their crosses, and sums over the training rows that share one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tasks.model.encoding.features import Featurizer

Cross = tuple[int, ...]  # of columns of `Levels`; one column is a cross too

FEW_LEVELS = 32  # up to this, trees find a column's own effect unaided
_BANDS = 8
_MOST_COLUMNS = 60
_RADIX = np.uint64(0x9E3779B97F4A7C15)


def are_codes(values: np.ndarray) -> bool:
    """Whether they are whole numbers that repeat."""
    known = values[~np.isnan(values)]
    return not (known % 1).any() and 1 < len(pd.unique(values)) <= 0.6 * len(values)


class Levels:
    """Categories and repeating whole numbers as they are, and other numbers in bands. A new level is 0."""

    def __init__(self, source: Featurizer, values: np.ndarray) -> None:
        exact = [c for c in range(values.shape[1]) if c in source.levels or are_codes(values[:, c])]
        # Categories first, and the more levels the sooner: those are what the trees lose most on.
        exact.sort(key=lambda column: (column not in source.levels, -len(pd.unique(values[:, column]))))
        others = np.setdiff1d(np.flatnonzero(~np.isnan(values).all(axis=0)), exact).tolist()
        self.columns = [*exact, *others][:_MOST_COLUMNS]
        self.exact = min(len(exact), _MOST_COLUMNS)  # how many of the first columns are not in bands
        self.names = [source.names[column] for column in self.columns]
        self._known = [np.unique(values[:, column]) for column in self.columns[: self.exact]]
        cuts = np.arange(1, _BANDS) / _BANDS
        self._edges = [np.append(np.nanquantile(values[:, c], cuts), np.inf) for c in self.columns[self.exact :]]

    def transform(self, values: np.ndarray) -> np.ndarray:
        codes = np.empty((len(values), len(self.columns)), np.uint32, order="F")
        for index, known in enumerate(self._known):
            cells = values[:, self.columns[index]]
            after = np.searchsorted(known, cells, "right")
            codes[:, index] = np.where(after > np.searchsorted(known, cells), after, 0)
        for index, edges in enumerate(self._edges, self.exact):
            codes[:, index] = np.searchsorted(edges, values[:, self.columns[index]]) + 1
        return codes


def cross_keys(codes: np.ndarray, cross: Cross) -> np.ndarray:
    keys = np.zeros(len(codes), np.uint64)
    for column in cross:
        keys = (keys + (keys >> np.uint64(31)) + codes[:, column]) * _RADIX
    return keys


def groups_of(codes: np.ndarray, cross: Cross) -> np.ndarray:
    return pd.factorize(cross_keys(codes, cross))[0]


class LevelKernel:
    """Between two rows, the share of the crosses on which they agree, times `weight`."""

    def __init__(self, codes: np.ndarray, crosses: Sequence[Cross], weight: float = 1.0) -> None:
        self.each = weight / max(1, len(crosses))
        columns, width = np.empty((len(codes), len(crosses)), np.int32), 0
        for index, cross in enumerate(crosses):
            columns[:, index] = groups_of(codes, cross) + width
            width = int(columns[:, index].max()) + 1
        ends = np.arange(len(codes) + 1) * len(crosses)
        self._hot = sparse.csr_matrix((np.ones(columns.size, np.float32), columns.ravel(), ends), (len(codes), width))

    def __call__(self, duals: np.ndarray) -> np.ndarray:
        return self.each * (self._hot @ (self._hot.T @ duals))


class LevelSums:
    """Keeps the training rows' codes, and makes its tables from them when first asked: they are far larger."""

    def __init__(self, codes: np.ndarray, crosses: Sequence[Cross], amounts: np.ndarray) -> None:
        self._codes = codes.astype(np.min_scalar_type(codes.max(initial=0)))
        self._crosses, self._amounts = list(crosses), amounts.astype(np.float32)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_tables"}

    @cached_property
    def _tables(self) -> list[tuple[np.ndarray, np.ndarray]]:
        tables = []
        for cross in self._crosses:
            keys, groups = np.unique(cross_keys(self._codes, cross), return_inverse=True)
            sums = [np.bincount(groups, amounts, len(keys) + 1) for amounts in self._amounts.T]
            tables.append((keys, np.column_stack(sums).astype(np.float32)))
        return tables

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Crosses by rows by amounts: the sums over the training rows that agree with each row on each cross."""
        found = np.empty((len(self._crosses), len(codes), self._amounts.shape[1]), np.float32)
        for index, (cross, (keys, sums)) in enumerate(zip(self._crosses, self._tables, strict=True)):
            wanted = cross_keys(codes, cross)
            at = keys.searchsorted(wanted)
            found[index] = sums[np.where(keys.take(at, mode="clip") == wanted, at, -1)]
        return found
