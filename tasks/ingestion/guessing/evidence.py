"""What a parser is shown of a column, and what it answers."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from schemas.columns import Column, Kind
from tasks.model.parsing.cells import ALL_BLANKS, DOUBTFUL_BLANKS, distinct, is_one_of
from tasks.model.parsing.units import read_affix

TYPO_SHARE = 0.05
SAMPLE = 2_000
_CALENDAR_START = re.compile(
    r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)|PT?\d+[A-Z.]|Q\d\W"
)


@dataclass(frozen=True)
class Hints:
    """What the user has said of a column."""

    name: str
    kind: Kind | None = None
    unit: str | None = None
    target: bool = False
    task: str = "auto"
    missing: frozenset[str] = frozenset()
    last_year: int | None = None
    timezone: str | None = None


@dataclass(frozen=True)
class Note:
    """A guess as it is printed, with the option that overrides it."""

    reading: str
    option: str


class Encoded(NamedTuple):
    codes: np.ndarray  # each cell's place among the values, or -1
    values: pa.Array


@dataclass(frozen=True)
class Guess:
    """One column's reading, and what it shows of the file. `doubt` is a cell that reads two ways."""

    column: Column
    decimal: str | None = None  # the mark that the cells prove
    doubt: str | None = None
    blanks: frozenset[str] = frozenset()  # the doubtful spellings of a blank that occur among numbers
    no_numbers: frozenset[str] = frozenset()  # phrases that recur in place of a number
    short_codes: bool = False
    short_years: bool = False
    numbers: np.ndarray | None = None  # kept where finding the type already read them
    encoded: Encoded | None = None  # likewise
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Tally:
    """A column's distinct cells, without the blanks."""

    values: pa.Array
    counts: np.ndarray
    blanks: frozenset[str]
    cells: pd.Series
    encoded: Encoded

    @classmethod
    def of(cls, cells: pd.Series, text: pa.Array, missing: frozenset[str]) -> Tally:
        codes, untrimmed = distinct(text)
        values, counts = pc.utf8_trim_whitespace(untrimmed), np.bincount(codes + 1, minlength=len(untrimmed) + 1)[1:]
        blanks = frozenset(pc.utf8_lower(values.filter(is_one_of(values, DOUBTFUL_BLANKS))).to_pylist())
        real = ~is_one_of(values, ALL_BLANKS | missing)
        return cls(values.filter(real), counts[real], blanks, cells, Encoded(codes, untrimmed))

    @cached_property
    def sample(self) -> list[str]:
        return self.values[:SAMPLE].to_pylist()

    @cached_property
    def value_like(self) -> float:
        """The share that could be numbers or dates. Each pass of Arrow's costs a millisecond, so levels skip them."""
        return self.mean(list(map(_could_be_value, self.sample)))

    @cached_property
    def written(self) -> np.ndarray:
        """Which values came as text. Typed ones say nothing of how the file spells numbers."""
        if isinstance(self.cells.dtype, pd.StringDtype):
            return np.ones(len(self.values), bool)
        texts = {cell.strip() for cell in self.cells.to_numpy(object) if isinstance(cell, str)}
        return np.array([value in texts for value in self.values.to_pylist()], bool)

    def mean(self, of_sample: list[bool] | list[float]) -> float:
        return float(np.average(of_sample, weights=self.counts[:SAMPLE]))

    def share(self, values: np.ndarray) -> float:
        return float(self.counts[values].sum() / self.counts.sum())

    def only_typos(self, read: np.ndarray, excused: np.ndarray | bool = False) -> bool:
        """Whether the cells that do not read are few enough to be typos."""
        bad = self.counts[~(read | excused)]
        if not len(bad):
            return True
        # Beside a few numbers, a spelling that recurs, such as `3+`, is one more level.
        if read.sum() <= 10 and bad.max() > 2:
            return False
        return bool(bad.sum() <= max(1, TYPO_SHARE * self.counts.sum()) and self.counts[read].sum() > 2 * bad.sum())


def _could_be_value(cell: str) -> bool:
    if not (start := re.match(r"(\D*)\d", cell)):
        return cell.lstrip("+-").lower() in ("inf", "infinity")
    return not re.search("[A-Za-z]", start[1]) or bool(
        _CALENDAR_START.match(cell) or read_affix(start[1].strip("("), "")
    )
