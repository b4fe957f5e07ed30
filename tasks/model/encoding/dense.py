"""The second encoding, for learners that cannot take codes: one column a level, and numbers filled and scaled."""

from collections.abc import Sequence

import numpy as np

from mlalgos.numerics.ranks import NormalScores
from mlalgos.numerics.weights import median, weights_of
from tasks.model.encoding.ordinal import MANY_LEVELS, OrdinalEncoder

_STATISTICS_ROWS = 100_000
_FARTHEST = 1e4
_KNOTS = np.array([-2.5, -1.4, -0.7, 0, 0.7, 1.4, 2, 2.8])
_MOST_SPLINES = 100
_HOT_COLUMNS = 2_000


def hot_levels(categorical_columns: int) -> int:
    """How many of a column's commonest levels get a column of their own: fewer, where the columns are many."""
    return int(np.clip(_HOT_COLUMNS // max(1, categorical_columns), 2, MANY_LEVELS))


class DenseEncoder:
    """`onehot` leaves numbers alone. `scaled` fills blanks with the median and standardises. `ranked` maps each
    number to the normal score of its rank. `bent` adds linear splines of that score,
    so that a linear model can follow a curve."""

    def __init__(
        self, encoding: str, ordinal: OrdinalEncoder, codes: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        self.encoding, self.words = encoding, ordinal.words
        self.numeric = np.setdiff1d(np.arange(codes.shape[1]), [*ordinal.categorical, *ordinal.words])
        sample = slice(None, None, len(codes) // _STATISTICS_ROWS + 1)
        codes, weights = codes[sample], weights_of(weights, sample)
        pairs = []
        for column in ordinal.categorical:
            known = ~np.isnan(codes[:, column])
            seen, which = np.unique(codes[known, column], return_inverse=True)
            counts = np.bincount(which, weights_of(weights, known))
            pairs += [
                (column, int(code))
                for code in seen[np.argsort(-counts, kind="stable")[: hot_levels(len(ordinal.categorical))]]
            ]
        self.hot_columns, self.hot_codes = np.array(pairs, int).reshape(-1, 2).T
        numbers = np.asfortranarray(codes[:, self.numeric], float)
        blank = np.isnan(numbers)
        self.flagged = np.flatnonzero(blank.any(axis=0) & (encoding != "onehot"))
        self.fill = np.zeros(len(self.numeric))
        for column, known in enumerate(~blank.T):
            self.fill[column] = median(numbers[known, column], weights_of(weights, known)) if known.any() else 0
        numbers = np.where(blank, self.fill, numbers)
        self.ranks = NormalScores(numbers, weights) if encoding in ("ranked", "bent") else None
        numbers = self.ranks(numbers) if self.ranks else numbers
        weights = np.ones(len(numbers)) if weights is None else weights  # with None, np.average needs a column
        self.mean = np.average(numbers, axis=0, weights=weights)
        spread = np.sqrt(np.average((numbers - self.mean) ** 2, axis=0, weights=weights))
        # A column that never varied says nothing, whatever it holds later.
        self.scale = np.where(spread > 1e-7 * np.abs(self.mean), spread, np.inf)
        self.spline_columns = list(self.ranks.knots)[:_MOST_SPLINES] if self.ranks and encoding == "bent" else []
        self.names = [ordinal.names[column] for column in self.numeric]
        self.names += [f"{self.names[column]} is blank" for column in self.flagged]
        self.names += [f"{ordinal.names[column]} = {ordinal.levels[column][code]}" for column, code in pairs]
        self.names += [ordinal.names[column] for column in ordinal.words]
        self.names += [
            f"{self.names[column]} (stretch {part + 1})"
            for column in self.spline_columns
            for part in range(len(_KNOTS) - 1)
        ]

    def inherited(self, of_codes: Sequence[int]) -> tuple[int, ...]:
        """A mark on each of the codes' numbers, passed on to the columns that rise with that number. The rest get 0."""
        numbers = np.array(of_codes)[self.numeric]
        splines = np.repeat(numbers[self.spline_columns], len(_KNOTS) - 1)
        return (*numbers.tolist(), *[0] * (len(self.names) - len(numbers) - len(splines)), *splines.tolist())

    def transform(self, codes: np.ndarray) -> np.ndarray:
        dense = np.empty((len(codes), len(self.names)), np.float32)
        step = max(1, 1_000_000 // len(self.names))
        for start in range(0, len(codes), step):
            dense[start : start + step] = self._block(codes[start : start + step])
        return dense

    def _block(self, codes: np.ndarray) -> np.ndarray:
        numbers = codes[:, self.numeric]
        blank = np.isnan(numbers)
        if self.encoding != "onehot":
            numbers = np.where(blank, self.fill, numbers)
            numbers = self.ranks(numbers) if self.ranks else numbers
            numbers = np.clip((numbers - self.mean) / self.scale, -_FARTHEST, _FARTHEST)
        hot = codes[:, self.hot_columns] == self.hot_codes
        splines = (
            np.clip((numbers[:, self.spline_columns, None] - _KNOTS[:-1]) / np.diff(_KNOTS), 0, 1).reshape(
                len(codes), -1
            )
            - 0.5
        )
        return np.hstack(
            [numbers, blank[:, self.flagged], hot, np.log1p(codes[:, self.words]), splines], dtype=np.float32
        )
