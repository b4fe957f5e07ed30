"""Clusterers, set up so that a number of clusters or a density is all they need."""

from typing import Any, Self

import numpy as np
from scipy.cluster import hierarchy
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.utils.validation import check_is_fitted, validate_data

_NEIGHBOURS = 10


class BestMixture(ClusterMixin, BaseEstimator):
    """A Gaussian mixture. Without `n_clusters`, the number of components with the lowest BIC."""

    def __init__(self, n_clusters: int | None = None, random_state: int = 0) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        counts = [self.n_clusters] if self.n_clusters else range(1, int(np.clip(len(X) // 5, 1, 10)) + 1)
        mixtures = [
            GaussianMixture(k, reg_covar=1e-3, max_iter=50, random_state=self.random_state).fit(X) for k in counts
        ]
        self.model_ = min(mixtures, key=lambda mixture: mixture.bic(X))
        self.labels_ = self.model_.predict(X)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict(validate_data(self, X, reset=False, dtype=float))


class Hierarchical(ClusterMixin, BaseEstimator):
    """SciPy's linkage, cut where it first gives `n_clusters` groups of some size. Stray rows get the label -1."""

    def __init__(self, n_clusters: int = 2, linkage: str = "ward") -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, ensure_min_samples=2)
        self.tree_ = hierarchy.linkage(X, self.linkage)
        # Cut by the order of the merges, since centroid linkage's heights can fall.
        ordered = np.column_stack([self.tree_[:, :2], np.arange(len(self.tree_)), self.tree_[:, 3]])
        least = max(2, len(X) // 50)
        sizes = np.append(np.ones(len(X)), self.tree_[:, 3])[self.tree_[:, :2].astype(int)]
        splits = np.flatnonzero(sizes.min(axis=1) >= least)[-(self.n_clusters - 1) :]
        labels = hierarchy.fcluster(ordered, splits[0] - 0.5 if len(splits) else len(X), "distance")
        kept = np.bincount(labels) >= least
        self.labels_ = np.where(kept, kept.cumsum() - 1, -1)[labels]
        return self


class Density(ClusterMixin, BaseEstimator):
    """DBSCAN, with the radius at which the share `reach` of the rows are core points."""

    def __init__(self, reach: float = 0.9) -> None:
        self.reach = reach

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, ensure_min_samples=4)
        count = int(np.clip(len(X) // 50, 3, _NEIGHBOURS))
        radii = NearestNeighbors(n_neighbors=count).fit(X).kneighbors()[0][:, -1]
        self.labels_ = DBSCAN(float(np.quantile(radii, self.reach)) + 1e-6, min_samples=count + 1).fit_predict(X)
        return self


class KernelKMeans(ClusterMixin, BaseEstimator):
    """Weighted kernel k-means on a neighbour kernel, solved spectrally (Dhillon, Guan and Kulis 2004)."""

    def __init__(self, n_clusters: int = 2, random_state: int = 0) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, ensure_min_samples=2)
        graph = kneighbors_graph(X, min(_NEIGHBOURS, len(X) - 1), include_self=True)
        spectral = SpectralClustering(self.n_clusters, affinity="precomputed", n_init=3, random_state=self.random_state)
        self.labels_ = spectral.fit_predict((graph + graph.T) / 2)
        return self
