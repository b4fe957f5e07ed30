"""Losses. Each maps scores F and targets T (rows x outputs) to a loss for each row and its gradient in F.

T holds numbers for regression, and +1 for the row's class and -1 for the others in classification.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, softmax

type Array = np.ndarray


@dataclass(frozen=True)
class Loss:
    evaluate: Callable[[Array, Array, float], tuple[Array, Array]]
    # The Hessian in F times a direction; None for a loss with corners.
    curvature: Callable[[Array, Array, float, Array], Array] | None = None
    joint: bool = False  # needs one output for each class, even for two
    bound: float = 1.0  # on the curvature


def _squared(F: Array, T: Array, epsilon: float) -> tuple[Array, Array]:
    return ((F - T) ** 2).sum(axis=1) / 2, F - T


def _logistic(F: Array, T: Array, epsilon: float) -> tuple[Array, Array]:
    return np.logaddexp(0, -T * F).sum(axis=1), -T * expit(-T * F)


def _hinge(F: Array, T: Array, epsilon: float) -> tuple[Array, Array]:
    return np.maximum(0, 1 - T * F).sum(axis=1), -T * (T * F < 1)


def _cross_entropy(F: Array, T: Array, epsilon: float) -> tuple[Array, Array]:
    return logsumexp(F, axis=1) - F[T > 0], softmax(F, axis=1) - (T > 0)


def _cross_entropy_curvature(F: Array, T: Array, epsilon: float, V: Array) -> Array:
    shares = softmax(F, axis=1)
    return shares * (V - (shares * V).sum(axis=1, keepdims=True))


def _rival_hinge(worst_only: bool) -> Callable[[Array, Array, float], tuple[Array, Array]]:
    def evaluate(F: Array, T: Array, epsilon: float) -> tuple[Array, Array]:
        excess = np.maximum(0, 1 + F - F[T > 0][:, None]) * (T < 0)
        if worst_only:
            excess *= np.arange(F.shape[1]) == excess.argmax(axis=1)[:, None]
        active = (excess > 0).astype(float)
        return excess.sum(axis=1), active - (T > 0) * active.sum(axis=1, keepdims=True)

    return evaluate


def _insensitive(F: Array, T: Array, epsilon: float) -> tuple[Array, Array]:
    excess = np.maximum(0, np.abs(F - T) - epsilon)
    return excess.sum(axis=1), np.sign(F - T) * (excess > 0)


def _huber(F: Array, T: Array, epsilon: float) -> tuple[Array, Array]:
    clipped = np.clip(F - T, -epsilon, epsilon)
    return (clipped * (F - T - clipped / 2)).sum(axis=1), clipped


_SQUARED = Loss(_squared, lambda F, T, epsilon, V: V)

CLASSIFICATION = {
    "logistic": Loss(_logistic, lambda F, T, epsilon, V: expit(F) * expit(-F) * V, bound=0.25),
    "hinge": Loss(_hinge),
    "square": _SQUARED,
    "cross_entropy": Loss(_cross_entropy, _cross_entropy_curvature, joint=True, bound=0.5),
    "weston_watkins": Loss(_rival_hinge(worst_only=False), joint=True),
    "crammer_singer": Loss(_rival_hinge(worst_only=True), joint=True),
}
REGRESSION = {
    "squared": _SQUARED,
    "absolute": Loss(lambda F, T, epsilon: _insensitive(F, T, 0)),
    "epsilon_insensitive": Loss(_insensitive),
    # Its true curvature vanishes in the tails; the reweighting bound keeps Newton's steps finite.
    "huber": Loss(_huber, lambda F, T, epsilon, V: V * epsilon / np.maximum(np.abs(F - T), epsilon)),
}
