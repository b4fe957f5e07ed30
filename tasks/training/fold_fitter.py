"""The training rows, and the unit of work: one candidate fitted on one fold."""

import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from mlalgos.catalogue.method import BY_SIGNS, Shape
from mlalgos.linear.signs import fit_with_signs
from tasks.model.encoding.dense import hot_levels
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.monotone import Monotone
from tasks.model.pipeline import Pipeline
from tasks.preprocessing.sampling import sample_rows
from tasks.preprocessing.splits import Fold, Rows
from tasks.runtime.versions import code_version, digest
from tasks.training.batches import Batch, BatchMaker
from tasks.training.candidates import NONE, Candidate
from tasks.training.contents import contents_of
from tasks.training.unlabelled import Unlabelled

ALL_ROWS = -1  # the fold number of a refit. Lower ones are further bags.
_BAG_SHARE = 0.98  # of the rows: other rows give other seeds, held-out rows and cross-fitted columns
_TRAIN_SAMPLE = 1_000
_WARMING_ROWS = 200  # some models prepare at their first call of this many


@dataclass(frozen=True)
class Fit:
    """What one unit of work gives back, beside its pipeline."""

    predictions: np.ndarray  # on the fold's validation rows
    train_rows: np.ndarray  # a sample of its training rows, from the first fold alone
    train_predictions: np.ndarray
    class_counts: np.ndarray  # after resampling
    settings: dict[str, str]  # the model's hyper-parameters, defaults included
    loss_curve: list[float]
    rounds: dict[str, int]  # what early stopping found, as a setting
    remark: str | None
    seconds: float
    predict_seconds: float
    scoring_ms: float  # for 1,000 rows once the model is loaded, from the first fold alone
    time_limited: bool  # stopped by its share of a time limit
    size: int = 0  # of its pipeline, in bytes


class FoldFitter:
    def __init__(
        self,
        featurizer: Featurizer,
        features: Features,
        rows: Rows,
        folds: list[Fold],
        labels: tuple[str, ...],
        seed: int,
        monotone: Monotone,
        unlabelled: Unlabelled | None = None,
    ) -> None:
        self.featurizer, self.features, self.rows, self.folds = featurizer, features, rows, folds
        self.labels, self.seed, self.monotone, self.unlabelled = labels, seed, monotone, unlabelled
        self.row_cap: int | None = None  # set when the clock cannot afford every row
        self.fit_seconds: float | None = None  # for the models that can stop at any time
        self.contents = contents_of(featurizer, features)
        self.batches = BatchMaker(featurizer, features, rows, labels, seed, monotone)

    @cached_property
    def key(self) -> str:
        return digest(
            code_version(),
            *self.features.arrays,
            self.featurizer.texts,
            self.featurizer.names,
            self.featurizer.levels,
            *vars(self.rows).values(),
            *(rows for fold in self.folds for rows in (fold.train, fold.valid)),
            (self.labels, self.seed, self.row_cap, self.monotone),
            *(self.unlabelled.arrays if self.unlabelled else ()),
        )

    @property
    def shape(self) -> Shape:
        """Roughly a fold's codes, for planning."""
        width = len(self.featurizer.names) + self.contents.counted_words
        rows = min(len(self.folds[0].train), self.row_cap or len(self.rows.y))
        return Shape(
            rows,
            width,
            self.rows.classes,
            names=tuple(self.featurizer.names),
            seed=self.seed,
            contents=self.contents,
            unlabelled=len(self.unlabelled.features) if self.unlabelled else 0,
            monotone=self.monotone.by_column(width),
        )

    @cached_property
    def dense_width(self) -> int:
        return self.shape.width + sum(
            min(len(levels), hot_levels(len(self.featurizer.levels))) - 1 for levels in self.featurizer.levels.values()
        )

    def fit_fold(self, candidate: Candidate, fold: int) -> tuple[Fit, Pipeline]:
        start = time.perf_counter()
        split = self.folds[fold] if fold >= 0 else Fold(self._bag(fold), np.empty(0, int))
        pipeline, batch, remark = self.fit_rows(candidate, split.train)
        fitted = time.perf_counter()
        predictions = self.predict(pipeline, split.valid)
        predicted = time.perf_counter()
        if not np.isfinite(predictions).all():
            raise ValueError("it predicted values that are not finite")
        seen, seen_predictions, scoring_ms = split.train[:0], np.empty(0), 0.0
        if fold == 0:
            seen = candidate.recency.kept(self.rows, split.train) if candidate.recency else split.train
            seen = seen[sample_rows(self.rows.y[seen], self.rows.classes, _TRAIN_SAMPLE, self.seed)]
            seen_predictions, scoring_ms = self._timed(pipeline, seen, warm=len(split.valid) >= _WARMING_ROWS)
        method, wrapped = candidate.method, candidate.is_wrapped(self.rows.classes)
        estimators = pipeline.estimator.estimators_ if wrapped else [pipeline.estimator]
        time_limited = any(map(method.time_limited, estimators))
        remarks = [
            remark,
            *map(method.remark, estimators),
            "stopped early for the time limit" if time_limited else None,
        ]
        return Fit(
            predictions=predictions,
            train_rows=seen,
            train_predictions=seen_predictions,
            class_counts=np.bincount(batch.y, minlength=self.rows.classes) if self.rows.classes else np.empty(0, int),
            settings=_settings(pipeline.estimator),
            loss_curve=[] if wrapped else [float(loss) for loss in method.loss_curve(pipeline.estimator)],
            rounds={} if wrapped else method.rounds(pipeline.estimator),
            remark=", and ".join(dict.fromkeys(filter(None, remarks))) or None,
            seconds=fitted - start,
            predict_seconds=predicted - fitted,
            scoring_ms=scoring_ms,
            time_limited=time_limited,
        ), pipeline

    def _timed(self, pipeline: Pipeline, rows: np.ndarray, warm: bool) -> tuple[np.ndarray, float]:
        """The rows' predictions, and the processor's milliseconds for 1,000 such rows."""
        if not warm:
            self.predict(pipeline, np.resize(rows, _WARMING_ROWS))
        start = time.thread_time()
        predictions = self.predict(pipeline, np.resize(rows, _TRAIN_SAMPLE))
        return predictions[: len(rows)], 1e6 * (time.thread_time() - start) / _TRAIN_SAMPLE

    def _bag(self, number: int) -> np.ndarray:
        count = len(self.rows.y) if number == ALL_ROWS else int(_BAG_SHARE * len(self.rows.y))
        return sample_rows(self.rows.y, self.rows.classes, count, self.seed - number)

    def predict(self, pipeline: Pipeline, rows: np.ndarray) -> np.ndarray:
        step = max(1, 4_000_000 // max(self.dense_width, pipeline.width))
        parts = [
            pipeline.predict(self.features.take(rows[start : start + step])) for start in range(0, len(rows), step)
        ]
        return np.concatenate(parts) if parts else np.empty(0)

    def fit_rows(self, candidate: Candidate, train: np.ndarray) -> tuple[Pipeline, Batch, str | None]:
        """Fit every step on these rows and no others. Also gives what the model saw, and a remark on any sampling."""
        unlabelled = self.unlabelled.beside(train) if self.unlabelled and candidate.method.semi_supervised else None
        train = candidate.recency.kept(self.rows, train) if candidate.recency else train
        method, classes, given = candidate.method, self.rows.classes, len(train)
        # Sampling early spares the encodings too, but a resampler must see the true counts.
        cap = min(self.row_cap or given, (candidate.resampler == NONE and method.max_rows) or given)
        train = train[sample_rows(self.rows.y[train], classes, cap, self.seed)]
        stops = candidate.own is None and has_fit_parameter(candidate.estimator(self.shape), "X_val")
        pipeline, batch = self.batches.make(candidate, train, stops)
        if method.max_rows and len(batch.y) > method.max_rows:
            batch = batch.take(sample_rows(batch.y, classes, method.max_rows, self.seed))
        sampled = len(train) < given or len(batch.y) == method.max_rows
        remarks = [f"fitted on a sample of {min(len(train), method.max_rows or given):,} rows"] if sampled else []
        pipeline.user_code = candidate.own.code if candidate.own else None
        pipeline.keeps_rows = candidate.keeps_rows
        pipeline.charts = () if candidate.reducer == NONE and candidate.is_wrapped(classes) else candidate.charts
        with pipeline.user_code.importable() if pipeline.user_code else nullcontext():
            pipeline.estimator = candidate.estimator(self._model_shape(candidate, pipeline, batch))
            if batch.weights is not None and not has_fit_parameter(pipeline.estimator, "sample_weight"):
                batch = batch.drawn(classes, self.seed, method.max_rows)
                remarks.append("fitted on a weighted resample, since it takes no weights")
            _fit_estimator(candidate, pipeline, batch, len(train), unlabelled)
        return pipeline, batch, ", and ".join(remarks) or None

    def _model_shape(self, candidate: Candidate, pipeline: Pipeline, batch: Batch) -> Shape:
        # Fold models that will be averaged gain from differing in their random choices too.
        seed = (self.seed + int(pipeline.rows[:6], 16)) % 2**30 if candidate.method.averaged else self.seed
        shape = batch.shape(self.rows.classes, seed, seconds=self.fit_seconds, monotone=pipeline.directions)
        if (ordinal := pipeline.ordinal_encoder) is None:
            return replace(shape, names=tuple(self.featurizer.names))
        if pipeline.dense_encoder is None:
            return replace(shape, categorical=tuple(ordinal.categorical), words=tuple(ordinal.words))
        return shape


def _fit_estimator(
    candidate: Candidate, pipeline: Pipeline, batch: Batch, real_rows: int, unlabelled: Features | None
) -> None:
    """Also tells the pipeline how to undo what is done to the target."""
    if candidate.log_target:
        batch = batch.with_target(np.log1p)
        pipeline.log_ceiling = float(batch.y.max())
    if not pipeline.classes:
        if candidate.method.wants_scaled_target(candidate.model.params):
            pipeline.centre, pipeline.scale = float(batch.y.mean()), float(batch.y.std()) or 1.0
        batch = batch.with_target(lambda y: (y - pipeline.centre) / pipeline.scale)
    arrays = {} if batch.weights is None else {"sample_weight": batch.weights}
    if batch.X_stop is not None and batch.y_stop is not None:
        arrays |= {"X_val": batch.X_stop, "y_val": batch.y_stop}
        weights = _rebalanced(batch, pipeline.classes, real_rows) if candidate.is_resampled else batch.weights_stop
        if weights is not None and has_fit_parameter(pipeline.estimator, "sample_weight_val"):
            arrays["sample_weight_val"] = weights
    if unlabelled:
        arrays["X_unlabelled"] = pipeline.encode(unlabelled, {})
    X, y = batch.X.astype(float) if candidate.method.precise else batch.X, batch.y
    if candidate.own:
        # Other candidates share the batch, and a user's estimator may write to what it is given.
        X, y, arrays = X.copy(), y.copy(), {name: array.copy() for name, array in arrays.items()}
    if pipeline.directions and candidate.method.monotone == BY_SIGNS:
        fit_with_signs(pipeline.estimator, X, y, pipeline.directions, **arrays)
    else:
        pipeline.estimator.fit(X, y, **arrays)


def _rebalanced(batch: Batch, classes: int, real_rows: int) -> np.ndarray:
    """The held-out rows are weighed to the resampled balance, or the model would stop for being off that alone."""
    assert batch.y_stop is not None
    balance, total = np.bincount(batch.y, batch.weights, classes), float(len(batch.y))
    share = balance[batch.y_stop] / np.bincount(batch.y_stop, batch.weights_stop)[batch.y_stop]
    if batch.weights_stop is not None:
        share, total = share * batch.weights_stop, balance.sum()
    # They grow or shrink as the rest did, since some models go on to train on them.
    return share / share.mean() * total / (real_rows - len(batch.y_stop))


def _settings(estimator: Any) -> dict[str, str]:
    params = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    dull = ("verbose", "warm_start", "copy_X", "n_jobs", "categorical", "monotone", "words", "random_state", "seconds")
    return {
        key: str(value)
        for key, value in params.items()
        if isinstance(value, int | float | str | tuple) and key not in dull
    }
