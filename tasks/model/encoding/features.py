"""Typed columns as one matrix of numbers. Nothing here is learned but the names of the levels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from schemas.columns import Column
from tasks.model.encoding.corpus import Corpus, Texts
from tasks.model.encoding.text_model import TextModel
from tasks.model.parsing.levels import Vocabulary
from tasks.model.parsing.vectors import unpack
from tasks.model.parsing.words import split_words

CALENDAR = ("days", "month", "day", "weekday", "hour")
_FEWEST_NAMES, _MOST_NAMES = 50, 8
_LONGEST_TEXT, _WORDS_IN_ALL = 2_000, 16_000_000
_HUGE = 1e15
# pandas.read_csv blanks these levels. In a column that had no blanks of its own, a blank can only be that level.
_BLANK_TO_PANDAS = ("None", "NA", "N/A", "n/a")


@dataclass(frozen=True)
class Features:
    values: np.ndarray  # numbers, with categories as codes: -1 for a blank, NaN for a new level
    texts: tuple[Texts, ...] = ()  # one for each of the featurizer's

    def __len__(self) -> int:
        return len(self.values)

    @property
    def arrays(self) -> list[np.ndarray]:
        return [self.values, *(array for texts in self.texts for array in (texts.codes, *texts.corpus.arrays))]

    @classmethod
    def stack(cls, parts: Sequence[Features]) -> Features:
        texts = zip(*(part.texts for part in parts), strict=True)
        return cls(np.vstack([part.values for part in parts]), tuple(map(Texts.stack, texts)))

    def take(self, rows: np.ndarray | slice) -> Features:
        return Features(self.values[rows], tuple(texts.take(rows) for texts in self.texts))


class Featurizer:
    def __init__(self, columns: list[Column], frame: pd.DataFrame) -> None:
        self.columns = columns
        # Every model is shown the commonest words of these. Names are spelt out for the text representation alone.
        self.counted = [column.name for column in columns if column.kind == "text" or column.words]
        named = [c.name for c in columns if c.name not in self.counted and _are_names(c, frame[c.name])]
        self.texts = [*self.counted, *named[:_MOST_NAMES]]
        self.most_words = _most_words([frame[name] for name in self.counted])
        self.text_model: TextModel | None = None  # set where the texts are to be embedded too
        self.vocabularies: dict[str, Vocabulary] = {}
        self.blank_codes: dict[str, float] = {}
        self.sources: list[str] = []  # the user's column behind each column of the matrix
        self.names: list[str] = []
        self.levels: dict[int, list[str]] = {}
        for column in columns:
            if column.kind == "categorical":
                levels = list(column.order) or frame[column.name].cat.remove_unused_categories().cat.categories.tolist()
                self.vocabularies[column.name] = Vocabulary(levels)
                lookalikes = [code for code, level in enumerate(levels) if level in _BLANK_TO_PANDAS]
                as_level = len(lookalikes) == 1 and not frame[column.name].hasnans
                self.blank_codes[column.name] = lookalikes[0] if as_level else np.nan if column.order else -1
                self.levels |= {} if column.order else {len(self.names): levels}
            names = _part_names(column)
            self.names += names
            self.sources += [column.name] * len(names)

    def transform(self, typed: Mapping[str, Any] | pd.DataFrame) -> Features:
        values = np.empty((len(typed[self.columns[0].name]), len(self.names)))
        position = 0
        for column in self.columns:
            for part in self._parts(column, typed[column.name]):
                values[:, position] = part
                position += 1
        if (huge := (values > _HUGE) | (values < -_HUGE)).any():
            # Kept in order, but within what float32 can square. An infinity says no more than a blank.
            large = values[huge]
            values[huge] = np.where(
                np.isinf(large), np.nan, np.sign(large) * _HUGE * (1 + np.log(np.abs(large) / _HUGE) / 100)
            )
        return Features(values, tuple(self._texts(typed[name]) for name in self.texts))

    def _parts(self, column: Column, cells: Any) -> list[Any]:
        if column.kind == "numeric":
            return [cells]
        if column.kind == "datetime":
            moments = pd.DatetimeIndex(cells)
            days = (np.asarray(cells) - np.datetime64("2000-01-01")) / np.timedelta64(1, "D")
            return [days, moments.month, moments.day, moments.day_of_week, days % 1 * 24]
        if column.kind == "text":
            return []
        if column.kind == "vector":
            return list(unpack(cells, column.width).T)
        cells = getattr(cells, "array", cells)
        codes = self.vocabularies[column.name].codes(cells.categories.tolist())
        return [np.append(np.where(codes < 0, np.nan, codes), self.blank_codes[column.name])[cells.codes]]

    def _texts(self, cells: Any) -> Texts:
        codes, distinct = pd.factorize(pd.Series(cells))
        texts = [*distinct.tolist(), ""]
        embeddings = self.text_model.embed(texts) if self.text_model else None
        return Texts(codes % len(texts), Corpus.of(texts, self.most_words, embeddings))


def _are_names(column: Column, cells: pd.Series) -> bool:
    """Many levels whose spelling may relate them: they have several words, or new ones will often turn up."""
    if column.kind != "categorical" or column.order or len(cells.cat.categories) < _FEWEST_NAMES:
        return False
    counts = cells.value_counts()
    counts = counts[counts > 0]
    if len(counts) < _FEWEST_NAMES:
        return False
    words = np.mean([sum(map(str.isalpha, split_words(level))) for level in counts.index[:1_000]])
    return bool(words >= 1.5 or (counts == 1).sum() >= 0.1 * len(cells))


def _most_words(columns: list[pd.Series]) -> int:
    """How many of a text's first words are read: all of any but a very long one, unless memory would not allow."""
    samples = [cells.iloc[:: len(cells) // 1_000 + 1].astype(object).fillna("") for cells in columns]
    lengths = np.array([len(split_words(text[:20_000])) for sample in samples for text in sample])
    most = _LONGEST_TEXT
    while columns and most > 10 and np.minimum(lengths, most).mean() * sum(map(len, columns)) > _WORDS_IN_ALL:
        most = most * 4 // 5
    return most


def _part_names(column: Column) -> list[str]:
    parts: Iterable[object]
    if column.kind == "datetime":
        parts = CALENDAR
    elif column.kind == "vector":
        parts = column.other_units or range(1, column.width + 1)
    else:
        return [] if column.kind == "text" else [column.name]
    return [f"{column.name} ({part})" for part in parts]
