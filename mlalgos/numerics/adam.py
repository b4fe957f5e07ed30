"""The Adam optimiser (Kingma and Ba 2015), on one flat array of weights."""

from collections.abc import Callable

import numpy as np

_SQUARE_DECAY = 0.95


class Adam:
    """`step_sizes` is each weight's learning rate. Works in place, since a network takes thousands of small steps."""

    def __init__(self, step_sizes: np.ndarray, momentum: float) -> None:
        self._step_sizes, self._momentum, self.steps = step_sizes.astype(np.float32), momentum, 0
        self._sums, self._squares = np.zeros((2, len(step_sizes)), np.float32)

    def step(self, weights: np.ndarray, gradient: np.ndarray, rate: float) -> None:
        self.steps += 1
        self._sums *= self._momentum
        self._sums += gradient
        self._squares *= _SQUARE_DECAY
        self._squares += np.square(gradient)
        move = self._sums / (np.sqrt(self._squares) + 1e-5)
        move *= self._step_sizes
        move *= rate * self._terms(_SQUARE_DECAY) ** 0.5 / self._terms(self._momentum)
        weights -= move

    def _terms(self, decay: float) -> float:
        """What turns a decaying sum into a mean."""
        return (1 - decay**self.steps) / (1 - decay)


def descend(gradient: Callable[[np.ndarray, int], np.ndarray], step_sizes: np.ndarray, steps: int) -> np.ndarray:
    """A few steps from zero, at a rate that falls over the second half. `gradient` takes the weights and the step."""
    weights, adam = np.zeros(len(step_sizes), np.float32), Adam(step_sizes, momentum=0.7)
    for step in range(1, steps + 1):
        adam.step(weights, gradient(weights, step), min(1, 2 - 2 * step / (steps + 1)))
    return weights
