"""The training rows, and the tree of work that candidates share: fold, codes, resampler, encoding, reducer, model."""

import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from mlalgos.catalogue import REDUCERS, RESAMPLERS
from mlalgos.catalogue.method import Shape
from tasks.model.encoding.dense import DenseEncoder, hot_levels
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.encoding.ordinal import OrdinalEncoder
from tasks.model.parsing.levels import Vocabulary
from tasks.model.pipeline import Pipeline
from tasks.preprocessing.sampling import sample_rows
from tasks.preprocessing.splits import Fold, Rows
from tasks.runtime.versions import code_version, digest
from tasks.training.candidates import NONE, Candidate, Step

ALL_ROWS = -1  # the fold number of a refit
_CACHE_BYTES = 200_000_000
_TRAIN_SAMPLE = 1_000


@dataclass(frozen=True)
class Batch:
    """Rows on their way to a model, with those held out for its early stopping."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    X_stop: np.ndarray | None = None
    y_stop: np.ndarray | None = None

    def through(self, transform: Callable[[np.ndarray], np.ndarray]) -> "Batch":
        return replace(self, X=transform(self.X), X_stop=None if self.X_stop is None else transform(self.X_stop))


@dataclass(frozen=True)
class Fit:
    """What one unit of work gives back, beside its pipeline."""

    predictions: np.ndarray  # on the fold's validation rows
    train_rows: np.ndarray  # a sample of its training rows, from the first fold alone
    train_predictions: np.ndarray
    class_counts: np.ndarray  # after resampling
    settings: dict[str, str]  # the model's hyper-parameters, defaults included
    loss_curve: list[float]
    remark: str | None
    seconds: float
    predict_seconds: float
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
    ) -> None:
        self.featurizer, self.features, self.rows, self.folds = featurizer, features, rows, folds
        self.labels, self.seed = labels, seed
        self.row_cap: int | None = None  # set when the clock cannot afford every row
        self.fit_seconds: float | None = None  # for the models that can stop at any time
        self._nodes: OrderedDict[Any, tuple[Any, int]] = OrderedDict()

    @cached_property
    def key(self) -> str:
        words = (
            ()
            if self.features.words is None
            else (self.features.words.data, self.features.words.indices, self.features.words.indptr)
        )
        return digest(
            code_version(),
            self.features.values,
            *words,
            self.featurizer.names,
            self.featurizer.levels,
            *vars(self.rows).values(),
            *(rows for fold in self.folds for rows in (fold.train, fold.valid)),
            (self.labels, self.seed, self.row_cap),
        )

    @property
    def shape(self) -> Shape:
        """Roughly a fold's codes, for planning."""
        width = len(self.featurizer.names) + (1_000 if self.featurizer.texts else 0)
        rows = min(len(self.folds[0].train), self.row_cap or len(self.rows.y))
        return Shape(rows, width, self.rows.classes, names=tuple(self.featurizer.names), seed=self.seed)

    @cached_property
    def dense_width(self) -> int:
        return self.shape.width + sum(
            min(len(levels), hot_levels(len(self.featurizer.levels))) - 1 for levels in self.featurizer.levels.values()
        )

    def fit_fold(self, candidate: Candidate, fold: int) -> tuple[Fit, Pipeline]:
        start = time.perf_counter()
        split = Fold(np.arange(len(self.rows.y)), np.empty(0, int)) if fold == ALL_ROWS else self.folds[fold]
        pipeline, batch, remark = self.fit_rows(candidate, split.train)
        fitted = time.perf_counter()
        predictions = self.predict(pipeline, split.valid)
        predicted = time.perf_counter()
        if not np.isfinite(predictions).all():
            raise ValueError("it predicted values that are not finite")
        seen = split.train[sample_rows(self.rows.y[split.train], self.rows.classes, _TRAIN_SAMPLE, self.seed)][
            : None if fold == 0 else 0
        ]
        counts = np.bincount(batch.y, minlength=self.rows.classes) if self.rows.classes else np.empty(0, int)
        curve = [float(loss) for loss in getattr(pipeline.estimator, "loss_curve_", [])]
        if not getattr(pipeline.estimator, "consistent_", True):
            remark = "no conjunction is consistent with the rows"
        if time_limited := bool(getattr(pipeline.estimator, "time_limited_", False)):
            remark = ", and ".join(filter(None, [remark, "stopped early for the time limit"]))
        return Fit(
            predictions,
            seen,
            self.predict(pipeline, seen),
            counts,
            _settings(pipeline.estimator),
            curve,
            remark,
            fitted - start,
            predicted - fitted,
            time_limited,
        ), pipeline

    def predict(self, pipeline: Pipeline, rows: np.ndarray) -> np.ndarray:
        step = max(1, 4_000_000 // self.dense_width)
        parts = [
            pipeline.predict(self.features.take(rows[start : start + step])) for start in range(0, len(rows), step)
        ]
        return np.concatenate(parts) if parts else np.empty(0)

    def fit_rows(self, candidate: Candidate, train: np.ndarray) -> tuple[Pipeline, Batch, str | None]:
        """Fit every step on these rows and no others. Also gives what the model saw, and a remark on any sampling."""
        method, classes, given = candidate.method, self.rows.classes, len(train)
        # Sampling early spares the encodings too, but a resampler must see the true counts.
        cap = min(self.row_cap or given, (candidate.resampler == NONE and method.max_rows) or given)
        train = train[sample_rows(self.rows.y[train], classes, cap, self.seed)]
        pipeline = Pipeline(None, classes, rows=digest(train))
        if candidate.encoded_as == "raw":
            batch = Batch(self.features.values[train], self.rows.y[train])
            shape = self._shape(batch, names=tuple(self.featurizer.names))
        else:
            batch = self._encoded(candidate, train, pipeline)
            ordinal = pipeline.ordinal_encoder
            kinds = (
                {"categorical": tuple(ordinal.categorical), "words": tuple(ordinal.words)}
                if ordinal and not pipeline.dense_encoder
                else {}
            )
            if method.max_rows and len(batch.y) > method.max_rows:
                rows = sample_rows(batch.y, classes, method.max_rows, self.seed)
                batch = replace(
                    batch,
                    X=batch.X[rows],
                    y=batch.y[rows],
                    weights=None if batch.weights is None else batch.weights[rows],
                )
            shape = self._shape(batch, **kinds)
        if candidate.log_target:
            batch = replace(batch, y=np.log1p(batch.y), y_stop=None if batch.y_stop is None else np.log1p(batch.y_stop))
            pipeline.log_ceiling = float(batch.y.max())
        if method.scales_target and not classes:
            pipeline.centre, pipeline.scale = float(batch.y.mean()), float(batch.y.std()) or 1.0
        # Fold models that will be averaged gain from differing in their random choices too.
        seed = (self.seed + int(pipeline.rows[:6], 16)) % 2**30 if method.averaged else self.seed
        pipeline.estimator = candidate.estimator(replace(shape, seed=seed, seconds=self.fit_seconds))
        extra: dict[str, Any] = {} if batch.weights is None else {"sample_weight": batch.weights}

        def target(y: Any) -> np.ndarray:
            return y if classes else (y - pipeline.centre) / pipeline.scale

        if batch.y_stop is not None:
            extra |= {"X_val": batch.X_stop, "y_val": target(batch.y_stop)}
            if candidate.resampler != NONE and has_fit_parameter(pipeline.estimator, "sample_weight_val"):
                # The real rows are weighed to the resampled balance, or the model would stop for being off that alone.
                share = (
                    np.bincount(batch.y, batch.weights, classes)[batch.y_stop] / np.bincount(batch.y_stop)[batch.y_stop]
                )
                # They grow or shrink as the rest did, since some models go on to train on them.
                extra["sample_weight_val"] = share / share.mean() * len(batch.y) / (len(train) - len(batch.y_stop))
        pipeline.estimator.fit(batch.X.astype(float) if method.precise else batch.X, target(batch.y), **extra)
        sampled = len(train) < given or len(batch.y) == method.max_rows
        return (
            pipeline,
            batch,
            f"fitted on a sample of {min(len(train), method.max_rows or given):,} rows" if sampled else None,
        )

    def _encoded(self, candidate: Candidate, train: np.ndarray, pipeline: Pipeline) -> Batch:
        key: tuple[Any, ...] = (pipeline.rows,)
        ordinal, codes = self._node(key, lambda: self._code(train))
        pipeline.ordinal_encoder = ordinal
        stops = candidate.own is None and has_fit_parameter(candidate.estimator(self.shape), "X_val")
        key += (stops, repr(candidate.resampler))
        batch = self._node(key, lambda: self._resample(candidate.resampler, ordinal, self._batch(codes, train, stops)))
        if (encoding := candidate.encoded_as) == "codes":
            return batch
        pipeline.dense_encoder = encoder = self._node(
            (pipeline.rows, encoding), lambda: DenseEncoder(encoding, ordinal, codes)
        )
        dense = self._node((*key, encoding), lambda: batch.through(encoder.transform))
        if candidate.reducer == NONE:
            return dense
        pipeline.reducer, reduced = self._node(
            (*key, encoding, repr(candidate.reducer)), lambda: self._reduce(candidate.reducer, dense)
        )
        return reduced

    def _code(self, train: np.ndarray) -> tuple[OrdinalEncoder, np.ndarray]:
        ordinal = OrdinalEncoder()
        parts = pd.util.hash_array(self.rows.units[train] + self.seed) % np.uint64(5)
        return ordinal, ordinal.fit_transform(
            self.featurizer, self.features.take(train), self.rows.y[train], self.rows.classes, parts
        )

    def _batch(self, codes: np.ndarray, train: np.ndarray, stops: bool) -> Batch:
        y = self.rows.y[train]
        if stops:
            share = float(np.clip(1_200 / len(y), 0.05, 0.2))
            split = self.rows.take(train).part_off(share, self.seed + int(train.sum() % 997))
            stop = split.valid[np.isin(y[split.valid], y[split.train])] if self.rows.classes else split.valid
            # Stopping must not cost a class, nor rest on a handful of rows.
            whole = not self.rows.classes or len(np.unique(y[split.train])) == len(np.unique(y))
            if whole and len(stop) >= 10 and len(split.train) >= len(y) / 2 and np.ptp(y[stop]):
                return Batch(codes[split.train], y[split.train], None, codes[stop], y[stop])
        return Batch(codes, y)

    def _resample(self, step: Step, ordinal: OrdinalEncoder, batch: Batch) -> Batch:
        if step == NONE:
            return batch
        by_label = {key: self._by_class(value) for key, value in step.params.items() if isinstance(value, dict)}
        resampler = RESAMPLERS[step.name].build(
            self._shape(batch, categorical=tuple(ordinal.categorical)), step.params | by_label
        )
        if hasattr(resampler, "weights"):
            return replace(batch, weights=resampler.weights(batch.y))
        X, y = resampler.fit_resample(batch.X, batch.y)
        return replace(batch, X=X, y=y)

    def _by_class(self, by_label: dict[Any, Any]) -> dict[int, Any]:
        codes = Vocabulary(self.labels).codes([str(label) for label in by_label])
        if (codes < 0).any():
            raise ValueError(f"its settings name a class that is not one of {', '.join(self.labels)}")
        return dict(zip(codes.tolist(), by_label.values(), strict=True))

    def _reduce(self, step: Step, batch: Batch) -> tuple[Any, Batch]:
        method = REDUCERS[step.name]
        rows = sample_rows(batch.y, self.rows.classes, method.max_rows or 100_000, self.seed)
        sample = Batch(batch.X[rows].astype(float), batch.y[rows])
        reducer = method.build(self._shape(sample), step.params).fit(sample.X, sample.y)

        def transform(X: np.ndarray) -> np.ndarray:
            return np.vstack(
                [reducer.transform(X[start : start + 5_000].astype(float)) for start in range(0, len(X), 5_000)],
                dtype=np.float32,
            )

        return reducer, batch.through(transform)

    def _shape(self, batch: Batch, **kinds: Any) -> Shape:
        classes = self.rows.classes
        impurity = 1 - ((np.bincount(batch.y) / len(batch.y)) ** 2).sum() if classes else batch.y.var()
        return Shape(len(batch.X), batch.X.shape[1], classes, float(impurity), seed=self.seed, **kinds)

    def _node(self, key: Any, compute: Callable[[], Any]) -> Any:
        """A node of the tree, computed once while memory allows."""
        if key not in self._nodes:
            node = compute()
            last = node[-1] if isinstance(node, tuple) else node
            self._nodes[key] = node, getattr(getattr(last, "X", last), "nbytes", 0)
        self._nodes.move_to_end(key)
        node = self._nodes[key][0]
        while sum(size for _, size in self._nodes.values()) > _CACHE_BYTES or len(self._nodes) > 500:
            self._nodes.popitem(last=False)
        return node


def _settings(estimator: Any) -> dict[str, str]:
    params = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    dull = ("verbose", "warm_start", "copy_X", "n_jobs", "categorical", "words", "random_state", "seconds")
    return {
        key: str(value)
        for key, value in params.items()
        if isinstance(value, int | float | str | tuple) and key not in dull
    }
