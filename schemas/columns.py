"""What is known of a table's columns and its target, and what was found in them."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["numeric", "categorical", "datetime", "text"]
Task = Literal["binary", "multiclass", "regression"]

# Findings that a reader must not miss. The rest are for the record.
SERIOUS = frozenset(
    {"leak", "suspicious", "hidden_group", "hidden_time", "rare_class", "sentinel", "bad_value", "bad_rows"}
    | {"drift", "broken_column", "degraded", "unknown_label", "versions", "refit_failed"}
)


@dataclass(frozen=True)
class Finding:
    code: str
    column: str | None
    message: str


@dataclass(frozen=True)
class Column:
    """How one column's cells are read. Decided from the training file and reused for scoring."""

    name: str
    kind: Kind
    decimal: str = "."
    day_first: bool | None = None
    blanks: frozenset[str] = frozenset()
    order: tuple[str, ...] = ()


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
