"""A neural network for tables. Unlike a plain one it can follow a sharp bend in one column, as a tree does."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier

from mlalgos.base import LabelFromProbability, Rows, StopsEarly, encode_classes, row_weights
from mlalgos.neural.periodic_layers import PeriodicLayers
from mlalgos.numerics.adam import Adam
from mlalgos.numerics.ranks import squashed

_BATCH = 128
_STRETCH = 50  # steps between looks at the held-out rows
_FINISH = 0.3  # of the steps, again at a falling rate
_PASSES = 40  # over the rows, where none are held out
_FARTHEST = 3


class _Training:
    """Adam with weight decay, and a moving average of the weights, which is steadier than the last step."""

    def __init__(
        self,
        network: _PeriodicNetwork,
        X: np.ndarray,
        Y: np.ndarray,
        sample_weight: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        self.layers, self._X, self._Y, self._random = network.layers_, X, Y, random
        self._sample_weight = (sample_weight / sample_weight.mean()).astype(np.float32)
        self._classify = is_classifier(network)
        self._adam = Adam(self.layers.step_sizes * network.learning_rate, momentum=0.9)
        self._kept = 1 - 4 * self.layers.decay * np.float32(network.learning_rate * network.weight_decay)
        self.average = self.layers.weights.copy()
        # Drawing a new mask for each step would cost as much as the step.
        masks = random.random(8 * _BATCH * max(network.hidden, default=1), np.float32) >= network.dropout
        self._masks = masks / np.float32(1 - network.dropout)

    @property
    def steps(self) -> int:
        return self._adam.steps

    def run(self, rows: int, rates: Iterable[float]) -> None:
        """A step for each rate, on batches from the first `rows` rows."""
        weights, order = self.layers.weights, np.empty(0, int)
        for rate in rates:
            if len(order) < min(_BATCH, rows):
                order = self._random.choice(rows, min(rows, _STRETCH * _BATCH), False)
            batch, order = order[:_BATCH], order[_BATCH:]
            outputs, trace = self.layers.forward(self._X[batch].T.copy(), weights, self._dropout)
            if self._classify:
                # The floor keeps out denormal floats, which are many times slower. So does the 1e-12.
                outputs = np.exp(np.maximum(outputs - outputs.max(axis=0), -20))
                outputs /= outputs.sum(axis=0)
            gradient = self.layers.gradient(trace, (outputs - self._Y[batch].T) * self._sample_weight[batch]) + 1e-12
            self._adam.step(weights, gradient, float(rate) * min(1, (self.steps + 1) / 20))
            if self.steps % 4 == 0:
                weights *= self._kept
                self.average += (weights - self.average) * max(0.03, min(1, 16 / self.steps))

    def loss(self, rows: slice) -> float:
        outputs, Y = self.layers.forward(self._X[rows].T, self.average)[0].T, self._Y[rows]
        if self._classify:
            losses = np.log(1.001 / ((softmax(outputs, axis=1) * Y).sum(axis=1) + 0.001))
        else:
            losses = np.square(outputs - Y)[:, 0]
        return float(np.average(losses, weights=self._sample_weight[rows]))

    def _dropout(self, shape: tuple[int, ...]) -> np.ndarray:
        start = self._random.integers(len(self._masks) - (size := shape[0] * shape[1]))
        return self._masks[start : start + size].reshape(shape)


class _PeriodicNetwork(StopsEarly, BaseEstimator):
    """Expects standardised columns and target. It stops on the held-out rows, then finishes with them included.

    `frequency` is the spread of the first waves, in turns for each standard deviation. Past `seconds` it stops early.
    It goes on for 40% more steps than its best, and `patience` more.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (128, 128),
        dropout: float = 0.05,
        frequency: float = 0.4,
        learning_rate: float = 0.04,
        weight_decay: float = 0.007,
        steps: int = 3_000,
        patience: int = 150,
        seconds: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.dropout = dropout
        self.frequency = frequency
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.steps = steps
        self.patience = patience
        self.seconds = seconds
        self.random_state = random_state

    def _fit_rows(self, train: Rows, held_out: Rows | None) -> None:
        due = time.monotonic() + (self.seconds or np.inf) / (1 + _FINISH)
        every, rows, random = train.joined(held_out), len(train.y), np.random.default_rng(self.random_state)
        X, (Y, offsets) = squashed(every.X.astype(np.float32, copy=False), _FARTHEST), self._targets(every.y)
        sample_weight = row_weights(X, every.weights)
        self.centre_ = X.mean(axis=0)
        X -= self.centre_
        self.layers_ = PeriodicLayers(X, self.hidden, offsets, self.frequency, random)
        training, first = _Training(self, X, Y, sample_weight, random), 0 if held_out is None else rows
        held = slice(first, None, (len(X) - first) // 2_000 + 1)
        most = self.steps if held_out else min(self.steps, _STRETCH + _PASSES * rows // _BATCH)
        best, best_steps, self.time_limited_, self.loss_curve_ = training.average, 0, False, list[float]()
        while training.steps < min(most, 1.4 * best_steps + self.patience) and not self.time_limited_:
            training.run(rows, [1] * _STRETCH)
            self.loss_curve_.append(training.loss(held))
            if held_out is None or self.loss_curve_[-1] < min(self.loss_curve_[:-1], default=np.inf) - 1e-5:
                best, best_steps = training.average.copy(), training.steps
            self.time_limited_ = time.monotonic() > due
        self.layers_.weights[:] = best
        training.run(len(X), np.linspace(1, 0, max(30, int(best_steps * _FINISH)), endpoint=False))

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns to fit, and the outputs to start from."""
        return y[:, None].astype(np.float32), np.mean(y, keepdims=True)

    def _outputs(self, X: Any) -> np.ndarray:
        X, weights = self._new_input(X).astype(float, copy=False), self.layers_.weights.astype(float)
        blocks = ((squashed(X[start : start + 500], _FARTHEST) - self.centre_).T for start in range(0, len(X), 500))
        return np.hstack([self.layers_.forward(block, weights)[0] for block in blocks]).T


class PeriodicNetworkRegressor(RegressorMixin, _PeriodicNetwork):
    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]


class PeriodicNetworkClassifier(LabelFromProbability, _PeriodicNetwork):
    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.classes_, codes = encode_classes(y)
        return np.eye(len(self.classes_), dtype=np.float32)[codes], np.log(np.bincount(codes) / len(codes))

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self._outputs(X), axis=1)
