"""Cluster-based resampling (Jo and Japkowicz 2004)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from mlalgos.resampling.base import Resampler, distance_space

_FIT_ROWS = 10_000


class ClusterResampler(Resampler):
    """Runs k-means inside each class, then brings every cluster of a class to the same size.

    `clusters` is one number, or a number by label.
    """

    def __init__(
        self,
        ratio: float = 1.0,
        counts: Mapping[Any, int] | None = None,
        clusters: int | Mapping[Any, int] = 4,
        categorical: Sequence[int] = (),
        random_state: int = 0,
    ) -> None:
        super().__init__(ratio, counts, random_state)
        self.clusters = clusters
        self.categorical = categorical

    def _resample(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        chosen = []
        for label, size in self.sizes_.items():
            rows = np.flatnonzero(y == label)
            points = distance_space(X[rows], list(self.categorical))
            sample = points[random.permutation(len(rows))[:_FIT_ROWS]]
            wanted = self.clusters.get(label, 1) if isinstance(self.clusters, Mapping) else self.clusters
            count = min(wanted, len(np.unique(sample[:1000], axis=0)))
            homes = KMeans(count, n_init=1, random_state=self.random_state).fit(sample).predict(points)
            members = [rows[homes == home] for home in np.unique(homes)]
            for place, cluster in enumerate(members):
                share = size // len(members) + (place < size % len(members))
                # Cycling a shuffled cluster keeps every row of one that grows, and repeats none of one that shrinks.
                chosen.append(np.resize(random.permutation(cluster), share))
        order = np.concatenate(chosen)
        return X[order], y[order]
