"""Metrics as functions of sums over rows, so that one piece of code gives a score and hundreds of its bootstraps.

A tally turns rows into (slot, amount) pairs; a metric reads the slots' totals, with one column for each resample.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, NamedTuple, Protocol

import numpy as np

from schemas.errors import InputError, unknown

type Array = np.ndarray
_COARSE_SLOTS = 2_048


class Predictions(Protocol):
    @property
    def y(self) -> Array: ...
    @property
    def ranking(self) -> Array: ...  # rows x classes, before calibration
    @property
    def values(self) -> Array: ...  # probabilities, or the predicted numbers
    @property
    def labels(self) -> Array: ...
    @property
    def weights(self) -> Array | None: ...


class Scored(NamedTuple):
    y: Array
    ranking: Array
    values: Array
    labels: Array
    weights: Array | None = None

    def take(self, rows: Any) -> Scored:
        return Scored._make(None if part is None else part[rows] for part in self)

    @classmethod
    def joined(cls, pieces: Iterable[Scored]) -> Scored:
        return cls._make(None if parts[0] is None else np.concatenate(parts) for parts in zip(*pieces, strict=True))


class Tally(NamedTuple):
    slots: Array  # any number x rows
    amounts: Array
    shape: tuple[int, ...]
    score: Callable[[Array], float] | None = None  # of one resample's totals, where those are too many to keep

    def totals(self) -> Array:
        amounts = np.broadcast_to(self.amounts, self.slots.shape).ravel()
        totals = np.bincount(self.slots.ravel(), amounts, int(np.prod(self.shape)))
        return np.array([[self.score(totals)]]) if self.score else totals.reshape(*self.shape, 1)


Tallier = Callable[[Predictions, Any, bool], Tally]


def weighted(tally: Tallier) -> Tallier:
    """Makes each row add its weight's worth, as that many copies of it would."""

    @wraps(tally)
    def with_weights(p: Predictions, rows: Any, coarse: bool) -> Tally:
        plain = tally(p, rows, coarse)
        return plain if p.weights is None else plain._replace(amounts=plain.amounts * p.weights[rows])

    return with_weights


def sums(*columns: Array) -> Tally:
    amounts = np.array([np.ones(len(columns[0])), *columns])
    return Tally(np.broadcast_to(np.arange(len(amounts))[:, None], amounts.shape), amounts, (len(amounts),))


@weighted
def _confusion(p: Predictions, rows: Any, coarse: bool) -> Tally:
    """Totals: (true, predicted, hit) x class."""
    y, labels, classes = p.y[rows], p.labels[rows], p.ranking.shape[1]
    ones = np.ones(len(y))
    return Tally(np.array([y, classes + labels, 2 * classes + y]), np.array([ones, ones, y == labels]), (3, classes))


@weighted
def _ranks(p: Predictions, rows: Any, coarse: bool) -> Tally:
    """Totals: class x (negative, positive) x place in the order of scores. `coarse` joins neighbouring places."""
    y, ranking = p.y[rows], p.ranking[rows]
    classes = [1] if ranking.shape[1] == 2 else range(ranking.shape[1])
    places = []
    for label in classes:
        # The odds keep apart what rounds to a probability of 1.
        scores = ranking[:, 1] / (ranking[:, 0] + 1e-300) if len(classes) == 1 else ranking[:, label]
        marks = np.unique(scores[y == label])
        marks = marks[:: len(marks) // max(64, _COARSE_SLOTS // 4 // len(classes)) + 1] if coarse else marks
        below = np.searchsorted(marks, scores)
        places.append(2 * below + (np.append(marks, np.nan)[below] == scores))
    width = max(place.max(initial=0) for place in places) + 1
    slots = [(2 * index + (y == label)) * width + places[index] for index, label in enumerate(classes)]
    return Tally(np.array(slots), np.ones(1), (len(classes), 2, width))


@weighted
def _losses(p: Predictions, rows: Any, coarse: bool) -> Tally:
    y, shares = p.y[rows], p.values[rows]
    right = shares[np.arange(len(y)), y]
    brier = np.einsum("ij,ij->i", shares, shares) - 2 * right + 1
    return sums(-np.log(np.maximum(right, 1e-15)), brier / 2 if shares.shape[1] == 2 else brier)


@weighted
def _errors(p: Predictions, rows: Any, coarse: bool) -> Tally:
    y, values = p.y[rows], p.values[rows]
    logs = (np.log1p(np.maximum(values, 0)) - np.log1p(y)) ** 2 if y.min() >= 0 else np.full(len(y), np.nan)
    shares = np.abs((values - y) / y) if y.all() else np.full(len(y), np.nan)
    return sums((values - y) ** 2, np.abs(values - y), logs, y - y.mean(), (y - y.mean()) ** 2, shares)


@weighted
def _sorted_errors(p: Predictions, rows: Any, coarse: bool) -> Tally:
    """Totals: (rows, their errors) x place in the order of errors. `coarse` joins neighbouring places."""
    errors = np.abs(p.values[rows] - p.y[rows])
    seen, places = np.unique(errors, return_inverse=True)
    places //= len(seen) // _COARSE_SLOTS + 1 if coarse else 1
    width = places.max(initial=0) + 1
    return Tally(np.array([places, width + places]), np.array([np.ones(len(errors)), errors]), (2, width))


def _median_error(t: Array) -> Array:
    below, resamples = t[0].cumsum(axis=0) / t[0].sum(axis=0), np.arange(t.shape[2])
    middles = [(below >= half).argmax(axis=0) for half in (0.5 - 1e-12, 0.5 + 1e-12)]
    return np.mean([t[1, middle, resamples] / t[0, middle, resamples] for middle in middles], axis=0)


def _macro(per_class: Array, counted: Array) -> Array:
    """As in scikit-learn, a class that occurs but is never predicted counts as 0."""
    return np.where(counted, np.nan_to_num(per_class), 0).sum(axis=0) / counted.sum(axis=0)


def _auc(t: Array) -> Array:
    negatives, positives = t[:, 0], t[:, 1]
    pairs = positives.sum(axis=1) * negatives.sum(axis=1)
    return _macro((positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1) / pairs, pairs > 0)


def _average_precision(t: Array) -> Array:
    negatives, positives = t[:, 0, ::-1], t[:, 1, ::-1]
    precision = np.nan_to_num(positives.cumsum(axis=1) / (positives + negatives).cumsum(axis=1))
    return _macro((positives * precision).sum(axis=1) / positives.sum(axis=1), positives.sum(axis=1) > 0)


def _matthews(t: Array) -> Array:
    rows = t[0].sum(axis=0)
    spread = (rows**2 - (t[0] ** 2).sum(axis=0)) * (rows**2 - (t[1] ** 2).sum(axis=0))
    return (t[2].sum(axis=0) * rows - (t[0] * t[1]).sum(axis=0)) / np.sqrt(spread)


def per_class(t: Array) -> dict[str, Array]:
    """Each class's rates against the rest, from confusion totals."""
    true, predicted, hits = t
    rows = true.sum(axis=0)
    rejected = rows - true - predicted + hits
    with np.errstate(all="ignore"):
        return {
            "precision": hits / predicted,
            "recall": hits / true,
            "f1": 2 * hits / (true + predicted),
            "specificity": rejected / (rows - true),
            "false_positive_rate": 1 - rejected / (rows - true),
            "negative_predictive_value": rejected / (rows - predicted),
        }


def _rarest(classes: Array) -> int:
    return int(np.unique(classes, return_counts=True)[1].min())


@dataclass(frozen=True)
class Metric:
    name: str
    tally: Tallier
    formula: Callable[[Array], Array]
    sign: int = 1  # -1 where lower is better
    bounds: tuple[float, float] = (0, 1)
    absent: str = "a class has no rows"
    trials: Callable[[Predictions], int] = lambda p: _rarest(p.y)  # the rows that a score of all or none rests on

    def of(self, totals: Array) -> Array:
        with np.errstate(all="ignore"):
            values = self.formula(totals)
        return np.where(np.isfinite(values), values, np.nan)

    def score(self, predictions: Predictions, rows: Any = slice(None)) -> float:
        return float(self.of(self.tally(predictions, rows, False).totals())[0])


def expected_cost(costs: Array) -> Metric:
    """`costs` is by true and predicted class."""

    @weighted
    def tally(p: Predictions, rows: Any, coarse: bool) -> Tally:
        return sums(costs[p.y[rows], p.labels[rows]])

    return Metric("expected cost", tally, lambda t: t[1] / t[0], -1, (0, np.inf))


def _rate(name: str, macro: bool) -> Metric:
    def formula(t: Array) -> Array:
        return _macro(per_class(t)[name], t[0] + t[1] > 0) if macro else per_class(t)[name][1]

    absent = "a class has no rows, or is never predicted"
    rate = Metric(
        name + "_macro" * macro, _confusion, formula, -1 if name == "false_positive_rate" else 1, absent=absent
    )
    of_predictions = name in ("precision", "negative_predictive_value")
    return replace(rate, trials=lambda p: _rarest(p.labels)) if of_predictions else rate


def _classification(macro: bool) -> list[Metric]:
    rates = ("precision", "recall", "f1", "specificity", "false_positive_rate", "negative_predictive_value")
    return [
        Metric("roc_auc", _ranks, _auc),
        Metric("average_precision", _ranks, _average_precision),
        Metric("log_loss", _losses, lambda t: t[1] / t[0], -1, (0, np.inf)),
        Metric("brier", _losses, lambda t: t[2] / t[0], -1, (0, 2)),
        Metric("accuracy", _confusion, lambda t: t[2].sum(axis=0) / t[0].sum(axis=0)),
        Metric("balanced_accuracy", _confusion, lambda t: _macro(t[2] / t[0], t[0] > 0)),
        *(_rate(name, macro) for name in rates),
        Metric("matthews_corrcoef", _confusion, _matthews, 1, (-1, 1), "only one class occurs or is predicted"),
    ]


_REGRESSION = [
    Metric("rmse", _errors, lambda t: np.sqrt(t[1] / t[0]), -1, (0, np.inf)),
    Metric("mae", _errors, lambda t: t[2] / t[0], -1, (0, np.inf)),
    Metric("rmsle", _errors, lambda t: np.sqrt(t[3] / t[0]), -1, (0, np.inf), "the target has negative values"),
    Metric("r2", _errors, lambda t: 1 - t[1] / (t[5] - t[4] ** 2 / t[0]), 1, (-np.inf, 1), "the target does not vary"),
    Metric("mape", _errors, lambda t: t[6] / t[0], -1, (0, np.inf), "the target is 0 on some rows"),
    Metric("median_absolute_error", _sorted_errors, _median_error, -1, (0, np.inf)),
]
METRICS = {
    task: {metric.name: metric for metric in metrics}
    for task, metrics in (
        ("binary", _classification(False)),
        ("multiclass", _classification(True)),
        ("regression", _REGRESSION),
    )
}
_DEFAULTS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
_ALIASES = {
    "mcc": "matthews_corrcoef",
    "roc_auc_ovr": "roc_auc",
    "brier_score": "brier",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
    "root_mean_squared_log_error": "rmsle",
    "mean_absolute_percentage_error": "mape",
}


def built_in_names() -> set[str]:
    return {*_ALIASES, *(name for metrics in METRICS.values() for name in metrics)}


def choose_metric(name: str | None, task: str, y: Array | None = None) -> Metric:
    """Given the target's values, it refuses a metric that they would leave undefined."""
    name = _ALIASES.get(name or "", name or _DEFAULTS[task])
    metric = METRICS[task].get(name) or METRICS[task].get(f"{name}_macro")
    if metric is None:
        raise unknown(f"metric for a {task} task:", name, METRICS[task])
    if y is not None and ((name == "rmsle" and y.min() < 0) or (name == "mape" and not y.all())):
        raise InputError(f"{name} cannot be computed: {metric.absent}. Use rmse or mae.")
    return metric


def all_scores(task: str, predictions: Predictions, rows: Any = slice(None)) -> dict[str, float]:
    """Every metric of the task; NaN for one that cannot be computed."""
    metrics = METRICS[task].values()
    totals = {tally: tally(predictions, rows, False).totals() for tally in {metric.tally for metric in metrics}}
    return {metric.name: float(metric.of(totals[metric.tally])[0]) for metric in metrics}


def defined(scores: dict[str, float]) -> dict[str, float]:
    return {name: score for name, score in scores.items() if np.isfinite(score)}


def class_rates(predictions: Predictions) -> dict[str, Array]:
    return per_class(_confusion(predictions, slice(None), False).totals()[..., 0])
