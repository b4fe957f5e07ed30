"""What a model is fitted on, by way of the tree of work that candidates share: codes, resampler, encoding, reducer."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from cachetools import LRUCache

from mlalgos.catalogue import REDUCERS, RESAMPLERS
from mlalgos.catalogue.method import Shape
from mlalgos.catalogue.representations import counts_words
from mlalgos.numerics.weights import weights_of
from tasks.model.encoding.dense import DenseEncoder
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.encoding.ordinal import OrdinalEncoder
from tasks.model.encoding.targets import Targets
from tasks.model.monotone import FREE, Monotone
from tasks.model.parsing.levels import Vocabulary
from tasks.model.pipeline import Pipeline
from tasks.model.representations.registry import ENCODERS, Encoder
from tasks.preprocessing.sampling import sample_rows, weighted_draw
from tasks.preprocessing.splits import Rows
from tasks.runtime.versions import digest
from tasks.training.candidates import NONE, Candidate, Step

_CACHE_BYTES, _CACHE_NODES = 200_000_000, 500
_PARTS, _PARTS_IN_TIME = 5, 8


@dataclass(frozen=True)
class Batch:
    """Rows on their way to a model, with those held out for its early stopping."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    X_stop: np.ndarray | None = None
    y_stop: np.ndarray | None = None
    weights_stop: np.ndarray | None = None

    def through(self, transform: Callable[[np.ndarray], np.ndarray]) -> Batch:
        return replace(self, X=transform(self.X), X_stop=None if self.X_stop is None else transform(self.X_stop))

    def with_target(self, transform: Callable[[np.ndarray], np.ndarray]) -> Batch:
        return replace(self, y=transform(self.y), y_stop=None if self.y_stop is None else transform(self.y_stop))

    def take(self, rows: np.ndarray) -> Batch:
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights_of(self.weights, rows))

    def drawn(self, classes: int, seed: int, most: int | None = None) -> Batch:
        """With copies in place of weights."""
        if self.weights is None:
            return self
        return replace(self.take(weighted_draw(self.y, classes, self.weights, most, seed)), weights=None)

    def shape(self, classes: int, seed: int, **kinds: Any) -> Shape:
        impurity = 1 - ((np.bincount(self.y) / len(self.y)) ** 2).sum() if classes else self.y.var()
        return Shape(len(self.X), self.X.shape[1], classes, float(impurity), seed=seed, **kinds)


Node = tuple[Any, Batch | None]  # a fitted step, and the rows that it gave


def _bytes(node: Node) -> int:
    return max(_CACHE_BYTES // _CACHE_NODES, node[1].X.nbytes if node[1] else 0)


class BatchMaker:
    """Computes each node of the tree once, while memory allows. Batches are shared, so nothing may write to them."""

    def __init__(
        self,
        featurizer: Featurizer,
        features: Features,
        rows: Rows,
        labels: tuple[str, ...],
        seed: int,
        monotone: Monotone = FREE,
    ) -> None:
        self._featurizer, self._features, self._rows = featurizer, features, rows
        self._labels, self._seed, self._monotone = labels, seed, monotone
        self._nodes: LRUCache[Any, Node] = LRUCache(_CACHE_BYTES, getsizeof=_bytes)

    def make(self, candidate: Candidate, train: np.ndarray, stops: bool) -> tuple[Pipeline, Batch]:
        """The steps before the model, fitted on these rows, and what they give. `stops` holds some rows out."""
        recency = candidate.recency
        fitted_on = digest(train, recency) if recency else digest(train)
        pipeline = Pipeline(None, self._rows.classes, rows=fitted_on, monotone=self._monotone)
        encoding = candidate.encoded_as
        weights = recency.weights(self._rows, train) if recency else weights_of(self._rows.weights, train)
        if encoding == "raw":
            return pipeline, Batch(self._features.values[train], self._rows.y[train], weights)
        ordinal, codes = self._represent(candidate.representations, train, weights, pipeline)
        pipeline.ordinal_encoder, shown = ordinal, (pipeline.rows, candidate.representations)

        def resampled() -> Node:
            batch = self.hold_out(codes.X, train, weights) if stops else codes
            return None, self.resample(candidate.resampler, tuple(ordinal.categorical), batch)

        key = (shown, stops, repr(candidate.resampler))
        _, batch = self._node(key, resampled)
        if encoding == "codes":
            return pipeline, batch
        encoder, _ = self._node((shown, encoding), lambda: (DenseEncoder(encoding, ordinal, codes.X, weights), None))
        pipeline.dense_encoder = encoder
        _, dense = self._node((*key, encoding), lambda: (None, batch.through(encoder.transform)))
        if candidate.reducer == NONE:
            return pipeline, dense
        pipeline.reducer, reduced = self._node(
            (*key, encoding, repr(candidate.reducer)), lambda: self.reduce(candidate.reducer, dense)
        )
        return pipeline, reduced

    def _node(self, key: tuple[Any, ...], compute: Callable[[], Node]) -> tuple[Any, Any]:
        if (node := self._nodes.get(key)) is None:
            node = compute()
            with suppress(ValueError):  # it is larger than the whole cache
                self._nodes[key] = node
        return node

    def _represent(
        self, names: tuple[str, ...], train: np.ndarray, weights: np.ndarray | None, pipeline: Pipeline
    ) -> tuple[OrdinalEncoder, Batch]:
        """The codes with these representations' columns after them. The pipeline is given their encoders."""
        words = counts_words(names) and bool(self._featurizer.counted)
        ordinal, codes = self._node(
            (pipeline.rows, "ordinal", words), lambda: self._fit(OrdinalEncoder(words), train, weights)
        )
        blocks = [codes.X]
        for name in names:
            encoder, batch = self._node((pipeline.rows, name), partial(self._fit, ENCODERS[name](), train, weights))
            pipeline.representations[name], ordinal = encoder, ordinal.followed_by(encoder.names)
            blocks.append(batch.X)
        return ordinal, replace(codes, X=np.hstack(blocks)) if names else codes

    def _fit(self, encoder: Encoder, train: np.ndarray, weights: np.ndarray | None) -> Node:
        shown = self._monotone.for_codes if isinstance(encoder, OrdinalEncoder) else self._monotone.for_representations
        columns = encoder.fit_transform(
            self._featurizer, shown(self._features.take(train)), self.targets(train, weights)
        )
        return encoder, Batch(columns, self._rows.y[train], weights)

    def targets(self, train: np.ndarray, weights: np.ndarray | None = None) -> Targets:
        """In parts that keep groups and copies whole; under `--time`, in the order of each one's last row."""
        rows = self._rows.take(train)
        if rows.time is None:
            # Other parts on each fold, so that averaging the fold models also averages the noise of these columns.
            parts = pd.util.hash_array(rows.units + self._seed + int(train.sum() % 997)) % np.uint64(_PARTS)
            return Targets.of(rows.y, rows.classes, parts, weights=weights)
        ends = pd.Series(rows.time).groupby(rows.units).transform("max").to_numpy()
        parts = np.searchsorted(np.quantile(ends, np.arange(1, _PARTS_IN_TIME) / _PARTS_IN_TIME), ends)
        return Targets.of(rows.y, rows.classes, parts, ordered=True, weights=weights)

    def hold_out(self, codes: np.ndarray, train: np.ndarray, weights: np.ndarray | None = None) -> Batch:
        """With rows set apart for early stopping, where there are enough."""
        y, classes = self._rows.y[train], self._rows.classes
        batch = Batch(codes, y, weights)
        share = float(np.clip(1_200 / len(y), 0.05, 0.2))
        split = self._rows.take(train).part_off(share, self._seed + int(train.sum() % 997))
        stop = split.valid[np.isin(y[split.valid], y[split.train])] if classes else split.valid
        # Stopping must not cost a class, nor rest on a handful of rows.
        whole = not classes or len(np.unique(y[split.train])) == len(np.unique(y))
        if whole and len(stop) >= 10 and len(split.train) >= len(y) / 2 and np.ptp(y[stop]):
            held = batch.take(stop)
            return replace(batch.take(split.train), X_stop=held.X, y_stop=held.y, weights_stop=held.weights)
        return batch

    def resample(self, step: Step, categorical: tuple[int, ...], batch: Batch) -> Batch:
        if step == NONE:
            return batch
        method, shape = RESAMPLERS[step.name], batch.shape(self._rows.classes, self._seed, categorical=categorical)
        by_class = {key: self._by_class(value) for key, value in step.params.items() if isinstance(value, dict)}
        resampler = method.build(shape, step.params | by_class)
        if method.weighs_rows:
            return replace(batch, weights=resampler.weights(batch.y, batch.weights))
        batch = batch.drawn(self._rows.classes, self._seed)
        X, y = resampler.fit_resample(batch.X, batch.y)
        return replace(batch, X=X, y=y)

    def _by_class(self, by_label: dict[Any, Any]) -> dict[int, Any]:
        codes = Vocabulary(self._labels).codes([str(label) for label in by_label])
        if (codes < 0).any():
            raise ValueError(f"its settings name a class that is not one of {', '.join(self._labels)}")
        return dict(zip(codes.tolist(), by_label.values(), strict=True))

    def reduce(self, step: Step, batch: Batch) -> Node:
        method, classes = REDUCERS[step.name], self._rows.classes
        most = method.max_rows or 100_000
        sample = batch.take(sample_rows(batch.y, classes, most, self._seed)).drawn(classes, self._seed, most)
        sample = Batch(sample.X.astype(float), sample.y)
        reducer = method.build(sample.shape(classes, self._seed), step.params).fit(sample.X, sample.y)

        def transform(X: np.ndarray) -> np.ndarray:
            blocks = (X[start : start + 5_000].astype(float) for start in range(0, len(X), 5_000))
            return np.vstack([reducer.transform(block) for block in blocks], dtype=np.float32)

        return reducer, batch.through(transform)
