"""Cluster-based resampling (Jo and Japkowicz 2004)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from mlalgos.base import standardised
from mlalgos.numerics.ranks import NormalScores
from mlalgos.resampling.base import Resampler, distance_space

_FIT_ROWS = 10_000
_MOST_GROWTH = 10  # of a cluster, over that of its class: a handful of outliers must not become a quarter of it


class ClusterResampler(Resampler):
    """Runs k-means inside each class, then brings every cluster of a class to the same size, or as near as
    a very small one may come.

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
            points = distance_space(self._ranked(X[rows]), list(self.categorical))
            sample = points[random.permutation(len(rows))[:_FIT_ROWS]]
            wanted = self.clusters.get(label, 1) if isinstance(self.clusters, Mapping) else self.clusters
            count = min(wanted, len(np.unique(sample[:1000], axis=0)))
            homes = KMeans(count, n_init=1, random_state=self.random_state).fit(sample).predict(points)
            members = [rows[homes == home] for home in np.unique(homes)]
            shares = _even_shares(np.array([len(cluster) for cluster in members]), size)
            # Cycling a shuffled cluster keeps every row of one that grows, and repeats none of one that shrinks.
            chosen += [np.resize(random.permutation(rows), share) for rows, share in zip(members, shares, strict=True)]
        order = np.concatenate(chosen)
        return X[order], y[order]

    def _ranked(self, X: np.ndarray) -> np.ndarray:
        """On a long-tailed column as it is, k-means spends its clusters on the few largest values."""
        numeric = np.setdiff1d(np.arange(X.shape[1]), self.categorical)
        ranked, numbers = X.copy(), standardised(X[:, numeric])
        ranked[:, numeric] = NormalScores(numbers)(numbers)
        return ranked


def _even_shares(sizes: np.ndarray, total: int) -> np.ndarray:
    """What a small cluster may not take goes to the larger ones."""
    shares, most = np.zeros_like(sizes), np.ceil(_MOST_GROWTH * sizes * total / sizes.sum())
    for done, cluster in enumerate(np.argsort(sizes, kind="stable")):
        shares[cluster] = min(most[cluster], (total - shares.sum()) // (len(sizes) - done))
    return shares
