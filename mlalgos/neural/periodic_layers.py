"""The layers of a network that reads each number through learned waves, and their gradient."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

_WAVES, _MIXES = 8, 3  # for each number
_MOST_WAVED = 100


class _Part(NamedTuple):
    start: np.ndarray
    step_sizes: float  # its share of the learning rate
    decay: float  # and of the weight decay


class PeriodicLayers:
    """Periodic embeddings (Gorishniy et al. 2022), a scale for each input (Holzmüller et al. 2024), then dense layers.

    All that is learned lies in one flat array, so a step of the optimiser is a few calls. Batches are columns x rows.
    """

    def __init__(
        self, X: np.ndarray, hidden: Sequence[int], offsets: np.ndarray, frequency: float, random: np.random.Generator
    ) -> None:
        """`offsets` are the outputs before any training."""
        distinct = np.count_nonzero(np.diff(np.sort(X[:: len(X) // 1_000 + 1], axis=0), axis=0), axis=0)
        self.waved = np.flatnonzero(distinct > 3)[:_MOST_WAVED]
        waves, sizes = (len(self.waved), _WAVES, 1), [X.shape[1] + len(self.waved) * _MIXES, *hidden]
        parts = [
            _Part(random.normal(0, 2 * np.pi * frequency, waves), 0.2 * np.pi, 0),
            _Part(random.uniform(-np.pi, np.pi, waves), 0.1, 0),
            _Part(random.normal(0, 0.6 / _WAVES**0.5, (len(self.waved), _MIXES, _WAVES)), 0.1, 0.1),
            _Part(np.ones((sizes[0], 1)), 6, 6),
        ]
        for before, after in pairwise(sizes):
            parts.append(_Part(random.normal(0, 1.4 / before**0.5, (after, before)), before**-0.5, 1))
            parts.append(_Part(random.normal(0, 0.3, (after, 1)), 0.1, 0))
        parts += [_Part(np.zeros((len(offsets), sizes[-1])), sizes[-1] ** -0.5, 1), _Part(offsets[:, None], 0.1, 0)]
        counts = [part.start.size for part in parts]
        self._points = [
            (slice(end - part.start.size, end), part.start.shape)
            for part, end in zip(parts, np.cumsum(counts).tolist(), strict=True)
        ]
        self.weights = np.concatenate([part.start.ravel() for part in parts], dtype=np.float32)
        self.step_sizes, self.decay = np.repeat(np.array([part[1:] for part in parts], np.float32).T, counts, axis=1)

    def forward(
        self, batch: np.ndarray, weights: np.ndarray, dropout: Callable[[tuple[int, ...]], Any] | None = None
    ) -> tuple[np.ndarray, tuple[Any, ...]]:
        """The outputs, and the trace that `gradient` needs. Only with `dropout` is the trace whole."""
        frequencies, phases, mixes, scales, *dense = self._split(weights)
        numbers = batch[self.waved, None]
        angles = frequencies * numbers + phases
        waves = np.cos(angles)
        inputs = np.vstack([batch, (mixes @ waves).reshape(-1, batch.shape[1])])
        values, gradients = [inputs * scales], []
        for matrix, bias in zip(dense[:-2:2], dense[1:-2:2], strict=True):
            sums = matrix @ values[-1]
            sums += bias
            gates = np.tanh(sums)
            gates += 1
            gates *= 0.5
            if dropout:
                kept = gates * dropout(sums.shape)
                sums *= kept
                gradients.append(kept + 2 * sums * (1 - gates))
            else:
                sums *= gates
            values.append(sums)
        return dense[-2] @ values[-1] + dense[-1], (numbers, angles, waves, inputs, values, gradients)

    def gradient(self, trace: tuple[Any, ...], by_output: np.ndarray) -> np.ndarray:
        """A loss's gradient in the weights, from its gradient in the outputs."""
        numbers, angles, waves, inputs, values, gradients = trace
        _, _, mixes, scales, *dense = self._split(self.weights)
        pull, parts = by_output, list[np.ndarray]()
        for layer in reversed(range(len(values))):
            parts[:0] = pull @ values[layer].T, pull.sum(axis=1)
            pull = dense[2 * layer].T @ pull
            if layer:
                pull *= gradients[layer - 1]
        plain = len(inputs) - len(mixes) * _MIXES
        by_mixed = (pull[plain:] * scales[plain:]).reshape(len(mixes), _MIXES, pull.shape[1])
        by_angle = -mixes.transpose(0, 2, 1) @ by_mixed
        by_angle *= np.sin(angles)
        parts[:0] = (
            by_angle @ numbers.transpose(0, 2, 1),
            by_angle.sum(axis=2),
            by_mixed @ waves.transpose(0, 2, 1),
            np.einsum("ij,ij->i", pull, inputs),
        )
        return np.concatenate(parts, axis=None)

    def _split(self, weights: np.ndarray) -> list[np.ndarray]:
        return [weights[span].reshape(shape) for span, shape in self._points]
