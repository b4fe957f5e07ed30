"""Linear and quadratic discriminant analysis that survives a singular covariance."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from mlalgos.base import LabelFromProbability, Validates, encode_classes


class _Discriminant(LabelFromProbability, Validates, BaseEstimator):
    """A Gaussian for each class. Unless `shrinkage` is given, it shrinks only where a covariance is singular."""

    def __init__(self, shrinkage: float | None = None, priors: Sequence[float] | None = None) -> None:
        self.shrinkage = shrinkage
        self.priors = priors

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._new_input(X)
        return self.model_.predict_proba(X)


class LinearDiscriminant(_Discriminant):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_input(X, y)
        singular = X.shape[1] > len(X) - len(encode_classes(y)[0])
        # Without a trace of it, a column that is the sum of others would be weighed by its rounding errors.
        shrinkage = (0.3 if singular else 1e-8) if self.shrinkage is None else self.shrinkage
        self.model_ = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage, priors=self.priors).fit(X, y)
        self.coef_ = self.model_.coef_
        return self


class QuadraticDiscriminant(_Discriminant):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_input(X, y)
        try:
            model = QuadraticDiscriminantAnalysis(
                solver="eigen", shrinkage=self.shrinkage, priors=self.priors, tol=1e-7
            )
            self.model_ = model.fit(X, y) if np.unique(y, return_counts=True)[1].min() > 1 else self._shrunk(X, y)
        except np.linalg.LinAlgError:
            self.model_ = self._shrunk(X, y)
        return self

    def _shrunk(self, X: np.ndarray, y: np.ndarray) -> QuadraticDiscriminantAnalysis:
        classes, first, counts = np.unique(y, return_index=True, return_counts=True)
        # A class of one point has no spread to shrink, so it is lent a little.
        point = [row for label, row in zip(classes, first, strict=True) if not np.ptp(X[y == label], axis=0).any()]
        X, y = np.vstack([X, X[point] + 0.5, X[point] - 0.5]), np.concatenate([y, y[point], y[point]])
        priors = counts / counts.sum() if self.priors is None else self.priors
        return QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=self.shrinkage or 0.1, priors=priors, tol=0).fit(
            X, y
        )
