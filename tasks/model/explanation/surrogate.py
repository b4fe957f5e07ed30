"""A small network that imitates the model, and is thousands of times quicker to ask than a blend.

Its first layer is a sum of one term for each column, so a row that mixes two others costs only the later layers.
"""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from tasks.model.encoding.features import Features, Featurizer
from tasks.model.ensemble import Ensemble
from tasks.model.explanation.additive import AdditiveTerms
from tasks.model.explanation.background import ColumnMixer
from tasks.model.explanation.scores import to_scores

_EXAMPLES = 40_000
_HIDDEN = (64, 32)
_SCHEDULE = ((3e-3, 12), (1e-3, 5), (2e-4, 3))  # learning rates, and passes over the examples at each
_INPUTS = 500  # shared among the features as ramps
_FEWEST_RAMPS, _MOST_RAMPS = 3, 48
_LEVELS = 24
_FARTHEST = 6  # standard deviations
_FLOOR = 1e-3


class _Inputs:
    """One user's column as inputs of the network: for numbers a ramp between each two quantiles, for levels a flag
    each. Words and very many levels are summed up by what they do to one fixed row."""

    def __init__(
        self, column: int, featurizer: Featurizer, mixer: ColumnMixer, probe: AdditiveTerms, rows: Features, ramps: int
    ) -> None:
        self._column, self._probe = column, probe
        self._probed = column in mixer.texts
        self._levels: dict[int, np.ndarray] = {}
        self._knots: dict[int, np.ndarray] = {}
        for place in np.flatnonzero(mixer.owners == column).tolist():
            known = rows.values[~np.isnan(rows.values[:, place]), place]
            if place in featurizer.levels:
                seen, counts = np.unique(known, return_counts=True)
                self._levels[place] = seen[np.argsort(-counts, kind="stable")[:_LEVELS]]
                self._probed |= len(featurizer.levels[place]) > len(self._levels[place])
            else:
                shares = np.r_[0.01, np.linspace(0, 1, ramps + 1), 0.99]
                self._knots[place] = np.unique(np.quantile(known, shares, method="lower")) if len(known) else known
        inputs = self._unscaled(rows)
        self._centre, spread = inputs.mean(axis=0), inputs.std(axis=0)
        # Flags and ramps keep their scale, or a rare one would be huge. What never varied was never learned.
        self._scale = np.where(spread > 1e-12, np.where(self._bounded, 1, spread), np.inf)

    def __call__(self, rows: Features) -> np.ndarray:
        return np.clip((self._unscaled(rows) - self._centre) / self._scale, -_FARTHEST, _FARTHEST)

    def _unscaled(self, rows: Features) -> np.ndarray:
        bounded = [rows.values[:, [place]] == levels for place, levels in self._levels.items()]
        unbounded = [self._probe.term(rows, self._column)] if self._probed else []
        for place, knots in self._knots.items():
            numbers = rows.values[:, [place]]
            filled = np.where(np.isnan(numbers), np.median(knots) if len(knots) else 0, numbers)
            bounded += [np.isnan(numbers), np.clip((filled - knots[:-1]) / np.diff(knots), 0, 1)]
            unbounded.append(filled)
        inputs = np.hstack([*bounded, *unbounded], dtype=float)
        self._bounded = np.arange(inputs.shape[1]) < sum(part.shape[1] for part in bounded)
        return inputs


class Surrogate:
    def __init__(
        self,
        ensemble: Ensemble,
        featurizer: Featurizer,
        mixer: ColumnMixer,
        probe: AdditiveTerms,
        background: Features,
        columns: np.ndarray,
    ) -> None:
        ramps = int(np.clip(_INPUTS / max(1, np.isin(mixer.owners, columns).sum()), _FEWEST_RAMPS, _MOST_RAMPS))
        self._inputs = [_Inputs(column, featurizer, mixer, probe, background, ramps) for column in columns]
        parts = [inputs(background).astype(np.float32) for inputs in self._inputs]
        picks = _mixtures(len(background), mixer.columns)
        X = np.hstack([part[picks[:, column]] for part, column in zip(parts, columns, strict=True)])
        scores = _noisy_scores(ensemble, mixer, background, picks)
        self._centre, self._scale = scores.mean(axis=0), scores.std(axis=0).max() or 1.0
        self._weights, self._biases = _fit(X, ((scores - self._centre) / self._scale).astype(np.float32))
        self._first = np.split(self._weights[0], np.cumsum([part.shape[1] for part in parts])[:-1])

    def terms(self, rows: Features) -> np.ndarray:
        terms = [inputs(rows) @ weights for inputs, weights in zip(self._inputs, self._first, strict=True)]
        # Every sum has one term of each column, so each can carry its share of the bias.
        return np.stack(terms, axis=1, dtype=np.float32) + self._biases[0] / len(terms)

    def scores(self, sums: np.ndarray) -> np.ndarray:
        """Overwrites `sums`."""
        layer = sums
        for weights, biases in zip(self._weights[1:], self._biases[1:], strict=True):
            layer = np.maximum(layer, 0, out=layer) @ weights
            layer += biases
        return layer * self._scale + self._centre


def _mixtures(rows: int, columns: int) -> np.ndarray:
    """Each example takes some columns from one row and the rest from another, as Shapley values do."""
    random = np.random.default_rng(0)
    first, second = random.integers(rows, size=(2, _EXAMPLES, 1), dtype=np.int16)
    return np.where(random.random((_EXAMPLES, columns), np.float32) < random.random((_EXAMPLES, 1)), first, second)


def _noisy_scores(ensemble: Ensemble, mixer: ColumnMixer, background: Features, picks: np.ndarray) -> np.ndarray:
    """Each example is put to one fold's pipelines alone. That is several times cheaper, and the fit averages them."""
    scores = []
    for number, part in enumerate(np.array_split(picks, 15)):
        members = [replace(m, pipelines=[m.pipelines[number % len(m.pipelines)]]) for m in ensemble.members]
        scores.append(to_scores(replace(ensemble, members=members).values(mixer.mix(background, part)), _FLOOR))
    return np.vstack(scores)


def _fit(X: np.ndarray, Y: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    network = MLPRegressor(hidden_layer_sizes=_HIDDEN, batch_size=200, alpha=1e-2, warm_start=True, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, passes in _SCHEDULE:
            network.set_params(learning_rate_init=rate, max_iter=passes).fit(X, Y[:, 0] if Y.shape[1] == 1 else Y)
    return network.coefs_, network.intercepts_
