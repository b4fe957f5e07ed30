"""How many folds, how many rows and which workers: what a table's size and the settings decide before any fit."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from mlalgos.catalogue.ensembles import MANY_CLASSES
from schemas.settings import JobSettings, Settings
from tasks.evaluation.decision import choose_rule
from tasks.evaluation.judge import Judge
from tasks.evaluation.metrics import choose_metric
from tasks.preprocessing.features import Featurizer
from tasks.preprocessing.splits import EarlierSplit, Fold, Rows, hold_out, make_folds
from tasks.processes import usable_cores
from tasks.training.candidates import Candidate, Step
from tasks.training.cluster import DaskPool
from tasks.training.pool import LocalPool, Pool
from tasks.training.workbench import Workbench, sample_rows
from tasks.validation.dataset import Dataset

_LARGE_CELLS = 2_000_000
_SMALL_ROWS, _TINY_ROWS = 1_000, 400
_SCORED_A_SECOND, _LEAST_SCORED = 4_000, 20_000  # validation rows under a time limit; the least is for one fold


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    test: np.ndarray
    folds: list[Fold]  # positions among the training rows


def split_rows(data: Dataset, settings: Settings, earlier: EarlierSplit | None) -> Split:
    train, test = hold_out(data, settings.test_size, settings.seed, earlier)
    rows = Rows.of(data).take(train)
    by_size = not settings.exhaustive
    effort = len(train) * max(1, rows.classes - 1) ** 0.5
    large = len(train) > 5_000 and effort * len(data.named("feature")) > _LARGE_CELLS
    count = settings.folds or (3 if large and by_size else int(np.clip(len(np.unique(rows.units)), 2, 5)))
    repeated = by_size and settings.folds is None and settings.split == "kfold"
    repeats = settings.repeats or ((1 + (effort < _SMALL_ROWS) + (effort < _TINY_ROWS)) if repeated else 1)
    folds = make_folds(rows, settings.split, count, repeats, settings.seed)
    if by_size and settings.time_limit:
        # Predicting a million rows would leave no time to fit.
        most = max(_LEAST_SCORED, int(_SCORED_A_SECOND * settings.time_limit / len(folds)))
        folds = [
            replace(f, valid=f.valid[sample_rows(rows.y[f.valid], rows.classes, most, settings.seed)]) for f in folds
        ]
    return Split(train, test, folds)


def make_judge(data: Dataset, split: Split, settings: Settings) -> Judge:
    rows = Rows.of(data).take(split.train)
    costs = settings.cost_miss, settings.cost_false_alarm, settings.cost_matrix
    rule = choose_rule(settings.threshold, *costs, data.target.labels, rows.y)
    metric = choose_metric(settings.metric, data.target.task, data.y)
    return Judge(data.target.task, rows, split.folds, metric, rule, settings.seed)


def make_bench(data: Dataset, split: Split, judge: Judge, settings: Settings, deadline: float | None) -> Workbench:
    data.require_features()
    names = data.named("feature")
    frame = data.frame[names].iloc[split.train]
    featurizer = Featurizer([data.columns[name] for name in names], frame)
    bench = Workbench(
        featurizer, featurizer.transform(frame), judge.rows, split.folds, data.target.labels, settings.seed
    )
    if deadline is not None:
        # The model that matters most must finish every fold in about half the time: on a sample, or stopped early.
        room = max(deadline - time.monotonic(), 1) / 2 / math.ceil(len(split.folds) / worker_count(settings))
        bench.fit_seconds = None if settings.exhaustive else math.ceil(2 * room) / 2
        # Where the classes are many a network leads, whose cost hardly grows with them.
        classes = bench.rows.classes if bench.rows.classes < MANY_CLASSES else 3
        boosted = Candidate(Step("lightgbm"))
        while bench.shape.rows > 2_000 and boosted.cost(replace(bench.shape, classes=classes), 0) > room:
            bench.row_cap = int(bench.shape.rows / 1.5)
    return bench


def search_deadline(end: float | None, data: Dataset) -> float | None:
    """When the search must stop, for the verdict, the report and the saving to fit before `end`."""
    if end is None:
        return None
    # This thread has so far done about the same work in every run, so its time tells how slow the machine is today.
    closing = float(np.clip(0.85 * time.thread_time(), 2.2, 4.5))
    scored = min(len(data.y), _SCORED_A_SECOND * (end - time.monotonic() + closing))
    return end - closing - 5e-8 * data.frame.size - 5e-6 * scored * max(1, len(data.target.labels) / 2)


def worker_count(settings: JobSettings) -> int:
    return settings.jobs or usable_cores()


def open_pool(bench: Workbench, settings: Settings) -> Pool:
    return DaskPool(bench, settings.dask) if settings.dask else LocalPool(bench, worker_count(settings))
