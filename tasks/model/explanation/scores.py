"""Predictions on the scale where columns' effects most nearly add up: the number itself, or log odds."""

import numpy as np
from scipy.special import expit, softmax


def to_scores(values: np.ndarray, floor: float = 1e-300) -> np.ndarray:
    """Rows x one score, or x one for each of many classes. `floor` flattens the odds of what is nearly certain."""
    if values.ndim == 1:
        return values[:, None]
    logs = np.log(values + floor)
    return logs[:, 1:] - logs[:, :1] if logs.shape[1] == 2 else logs - logs.mean(axis=1, keepdims=True)


def from_scores(scores: np.ndarray, classes: int, label: int) -> np.ndarray:
    """The number, or the probability of one class: with two, always the positive one."""
    if not classes:
        return scores[:, 0]
    return expit(scores[:, 0]) if classes == 2 else softmax(scores, axis=1)[:, label]
