"""Parts of the estimator contract that several estimators share."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets


def encode_classes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("The rows hold only one class; at least two are needed.")
    return classes, codes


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
