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
_HASH_BITS = 52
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
    def _columns(self) -> np.ndarray:
        """Each cross's columns. -1 pads the shorter ones."""
        depth = max(map(len, self._crosses), default=0)
        padded = [[*cross, *[-1] * (depth - len(cross))] for cross in self._crosses]
        return np.array(padded, int).reshape(len(padded), depth)

    def _keys(self, codes: np.ndarray) -> np.ndarray:
        """Crosses x rows: the cross's number in the first bits, and then a hash of the row's levels."""
        cells = codes.T.astype(np.uint64) + (np.arange(1, codes.shape[1] + 1, dtype=np.uint64)[:, None] << 32)
        hashed = np.zeros((len(cells) + 1, len(codes)), np.uint64)
        hashed[:-1] = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
        keys = np.zeros((len(self._crosses), len(codes)), np.uint64)
        for columns in self._columns.T:
            keys += hashed[columns]
        keys >>= 64 - _HASH_BITS
        keys |= np.arange(len(keys), dtype=np.uint64)[:, None] << _HASH_BITS
        return keys

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """The keys in order and their sums, each with a last entry for none; where each run of leading bits starts."""
        keys, sums = [], []
        for of_cross in self._keys(self._codes):
            groups, seen = pd.factorize(of_cross)
            keys.append(seen[order := np.argsort(seen)])
            sums.append(np.column_stack([np.bincount(groups, amounts)[order] for amounts in self._amounts.T]))
        bits = max(map(len, keys), default=0).bit_length()
        every = np.concatenate([*keys, [np.iinfo(np.uint64).max]], dtype=np.uint64, casting="unsafe")
        sizes = np.bincount((every[:-1] >> (_HASH_BITS - bits)).view(np.int64), minlength=len(keys) << bits)
        table = np.vstack([*sums, np.zeros(self._amounts.shape[1])], dtype=np.float32)
        return every, table, (np.cumsum(sizes) - sizes).astype(np.int32), _HASH_BITS - bits

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Crosses by rows by amounts: the sums over the training rows that agree with each row on each cross."""
        keys, sums, starts, shift = self._tables
        wanted = self._keys(codes).ravel()
        # Hashes are evenly spread, so a key lies a step or two from where its leading bits start: no search is needed.
        at = starts[(wanted >> shift).view(np.int64)].astype(np.intp)
        short = np.flatnonzero(keys[at] < wanted)
        while len(short):
            at[short] += 1
            short = short[keys[at[short]] < wanted[short]]
        at[keys[at] != wanted] = -1
        return sums.take(at, axis=0).reshape(len(self._crosses), len(codes), sums.shape[1])
