"""What is known of a table's columns and its target, and what was found in them."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["numeric", "categorical", "datetime", "text", "vector"]
Task = Literal["binary", "multiclass", "regression"]

# Findings that a reader must not miss. The rest are for the record.
SERIOUS = frozenset(
    {"leak", "suspicious", "hidden_group", "hidden_time", "rare_class", "sentinel", "bad_value", "bad_rows"}
    | {"drift", "broken_column", "degraded", "unknown_label", "versions", "refit_failed", "mixed_units"}
    | {"no_key", "repeated_key", "ambiguous_key", "notice_failed"}
)


@dataclass(frozen=True)
class Finding:
    code: str
    column: str | None
    message: str


@dataclass(frozen=True)
class Extent:
    """What a column's numbers were like in training. It tells which reading of `2.125` is meant."""

    smallest: float  # by size, zero apart
    largest: float
    whole: bool


@dataclass(frozen=True)
class Column:
    """How one column's cells are read. Decided from the training file and reused for scoring."""

    name: str
    kind: Kind
    decimal: str = "."
    day_first: bool | None = None
    blanks: frozenset[str] = frozenset()
    order: tuple[str, ...] = ()
    # Numbers
    marks: str = ""  # those of "." and "," that the training cells held
    extent: Extent | None = None
    unit: str = ""  # of the values, and of a cell that names none
    other_units: tuple[str, ...] = ()  # met in training, but not convertible to `unit`
    magnitudes: bool = False  # whether the letter of `3B` or `5k` multiplies
    minutes_first: bool = False  # whether `12:30` is minutes and seconds
    sentinels: tuple[float, ...] = ()  # numbers that stand for a blank
    # Dates
    last_year: int = 2068  # the latest year that two digits stand for
    zone: str | None = None  # the values are clock times in this zone
    mixed_zones: bool = False
    # Levels and vectors
    words: bool = False  # whether the levels' words are counted too
    width: int = 0


@dataclass(frozen=True)
class Target:
    """The column to predict. In a binary task the positive class is the second."""

    columns: tuple[Column, ...]
    task: Task
    labels: tuple[str, ...] = ()  # as the file spells them
    values: tuple[Any, ...] = ()  # as pandas would type them

    @property
    def name(self) -> str:
        return "/".join(column.name for column in self.columns)

    @property
    def positive(self) -> str | None:
        return self.labels[1] if self.task == "binary" else None
