"""Dates as people write them. A new spelling is one entry of `_FORMS`."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks.model.parsing.cells import groups, matches

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR_LAST = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})\b"
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[012])([0-3]\d)"
_NAMED = rf"(?i)^(?:[a-z]+,? )?(?:{_DAY}[- /]?{_MONTH}[-, /]*\d\d|{_MONTH}[- /](?:\d{{1,2}}\w*,? )?\d{{4}})"
_SHORT_YEAR = (
    rf"(?i)^(?P<start>\d{{1,2}}[-/]\d{{1,2}}[-/]|\d\d\.\d\d\.|{_DAY}[- /]?{_MONTH}[-, /]*"
    rf"|{_MONTH}(?:[-/]| ?'| {_DAY}, ))"
    r"(?P<year>\d\d)(?P<end>(?:[ ,].*)?)$"
)
# Each spelling, and the same date as ISO 8601 has it.
_FORMS = (
    (r"^(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})", r"\1-\2-\3"),
    (r"^(\d{4})-(0\d|1[012])$", r"\1-\2-01"),
    (r"^((?:19|20)\d\d)/(0\d|1[012])$", r"\1-\2-01"),
    (r"^(0?[1-9]|1[012])[-/]((?:19|20)\d\d)$", r"\2-\1-01"),
    (rf"{_COMPACT}$", r"\1-\2-\3"),
    (rf"{_COMPACT}[T ]?([0-2]\d):?([0-5]\d):?([0-5]\d)([.Z+-].*)?$", r"\1-\2-\3 \4:\5:\6\7"),
    (r"^(\d{4}) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日일]", r"\1-\2-\3"),
    (r"^(\d{4})年(\d{1,2})月$", r"\1-\2-01"),
    *((rf"^((?:19|20)\d\d)[- ]?Q{quarter}$", rf"\1-{3 * quarter - 2}-01") for quarter in (1, 2, 3, 4)),
    *((rf"^Q{quarter}[- ]((?:19|20)\d\d)$", rf"\1-{3 * quarter - 2}-01") for quarter in (1, 2, 3, 4)),
)
_CTIME = rf"(?i)^[a-z]{{3}} {_MONTH} +\d\d? \d\d:\d\d:\d\d(?: [+-]\d{{4}})? \d{{4}}$"
_ANY = "|".join(f"(?:{form})" for form in (*(form for form, _ in _FORMS), _YEAR_LAST, _NAMED, _CTIME, _SHORT_YEAR))
_ISO = r"^\d{4}-\d\d-\d\d"
_ZONE = r"\d:\d\d(?:[.,]\d+)? ?(?:[AP]M )?(?P<zone>Z|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?|UTC|GMT)(?: \d{4})?$"


class Dates(NamedTuple):
    moments: np.ndarray  # in UTC where a cell names its zone, and else as written; NaT where it is no date
    zoned: np.ndarray


def look_like_dates(text: pa.Array) -> np.ndarray:
    return matches(text, _ANY)


def short_years(text: pa.Array) -> np.ndarray:
    """Each cell's year, where it has two digits; else NaN."""
    return pc.cast(groups(text, _SHORT_YEAR)["year"], pa.float64()).to_numpy(zero_copy_only=False)


def zones_named(text: pa.Array) -> pa.Array:
    """Each cell's zone as written, or null."""
    return groups(text, _ZONE)["zone"]


def read_dates(text: pa.Array, day_first: bool, last_year: int = 2068) -> Dates:
    """The moment of each cell under one order of day and month."""
    if not pc.all(pc.match_substring_regex(text, _ISO)).as_py():
        text = _with_century(pc.if_else(look_like_dates(text), text, None), last_year)
        text = pc.replace_substring_regex(text, _YEAR_LAST, r"\3-\2-\1" if day_first else r"\3-\1-\2")
        for form, iso in _FORMS:
            text = pc.replace_substring_regex(text, form, iso)
    cells = pd.Series(text, dtype="str")
    moments = clock_times(pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce"), "UTC")
    # The slow general parser would swap an impossible month with the day, so it gets none.
    rest = np.isnat(moments) & cells.notna().to_numpy() & ~matches(text, r"^\d{4}-(1[3-9]|[2-9]\d)")
    if rest.any():
        with warnings.catch_warnings(action="ignore"):
            moments[rest] = clock_times(pd.to_datetime(cells[rest], format="mixed", utc=True, errors="coerce"), "UTC")
    return Dates(moments, matches(text, _ZONE) & ~np.isnat(moments))


def _with_century(text: pa.Array, last_year: int) -> pa.Array:
    short = short_years(text)
    if np.isnan(short).all():
        return text
    parts = groups(text, _SHORT_YEAR)
    years = pa.array(last_year - (last_year - short) % 100, from_pandas=True).cast(pa.int64()).cast(text.type)
    start = pc.replace_substring(parts["start"], "'", " ")
    return pc.coalesce(pc.binary_join_element_wise(start, years, parts["end"], pa.scalar("", text.type)), text)


def clock_times(moments: pd.Series, zone: str) -> np.ndarray:
    """What a clock in the zone shows at these moments. Those without a zone are left as they are."""
    if moments.dt.tz is not None:
        moments = moments.dt.tz_convert(zone).dt.tz_localize(None)
    return moments.to_numpy().astype("datetime64[us]")


def moved(moments: np.ndarray, source: str, target: str) -> np.ndarray:
    """Clock times of one zone as those of another."""
    if source == target:
        return moments
    summer = np.ones(len(moments), bool)  # of an hour that occurs twice, the first
    return clock_times(pd.Series(moments).dt.tz_localize(source, ambiguous=summer, nonexistent="shift_forward"), target)


def order_shown(text: pa.Array) -> bool | None | str:
    """True where the cells are day first, False where month first, None where it does not matter.

    Where either order reads them, and differently, returns a cell that shows the doubt.
    """
    if not matches(text, r"^\d{1,2}[-/.]\d").any():
        return None
    day, month = read_dates(text, True).moments, read_dates(text, False).moments
    day_read, month_read = (~np.isnat(day)).sum(), (~np.isnat(month)).sum()
    if day_read != month_read:
        return bool(day_read > month_read)
    differ = np.flatnonzero((day != month) & ~(np.isnat(day) & np.isnat(month)))
    return text[differ[0]].as_py() if len(differ) else None
