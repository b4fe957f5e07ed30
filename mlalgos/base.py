"""Parts of the estimator contract that several estimators share."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length


def encode_classes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("The rows hold only one class; at least two are needed.")
    return classes, codes


def row_weights(X: np.ndarray, sample_weight: Any) -> np.ndarray:
    weights = np.ones(len(X)) if sample_weight is None else check_array(sample_weight, ensure_2d=False, dtype=float)
    check_consistent_length(X, weights)
    if weights.ndim != 1 or not weights.any():
        raise ValueError("sample_weight must hold one number for each row, and not all of them zero.")
    return weights


def standardised(X: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and spread 1, and blanks at the mean: for distances between rows."""
    known = ~np.isnan(X)
    count = np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, X - np.nansum(X, axis=0, dtype=float) / count, 0)
    spread = np.sqrt((centred**2).sum(axis=0) / count)
    return (centred / np.where(spread > 0, spread, 1)).astype(np.float32)


class LabelFromProbability(ClassifierMixin):
    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class BlanksAllowed:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = True
        return tags
