"""The user's function from typed columns to new ones, as training and a saved model both call it."""

import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from schemas.columns import Column
from schemas.errors import InputError, first_line, listed
from tasks.model.parsing.levels import Vocabulary
from tasks.model.parsing.spelling import Spelling
from tasks.model.parsing.values import expected, parse
from tasks.model.parsing.vectors import read_vector
from tasks.model.typed import typed_frame
from tasks.model.user_code import UserCode


@dataclass(frozen=True)
class FeatureFunction:
    name: str
    function: Callable[[pd.DataFrame], Any]
    code: UserCode
    files: dict[str, str]  # the names of the user's files by module, since a pickle's code has lost them

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        """It gets a copy that is numbered from 0, so it can neither change the table nor look a row up by its place."""
        places = pd.RangeIndex(len(rows))
        try:
            with self.code.importable():
                answer = self.function(rows.set_axis(places).copy())
        except Exception as error:  # the user's code can raise anything
            home = str(getattr(self.function, "__module__", "")).partition(".")[0]
            place = where_raised(error, {home, *self.code.packages}, self.files)
            raise InputError(f"{self} failed{place}: {first_line(error)}") from error
        if not isinstance(answer, pd.DataFrame):
            given = "nothing" if answer is None else f"a {type(answer).__name__}"
            raise InputError(f"{self} returned {given}. It must return a DataFrame.")
        if len(answer) != len(rows):
            raise InputError(f"{self} returned {len(answer):,} rows for {len(rows):,}. It must keep every row, once.")
        answer = answer.set_axis([str(name) for name in answer.columns], axis=1)
        if answer.columns.has_duplicates:
            raise InputError(f"{self} returned {listed(answer.columns[answer.columns.duplicated()])} twice.")
        reordered = answer.index.dtype.kind == "i" and answer.index.sort_values().equals(places)
        return (answer.sort_index() if reordered else answer).set_axis(rows.index)

    def __str__(self) -> str:
        return f"The features function {self.name}"


@dataclass(frozen=True)
class UserFeatures:
    function: FeatureFunction
    given: tuple[Column, ...]  # the source's columns that it is shown
    vocabularies: dict[str, Vocabulary]  # so that it sees a level in one spelling
    needs: tuple[str, ...]  # those of `given` that its answer rests on
    added: dict[str, Column]  # by the name that the function gives it

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.added.values()]

    def within(self, inputs: Collection[str]) -> UserFeatures:
        """For a model that reads only these of the source's columns."""
        given = tuple(column for column in self.given if column.name in inputs)
        vocabularies = {name: known for name, known in self.vocabularies.items() if name in inputs}
        return replace(self, given=given, vocabularies=vocabularies)

    def apply(self, typed: Mapping[str, Any], rows: np.ndarray) -> dict[str, Any]:
        """The new columns, typed. Those rows are computed that the mask `rows` marks, and the others are blank."""
        shown = as_shown(typed, self.given, self.vocabularies)
        answer = self.function(shown[rows]) if rows.any() else pd.DataFrame(columns=list(self.added))
        if absent := [name for name in self.added if name not in answer]:
            raise InputError(f"{self.function} did not return {listed(absent)} for these rows, as it did in training.")
        cells, values = as_cells(answer, self.added).reindex(shown.index), {}
        for name, column in self.added.items():
            values[column.name], unreadable = parse(cells[name], column, Spelling(column.decimal))
            if len(unreadable):
                found = listed(cells[name].iloc[unreadable].unique(), 3)
                raise InputError(f"{self.function} returned {found} in {name!r}, which {expected(column)}.")
        return values


def as_shown(typed: Any, columns: Collection[Column], vocabularies: Mapping[str, Vocabulary]) -> pd.DataFrame:
    """Typed columns in dtypes that do not depend on the batch, as a Categorical's would."""
    shown = {}
    for column in columns:
        cells = pd.Series(typed[column.name]).reset_index(drop=True)
        if column.kind == "categorical":
            cells = _levels(cells, vocabularies.get(column.name))
        elif column.kind == "vector":
            cells = cells.map(read_vector, na_action="ignore").astype(object)
        shown[column.name] = cells
    return pd.DataFrame(shown)


def _levels(cells: pd.Series, vocabulary: Vocabulary | None) -> pd.Series:
    levels, dtype = cells.cat.categories.tolist(), "str"
    if vocabulary is not None:
        codes = vocabulary.codes(levels)
        levels = [vocabulary.levels[code] if code >= 0 else level for level, code in zip(levels, codes, strict=True)]
        # As text, "False" would count as true.
        if {level.lower() for level in vocabulary.levels} <= (flags := {"true": True, "false": False}).keys():
            levels, dtype = [flags.get(level.lower()) for level in levels], "boolean"
    return pd.Series(pd.Series(levels, dtype=dtype).array.take(cells.cat.codes.to_numpy(), allow_fill=True))


def as_cells(answer: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """These of the function's columns, as a reader would give them."""
    plain = {}
    for name in names:
        cells = answer[name]
        if isinstance(cells.dtype, pd.CategoricalDtype | pd.IntervalDtype | pd.PeriodDtype | pd.SparseDtype):
            cells = cells.astype(object)
        plain[name] = cells
    return typed_frame(pd.DataFrame(plain), names)


def where_raised(error: BaseException, packages: Collection[str], files: Mapping[str, str]) -> str:
    """The last line of the user's own code that was reached, as ` at FILE, line N`."""
    if isinstance(error, SyntaxError) and error.filename:
        return f" at {error.filename}, line {error.lineno}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if (module := str(frame.f_globals.get("__name__"))).partition(".")[0] in packages:
            return f" at {files.get(module, frame.f_code.co_filename)}, line {line}"
    return ""
