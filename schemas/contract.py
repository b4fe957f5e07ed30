"""The data contract: each column's name and type, and the rules that a user adds. pandera enforces it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from schemas.columns import Kind
from schemas.errors import InputError, counted, listed

_DTYPES = {
    "numeric": "float64",
    "categorical": "category",
    "datetime": "datetime64[us]",
    "text": "str",
    "vector": "object",
}
_SHOWN = 3
_WIDE = 500


@dataclass(frozen=True)
class Rule:
    """An inferred rule holds only the type: ranges and levels seen once would refuse next month's file."""

    type: Kind
    min: Any = None
    max: Any = None
    allowed: tuple[Any, ...] | None = None
    unique: bool = False
    nullable: bool = True

    def checks(self) -> list[Any]:
        import pandera.pandas as pa

        # n_failure_cases keeps pandera from wording a million failures.
        brief: dict[str, Any] = {"n_failure_cases": _SHOWN}
        bound: Any = pd.Timestamp if self.type == "datetime" else float
        checks = []
        if self.min is not None:
            checks.append(pa.Check.ge(bound(self.min), title=f"must be at least {self.min}", **brief))
        if self.max is not None:
            checks.append(pa.Check.le(bound(self.max), title=f"must be at most {self.max}", **brief))
        if self.allowed is not None:
            allowed = [bound(value) if self.type in ("numeric", "datetime") else str(value) for value in self.allowed]
            checks.append(pa.Check.isin(allowed, title=f"must be one of {listed(self.allowed)}", **brief))
        if self.unique:
            checks.append(pa.Check(lambda cells: ~cells.duplicated(), title="must be unique", **brief))
        if not self.nullable:
            checks.append(pa.Check(pd.Series.notna, ignore_na=False, title="must not be blank", **brief))
        return checks


@dataclass(frozen=True)
class Breach:
    column: str
    demand: str
    cells: pd.Series  # the offending values, by row position

    def __str__(self) -> str:
        shown = ", ".join(f"row {row + 1}: {_show(value)}" for row, value in self.cells.head(_SHOWN).items())
        more = ", …" if len(self.cells) > _SHOWN else ""
        return f"{self.column!r} {self.demand}, which fails in {counted(len(self.cells), 'row')} ({shown}{more})"


@dataclass(frozen=True)
class Contract:
    rules: dict[str, Rule] = field(default_factory=dict)

    @property
    def has_checks(self) -> bool:
        return any(rule != Rule(rule.type) for rule in self.rules.values())

    def schema(self) -> Any:
        import pandera.pandas as pa

        # pandera takes milliseconds a column, and reading has already typed each one, so a very wide table has only
        # its rules checked.
        wide = len(self.rules) > _WIDE
        rules = {name: rule for name, rule in self.rules.items() if not wide or rule != Rule(rule.type)}
        return pa.DataFrameSchema(
            {name: pa.Column(_DTYPES[rule.type], rule.checks(), nullable=True) for name, rule in rules.items()}
        )

    def breaches(self, frame: pd.DataFrame) -> list[Breach]:
        from pandera.errors import SchemaErrorReason, SchemaErrors

        try:
            with enforcing():
                self.schema().validate(frame, lazy=True, inplace=True)
        except SchemaErrors as errors:
            found = []
            for error in errors.schema_errors:
                if error.reason_code != SchemaErrorReason.DATAFRAME_CHECK:
                    raise InputError(f"The data breaks the contract: {error}") from None
                # Asked again, since the error's own output has another type under each of pandera's backends.
                passed = error.check(frame[error.schema.name]).check_output
                failed = passed.index[~passed.to_numpy(bool)]
                found.append(Breach(error.schema.name, error.check.title, frame[error.schema.name].loc[failed]))
            return found
        return []


def enforcing() -> AbstractContextManager[None]:
    """The host's own settings for pandera, often inherited as variables, must not turn a contract off."""
    from pandera.config import config_context

    return config_context(validation_enabled=True, validation_depth="SCHEMA_AND_DATA")


def broken_rows(breaches: list[Breach], bad_rows: str) -> np.ndarray:
    """The positions of the rows to set aside; or an error, where the setting says to stop."""
    if breaches and bad_rows == "stop":
        raise InputError(
            f"The data breaks the contract: {describe(breaches)}. "
            "Correct the data or the contract, or use --bad-rows set_aside."
        )
    return np.unique(np.concatenate([np.empty(0, int), *(breach.cells.index for breach in breaches)]))


def describe(breaches: list[Breach]) -> str:
    return "; ".join(map(str, breaches[:8])) + (f"; and {len(breaches) - 8:,} more rules" if breaches[8:] else "")


def _show(value: Any) -> str:
    if pd.isna(value):
        return "blank"
    return f"{value:.15g}" if isinstance(value, float) else listed([value])
