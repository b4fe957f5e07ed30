"""The first encoding, fitted on a fold's training rows: numbers as they are, levels as small codes, words as counts."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from tasks.model.encoding.corpus import SLOTS, Texts
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.encoding.targets import Targets

MANY_LEVELS = 32  # above this, a column also gets a target encoding
_MAX_CODES = 250
_SMOOTHING = 10
MAX_WORDS, _WORD_CELLS = 1_000, 30_000_000


class OrdinalEncoder:
    """Its matrix keeps the featurizer's columns in place, and adds target encodings and words after them."""

    def __init__(self, count_words: bool = True) -> None:
        self._count_words = count_words

    def fit_transform(self, source: Featurizer, features: Features, targets: Targets) -> np.ndarray:
        self.names, self.categorical = list(source.names), list(source.levels)
        self.levels: dict[int, list[str]] = {}
        self.tables: dict[int, np.ndarray] = {}  # level + 1 -> code; the last entry serves new levels
        self.means: dict[int, np.ndarray] = {}
        encoded = []
        for column, levels in source.levels.items():
            slots = _slots(features.values[:, column], len(levels) + 2)
            counts = np.bincount(slots, minlength=len(levels) + 2)
            means = _smoothed_means(slots, targets, len(counts))
            many = np.count_nonzero(counts) > MANY_LEVELS
            kept = np.argsort(-counts, kind="stable")[: min(_MAX_CODES, np.count_nonzero(counts >= (5 if many else 1)))]
            if not many:
                # In the order of their mean target, one cut of a tree parts the levels best (Breiman et al. 1984).
                kept = kept[np.argsort(means[kept, 0], kind="stable")]
            self.tables[column] = np.full(len(counts), np.nan, np.float32)
            self.tables[column][kept] = np.arange(len(kept))
            self.levels[column] = [levels[slot - 1] if slot else "(blank)" for slot in kept]
            if many and targets.values.any():
                self.means[column] = means
                encoded += [targets.means_elsewhere(slots, values, _SMOOTHING)[:, None] for values in targets.values.T]
                self.names += [f"{source.names[column]} (mean target)"] * targets.outputs
        self._fit_offsets(features.values)
        counted = source.counted if self._count_words else []
        self.slots = _commonest_words(features.texts[: len(counted)], len(features)) if counted else []
        words = [f"{name} (a word)" for name, slots in zip(counted, self.slots, strict=True) for _ in slots]
        self.words = list(range(len(self.names), len(self.names) + len(words)))
        self.names += words
        return self._assemble(features, encoded)

    def followed_by(self, names: list[str]) -> OrdinalEncoder:
        """The same encoder, as the description of its matrix with these numeric columns after it."""
        longer = copy(self)
        longer.names = [*self.names, *names]
        return longer

    def _fit_offsets(self, values: np.ndarray) -> None:
        """A column far from zero, such as a timestamp, would lose its differences in float32."""
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        far = np.abs(low) > 1e3 * (high - low)
        far[self.categorical] = False
        self.offsets = np.where(far, low, 0)

    def transform(self, features: Features) -> np.ndarray:
        return self._assemble(
            features, [means[_slots(features.values[:, c], len(means))] for c, means in self.means.items()]
        )

    def _assemble(self, features: Features, encoded: list[np.ndarray]) -> np.ndarray:
        codes = (features.values - self.offsets if self.offsets.any() else features.values).astype(np.float32)
        for column, table in self.tables.items():
            codes[:, column] = table[_slots(codes[:, column], len(table))]
        words = [texts.word_counts(slots) for texts, slots in zip(features.texts, self.slots, strict=False)]
        return np.hstack([codes, *encoded, *words], dtype=np.float32) if encoded or words else codes


def _slots(codes: np.ndarray, size: int) -> np.ndarray:
    return np.fmin(codes + 1, size - 1).astype(np.intp)


def _commonest_words(columns: Sequence[Texts], rows: int) -> list[np.ndarray]:
    """The slots to count in each column."""
    rows_with = np.concatenate([texts.rows_with_words() for texts in columns])
    seen = np.union1d(np.flatnonzero(rows_with > 1), [0])
    room = min(MAX_WORDS, max(100, _WORD_CELLS // rows))
    column, slots = np.divmod(np.sort(seen[np.argsort(-rows_with[seen], kind="stable")[:room]]), SLOTS)
    return [slots[column == index] for index in range(len(columns))]


def _smoothed_means(slots: np.ndarray, targets: Targets, size: int) -> np.ndarray:
    """As differences from the overall mean, so that a rare or new level gets about 0."""
    sums = np.column_stack([np.bincount(slots, values * targets.weights, size) for values in targets.values.T])
    return sums / (np.bincount(slots, targets.weights, size) + _SMOOTHING)[:, None]
