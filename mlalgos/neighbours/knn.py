"""scikit-learn's nearest neighbours, on any number of rows and with distances between sets."""

from typing import Any, Self

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor


class _SetDistances:
    """Jaccard and Hamming compare sets, so a row's set is its columns above zero, which is their mean once scaled."""

    metric: str
    n_neighbors: int

    def fit(self, X: Any, y: Any) -> Self:
        self.n_neighbors = min(self.n_neighbors, len(X))
        return super().fit(self._rows(X), y)  # type: ignore[misc]

    def predict(self, X: Any) -> np.ndarray:
        return super().predict(self._rows(X))  # type: ignore[misc]

    def _rows(self, X: Any) -> Any:
        return np.asarray(X) > 0 if self.metric in ("jaccard", "hamming") else np.asarray(X, np.float32)


class NeighboursClassifier(_SetDistances, KNeighborsClassifier):
    def predict_proba(self, X: Any) -> np.ndarray:
        return super().predict_proba(self._rows(X))


class NeighboursRegressor(_SetDistances, KNeighborsRegressor):
    pass
