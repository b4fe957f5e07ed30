"""Typed columns as one matrix of numbers. Nothing here is learned but the names of the levels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from schemas.columns import Column
from tasks.model.parsing.levels import Vocabulary
from tasks.model.parsing.vectors import unpack
from tasks.model.parsing.words import split_words

CALENDAR = ("days", "month", "day", "weekday", "hour")
WORD_SLOTS = 2**18
_HUGE = 1e15
# pandas.read_csv blanks these levels. In a column that had no blanks of its own, a blank can only be that level.
_BLANK_TO_PANDAS = ("None", "NA", "N/A", "n/a")


@dataclass(frozen=True)
class Features:
    values: np.ndarray  # numbers, with categories as codes: -1 for a blank, NaN for a new level
    words: sparse.csr_matrix | None = None  # hashed word counts, one stretch of slots for each text column

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice) -> "Features":
        return Features(self.values[rows], None if self.words is None else self.words[rows])


class Featurizer:
    def __init__(self, columns: list[Column], frame: pd.DataFrame) -> None:
        self.columns = columns
        self.texts = [column.name for column in columns if column.kind == "text" or column.words]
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
        return Features(values, self._words(typed) if self.texts else None)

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

    def _words(self, typed: Any) -> sparse.csr_matrix:
        from sklearn.feature_extraction.text import HashingVectorizer

        hasher = HashingVectorizer(
            n_features=WORD_SLOTS, analyzer=split_words, alternate_sign=False, norm=None, dtype=np.float32
        )
        counts = []
        for name in self.texts:
            codes, texts = pd.factorize(pd.Series(typed[name]))
            counts.append(hasher.transform([*texts, ""])[codes])
        return sparse.hstack(counts, "csr")


def _part_names(column: Column) -> list[str]:
    parts: Iterable[object]
    if column.kind == "datetime":
        parts = CALENDAR
    elif column.kind == "vector":
        parts = column.other_units or range(1, column.width + 1)
    else:
        return [] if column.kind == "text" else [column.name]
    return [f"{column.name} ({part})" for part in parts]
