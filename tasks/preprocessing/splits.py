"""The test rows, the folds and the rows for early stopping. All three respect groups, copies and time."""

import heapq
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlalgos.numerics.weights import weights_of
from schemas.errors import InputError
from tasks.validation.dataset import Dataset

MAX_LEAVE_ONE_OUT = 2_000


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    valid: np.ndarray


@dataclass(frozen=True)
class Rows:
    """What a split needs to know of its rows."""

    y: np.ndarray
    classes: int
    units: np.ndarray
    time: np.ndarray | None
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, data: Dataset) -> Rows:
        return cls(data.y, len(data.target.labels), data.units, data.time, data.weights)

    def take(self, rows: np.ndarray) -> Rows:
        time = None if self.time is None else self.time[rows]
        return Rows(self.y[rows], self.classes, self.units[rows], time, weights_of(self.weights, rows))

    def deal(self, shares: list[float], seed: int, spare_rare: bool = False) -> np.ndarray:
        """A part for each row: stratified, with units whole and the parts close to their shares.

        scikit-learn's StratifiedGroupKFold loops over every group and fold in Python, which takes minutes when each
        of a million rows is its own group.
        """
        units = pd.factorize(self.units)[0]
        sizes = np.bincount(units)
        if self.classes:
            # A unit counts as its rarest class, and rare classes are dealt first.
            rarity = np.argsort(np.argsort(np.bincount(self.y), kind="stable"))
            strata = np.full(len(sizes), len(rarity))
            np.minimum.at(strata, units, rarity[self.y])
        else:
            means = np.bincount(units, self.y) / sizes
            strata = np.searchsorted(np.quantile(means, np.linspace(0, 1, min(10, len(sizes) // 20) + 1)[1:-1]), means)
        order = np.random.default_rng(seed).permutation(len(sizes))
        order = order[np.argsort(strata[order].astype(np.int16), kind="stable")]
        parts, loads, weights = np.zeros(len(sizes), int), np.zeros(len(shares)), np.array(shares) / sum(shares)
        for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
            if spare_rare and len(members) < 3 and self.classes:
                continue  # too few to spare any from training
            large = members[sizes[members] > 1]
            lightest = sorted((load / weights[part], part) for part, load in enumerate(loads))
            for unit in large[np.argsort(-sizes[large], kind="stable")].tolist():
                parts[unit] = part = lightest[0][1]
                loads[part] += sizes[unit]
                heapq.heapreplace(lightest, (loads[part] / weights[part], part))
            if len(single := members[sizes[members] == 1]):
                lack = np.maximum(weights * (loads.sum() + len(single)) - loads, 0)
                exact = lack * len(single) / lack.sum()
                counts = exact.astype(int)
                counts[np.argsort(counts - exact, kind="stable")[: len(single) - counts.sum()]] += 1
                parts[single] = np.repeat(np.arange(len(shares)), counts)
                loads += counts
        return parts[units]

    def part_off(self, share: float, seed: int) -> Fold:
        """One split: the latest rows if there is a time, and otherwise a stratified draw."""
        if self.time is not None:
            return self.forward(np.quantile(self.time, 1 - share, method="higher"), np.inf)
        held = self.deal([1 - share, share], seed, spare_rare=True) == 1
        return Fold(np.flatnonzero(~held), np.flatnonzero(held))

    def forward(self, start: float, end: float) -> Fold:
        assert self.time is not None
        valid = np.flatnonzero((self.time >= start) & (self.time < end))
        return Fold(np.flatnonzero((self.time < start) & ~np.isin(self.units, self.units[valid])), valid)


@dataclass(frozen=True)
class EarlierSplit:
    """The keys of the rows that a model was trained and tested on."""

    train: np.ndarray
    test: np.ndarray


def hold_out(
    data: Dataset, share: float, seed: int, earlier: EarlierSplit | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The training rows and the test rows. Rows of an earlier split keep their side; only new ones are drawn."""
    rows = Rows.of(data)
    if not share:
        return np.arange(len(data.y)), np.empty(0, int)
    if earlier is None or data.time is not None:
        split = rows.part_off(share, seed)
        return split.train, split.valid
    tested = np.isin(data.units, data.units[np.isin(data.keys, earlier.test)])
    new = np.flatnonzero(~tested & ~np.isin(data.units, data.units[np.isin(data.keys, earlier.train)]))
    if len(new):
        tested[new[rows.take(new).part_off(share, seed).valid]] = True
    if not share / 3 <= tested.mean() <= (1 + share) / 2:
        return hold_out(data, share, seed)
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def make_folds(rows: Rows, scheme: str, count: int, repeats: int, seed: int, since: float = -np.inf) -> list[Fold]:
    """With a time, only rows from `since` on are validated on."""
    units = len(pd.unique(rows.units))
    if units < (needed := count if scheme == "kfold" else 3):
        raise InputError(
            f"Too few rows to validate: the training rows hold {units} distinct rows or groups, and at least {needed} "
            "are needed. Add rows, lower --folds or --test-size, or leave out --group or --time."
        )
    if rows.time is not None:
        # The first fold trains on a third of the rows; less would rank the candidates for a much smaller table.
        shares = [0.75] if scheme == "holdout" else np.linspace(1 / 3, 1, count + 1)[:-1]
        edges = [*np.unique(np.quantile(rows.time[rows.time >= since], shares, method="higher")), np.inf]
        folds = [rows.forward(start, end) for start, end in zip(edges[-2::-1], edges[:0:-1], strict=True)]
    elif scheme == "holdout":
        folds = [rows.part_off(0.25, seed + repeat) for repeat in range(repeats)]
    elif scheme == "bootstrap":
        codes, random = pd.factorize(rows.units)[0], np.random.default_rng(seed)
        draws = [
            np.bincount(random.integers(units, size=units), minlength=units)[codes] for _ in range(count * repeats)
        ]
        folds = [Fold(np.repeat(np.arange(len(codes)), draw), np.flatnonzero(draw == 0)) for draw in draws]
    elif scheme == "loo":
        if units > MAX_LEAVE_ONE_OUT or units * len(rows.y) > 5e7:
            raise InputError(
                f"Leave-one-out would fit {units:,} times; the limit is {MAX_LEAVE_ONE_OUT:,}. Use --split kfold."
            )
        folds = folds_of(pd.factorize(rows.units)[0])
    else:
        folds = [fold for repeat in range(repeats) for fold in folds_of(rows.deal([1.0] * count, seed + 1 + repeat))]
    folds = [fold for fold in folds if len(fold.valid) and len(fold.train) > 1 and np.ptp(rows.y[fold.train]) > 0]
    if not folds or np.ptp(rows.y[np.concatenate([fold.valid for fold in folds])]) == 0:
        raise InputError(
            "Too few rows to validate: at least 2 different values of the target are needed on each side of a split. "
            "Add rows, or leave out --group or --time."
        )
    return folds


def folds_of(parts: np.ndarray) -> list[Fold]:
    return [Fold(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in np.unique(parts)]
