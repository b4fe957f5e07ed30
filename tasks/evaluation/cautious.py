"""What the score would be on unseen groups or on later rows, where the run's own split does not show it.

One quick model is validated twice on a sample of the training rows: on random folds, and across the groups or the time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mlalgos.numerics.weights import weights_of
from mlalgos.portfolio import STAND_IN_MODEL, STAND_IN_SETTINGS
from schemas.results import CautiousScore
from tasks.evaluation.leaderboard import Leaderboard
from tasks.evaluation.structure import group_codes, group_columns, moments, sample_groups, time_columns
from tasks.metrics.bootstrap import Bootstrap
from tasks.metrics.definitions import Scored
from tasks.metrics.out_of_fold import OutOfFold, OutOfFoldScorer
from tasks.preprocessing.sampling import sample_rows
from tasks.preprocessing.splits import Fold, Rows, folds_of
from tasks.training.candidates import Candidate, Step
from tasks.training.fold_fitter import FoldFitter
from tasks.training.setup import TrainingSet
from tasks.validation.repeats import joined_units

_STAND_IN = Candidate(Step(STAND_IN_MODEL, STAND_IN_SETTINGS))
_FOLDS = 3
_TRIED = 2  # columns of each kind
_FEWEST_ROWS, _FIRST_ROWS, _SECOND_ROWS = 60, 4_000, 30_000
_CELLS_A_ROW = 30  # a wider table, or one of many classes, gets a smaller sample
_QUICK_SECONDS = 0.04  # estimated, for one fit on the first sample
_LATER_SHARE = 0.25
_STANDARD_ERRORS = 2.75
_LEAST_LOSS = 0.08  # of the winner's lead over guessing


@dataclass(frozen=True)
class _Plan:
    """A sample of the training rows, and folds of it that keep its structure."""

    sample: np.ndarray
    folds: list[Fold]
    units: np.ndarray  # what the bootstrap draws


def cautious_scores(training: TrainingSet, leaderboard: Leaderboard) -> tuple[CautiousScore, ...]:
    """At most one score for a time and one for a group, each clearly worse than the winner's."""
    claimed = leaderboard.winner.row.mean
    if claimed is None or not leaderboard.beats_baseline:
        return ()
    data, train, seed = training.data, training.split.train, training.scorer.seed
    shape = training.fitter.shape
    shrink = np.clip(_CELLS_A_ROW / (shape.width * shape.outputs), 0.25, 1)
    first, second = int(_FIRST_ROWS * shrink), int(_SECOND_ROWS * shrink)
    # Most columns are cleared on a small sample. It teaches too little that carries over, so the figure needs more.
    sizes = [first, second] if len(train) > first else [first]
    leader = next(iter(leaderboard.winner.members)).candidate
    found: dict[str, CautiousScore] = {}
    kind: Literal["group", "time"]
    for kind, names, make_plan in (
        ("time", time_columns(data, train), _later_rows),
        ("group", group_columns(data, train, seed), _unseen_groups),
    ):
        for name in [name for name in names if name not in found][:_TRIED]:
            for most in sizes:
                if (score := _measure(training, leader, make_plan(training, name, most), claimed)) is None:
                    break
            if score is not None:
                found[name] = CautiousScore(column=name, kind=kind, score=score)
                break
    return tuple(found.values())


def _stand_in(leader: Candidate, fitter: FoldFitter, rows: int) -> Candidate:
    """The winner's leading model if it is quick, since a line follows a trend that trees cannot."""
    seconds = leader.cost(replace(fitter.shape, rows=rows), fitter.dense_width)
    return leader if leader.own is None and seconds <= _QUICK_SECONDS * max(1, rows / _FIRST_ROWS) else _STAND_IN


def _unseen_groups(training: TrainingSet, name: str, most: int) -> _Plan:
    groups, seed = group_codes(training.data.frame[name].iloc[training.split.train]), training.scorer.seed
    sample = np.sort(sample_groups(groups, most, seed))
    rows = training.scorer.rows.take(sample)
    units = joined_units(groups[sample], rows.units)
    return _Plan(sample, folds_of(replace(rows, units=units).deal([1.0] * _FOLDS, seed)), units)


def _later_rows(training: TrainingSet, name: str, most: int) -> _Plan:
    time, every = moments(training.data.frame[name].iloc[training.split.train]), training.scorer.rows
    dated = np.flatnonzero(np.isfinite(time))
    sample = dated[sample_rows(every.y[dated], every.classes, most, training.scorer.seed)]
    rows = replace(every, time=time).take(sample)
    return _Plan(sample, [rows.part_off(_LATER_SHARE, training.scorer.seed)], rows.units)


def _measure(training: TrainingSet, leader: Candidate, plan: _Plan, claimed: float) -> float | None:
    """The winner's likely score on the plan's folds, if that is clearly worse than the one claimed."""
    run, metric = training.scorer, training.scorer.metric
    rows = replace(run.rows.take(plan.sample), time=None)
    usual_folds = folds_of(rows.deal([1.0] * _FOLDS, run.seed))
    if not all(_can_fit(rows, fold) for fold in (*plan.folds, *usual_folds)):
        return None
    candidate = _stand_in(leader, training.fitter, len(plan.sample))
    scorer = OutOfFoldScorer(run.task, rows, usual_folds, metric, run.rule, run.seed)
    try:
        usual_raw, raw = (
            run.bounded(np.concatenate(list(_predictions(training, candidate, plan.sample, folds))))
            for folds in (usual_folds, plan.folds)
        )
    except ValueError:
        return None  # a model can refuse a small sample, and the run has its winner all the same
    usual = OutOfFold(scorer, tuple(range(len(usual_folds))), usual_raw, candidate)
    scored = np.concatenate([fold.valid for fold in plan.folds])
    # A saved model meets new groups and months with the calibration and the threshold that random folds gave it.
    values = usual.calibrator(raw) if usual.calibrator else raw
    chosen = usual.decision(values) if rows.classes else values
    strict = Scored(rows.y[scored], raw, values, chosen, weights_of(rows.weights, scored))

    bootstrap = Bootstrap(plan.units, run.seed)
    shifts = bootstrap.shifts(metric, strict, scored)

    def loss(places: np.ndarray) -> tuple[float, float]:
        """Against the random folds' predictions at these places; and its standard error."""
        labels = usual.labels if rows.classes else usual.values
        other = Scored(usual.y, usual.raw, usual.values, labels, usual.weights).take(places)
        error = np.std(bootstrap.shifts(metric, other, usual.rows[places]) - shifts)
        return metric.sign * (metric.score(other) - metric.score(strict)), float(error)

    # The same rows show a stale model best. All the rows show later ones that are harder for any model.
    losses = [loss(np.flatnonzero(np.isin(usual.rows, scored))), loss(np.arange(len(usual.rows)))]
    if not any(lost > _STANDARD_ERRORS * error for lost, error in losses):
        return None
    won, before, after, guess = metric.sign * np.array(
        [claimed, metric.score(usual), metric.score(strict), metric.score(_guesses(usual))]
    )
    if won > before > guess and after > guess:
        # The winner is better than its stand-in, and is taken to keep the same share of its lead over guessing.
        after = guess + (after - guess) * (won - guess) / (before - guess)
    return float(metric.sign * after) if won - after > max(_LEAST_LOSS * abs(won - guess), shifts.std()) else None


def _can_fit(rows: Rows, fold: Fold) -> bool:
    return len(fold.train) >= _FEWEST_ROWS and len(fold.valid) >= _FEWEST_ROWS / 3 and np.ptp(rows.y[fold.train]) > 0


def _predictions(
    training: TrainingSet, candidate: Candidate, sample: np.ndarray, folds: list[Fold]
) -> Iterator[np.ndarray]:
    for fold in folds:
        pipeline = training.fitter.fit_rows(candidate, sample[fold.train])[0]
        yield training.fitter.predict(pipeline, sample[fold.valid])


def _guesses(predictions: OutOfFold) -> Scored:
    """The mean prediction for every row, and the same labels in random order."""
    flat = np.broadcast_to(
        np.average(predictions.values, axis=0, weights=predictions.weights), predictions.values.shape
    )
    labels = np.random.default_rng(0).permutation(predictions.labels) if flat.ndim == 2 else flat
    return Scored(predictions.y, flat, flat, labels, predictions.weights)
