"""scikit-learn's nearest neighbours, on any number of rows and with distances between sets."""

from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils.validation import check_array, check_is_fitted


class _Neighbours:
    metric: str
    n_neighbors: int
    n_samples_fit_: int

    def fit(self, X: Any, y: Any) -> Self:
        return super().fit(self._rows(X), y)  # type: ignore[misc]

    def predict(self, X: Any) -> np.ndarray:
        return super(_Neighbours, self._capped()).predict(self._rows(X))  # type: ignore[misc]

    def _rows(self, X: Any) -> Any:
        """Jaccard and Hamming compare sets: a row's is its columns above zero, which is their mean once scaled."""
        X = check_array(X, dtype=np.float32, accept_sparse="csr", ensure_all_finite=False)
        return X > 0 if self.metric in ("jaccard", "hamming") else X

    def _capped(self) -> Self:
        """A copy that asks for no more neighbours than there are rows."""
        check_is_fitted(self)
        capped = copy(self)
        capped.n_neighbors = min(self.n_neighbors, self.n_samples_fit_)
        return capped


class NeighboursClassifier(_Neighbours, KNeighborsClassifier):
    def predict_proba(self, X: Any) -> np.ndarray:
        return KNeighborsClassifier.predict_proba(self._capped(), self._rows(X))


class NeighboursRegressor(_Neighbours, KNeighborsRegressor):
    pass
