"""The exact terms of a model whose score is a sum over columns, as a linear one's is under any encoding."""

import numpy as np

from tasks.model.encoding.features import Features
from tasks.model.ensemble import Ensemble
from tasks.model.explanation.background import ColumnMixer
from tasks.model.explanation.scores import to_scores

_TRIED_ROWS = 48
_TOLERANCE = 1e-3  # of the scores' spread


class AdditiveTerms:
    """A column's term is the change in one fixed row's score when it takes that column's cell."""

    def __init__(self, ensemble: Ensemble, mixer: ColumnMixer, host: Features, columns: np.ndarray) -> None:
        self._ensemble, self._mixer, self._host, self._columns = ensemble, mixer, host, columns
        self._host_scores = to_scores(ensemble.values(host))[0]

    def terms(self, rows: Features) -> np.ndarray:
        return np.stack([self.term(rows, column) for column in self._columns], axis=1)

    def term(self, rows: Features, column: int) -> np.ndarray:
        return to_scores(self._ensemble.values(self._mixer.placed_in(self._host, rows, column))) - self._host_scores

    def scores(self, sums: np.ndarray) -> np.ndarray:
        return sums + self._host_scores

    def add_up(self, rows: Features) -> bool:
        """Whether the model is such a sum, as far as these rows show."""
        rows = rows.take(slice(_TRIED_ROWS))
        scores = to_scores(self._ensemble.values(rows))
        return bool(
            np.abs(self.scores(self.terms(rows).sum(axis=1)) - scores).max() <= _TOLERANCE * scores.std(0).max()
        )
