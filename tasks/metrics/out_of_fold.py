"""Out-of-fold predictions, and their scores."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from mlalgos.numerics.weights import weights_of
from schemas.columns import Task
from tasks.metrics.definitions import Metric, Scored, all_scores, defined
from tasks.model.calibration import Calibrator, calibrate
from tasks.model.decision import Decision, DecisionRule
from tasks.preprocessing.splits import Fold, Rows


class Learner(Protocol):
    """What scoring needs to know of a candidate."""

    @property
    def key(self) -> str: ...
    @property
    def is_baseline(self) -> bool: ...
    @property
    def is_resampled(self) -> bool: ...


class FoldFits(Protocol):
    @property
    def candidate(self) -> Learner: ...
    @property
    def fits(self) -> Mapping[int, Any]: ...  # by fold, each with its `predictions`


class OutOfFoldScorer:
    def __init__(
        self, task: Task, rows: Rows, folds: list[Fold], metric: Metric, rule: DecisionRule, seed: int
    ) -> None:
        self.task, self.rows, self.folds, self.metric, self.rule, self.seed = task, rows, folds, metric, rule, seed
        # Where a fold holds one row or one class, it has no score of its own.
        self.pooled = any(np.ptp(rows.y[fold.valid]) == 0 for fold in folds)
        # Whatever is fitted on out-of-fold predictions is cross-fitted over these, so a row never judges itself.
        self.sections = rows.deal([1.0] * 5, seed + 1)
        # A target that is never negative, such as a price or a count, gets no negative prediction.
        self.floor = 0.0 if task == "regression" and rows.y.min() >= 0 else None
        self._known: dict[tuple[str, tuple[int, ...]], OutOfFold] = {}

    def bounded(self, raw: np.ndarray) -> np.ndarray:
        return raw if self.floor is None else np.maximum(raw, self.floor)

    def of(self, trial: FoldFits, folds: Iterable[int] | None = None) -> OutOfFold:
        chosen = tuple(sorted(trial.fits if folds is None else folds))
        if (key := (trial.candidate.key, chosen)) not in self._known:
            raw = np.concatenate([trial.fits[fold].predictions for fold in chosen])
            self._known[key] = OutOfFold(self, chosen, self.bounded(raw), trial.candidate)
        return self._known[key]

    def forget(self, trial: FoldFits) -> None:
        self._known = {key: known for key, known in self._known.items() if key[0] != trial.candidate.key}


class OutOfFold:
    """One candidate's predictions on some folds, end to end. Calibration and labels wait until needed."""

    def __init__(
        self, scorer: OutOfFoldScorer, folds: tuple[int, ...], raw: np.ndarray, candidate: Learner | None = None
    ) -> None:
        self.scorer, self.folds, self.raw, self._candidate = scorer, folds, raw, candidate
        parts = [scorer.folds[fold].valid for fold in folds]
        self.rows = np.concatenate(parts)
        ends = np.cumsum([len(part) for part in parts])
        self.spans = {fold: slice(end - len(part), end) for fold, part, end in zip(folds, parts, ends, strict=True)}
        # The baseline's shares differ by fold, against the rows left out; pooled, that would look like skill.
        self._constant = candidate is not None and candidate.is_baseline and raw.ndim == 2
        self.ranking = np.ones_like(raw) if self._constant else raw

    @cached_property
    def y(self) -> np.ndarray:
        return self.scorer.rows.y[self.rows]

    @cached_property
    def weights(self) -> np.ndarray | None:
        return weights_of(self.scorer.rows.weights, self.rows)

    @cached_property
    def distinct_rows(self) -> int:
        return int(np.count_nonzero(np.bincount(self.rows)))

    @property
    def sections(self) -> np.ndarray:
        return self.scorer.sections[self.rows]

    @cached_property
    def _calibrated(self) -> tuple[Calibrator | None, np.ndarray]:
        if self.raw.ndim == 1:
            return None, self.raw
        if self._constant:
            smoothed = self.raw + 1e-4
            return None, smoothed / smoothed.sum(axis=1, keepdims=True)
        resampled = self._candidate is not None and self._candidate.is_resampled
        return calibrate(self.raw, self.y, self.sections, resampled, self.weights)

    @property
    def calibrator(self) -> Calibrator | None:
        return self._calibrated[0]

    @property
    def values(self) -> np.ndarray:
        return self._calibrated[1]

    @cached_property
    def decision(self) -> Decision:
        """The rule, fitted on all these rows."""
        if self.raw.ndim == 1:
            return Decision()
        # No threshold may fall between the baseline's folds.
        values = np.broadcast_to(self.values.mean(axis=0), self.raw.shape) if self._constant else self.values
        return self.scorer.rule.fit(values, self.y, self.weights)

    @cached_property
    def labels(self) -> np.ndarray:
        if self._constant:
            return self.decision(self.values)
        labels, sections = np.empty(len(self.y), int), self.sections
        for section in np.unique(sections):
            inside = sections == section
            others = ~inside if not inside.all() else inside
            decision = self.scorer.rule.fit(self.values[others], self.y[others], weights_of(self.weights, others))
            labels[inside] = decision(self.values[inside])
        return labels

    @cached_property
    def scores(self) -> list[float]:
        """The metric on each fold; or once, on the pooled rows; or none, where it cannot be computed."""
        metric = self.scorer.metric
        scores = [] if self.scorer.pooled else [metric.score(self, span) for span in self.spans.values()]
        scores = scores if scores and np.isfinite(scores).all() else [metric.score(self)]
        return scores if np.isfinite(scores).all() else []

    @property
    def mean(self) -> float | None:
        return float(np.mean(self.scores)) if self.scores else None

    @property
    def merit(self) -> float:
        """Higher is better."""
        return -np.inf if self.mean is None else self.scorer.metric.sign * self.mean

    def every_metric(self) -> dict[str, float]:
        spans = [slice(None)] if self.scorer.pooled else list(self.spans.values())
        scores = [all_scores(self.scorer.task, self, span) for span in spans]
        means = defined({name: float(np.mean([score[name] for score in scores])) for name in scores[0]})
        own = {} if self.mean is None else {self.scorer.metric.name: self.mean}
        return own | means | own  # first, since MLflow plots the first

    def each_row_once(self) -> tuple[np.ndarray, Scored]:
        """Repeated folds predict a row several times; counts shown to a reader take the first."""
        rows, first = np.unique(self.rows, return_index=True)
        values = self.values[first]
        labels = self.decision(values) if values.ndim == 2 else values
        return rows, Scored(self.y[first], self.ranking[first], values, labels, weights_of(self.weights, first))

    def training_score(self, raw: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        """The metric on rows that a fold's model was fitted on, under this calibration."""
        values = self.calibrator(raw) if self.calibrator else self.scorer.bounded(raw)
        labels = self.scorer.rule.fit(values, y, weights)(values) if values.ndim == 2 else values
        return self.scorer.metric.score(Scored(y, raw, values, labels, weights))

    def on(self, folds: tuple[int, ...]) -> OutOfFold:
        if folds == self.folds:
            return self
        return OutOfFold(
            self.scorer, folds, np.concatenate([self.raw[self.spans[fold]] for fold in folds]), self._candidate
        )
