"""The evidence that a column holds dates, and for their order, their century and their zone."""

import datetime
import math
import re
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from schemas.columns import Column
from tasks.ingestion.guessing.evidence import SAMPLE, Guess, Hints, Note, Tally
from tasks.model.parsing.cells import mask, matches
from tasks.model.parsing.dates import look_like_dates, moved, order_shown, read_dates, short_years, zones_named

_PAST = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])|geburt|naiss|nacim|nasc")
_FUTURE = re.compile(r"(?i)expir|matur|(?<![a-z])due(?![a-z])")
_YEARS_AHEAD = 15
# One zone for each of the common rules for summer time.
_SUMMER_ZONES = (
    *(f"Europe/{city}" for city in ("London", "Paris", "Athens")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles", "Anchorage", "Halifax")),
    *("America/Santiago", "America/Sao_Paulo", "Asia/Jerusalem", "Australia/Sydney", "Australia/Adelaide"),
    "Pacific/Auckland",
)


def typed_dates(cells: pd.Series, hints: Hints) -> Guess | None:
    """None for a zone without a name, which the cells' offsets must tell."""
    zone = cells.dt.tz
    if zone is not None and not isinstance(zone, ZoneInfo) and zone != datetime.UTC:
        return None
    column = Column(hints.name, "datetime", zone=hints.timezone or (zone and str(zone)))
    return Guess(column, notes=_zone_notes(column))


def could_be_compact(numbers: np.ndarray) -> bool:
    """Whether the first number has the size of 20240131 or of 20240131093000."""
    first = next((number for number in numbers[:1000] if not math.isnan(number)), 0)
    return bool(1900_00_00 < first < 2100_00_00 or 1900e10 < first < 2100e10)


def dates(tally: Tally, hints: Hints) -> Guess | None:
    values = tally.values
    if hints.kind != "datetime":
        if tally.value_like <= 0.5 or (len(values) > SAMPLE and _are_dates(values[:SAMPLE]).mean() < 0.5):
            return None
        if not tally.only_typos(read := _are_dates(values)):
            return None
        # Digits alone are a date only if they all are.
        if not read.all() and matches(values, r"^\d+$").all():
            return None
    shown = order_shown(values)
    column = _with_zone(
        Column(hints.name, "datetime", day_first=shown if isinstance(shown, bool) else None), values, hints
    )
    notes = _zone_notes(column)
    if len(years := np.unique((short := short_years(values))[~np.isnan(short)]).astype(int)):
        column = replace(column, last_year=hints.last_year or _last_year(years, hints.name))
        notes += (Note(f"two-digit years as {column.last_year - 99} to {column.last_year}", "--last-year"),)
    elif matches(values[:SAMPLE], r"^\d+$").any():
        notes += (Note("digits such as 20240131 as dates", "--types"),)
    return Guess(column, doubt=shown if isinstance(shown, str) else None, short_years=bool(len(years)), notes=notes)


def _are_dates(values: pa.Array) -> np.ndarray:
    if not (read := look_like_dates(values)).any():
        return read
    read = ~np.isnat(read_dates(values, True).moments)
    return read if read.all() else read | ~np.isnat(read_dates(values, False).moments)


def _last_year(years: np.ndarray, name: str) -> int:
    """The century that keeps the years together, and as late as is likely."""
    now = datetime.date.today().year
    if _PAST.search(name):
        return now
    gaps = np.diff(years, append=years[0] + 100)
    gap, end = int(gaps.max()), int(years[gaps.argmax()])
    latest = now + (50 if _FUTURE.search(name) else _YEARS_AHEAD)
    if gap < 5:
        return latest if _FUTURE.search(name) else now
    end = latest - (latest - end) % 100
    return end + gap // 2


def century_around(moments: np.ndarray, name: str) -> int:
    """For a column with whole years: the last year of the century in which later two-digit years are read."""
    if np.isnat(moments).all():
        return Column.last_year
    first, last = (int(end(moments).astype("datetime64[Y]").astype(int)) + 1970 for end in (np.nanmin, np.nanmax))
    now = datetime.date.today().year
    if _PAST.search(name) or last - first > 90:
        return min(now, last + 50)
    return (first + last) // 2 + 50


def _with_zone(column: Column, values: pa.Array, hints: Hints) -> Column:
    names = zones_named(values)
    if hints.timezone or names.null_count == len(names):
        return replace(column, zone=hints.timezone)
    minutes = {name: _minutes(name) for name in pc.unique(names.drop_null()).to_pylist()}
    if len(offsets := set(minutes.values())) == 1:
        offset = offsets.pop()
        fixed = f"{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"
        return replace(column, zone=fixed if offset else "UTC")
    zoned = np.flatnonzero(mask(names.is_valid()))
    zoned = zoned[:: len(zoned) // SAMPLE + 1]
    moments = read_dates(values.take(zoned), bool(column.day_first)).moments
    clocks = moments + np.array([minutes[name] for name in names.take(zoned).to_pylist()], "timedelta64[m]")
    for zone in _SUMMER_ZONES:
        if np.array_equal(moved(moments, "UTC", zone), clocks, equal_nan=True):
            return replace(column, zone=zone)
    return replace(column, zone="UTC", mixed_zones=True)


def _minutes(zone: str) -> int:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (-1 if "-" in zone else 1) * (60 * int(digits[:2]) + int(digits[2:]))


def _zone_notes(column: Column) -> tuple[Note, ...]:
    return (Note(f"clock times of the zone {column.zone}", "--timezone"),) if column.zone else ()
