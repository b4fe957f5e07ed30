"""Rows as points, and the saved model that gives a new row its cluster and its outlier score."""

from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest

from mlalgos.neighbours.knn import NeighboursClassifier, NeighboursRegressor
from tasks.model.blocks import by_blocks
from tasks.model.encoding.dense import DenseEncoder
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.encoding.ordinal import OrdinalEncoder
from tasks.model.encoding.targets import Targets

_DIMENSIONS = 30
_BLOCK_CELLS = 2_000_000


class Space:
    """Standardised numbers and one-hot levels. For clusters, far values are pulled in, or one would set the scale."""

    def __init__(self, featurizer: Featurizer, features: Features) -> None:
        self.ordinal_encoder = OrdinalEncoder()
        codes = self.ordinal_encoder.fit_transform(featurizer, features, Targets.none(len(features)))
        numeric = np.setdiff1d(
            np.arange(codes.shape[1]), [*self.ordinal_encoder.categorical, *self.ordinal_encoder.words]
        )
        self.low, self.high = np.full((2, codes.shape[1]), [[-np.inf], [np.inf]], np.float32)
        if len(numeric):
            low, high = np.nanquantile(codes[:, numeric], [0.02, 0.98], axis=0, method="nearest")
            reach = np.where(high > low, (high - low) / 2, np.inf)
            self.low[numeric], self.high[numeric] = np.nan_to_num(low) - reach, np.nan_to_num(high) + reach
        self.dense_encoder = DenseEncoder("scaled", self.ordinal_encoder, np.clip(codes, self.low, self.high))
        dense = self.dense(features)
        self.pca = PCA(min(_DIMENSIONS, *dense.shape), random_state=0).fit(dense)

    def dense(self, features: Features, pull_in: bool = True) -> np.ndarray:
        codes = self.ordinal_encoder.transform(features)
        return self.dense_encoder.transform(np.clip(codes, self.low, self.high) if pull_in else codes).astype(float)

    def points(self, features: Features) -> np.ndarray:
        return self.pca.transform(self.dense(features))

    def blurred_points(self, features: Features, seed: int) -> np.ndarray:
        """Points with each column blurred by its own step, so that the gaps of a yes-no or a count are no clusters."""
        dense, random = self.dense(features), np.random.default_rng(seed)
        for index, column in enumerate(dense.T):
            if len(steps := np.diff(np.unique(column))):
                numeric = index < len(self.dense_encoder.numeric)
                column += np.median(steps) * (
                    random.uniform(-0.5, 0.5, len(column)) if numeric else random.normal(0, 0.5, len(column))
                )
        return self.pca.transform(dense)


class OutlierScorer:
    """The mean of two standardised scores: an isolation forest's, and the log distance to the nearest rows."""

    def __init__(self, dense: np.ndarray, seed: int) -> None:
        self.forest = IsolationForest(random_state=seed).fit(dense)
        self.neighbours = NeighboursRegressor(min(10, len(dense))).fit(dense, np.zeros(len(dense)))  # for distances
        parts = self._parts(dense)
        self.centre, self.spread = (
            np.median(parts, axis=0),
            np.subtract(*np.quantile(parts, [0.9, 0.1], axis=0)) / 2.56 + 0.01,
        )

    def _parts(self, dense: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [-self.forest.score_samples(dense), np.log(self.neighbours.kneighbors(dense)[0].mean(axis=1) + 0.1)]
        )

    def __call__(self, dense: np.ndarray) -> np.ndarray:
        return ((self._parts(dense) - self.centre) / self.spread).mean(axis=1)


def nearest_cluster(points: np.ndarray, labels: np.ndarray) -> NeighboursClassifier:
    """Gives any row the cluster of its nearest clustered rows."""
    placed = labels >= 0
    return NeighboursClassifier(5, weights="distance").fit(points[placed], labels[placed])


@dataclass(frozen=True)
class ClusterAssigner:
    space: Space
    clusters: NeighboursClassifier
    outlier_scorer: OutlierScorer

    def outputs(self, features: Features, as_written: bool = False) -> dict[str, np.ndarray]:
        parts = by_blocks(self._block, features, max(1, _BLOCK_CELLS // len(self.space.dense_encoder.names)))
        return {
            "cluster": np.concatenate([np.empty(0, int), *(clusters for clusters, _ in parts)]),
            "outlier_score": np.concatenate([[], *(scores for _, scores in parts)]),
        }

    def _block(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        clusters = self.clusters.predict(self.space.points(features))
        return clusters, self.outlier_scorer(self.space.dense(features, pull_in=False))
