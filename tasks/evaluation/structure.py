"""Columns that may hold groups or a time that the run was not told of. Nothing is fitted here."""

import re

import numpy as np
import pandas as pd

from tasks.validation.dataset import Dataset
from tasks.validation.identifiers import named_like_id
from tasks.validation.repeats import target_distance

_FEWEST_GROUPS = 20
_MANY_GROUPS, _SMALL_GROUP = 100, 50  # a feature with fewer and larger levels is a category, whose levels come again
_LARGEST_SHARE = 0.2
_SCREENED_ROWS = 20_000
_LEAST_LIKENESS = 0.03
_TIME_WORD = re.compile(r"date|time|year|month|week|day|period|quarter|epoch|(^|_)(t|ts|dt|yr)$", re.IGNORECASE)
_BIRTH = re.compile(r"birth|born|(^|[\W_])dob($|[\W_])", re.IGNORECASE)


def group_columns(data: Dataset, train: np.ndarray, seed: int) -> list[str]:
    """Columns whose values repeat like entities and whose rows share their target, the likeliest first."""
    y, units, likeness = data.y[train], data.units[train], {}
    # Ranks, so that a few large targets do not decide.
    y = y if data.target.labels else pd.Series(y).rank().to_numpy()
    for name, role in data.roles.items():
        if role in ("target", "group", "time", "weight", "constant", "leak"):
            continue
        cells = data.frame[name].iloc[train]
        groups = group_codes(cells)
        sizes = np.bincount(groups[cells.notna()])
        labelled = role != "feature" or named_like_id(name)
        fewest = _FEWEST_GROUPS if labelled else np.clip(len(train) / _SMALL_GROUP, _FEWEST_GROUPS, _MANY_GROUPS)
        repeated = sizes[sizes > 1].sum() / len(train)
        if len(sizes) < fewest or repeated < 0.2 or sizes.max() > _LARGEST_SHARE * len(train):
            continue
        # Job titles are many, but a few of them hold most rows. This counts groups as if they were all of one size.
        if not labelled and sizes.sum() ** 2 / (sizes**2).sum() < 0.8 * fewest:
            continue
        rows = sample_groups(groups, _SCREENED_ROWS, seed)
        # Rows that no split parts count once.
        rows = rows[~pd.Index(groups[rows] * len(data.y) + units[rows]).duplicated()]
        measured = cells.dtype.kind in "fM" and not labelled
        places = cells.to_numpy()[rows] if measured else groups[rows]
        if (share := repeated * _likeness(groups[rows], places, y[rows])) >= _LEAST_LIKENESS:
            # Where a customer's number and income both repeat, the number is the one to name.
            likeness[name] = share * (1.5 if labelled else 1 if measured else 1.25)
    return sorted(likeness, key=lambda name: -likeness[name])


def group_codes(cells: pd.Series) -> np.ndarray:
    """A blank is a group of its own."""
    codes, seen = pd.factorize(cells)
    return np.where(codes < 0, len(seen) + np.cumsum(codes < 0) - 1, codes)


def sample_groups(groups: np.ndarray, most: int, seed: int) -> np.ndarray:
    """At most `most` rows in random order: whole groups, thinned only where they are too large for many to fit."""
    random, sizes = np.random.default_rng(seed), np.bincount(groups)
    kept = np.minimum(sizes, max(most / _MANY_GROUPS, most / len(sizes)))
    order = random.permutation(len(sizes))
    shares = np.zeros(len(sizes))
    chosen = order[np.cumsum(kept[order]) <= most] if len(groups) > most else order
    shares[chosen] = kept[chosen] / sizes[chosen] if len(groups) > most else 1
    return random.permutation(np.flatnonzero(random.random(len(groups)) < shares[groups]))[:most]


def _likeness(groups: np.ndarray, places: np.ndarray, y: np.ndarray) -> float:
    """How much nearer two targets are within a group than across neighbouring groups; 0 where chance could do that.

    Neighbours are the measure, since rows of one age are alike too, but no more so than rows a year apart.
    """
    order = np.lexsort((groups, places))
    groups, y = groups[order], y[order]
    rows = np.flatnonzero(groups[1:] == groups[:-1])
    if len(rows) < _FEWEST_GROUPS:
        return 0
    within = target_distance(y[rows], y[rows + 1])
    across = target_distance(y[rows], y[(rows + np.bincount(groups)[groups[rows]]) % len(y)])
    gain = across - within
    return float(gain.mean() / across.mean()) if gain.mean() > 2.5 * gain.std() / np.sqrt(len(rows)) else 0


def time_columns(data: Dataset, train: np.ndarray) -> list[str]:
    """Dates, and numbers that read as dates; first those by which the file is sorted."""
    in_order = {}
    for name, role in data.roles.items() if data.time is None else ():
        kind = data.columns[name].kind
        if (
            role in ("target", "weight", "constant", "leak")
            or kind not in ("numeric", "datetime")
            or _BIRTH.search(name)
        ):
            continue
        values = moments(data.frame[name].iloc[train[:: len(train) // _SCREENED_ROWS + 1]])
        known = values[np.isfinite(values)]
        if len(known) < 0.8 * len(values) or not np.ptp(known):
            continue
        steps = np.sign(np.diff(known))
        ordered = abs(steps.sum()) >= 0.9 * np.count_nonzero(steps)
        if kind == "datetime" or _reads_as_time(name, known, ordered):
            in_order[name] = ordered
    return sorted(in_order, key=lambda name: not in_order[name])


def moments(cells: pd.Series) -> np.ndarray:
    return np.where(cells.isna(), np.nan, cells.to_numpy().astype(float))


def _reads_as_time(name: str, values: np.ndarray, ordered: bool) -> bool:
    def between(low: float, high: float) -> bool:
        return bool(low <= values.min() and values.max() <= high)

    def spells_months(numbers: np.ndarray) -> bool:
        return bool(np.isin(numbers % 100, np.arange(1, 13)).all())

    if (between(1900_01, 2100_12) and spells_months(values)) or (
        between(1900_01_01, 2100_12_31) and spells_months(values // 100)
    ):
        return True
    named = bool(_TIME_WORD.search(name))
    if any(between(6e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9)):  # since 1970, in seconds or finer
        return named or ordered
    # A year may be a house's or a car's, and a count of days a duration, unless it orders the file.
    if between(1900, 2100) and not (values % 1).any():
        return ordered or name.lower() in ("year", "yr")
    return named and ordered
