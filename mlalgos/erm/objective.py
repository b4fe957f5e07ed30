"""The function that every solver minimises: the mean loss, plus L2 and L1 penalties."""

from dataclasses import dataclass, field

import numpy as np

from mlalgos.erm.losses import Array, Loss


@dataclass
class Objective:
    """Over weights W (columns x outputs). The last column of X is ones, and is not penalised."""

    X: Array
    T: Array
    weights: Array  # of rows; their mean is 1
    loss: Loss
    epsilon: float
    l2: Array  # columns x 1
    l1: Array
    curve: list[float] = field(default_factory=list)

    def start(self) -> Array:
        return np.zeros((self.X.shape[1], self.T.shape[1]))

    def smooth(self, W: Array, rows: Array | slice = slice(None)) -> tuple[float, Array]:
        """The value and gradient of all but the L1 penalty."""
        X, weights = self.X[rows], self.weights[rows]
        losses, slopes = self.loss.evaluate(X @ W, self.T[rows], self.epsilon)
        value = weights @ losses / len(X) + (self.l2 * W**2).sum() / 2
        return float(value), X.T @ (slopes * weights[:, None]) / len(X) + self.l2 * W

    def hessian_times(self, W: Array, V: Array) -> Array:
        assert self.loss.curvature is not None
        curved = self.loss.curvature(self.X @ W, self.T, self.epsilon, self.X @ V)
        return self.X.T @ (curved * self.weights[:, None]) / len(self.X) + self.l2 * V

    def shrink(self, W: Array, step: float) -> Array:
        return soft_threshold(W, step * self.l1)

    def record(self, W: Array) -> float:
        self.curve.append(self.smooth(W)[0] + float((self.l1 * np.abs(W)).sum()))
        return self.curve[-1]

    def settled(self, W: Array, tol: float) -> bool:
        """Record the value, and say whether it has stopped falling."""
        self.record(W)
        return len(self.curve) > 3 and abs(self.curve[-4] - self.curve[-1]) <= tol * max(self.curve[-1], 1e-12)


def soft_threshold(values: Array, amount: Array | float) -> Array:
    return np.sign(values) * np.maximum(np.abs(values) - amount, 0)
