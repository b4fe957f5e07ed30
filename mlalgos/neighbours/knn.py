"""scikit-learn's nearest neighbours, on any number of rows and with distances between sets."""

from copy import copy
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from mlalgos.neighbours.nearest import nearest

_TREE_COLUMNS = 15  # up to this many, scikit-learn searches a tree


class _Neighbours:
    metric: str
    effective_metric_: str
    n_neighbors: int
    n_samples_fit_: int

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X := self._rows(X), y)  # type: ignore[misc]
        wide = isinstance(X, np.ndarray) and X.shape[1] > _TREE_COLUMNS
        self.wide_rows_ = X if wide and self.effective_metric_ == "euclidean" else None
        return self

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        check_is_fitted(self)
        count = n_neighbors or self.n_neighbors
        if self.wide_rows_ is None or X is None or issparse(X) or count > self.n_samples_fit_:
            return super().kneighbors(X, n_neighbors, return_distance)  # type: ignore[misc]
        X = validate_data(self, X, reset=False, dtype=np.float32)
        places = nearest(X, self.wide_rows_, count)
        if not return_distance:
            return places
        return np.column_stack([np.linalg.norm(X - self.wide_rows_[one], axis=1) for one in places.T]), places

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
