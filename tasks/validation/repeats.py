"""Rows by their content: which repeat, and which must stay on one side of a split."""

import numpy as np
import pandas as pd

from tasks.model.parsing.levels import level_key

_MIX = np.uint64(0x9E3779B97F4A7C15)
_MANY_LEVELS = 50_000


def mix(hashes: np.ndarray, more: np.ndarray) -> np.ndarray:
    mixed = (hashes ^ more.astype(np.uint64, copy=False)) * _MIX
    return mixed ^ (mixed >> np.uint64(29))


def cell_hashes(cells: pd.Series) -> np.ndarray:
    """Equal for equal values, in whatever file format or row order they came."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = cells.cat.categories.tolist()
        keys = np.array([*(levels if len(levels) > _MANY_LEVELS else map(level_key, levels)), ""], object)
        return pd.util.hash_array(keys, categorize=False)[cells.cat.codes.to_numpy()]
    if cells.dtype.kind == "f":
        # The last bits differ between a number and its decimal spelling.
        bits = np.where(np.isnan(values := cells.to_numpy()), np.nan, values + 0.0).view(np.uint64)
        return (bits + np.uint64(1 << 9)) >> np.uint64(10)
    return pd.util.hash_pandas_object(cells, index=False).to_numpy()


def row_hashes(frame: pd.DataFrame, names: list[str]) -> np.ndarray:
    hashes = np.ones(len(frame), np.uint64)
    for name in sorted(names):
        hashes = mix(hashes, cell_hashes(frame[name]))
    return hashes


def occurrence(hashes: np.ndarray) -> np.ndarray:
    """How many equal rows come before each row."""
    return pd.Series(hashes).groupby(hashes, sort=False).cumcount().to_numpy()


def whole_copies(hashes: np.ndarray) -> tuple[int, np.ndarray | None]:
    """How many times over the table holds itself, and a mask for one copy."""
    codes, seen = pd.factorize(hashes)
    counts = np.bincount(codes)
    copies = int(np.gcd.reduce(counts))
    # A few patterns, each repeated alike, are a designed experiment.
    if copies == 1 or len(seen) < 30:
        return 1, None
    return copies, occurrence(hashes) < counts[codes] // copies


def identities(frame: pd.DataFrame, names: list[str], hashes: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, int, int]:
    """A key for each row that copies share; and the counts of such copies and of natural repeats.

    A repeat is natural if chance would produce it, or if it is a mass of rows, such as all zeros. Natural repeats
    will come again next month, so each gets a key of its own and may fall on either side of a split.
    """
    codes, seen = pd.factorize(hashes)
    if len(seen) == len(hashes):
        return hashes, 0, 0
    sizes = np.bincount(codes)
    repeated = np.flatnonzero(sizes[codes] > 1)
    chance = np.full(len(repeated), float(len(hashes)))
    for name in names:
        values = pd.factorize(frame[name])[0] + 1
        chance *= np.bincount(values)[values[repeated]] / len(hashes)
        if chance.max() < 0.05:
            break
    mass = sizes[codes[repeated]] > max(50, 0.02 * len(hashes), 3 * np.median(sizes))
    natural = repeated[(chance >= 0.05) | mass]
    keys = hashes.copy()
    labelled = mix(hashes[natural], pd.util.hash_array(y[natural]))
    keys[natural] = mix(labelled, occurrence(labelled) + 1)
    copies = len(keys) - len(pd.unique(keys))
    return keys, copies, len(hashes) - len(seen) - copies


def joined_units(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Groups, joined where they hold copies of one row; unless that chains most of the table into one."""
    groups, copies = pd.factorize(groups)[0], pd.factorize(keys)[0]
    joined = components(groups, copies + groups.max() + 1, groups.max() + copies.max() + 2)[groups]
    return joined if np.bincount(joined).max() <= max(len(keys) / 4, np.bincount(groups).max()) else groups


def components(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """A number for each of `size` things, shared by those that a chain of these pairs links."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), (size, size))
    return connected_components(links, directed=False)[1]


def target_distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For pairs of rows: whether their classes differ, or the square of the gap between their numbers."""
    return (one != other).astype(float) if one.dtype.kind == "i" else (one - other) ** 2
