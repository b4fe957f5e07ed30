"""Dates as people write them. Zoned times are taken to UTC."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks.model.parsing.cells import matches

_YEAR_FIRST = r"^(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})"
_YEAR_LAST = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})\b"
_SHORT_YEAR = r"^(\d{1,2}[-/]\d{1,2}[-/]|\d\d\.\d\d\.)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_NAMED = rf"(?i)^(?:[a-z]+,? )?(?:{_DAY}[- /]?{_MONTH}[-, /]*\d\d|{_MONTH}[- ](?:\d{{1,2}}\w*,? )?\d{{4}})"
_ANY = rf"{_YEAR_FIRST}|^\d{{4}}-(?:0\d|1[012])$|{_YEAR_LAST}|{_SHORT_YEAR}\d\d(?: |$)|(?:{_NAMED})"


def look_like_dates(text: pa.Array) -> np.ndarray:
    return matches(text, _ANY)


def read_dates(text: pa.Array, day_first: bool) -> np.ndarray:
    """The moment of each cell under one order of day and month; NaT where it is no date."""
    text = pc.if_else(look_like_dates(text), text, None)
    # Two-digit years pivot at 69, as in POSIX.
    for years, century in (("69|[7-9]\\d", "19"), ("\\d\\d", "20")):
        text = pc.replace_substring_regex(text, rf"{_SHORT_YEAR}({years})( |$)", rf"\1{century}\2\3")
    text = pc.replace_substring_regex(text, _YEAR_LAST, r"\3-\2-\1" if day_first else r"\3-\1-\2")
    cells = pd.Series(pc.replace_substring_regex(text, _YEAR_FIRST, r"\1-\2-\3"), dtype="str")
    moments = naive(pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce"))
    # The slow general parser would swap an impossible month with the day, so it gets none.
    rest = np.isnat(moments) & cells.notna().to_numpy() & ~cells.str.match(r"\d{4}-(1[3-9]|[2-9]\d)").to_numpy(bool)
    if rest.any():
        with warnings.catch_warnings(action="ignore"):
            moments[rest] = naive(pd.to_datetime(cells[rest], format="mixed", utc=True, errors="coerce"))
    return moments


def naive(moments: pd.Series) -> np.ndarray:
    if moments.dt.tz is not None:
        moments = moments.dt.tz_convert(None)
    return moments.to_numpy().astype("datetime64[us]")


def order_shown(text: pa.Array) -> bool | None | str:
    """True where the cells are day first, False where month first, None where it does not matter.

    Where either order reads them, and differently, returns a cell that shows the doubt.
    """
    if not matches(text, r"^\d{1,2}[-/.]\d").any():
        return None
    day, month = read_dates(text, True), read_dates(text, False)
    day_read, month_read = (~np.isnat(day)).sum(), (~np.isnat(month)).sum()
    if day_read != month_read:
        return bool(day_read > month_read)
    differ = np.flatnonzero((day != month) & ~(np.isnat(day) & np.isnat(month)))
    return text[differ[0]].as_py() if len(differ) else None
