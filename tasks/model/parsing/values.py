"""Turn one column's cells into typed values. The `Column` says what they mean, and the `Spelling` how they are written.

A cell that arrives typed keeps its value, so parsing parsed values changes nothing.
"""

import datetime
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from schemas.columns import Column
from schemas.errors import InputError
from tasks.model.parsing.cells import (
    ALL_BLANKS,
    SURE_BLANKS,
    as_text,
    distinct,
    is_one_of,
    matches,
    split_typed,
    spread,
)
from tasks.model.parsing.dates import Dates, clock_times, moved, order_shown, read_dates
from tasks.model.parsing.numbers import TWO_WAYS, plain_numbers
from tasks.model.parsing.quantities import scan
from tasks.model.parsing.spelling import Spelling, choose_numbers
from tasks.model.parsing.units import conversion
from tasks.model.parsing.vectors import pack, read_vector

_EXPECTED = {"numeric": "must be a number", "datetime": "must be a date", "vector": "must be a list of numbers"}
NUMBER_TYPES = (Real, Decimal, np.bool_)
_TIME_TYPES = (datetime.timedelta, np.timedelta64, datetime.time)
_NONE = np.empty(0, int)
_UNSTATED = Spelling()


class Parsed(NamedTuple):
    values: Any  # floats, datetime64, a Categorical, strings, or packed vectors
    unreadable: np.ndarray = _NONE  # the positions of cells that are not of the column's type


def expected(column: Column) -> str:
    """The demand that an unreadable cell fails."""
    if column.kind == "vector" and not column.other_units:
        return f"must be a list of {column.width} numbers"
    units = column.other_units if column.kind == "vector" else [column.unit] if column.unit else []
    return f"must be a number in {' or '.join(map(repr, units))}" if units else _EXPECTED[column.kind]


def with_options(
    column: Column, date_order: str | None = None, missing: Iterable[str] = (), last_year: int | None = None
) -> Column:
    """The column as the user overrides it for one file."""
    return replace(
        column,
        day_first=date_order == "dmy" if date_order else column.day_first,
        blanks=column.blanks | {spelling.strip().lower() for spelling in missing},
        last_year=last_year or column.last_year,
    )


def parse(cells: pd.Series, column: Column, spelling: Spelling = _UNSTATED) -> Parsed:
    if column.kind == "numeric":
        values, unreadable = _numbers(cells, column, spelling)
        return Parsed(without_stand_ins(values, column), unreadable)
    if column.kind == "datetime":
        return _dates(cells, column, spelling)
    if column.kind == "vector":
        return _vectors(cells, column, spelling)
    text = as_text(cells)
    if column.kind == "text":
        return Parsed(pd.array(pc.if_else(is_one_of(text, SURE_BLANKS | column.blanks), None, text), dtype="str"))
    codes, levels = distinct(text)
    real = ~is_one_of(levels, SURE_BLANKS | column.blanks)
    codes = spread(np.where(real, np.cumsum(real) - 1, -1), codes, -1)
    return Parsed(pd.Categorical.from_codes(codes, pd.Index(levels.filter(real), dtype="str"), validate=False))


def without_stand_ins(numbers: np.ndarray, column: Column) -> np.ndarray:
    """Blank the numbers, such as -999, that training found or the user named as missing."""
    named = pd.to_numeric(list(column.blanks), errors="coerce") if column.blanks else ()
    stand_ins = np.array([*column.sentinels, *named], float)
    if not len(stand_ins):
        return numbers
    # A file of 32-bit floats holds -999.9 only nearly.
    return np.where(np.isin(numbers, [*stand_ins, *stand_ins[stand_ins % 1 > 0].astype(np.float32)]), np.nan, numbers)


def _numbers(cells: pd.Series, column: Column, spelling: Spelling) -> Parsed:
    if cells.dtype.kind in "fiub":
        return Parsed(cells.to_numpy(float, na_value=np.nan))
    per_second = conversion("s", column.unit) or np.nan
    if cells.dtype.kind == "m" and per_second > 0:
        return Parsed(cells.dt.total_seconds().to_numpy(float, na_value=np.nan) * per_second)
    typed, text = split_typed(cells, NUMBER_TYPES + _TIME_TYPES if per_second > 0 else NUMBER_TYPES)
    values, unreadable = _written_numbers(text, column, spelling)
    if typed.any():
        values = values.copy()
        values[typed] = [
            _seconds(cell) * per_second if isinstance(cell, _TIME_TYPES) else float(cell)
            for cell in cells.to_numpy(object)[typed]
        ]
    return Parsed(values, unreadable)


def _seconds(cell: Any) -> float:
    if isinstance(cell, datetime.time):
        return cell.hour * 3600 + cell.minute * 60 + cell.second + cell.microsecond / 1e6
    return pd.Timedelta(cell).total_seconds()


def _written_numbers(text: pa.Array, column: Column, spelling: Spelling) -> Parsed:
    if (plain := _plain(text, column, spelling)) is not None:
        return Parsed(plain)
    codes, values = distinct(text)
    blank = is_one_of(values, ALL_BLANKS | column.blanks)
    values = pc.if_else(blank, None, values)
    if (plain := _plain(values, column, spelling)) is not None:
        return Parsed(spread(plain, codes, np.nan))
    found = scan(values)
    factors = found.factors(column)
    numbers = choose_numbers(found, factors, column, spelling)
    # 8.2 million is 8199999.999999999 by multiplication alone.
    rounded = np.round(numbers)
    with np.errstate(invalid="ignore"):
        numbers = np.where((np.abs(factors) > 1) & np.isclose(numbers, rounded, 1e-15, 0), rounded, numbers)
    # A flag saved as 0 and 1 comes back from a spreadsheet as FALSE and TRUE.
    for value, word in enumerate(("false", "true")):
        numbers = np.where(is_one_of(values, frozenset([word])), value, numbers)
    for unit in column.other_units:
        blank = blank | (found.read & ~np.isnan(found.factors(replace(column, unit=unit))))
    return Parsed(spread(numbers, codes, np.nan), np.flatnonzero(spread(np.isnan(numbers) & ~blank, codes, False)))


def _plain(text: pa.Array, column: Column, spelling: Spelling) -> np.ndarray | None:
    """The fast path: numbers as a program spells them, with no doubt about their points."""
    if (numbers := plain_numbers(text)) is None:
        return None
    as_trained = column.decimal == "." and "." in column.marks and spelling.proven != {","}
    point_is_decimal = spelling.decimal == "." if spelling.decimal else as_trained
    if point_is_decimal or not pc.any(pc.match_substring(text, ".")).as_py():
        return numbers
    return None if matches(text, TWO_WAYS).any() else numbers


def _vectors(cells: pd.Series, column: Column, spelling: Spelling) -> Parsed:
    typed, text = split_typed(cells, (list, tuple, np.ndarray, bytes))
    sources = np.where(typed, cells.to_numpy(object), text.to_numpy(zero_copy_only=False))
    vectors = [one if (one := read_vector(cell)) is not None and len(one) == column.width else None for cell in sources]
    if column.other_units:
        # One place for each unit. A bare number would fit them all, and so fits none.
        places = [replace(column, unit=unit, other_units=()) for unit in column.other_units]
        amounts = np.column_stack([_written_numbers(text, place, spelling).values for place in places])
        for row in np.flatnonzero((~np.isnan(amounts)).sum(axis=1) == 1):
            vectors[row] = amounts[row]
    filled = typed | ~is_one_of(text.fill_null(""), ALL_BLANKS | column.blanks | {"[]"})
    return Parsed(pack(vectors), np.flatnonzero(filled & np.array([one is None for one in vectors], bool)))


def _dates(cells: pd.Series, column: Column, spelling: Spelling) -> Parsed:
    if cells.dtype.kind == "M" and not isinstance(cells.dtype, pd.ArrowDtype):
        if cells.dt.tz is not None and (zone := column.zone or spelling.timezone):
            return Parsed(clock_times(cells, zone))
        if cells.dt.tz is None:
            unzoned = Dates(clock_times(cells, "UTC"), np.zeros(len(cells), bool))
            return Parsed(_in_zone(unzoned, column, spelling))
    # ISO 8601 has one reading, so a typed date among text loses nothing by it.
    codes, values = distinct(as_text(cells))
    blank = is_one_of(values, ALL_BLANKS | column.blanks)
    values = pc.if_else(blank, None, values)
    dates = read_dates(values, _day_first(values, column), column.last_year)
    if not spelling.timezone:
        _check_zones(values, dates, column)
    unreadable = np.isnat(dates.moments) & ~blank
    moments = _in_zone(dates, column, spelling)
    return Parsed(spread(moments, codes, "NaT"), np.flatnonzero(spread(unreadable, codes, False)))


def _day_first(values: pa.Array, column: Column) -> bool:
    shown = order_shown(values)
    if column.day_first is None and isinstance(shown, str):
        raise ambiguous_date(column.name, shown)
    if isinstance(shown, bool) and column.day_first not in (None, shown):
        found, wanted = ("day", "month") if shown else ("month", "day")
        raise InputError(
            f"Column {column.name!r} has dates with the {found} first, but the {wanted} was expected first. "
            f"If that is meant, pass --date-order {'dmy' if shown else 'mdy'}."
        )
    return bool(shown if column.day_first is None else column.day_first)


def _check_zones(values: pa.Array, dates: Dates, column: Column) -> None:
    if column.zone is None:
        # Programs add `Z` to times that never had a zone.
        doubtful = dates.zoned & ~matches(values, r"(Z|UTC|GMT|[+-]00(:?00)?)( \d{4})?$")
        cause = "names a zone, but the model's times had none"
    else:
        doubtful = ~dates.zoned & matches(values, r"\d:\d\d") & ~np.isnat(dates.moments) & column.mixed_zones
        cause = "names no zone, but the column's other times are of several"
    if doubtful.any():
        raise InputError(
            f"In column {column.name!r}, {values[doubtful.argmax()].as_py()!r} {cause}. "
            "Pass --timezone with the zone of the times that name none."
        )


def _in_zone(dates: Dates, column: Column, spelling: Spelling) -> np.ndarray:
    zone = column.zone or spelling.timezone or "UTC"
    unzoned = moved(dates.moments, spelling.timezone or zone, zone)
    return np.where(dates.zoned, moved(dates.moments, "UTC", zone), unzoned) if dates.zoned.any() else unzoned


def ambiguous_date(name: str, example: str) -> InputError:
    return InputError(
        f"Column {name!r} has ambiguous dates such as {example!r}: the day or the month could be first. "
        "Pass --date-order dmy or --date-order mdy."
    )
