"""The first encoding, fitted on a fold's training rows: numbers as they are, levels as small codes, words as counts."""

import numpy as np

from tasks.model.encoding.features import WORD_SLOTS, Features, Featurizer

MANY_LEVELS = 32  # above this, a column also gets a target encoding
_MAX_CODES = 250
_SMOOTHING = 10
_ENCODED_CLASSES = 10
_MAX_WORDS, _WORD_CELLS = 1_000, 30_000_000


class OrdinalEncoder:
    """Its matrix keeps the featurizer's columns in place, and adds target encodings and words after them."""

    def fit_transform(
        self, source: Featurizer, features: Features, y: np.ndarray, classes: int, parts: np.ndarray
    ) -> np.ndarray:
        """`parts` splits the rows for the target encoding, so that no row's own target is in its encoding."""
        self.names, self.categorical = list(source.names), list(source.levels)
        self.levels: dict[int, list[str]] = {}
        self.tables: dict[int, np.ndarray] = {}  # level + 1 -> code; the last entry serves new levels
        self.means: dict[int, np.ndarray] = {}
        targets = _targets(y, classes)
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
            if many and np.ptp(y):
                self.means[column] = means
                crossed = np.empty(targets.shape, np.float32)
                for part in np.unique(parts):
                    inside = parts == part
                    crossed[inside] = _smoothed_means(slots[~inside], targets[~inside], len(counts))[slots[inside]]
                encoded.append(crossed)
                self.names += [f"{source.names[column]} (mean target)"] * targets.shape[1]
        self._fit_offsets(features.values)
        self.slots = np.empty(0, int)
        if features.words is not None:
            rows_with = np.bincount(features.words.indices, minlength=features.words.shape[1])
            room = min(_MAX_WORDS, max(100, _WORD_CELLS // len(y)), max(1, np.count_nonzero(rows_with > 1)))
            self.slots = np.sort(np.argsort(-rows_with, kind="stable")[:room])
        self.words = list(range(len(self.names), len(self.names) + len(self.slots)))
        self.names += [f"{source.texts[slot // WORD_SLOTS]} (a word)" for slot in self.slots]
        return self._assemble(features, encoded)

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
        words = [] if features.words is None else [features.words[:, self.slots].toarray()]
        return np.hstack([codes, *encoded, *words], dtype=np.float32) if encoded or words else codes


def _slots(codes: np.ndarray, size: int) -> np.ndarray:
    return np.fmin(codes + 1, size - 1).astype(np.intp)


def _targets(y: np.ndarray, classes: int) -> np.ndarray:
    if classes > 2:
        return (y[:, None] == np.argsort(-np.bincount(y), kind="stable")[:_ENCODED_CLASSES]).astype(float)
    return ((y - y.mean()) / (y.std() or 1))[:, None]


def _smoothed_means(slots: np.ndarray, targets: np.ndarray, size: int) -> np.ndarray:
    """As differences from the overall mean, so that a rare or new level gets about 0 in every part."""
    centred = targets - (targets.mean(axis=0) if len(targets) else 0)
    sums = np.column_stack([np.bincount(slots, column, size) for column in centred.T])
    return sums / (np.bincount(slots, minlength=size) + _SMOOTHING)[:, None]
