"""How many folds and how many validation rows: what a table's size and the settings decide before any fit."""

from dataclasses import dataclass, replace

import numpy as np

from schemas.settings import Settings
from tasks.preprocessing.sampling import sample_rows
from tasks.preprocessing.splits import EarlierSplit, Fold, Rows, hold_out, make_folds
from tasks.runtime.progress import announce
from tasks.validation.dataset import Dataset

SCORED_A_SECOND = 4_000  # validation rows under a time limit
_LEAST_SCORED = 20_000  # in one fold
_LARGE_CELLS = 2_000_000
_SMALL_ROWS, _TINY_ROWS = 1_000, 400


@dataclass(frozen=True)
class Change:
    """A change of rule, in times of the `--time` column."""

    since: float
    tested_from: float  # no row from here on had a part in finding it
    date: str  # `since`, for a reader


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    test: np.ndarray
    folds: list[Fold]  # positions among the training rows
    change: Change | None = None


def split_rows(data: Dataset, settings: Settings, earlier: EarlierSplit | None) -> Split:
    announce("Splitting the rows")
    train, test = hold_out(data, settings.test_size, settings.seed, earlier)
    return _with_folds(data, train, test, settings, None)


def split_after(change: Change, data: Dataset, settings: Settings) -> Split:
    """The new rule's rows fall on both sides, and the folds are scored on them alone."""
    outer = Rows.of(data).forward(change.tested_from, np.inf)
    return _with_folds(data, outer.train, outer.valid, settings, change)


def _with_folds(data: Dataset, train: np.ndarray, test: np.ndarray, settings: Settings, change: Change | None) -> Split:
    rows = Rows.of(data).take(train)
    by_size = not settings.exhaustive
    effort = len(train) * max(1, rows.classes - 1) ** 0.5
    large = len(train) > 5_000 and effort * len(data.named("feature")) > _LARGE_CELLS
    count = settings.folds or (3 if large and by_size else int(np.clip(len(np.unique(rows.units)), 2, 5)))
    repeated = by_size and settings.folds is None and settings.split == "kfold"
    repeats = settings.repeats or ((1 + (effort < _SMALL_ROWS) + (effort < _TINY_ROWS)) if repeated else 1)
    folds = make_folds(rows, settings.split, count, repeats, settings.seed, change.since if change else -np.inf)
    if by_size and settings.time_limit:
        # Predicting a million rows would leave no time to fit.
        most = max(_LEAST_SCORED, int(SCORED_A_SECOND * settings.time_limit / len(folds)))
        folds = [
            replace(f, valid=f.valid[sample_rows(rows.y[f.valid], rows.classes, most, settings.seed)]) for f in folds
        ]
    return Split(train, test, folds, change)
