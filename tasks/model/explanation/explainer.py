"""Shapley values of the deployed prediction, against the model's background rows.

Columns are switched from a background row's cells to the explained row's in a fixed set of orders, each also backwards
(Štrumbelj and Kononenko 2014). The orders are the same for every row, so no reason depends on the batch.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from tasks.model.encoding.features import Features, Featurizer
from tasks.model.ensemble import Ensemble
from tasks.model.explanation.additive import AdditiveTerms
from tasks.model.explanation.background import ColumnMixer
from tasks.model.explanation.scores import from_scores, to_scores
from tasks.model.explanation.surrogate import Surrogate

_ORDERS = 100
_MOST_COLUMNS = 100
_SCREENING_ROWS = 12
_BLOCK_ROWS = 1_000
_MOST_THREADS = 8


@dataclass(frozen=True)
class Effects:
    columns: np.ndarray  # rows x user's columns
    base: np.ndarray
    shared_out: np.ndarray  # the part of each prediction that no column was found for


class Explainer:
    """Building one can take seconds, since it may fit a surrogate."""

    def __init__(self, ensemble: Ensemble, featurizer: Featurizer, background: Features) -> None:
        self._classes, self._mixer = len(ensemble.target.labels), ColumnMixer(featurizer)
        # More threads can change a sum, and a fit would make much of that.
        with threadpool_limits(1):
            self._columns = self._influential(ensemble, background)
            additive = AdditiveTerms(ensemble, self._mixer, background.take(slice(1)), self._columns)
            self._model: AdditiveTerms | Surrogate = additive
            if not additive.add_up(background):
                self._model = Surrogate(ensemble, featurizer, self._mixer, additive, background, self._columns)
            self.compare_with(background)

    def _influential(self, ensemble: Ensemble, background: Features) -> np.ndarray:
        """All the columns; or, of very many, those whose cells move a few rows' scores most."""
        columns = np.arange(self._mixer.columns)
        if len(columns) <= _MOST_COLUMNS:
            return columns
        random, moves = np.random.default_rng(0), np.zeros(len(columns))
        for row in range(min(_SCREENING_ROWS, len(background))):
            for some in np.array_split(columns, len(columns) // 500 + 1):
                picks = np.full((len(some) + 1, len(columns)), row)
                picks[np.arange(len(some)), some] = random.integers(len(background), size=len(some))
                scores = to_scores(ensemble.values(self._mixer.mix(background, picks)))
                moves[some] += np.abs(scores[:-1] - scores[-1]).max(axis=1)
        return np.sort(np.argsort(-moves, kind="stable")[:_MOST_COLUMNS])

    def compare_with(self, background: Features) -> None:
        """Lay out the orders, each from a background row of its own."""
        terms = self._model.terms(background)  # rows x columns x width
        columns, random = terms.shape[1], np.random.default_rng(0)
        by_score = np.argsort(self._model.scores(terms.sum(axis=1))[:, 0], kind="stable")
        starts = terms[by_score[((np.arange(_ORDERS) + 0.5) / _ORDERS * len(terms)).astype(int)]]
        # With the mean of all the rows, these few give each column's own effect with no sampling error.
        starts += terms.mean(axis=0) - starts.mean(axis=0)
        turns = random.permuted(np.tile(np.arange(columns), (_ORDERS, 1)), axis=1)
        self._turns = np.vstack([turns, columns - 1 - turns])  # orders x columns: the step at which each is switched
        switched = (self._turns[:, None, :] < np.arange(columns + 1)[:, None]).astype(terms.dtype)
        self._switched = switched.reshape(-1, columns)
        self._unswitched = ((1 - switched) @ np.vstack([starts, starts])).reshape(len(self._switched), -1)

    def effects(self, rows: Features, predictions: np.ndarray, labels: np.ndarray) -> Effects:
        """`predictions` are what the effects must add up to: numbers, or the probabilities of `labels`."""
        found, base = np.zeros((len(rows), len(self._columns))), np.zeros(len(rows))
        with threadpool_limits(1), ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS)) as threads:
            for start in range(0, len(rows), _BLOCK_ROWS):
                block = slice(start, start + _BLOCK_ROWS)
                answers = threads.map(self._shapley, self._model.terms(rows.take(block)), labels[block])
                found[block], base[block] = zip(*answers, strict=True)
        # What the surrogate misses of the real prediction is shared out by the size of the effects.
        missed, sizes = predictions - base - found.sum(axis=1), np.abs(found) + 1e-300
        effects = np.zeros((len(rows), self._mixer.columns))
        effects[:, self._columns] = found + sizes / sizes.sum(axis=1, keepdims=True) * missed[:, None]
        return Effects(effects, base, missed)

    def _shapley(self, terms: np.ndarray, label: int) -> tuple[np.ndarray, float]:
        sums = self._switched @ terms
        sums += self._unswitched
        scores = self._model.scores(sums)
        steps = from_scores(scores, self._classes, label).reshape(len(self._turns), -1)
        return np.take_along_axis(np.diff(steps), self._turns, axis=1).mean(axis=0), steps[:, 0].mean()
