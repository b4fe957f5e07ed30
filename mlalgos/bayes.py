"""Generative classifiers."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.utils.validation import check_is_fitted, validate_data

from mlalgos.base import BlanksAllowed, LabelFromProbability, encode_classes, row_weights


class MixedNaiveBayes(BlanksAllowed, LabelFromProbability, BaseEstimator):
    """Naive Bayes with Gaussian numbers, category codes and word counts, smoothed by `alpha`."""

    def __init__(self, alpha: float = 1.0, categorical: Sequence[int] = (), words: Sequence[int] = ()) -> None:
        self.alpha = alpha
        self.categorical = categorical
        self.words = words

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", dtype=[np.float64, np.float32])
        self.classes_, codes = encode_classes(y)
        weights = row_weights(X, sample_weight)
        rest = np.setdiff1d(np.arange(X.shape[1]), [*self.categorical, *self.words])
        known = ~np.isnan(X[:, rest])
        sums = weights @ np.where(known, X[:, rest], 0)
        self.means_ = sums / np.maximum(weights @ known, 1e-12)
        self.scales_ = np.sqrt(weights @ np.where(known, X[:, rest] - self.means_, 0) ** 2 / weights.sum())
        varied = self.scales_ > 1e-12 * (1 + np.abs(self.means_))
        self.numeric_, self.means_, self.scales_ = rest[varied], self.means_[varied], self.scales_[varied]
        # One more level than was seen, for blanks and new levels.
        self.levels_ = np.nan_to_num(X[:, list(self.categorical)]).max(axis=0).astype(int) + 2
        models = [
            GaussianNB(var_smoothing=0),
            CategoricalNB(alpha=self.alpha, min_categories=self.levels_),
            MultinomialNB(alpha=self.alpha),
        ]
        parts = zip(models, self._parts(X), strict=True)
        self.models_ = [model.fit(part, codes, sample_weight) if part.shape[1] else None for model, part in parts]
        if self.models_[0] is not None:
            self.models_[0].var_ += 1e-3  # a column that is constant in one class must not give certainty
        self.log_prior_ = np.log(np.maximum(np.bincount(codes, weights), 1e-300) / weights.sum())
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, ensure_all_finite="allow-nan", dtype=[np.float64, np.float32])
        joint = np.tile(self.log_prior_, (len(X), 1))
        for model, part in zip(self.models_, self._parts(X), strict=True):
            if model is not None:
                joint += model.predict_joint_log_proba(part) - self.log_prior_
        return softmax(np.nan_to_num(joint, nan=-np.inf, neginf=-1e300), axis=1)

    def _parts(self, X: np.ndarray) -> list[np.ndarray]:
        codes = X[:, list(self.categorical)]
        return [
            np.nan_to_num((X[:, self.numeric_] - self.means_) / self.scales_),
            np.where((codes >= 0) & (codes < self.levels_), codes, self.levels_ - 1).astype(int),
            X[:, list(self.words)],
        ]


class _Discriminant(LabelFromProbability, BaseEstimator):
    """A Gaussian for each class. Unless `shrinkage` is given, it shrinks only where a covariance is singular."""

    def __init__(self, shrinkage: float | None = None, priors: Sequence[float] | None = None) -> None:
        self.shrinkage = shrinkage
        self.priors = priors

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model_.predict_proba(X)


class LinearDiscriminant(_Discriminant):
    def fit(self, X: Any, y: Any) -> Self:
        singular = X.shape[1] > len(X) - len(np.unique(y))
        # Without a trace of it, a column that is the sum of others would be weighed by its rounding errors.
        shrinkage = (0.3 if singular else 1e-8) if self.shrinkage is None else self.shrinkage
        self.model_ = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage, priors=self.priors).fit(X, y)
        self.classes_, self.coef_ = self.model_.classes_, self.model_.coef_
        return self


class QuadraticDiscriminant(_Discriminant):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = np.asarray(X), np.asarray(y)
        try:
            model = QuadraticDiscriminantAnalysis(
                solver="eigen", shrinkage=self.shrinkage, priors=self.priors, tol=1e-7
            )
            self.model_ = model.fit(X, y) if np.unique(y, return_counts=True)[1].min() > 1 else self._shrunk(X, y)
        except np.linalg.LinAlgError:
            self.model_ = self._shrunk(X, y)
        self.classes_ = self.model_.classes_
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
