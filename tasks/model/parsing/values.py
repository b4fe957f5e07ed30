"""Turn one column's cells into typed values, by the decisions in its `Column`."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from schemas.columns import Column
from schemas.errors import InputError
from tasks.model.parsing.cells import ALL_BLANKS, SURE_BLANKS, as_text, distinct, is_one_of, spread
from tasks.model.parsing.dates import naive, order_shown, read_dates
from tasks.model.parsing.numbers import plain_numbers, read_either_mark

EXPECTED = {"numeric": "must be a number", "datetime": "must be a date"}
_NONE = np.empty(0, int)


class Parsed(NamedTuple):
    values: Any  # floats, datetime64, a Categorical, or strings
    unreadable: np.ndarray = _NONE  # the positions of cells that are not of the column's type


def parse(cells: pd.Series, column: Column) -> Parsed:
    if column.kind == "numeric":
        return _numbers(cells, column)
    if column.kind == "datetime":
        return _dates(cells, column)
    text = as_text(cells)
    if column.kind == "text":
        return Parsed(pd.array(pc.if_else(is_one_of(text, SURE_BLANKS | column.blanks), None, text), dtype="str"))
    codes, levels = distinct(text)
    real = ~is_one_of(levels, SURE_BLANKS | column.blanks)
    codes = spread(np.where(real, np.cumsum(real) - 1, -1), codes, -1)
    return Parsed(pd.Categorical.from_codes(codes, pd.Index(levels.filter(real), dtype="str"), validate=False))


def _numbers(cells: pd.Series, column: Column) -> Parsed:
    if cells.dtype.kind in "fiub":
        return Parsed(_without(cells.to_numpy(float, na_value=np.nan), column.blanks))
    text = as_text(cells)
    if column.decimal == "." and (plain := plain_numbers(text)) is not None:
        return Parsed(_without(plain, column.blanks))
    codes, values = distinct(text)
    blank = is_one_of(values, ALL_BLANKS | column.blanks)
    values = pc.if_else(blank, None, values)
    numbers = plain_numbers(values) if column.decimal == "." else None
    numbers = read_either_mark(values, column.decimal) if numbers is None else numbers
    # A flag saved as 0 and 1 comes back from a spreadsheet as FALSE and TRUE.
    for value, word in enumerate(("false", "true")):
        numbers = np.where(is_one_of(values, frozenset([word])), value, numbers)
    return Parsed(spread(numbers, codes, np.nan), np.flatnonzero(spread(np.isnan(numbers) & ~blank, codes, False)))


def _without(numbers: np.ndarray, blanks: frozenset[str]) -> np.ndarray:
    """Blank the numbers, such as -999, that the user named as missing."""
    sentinels = pd.to_numeric(list(blanks), errors="coerce") if blanks else ()
    return np.where(np.isin(numbers, sentinels), np.nan, numbers) if len(sentinels) else numbers


def _dates(cells: pd.Series, column: Column) -> Parsed:
    if cells.dtype.kind == "M":
        return Parsed(naive(cells))
    codes, values = distinct(as_text(cells))
    shown = order_shown(values)
    if column.day_first is None and isinstance(shown, str):
        raise ambiguous_date(column.name, shown)
    if isinstance(shown, bool) and column.day_first not in (None, shown):
        found, expected = ("day", "month") if shown else ("month", "day")
        raise InputError(
            f"Column {column.name!r} has dates with the {found} first, but the {expected} was expected first. "
            f"If that is meant, pass --date-order {'dmy' if shown else 'mdy'}."
        )
    moments = read_dates(values, bool(shown if column.day_first is None else column.day_first))
    unreadable = np.isnat(moments) & ~is_one_of(values, ALL_BLANKS | column.blanks)
    return Parsed(spread(moments, codes, "NaT"), np.flatnonzero(spread(unreadable, codes, False)))


def ambiguous_date(name: str, example: str) -> InputError:
    return InputError(
        f"Column {name!r} has ambiguous dates such as {example!r}: the day or the month could be first. "
        "Pass --date-order dmy or --date-order mdy."
    )
