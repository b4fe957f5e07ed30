"""Calibrate the winner's ranges on its out-of-fold rows, and see how often they hold on the test rows."""

from copy import copy
from dataclasses import replace

import numpy as np

from schemas.errors import InputError
from schemas.figures import number
from schemas.results import Coverage
from tasks.evaluation.evaluation import Evaluation
from tasks.metrics.definitions import Scored
from tasks.metrics.out_of_fold import OutOfFold
from tasks.model.encoding.features import Featurizer
from tasks.model.ranges import ClassSets, ErrorModel, NumberRanges, doubts_of
from tasks.preprocessing.splits import Rows

REPORTED_SHARE = 0.9
_MOST_ROWS, _MOST_COLUMNS = 20_000, 100
_FEWEST_IN_A_HALF = 60  # for two leaves
_FEWEST_IN_A_QUARTER = 50
_LEAST_ERROR = 0.02  # in mean errors, so that no row is thought certain
_ROUNDS = 50
_TREES = {"objective": "gamma", "learning_rate": 0.12, "num_leaves": 12, "min_data_in_leaf": 30, "lambda_l2": 5}
_QUIETLY = {"max_bin": 63, "num_threads": 1, "verbosity": -1, "force_col_wise": True}


def with_ranges(evaluation: Evaluation) -> Evaluation:
    training, out_of_fold = evaluation.training, evaluation.leaderboard.winner.predictions
    assert out_of_fold is not None
    ranges = fit_ranges(out_of_fold, training.fitter.featurizer, training.fitter.features.values)
    evaluation = replace(evaluation, model=replace(evaluation.model, ranges=ranges))
    if (tested := evaluation.test.scored) is None:
        return evaluation
    try:
        ranges.check(REPORTED_SHARE)
    except InputError:
        return evaluation
    if isinstance(ranges, ClassSets):
        coverage, line = _coverage_of_sets(ranges, tested, training.data.target.labels)
    else:
        typed = training.data.frame.iloc[training.split.test]
        coverage, line = _coverage_of_ranges(ranges.limits(typed, tested.values, REPORTED_SHARE), tested)
    lines = [line] if evaluation.leaderboard.beats_baseline else []
    return replace(evaluation, coverage=coverage, verdict=[*evaluation.verdict, *lines])


def fit_ranges(out_of_fold: OutOfFold, featurizer: Featurizer, features: np.ndarray) -> NumberRanges | ClassSets:
    """`features` are the training rows'. Under --time, each out-of-fold row is later than its model's training rows."""
    scorer = out_of_fold.scorer
    # One prediction of each row, since repeats of the folds are no further evidence.
    places = np.unique(out_of_fold.rows, return_index=True)[1]
    places = np.random.default_rng(scorer.seed).permutation(places)[:_MOST_ROWS]
    rows, values = scorer.rows.take(out_of_fold.rows[places]), out_of_fold.values[places]
    weights = np.ones(len(places)) if rows.weights is None else rows.weights
    # Both are stored by score, so that they point to no training row.
    if values.ndim == 2:
        doubts = doubts_of(values)[np.arange(len(values)), rows.y]
        order = np.argsort(doubts, kind="stable")
        return ClassSets(doubts[order], weights[order])
    models, sizes = _error_sizes(rows, values, features[out_of_fold.rows[places]], weights, scorer.seed)
    featurizer = copy(featurizer)
    featurizer.texts, featurizer.text_model = [], None  # the error models read only the matrix
    order = np.argsort(values, kind="stable")
    errors = (rows.y - values) / sizes
    return NumberRanges(featurizer, models, values[order], errors[order], weights[order], scorer.floor)


def _error_sizes(
    rows: Rows, predictions: np.ndarray, features: np.ndarray, weights: np.ndarray, seed: int
) -> tuple[tuple[ErrorModel, ...], np.ndarray]:
    """A model from each half of the rows, and each row's usual error by the other half's.

    Under --time the halves are periods, so that the calibration includes how such a model fares in another.
    """
    errors, sizes = np.abs(rows.y - predictions), np.ones(len(predictions))
    second = rows.deal([1.0, 1.0], seed) == 1 if rows.time is None else rows.time > np.median(rows.time)
    if min(second.sum(), (~second).sum()) < _FEWEST_IN_A_HALF or not errors.any():
        return (), sizes
    models = []
    for half in (second, ~second):
        models.append(
            model := _error_model(predictions[half], features[half], errors[half], weights[half], errors.mean())
        )
        sizes[~half] = model(predictions[~half], features[~half])
    return tuple(models), sizes


def _error_model(
    predictions: np.ndarray, features: np.ndarray, errors: np.ndarray, weights: np.ndarray, unit: float
) -> ErrorModel:
    import lightgbm

    sizes, columns = errors / unit + _LEAST_ERROR, np.arange(features.shape[1])
    if len(columns) > _MOST_COLUMNS:
        filled = np.nan_to_num(features)
        bearing = np.abs((sizes - sizes.mean()) @ filled) / (filled.std(axis=0) + 1e-12)
        columns = np.argsort(-bearing, kind="stable")[:_MOST_COLUMNS]
    inputs = lightgbm.Dataset(
        np.column_stack([predictions, features[:, columns]]), sizes, weight=weights / weights.mean()
    )
    return ErrorModel(lightgbm.train(_TREES | _QUIETLY, inputs, _ROUNDS).model_to_string(), columns, unit)


def _coverage_of_ranges(limits: np.ndarray, tested: Scored) -> tuple[Coverage, str]:
    held = (limits[0] <= tested.y) & (tested.y <= limits[1])
    quarters = np.array_split(np.argsort(tested.values, kind="stable"), 4)
    names = ("lowest", "second", "third", "highest")
    parts = dict(zip(names, quarters, strict=True)) if len(held) >= 4 * _FEWEST_IN_A_QUARTER else {}
    coverage = _coverage(held, limits[1] - limits[0], parts, tested)
    least = f", and on at least {min(coverage.parts.values()):.0%} in each quarter of the predictions" if parts else ""
    return coverage, (
        f"Its {REPORTED_SHARE:.0%} range (predict --interval {REPORTED_SHARE}) is {number(coverage.size)} wide on "
        f"average. It held the true value on {coverage.held:.0%} of the test rows{least}."
    )


def _coverage_of_sets(sets: ClassSets, tested: Scored, labels: tuple[str, ...]) -> tuple[Coverage, str]:
    members = sets.members(tested.values, tested.labels, REPORTED_SHARE)
    parts = {labels[code]: np.flatnonzero(tested.y == code) for code in np.unique(tested.y)}
    coverage = _coverage(members[np.arange(len(members)), tested.y], members.sum(axis=1), parts, tested)
    worst = min(coverage.parts, key=coverage.parts.__getitem__)
    least = f" ({coverage.parts[worst]:.0%} of the {worst!r} rows)" if coverage.parts[worst] < 1 else ""
    return coverage, (
        f"Its {REPORTED_SHARE:.0%} set of classes (predict --interval {REPORTED_SHARE}) has {coverage.size:.1f} on "
        f"average. It held the true class on {coverage.held:.0%} of the test rows{least}."
    )


def _coverage(held: np.ndarray, sizes: np.ndarray, parts: dict[str, np.ndarray], tested: Scored) -> Coverage:
    weights = np.ones(len(held)) if tested.weights is None else tested.weights
    return Coverage(
        share=REPORTED_SHARE,
        held=float(np.average(held, weights=weights)),
        parts={name: float(np.average(held[rows], weights=weights[rows])) for name, rows in parts.items()},
        size=float(np.average(sizes, weights=weights)),
    )
