"""Naive Bayes on columns of mixed kinds."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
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
