"""How a file spells its numbers, and what that makes of a cell that reads two ways, such as `2.125`.

Such a cell has at most one expected reading, which depends on the model's column and the file's separator alone.
The file's other cells can settle a cell that has none, and can refuse one that has, but never change it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from schemas.columns import Column, Extent
from schemas.errors import InputError
from tasks.model.parsing.numbers import number_pattern
from tasks.model.parsing.quantities import Quantities

_HEAD = 200
_WITNESSES = 50
_NUMBER = {mark: re.compile(number_pattern(mark)) for mark in ".,"}
_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Spelling:
    decimal: str | None = None  # as the user states it
    timezone: str | None = None
    delimiter: str | None = None
    proven: frozenset[str] = frozenset()  # the decimal marks that the file's cells prove


def file_spelling(raw: pd.DataFrame, columns: Mapping[str, Column], known: Spelling) -> Spelling:
    """Add what these rows prove. `columns` holds the model's columns, under the names that they have in `raw`."""
    if known.decimal or known.proven:
        return known
    written = [name for name, dtype in raw.dtypes.items() if dtype.kind == "O"]
    numeric = [name for name in written if name in columns and columns[name].kind == "numeric"]
    if not numeric:
        return known
    proven = {mark for name in numeric[:_WITNESSES] for mark in _proven(raw[name])}
    if not proven:
        proven = {mark for name in [n for n in written if n not in columns][:_WITNESSES] for mark in _proven(raw[name])}
        # In a column that the model does not know, a quoted `1,3` may well be a list of answers.
        proven -= {known.delimiter}
    return replace(known, proven=frozenset(proven))


def _proven(cells: pd.Series) -> set[str]:
    texts = {cell.strip(" %$€£") for cell in cells.array[:_HEAD].tolist() if isinstance(cell, str)}
    readings = [[mark for mark in ".," if _NUMBER[mark].match(text)] for text in texts]
    if sum(map(bool, readings)) < len(readings) / 2:
        return set()
    return {marks[0] for marks in readings if len(marks) == 1}


def choose_numbers(found: Quantities, factors: np.ndarray, column: Column, spelling: Spelling) -> np.ndarray:
    """Each cell's value in the column's unit."""
    point, comma = found.point * factors, found.comma * factors
    by_point, by_comma = ~np.isnan(point), ~np.isnan(comma)
    doubtful = np.flatnonzero(by_point & by_comma & (point != comma))
    values = np.where(by_point, point, comma)
    if not len(doubtful):
        return values
    if spelling.decimal:
        marks = np.full(len(doubtful), spelling.decimal)
    else:
        own = {mark for mark, only in ((".", by_point & ~by_comma), (",", by_comma & ~by_point)) if only.any()}
        marks = _expected(point[doubtful], comma[doubtful], column, spelling)
        proven = own or set(spelling.proven)
        proof = proven.pop() if len(proven) == 1 else None
        # Cells of both kinds in one column make every doubtful one unsafe.
        unsafe = (marks != "") & (marks != proof) if proof else (marks == "") | (len(own) == 2)
        if unsafe.any():
            raise ambiguous_number(column.name, found.digits[doubtful[unsafe][0]].as_py(), proof)
        marks = np.where(marks == "", proof or "", marks)
    values[doubtful] = np.where(marks == ".", point[doubtful], comma[doubtful])
    return values


def _expected(point: np.ndarray, comma: np.ndarray, column: Column, spelling: Spelling) -> np.ndarray:
    """The decimal mark that the model expects of each doubtful cell; empty where it cannot tell."""
    holds_point = np.abs(point) < np.abs(comma)
    marks = np.full(len(point), "")
    if column.extent:
        marks[_fits(point, column.extent) & ~_fits(comma, column.extent)] = "."
    marks[np.where(holds_point, "." in column.marks, "," in column.marks)] = column.decimal
    if spelling.delimiter == ",":
        # A comma-separated file seldom groups thousands with points.
        marks[holds_point & (marks == ",")] = ""
    return marks


def _fits(values: np.ndarray, extent: Extent) -> np.ndarray:
    sizes = np.abs(values)
    return (extent.smallest / 10 <= sizes) & (sizes <= extent.largest * 10) & ((sizes % 1 == 0) | (not extent.whole))


def ambiguous_number(name: str, example: str, proof: str | None = None) -> InputError:
    cause = (
        f"the file has decimal {_NAMES[proof]}s, but the model expects another spelling there"
        if proof
        else "the mark could be decimal or group thousands"
    )
    return InputError(
        f"Column {name!r} has ambiguous numbers such as {example!r}: {cause}. Pass --decimal . or --decimal ,"
    )
