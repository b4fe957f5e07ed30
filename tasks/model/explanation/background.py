"""The rows that a prediction is compared with, and rows that mix the columns of several."""

import numpy as np
import pandas as pd

from tasks.model.encoding.features import Features, Featurizer

_ALIKE = 8
_SORTED_COLUMNS = 100


class ColumnMixer:
    """Builds rows from the cells of others. A user's column moves whole, however many features it became."""

    def __init__(self, featurizer: Featurizer) -> None:
        places = {column.name: place for place, column in enumerate(featurizer.columns)}
        self.columns = len(places)
        self.owners = np.array([places[name] for name in featurizer.sources], int)  # of each column of the matrix
        self.texts = [places[name] for name in featurizer.texts]

    def mix(self, rows: Features, picks: np.ndarray) -> Features:
        """`picks` is new rows x user's columns, and names the row that each cell comes from."""
        values = rows.values[picks[:, self.owners], np.arange(len(self.owners))]
        texts = (own.take(picks[:, column]) for own, column in zip(rows.texts, self.texts, strict=True))
        return Features(values, tuple(texts))

    def placed_in(self, host: Features, rows: Features, column: int) -> Features:
        """The one row `host`, once with each of `rows`' cells of the column."""
        picks = np.zeros((len(rows), self.columns), int)
        picks[:, column] = np.arange(1, len(rows) + 1)
        return self.mix(Features.stack([host, rows]), picks)


def background_rows(featurizer: Featurizer, rows: Features) -> Features:
    """Rows like these, for a saved model to keep in place of real ones. Each column is shuffled among a few similar
    rows, which keeps its values and most of its ties to the other columns."""
    random, mixer = np.random.default_rng(0), ColumnMixer(featurizer)
    ranks = pd.DataFrame(rows.values[:, :_SORTED_COLUMNS]).rank(na_option="top").to_numpy()
    picks = np.empty((len(rows), mixer.columns), int)
    for group in _similar_groups(ranks, np.arange(len(rows))):
        picks[group] = random.permuted(np.tile(group[:, None], mixer.columns), axis=0)
    return mixer.mix(rows, picks[random.permutation(len(rows))])


def _similar_groups(points: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Halves the rows along their longest direction, again and again."""
    if len(rows) < 2 * _ALIKE or not points.shape[1]:
        return [rows]
    centred = points[rows] - points[rows].mean(axis=0)
    order = np.argsort(np.linalg.svd(centred, full_matrices=False)[0][:, 0], kind="stable")
    return [group for half in np.array_split(rows[order], 2) for group in _similar_groups(points, half)]
