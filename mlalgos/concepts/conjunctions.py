"""Concept learning after Mitchell 1997: conjunctions over categories, and intervals over numbers."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from mlalgos.base import BlanksAllowed, LabelFromProbability, encode_classes


class FindS(BlanksAllowed, LabelFromProbability, BaseEstimator):
    """The most specific conjunction that covers the second class. `categorical` columns hold codes.

    A hypothesis is a 2 x columns array of closed bounds; infinite bounds mean "any value", and a blank meets any bound.
    `consistent_` says whether it also excludes every row of the first class.
    """

    def __init__(self, categorical: Sequence[int] = ()) -> None:
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", dtype=float)
        self.classes_, codes = encode_classes(y)
        if len(self.classes_) > 2:
            raise ValueError("Only binary classification is supported.")
        self.specific_ = np.array([np.fmin.reduce(X[codes == 1]), np.fmax.reduce(X[codes == 1])])
        self.is_level_ = np.isin(np.arange(X.shape[1]), self.categorical)
        free = np.isnan(self.specific_[0]) | (self.is_level_ & (self.specific_[0] != self.specific_[1]))
        self.specific_[:, free] = [[-np.inf], [np.inf]]
        covered = _covers(self.specific_, X[codes == 0])
        self.consistent_ = not covered.any()
        self._generalise(X[codes == 0][~covered])
        return self

    def _generalise(self, negatives: np.ndarray) -> None:
        self.general_, self.truncated_ = np.empty((0, *self.specific_.shape)), False

    def predict_proba(self, X: Any) -> np.ndarray:
        """1 where S covers the row; otherwise half the share of G that does, since the hypotheses disagree."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, ensure_all_finite="allow-nan", dtype=float)
        votes = sum((_covers(hypothesis, X) for hypothesis in self.general_), np.zeros(len(X)))
        share = np.where(_covers(self.specific_, X), 1, votes / max(1, 2 * len(self.general_)))
        return np.column_stack([1 - share, share])

    def describe(self, hypothesis: np.ndarray, levels: dict[int, Sequence[str]] | None = None) -> tuple[str, ...]:
        """A hypothesis in Mitchell's notation. `levels` gives the names behind a column's codes."""
        terms = []
        for column, (low, high) in enumerate(hypothesis.T):
            if np.isinf(low) and np.isinf(high):
                terms.append("?")
            elif self.is_level_[column]:
                terms.append(levels[column][int(low)] if levels else f"{low:g}")
            else:
                terms.append(f"[{low:g}, {high:g}]")
        return tuple(terms)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True
        return tags


class CandidateElimination(FindS):
    """The version space, as its boundaries S (`specific_`) and G (`general_`).

    G is empty when no conjunction is consistent. It can grow exponentially, so at most `max_general` members are
    kept, and `truncated_` says if some were lost.
    """

    def __init__(self, categorical: Sequence[int] = (), max_general: int = 200) -> None:
        self.categorical = categorical
        self.max_general = max_general

    def _generalise(self, negatives: np.ndarray) -> None:
        super()._generalise(negatives)
        if not self.consistent_:
            return
        general = np.repeat([[[-np.inf], [np.inf]]], negatives.shape[1], axis=2)
        for row in negatives:
            wrong = _covers(general.swapaxes(0, 1), row)
            if wrong.any():
                narrowed = [self._narrowed(hypothesis, row) for hypothesis in general[wrong]]
                general = np.unique(np.concatenate([general[~wrong], *narrowed]), axis=0)
                # Fewest conditions first, so that a cut keeps the most general.
                general = general[np.argsort(np.isfinite(general).sum(axis=(1, 2)), kind="stable")]
                self.truncated_ |= len(general) > 2 * self.max_general
                general = _maximal(general[: 2 * self.max_general])
                self.truncated_ |= len(general) > self.max_general
                general = general[: self.max_general]
        self.general_ = general

    def _narrowed(self, hypothesis: np.ndarray, row: np.ndarray) -> np.ndarray:
        """The least changes that exclude the row and still cover S."""
        columns = np.flatnonzero((row < self.specific_[0]) | (row > self.specific_[1]))
        changed = np.repeat(hypothesis[None], len(columns), axis=0)
        for new, column in zip(changed, columns, strict=True):
            if self.is_level_[column]:
                new[:, column] = self.specific_[:, column]
            else:
                side = int(row[column] > self.specific_[1, column])
                new[side, column] = np.nextafter(row[column], self.specific_[side, column])
        return changed


def _covers(bounds: np.ndarray, X: np.ndarray) -> np.ndarray:
    return ~((bounds[0] > X) | (bounds[1] < X)).any(axis=-1)


def _maximal(general: np.ndarray) -> np.ndarray:
    low, high = general[:, 0], general[:, 1]
    inside = ((low[:, None] >= low) & (high[:, None] <= high)).all(axis=2)
    return general[inside.sum(axis=1) == 1]
