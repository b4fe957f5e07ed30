"""Resamplers that only pick or weigh existing rows."""

from typing import Any, Self

import numpy as np
from imblearn.over_sampling import RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import BaseEstimator
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

from mlalgos.base import BlanksAllowed
from mlalgos.resampling.base import Resampler


class Over(Resampler):
    def _resample(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        sizes = {label: max(size, int((y == label).sum())) for label, size in self.sizes_.items()}
        return RandomOverSampler(sampling_strategy=sizes, random_state=self.random_state).fit_resample(X, y)


class Under(Resampler):
    grows = False

    def _resample(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        sizes = {label: min(size, int((y == label).sum())) for label, size in self.sizes_.items()}
        return RandomUnderSampler(sampling_strategy=sizes, random_state=self.random_state).fit_resample(X, y)


class ClassWeights(BlanksAllowed, BaseEstimator):
    """Weights that give a rare class `ratio` times the total weight of the largest."""

    def __init__(self, ratio: float = 1.0) -> None:
        self.ratio = ratio

    def fit(self, X: Any, y: Any) -> Self:
        """There is nothing to learn."""
        validate_data(self, X, y, ensure_all_finite="allow-nan")
        return self

    def weights(self, y: Any, sample_weight: np.ndarray | None = None) -> np.ndarray:
        """With the rows' own weights, these times the classes', at the same total."""
        classes, codes = np.unique(y, return_inverse=True)
        balanced = compute_class_weight("balanced", classes=classes, y=y, sample_weight=sample_weight)[codes]
        weights = np.maximum(balanced.min(), self.ratio * balanced)
        weights /= np.average(weights, weights=sample_weight)
        return weights if sample_weight is None else weights * sample_weight
