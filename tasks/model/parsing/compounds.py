"""Quantities that take several numbers to write, such as `2h 50m`. A new form is one entry of `COMPOUNDS`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.model.parsing.cells import groups, mask
from tasks.model.parsing.units import conversion

Parts = dict[str, pa.Array]
_AMOUNT = r"\d+(?:[.,]\d+)?"
_SPANS = {
    "year": "y|yrs?|years?|年",
    "month": "mos?|mons?|months?|个月",
    "wk": "w|wks?|weeks?",
    "d": "d|days?|天",
    "h": "h|hrs?|hours?|小时|时",
    "min": "m|mins?|minutes?|分钟|分",
    "s": "s|secs?|seconds?|秒",
}
_CLOCK = r"(?P<clock_h>\d+):(?P<clock_min>[0-5]\d):(?P<clock_s>[0-5]\d(?:[.,]\d+)?)"


class Compound(NamedTuple):
    pattern: str
    unit: str
    value: Callable[[Parts], np.ndarray]


def _amount(part: pa.Array) -> np.ndarray:
    digits = pc.if_else(pc.equal(part, ""), "0", pc.replace_substring(part, ",", "."))
    return pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)


def _seconds(parts: Parts) -> np.ndarray:
    """The sum of the groups that are named after a unit of time."""
    sizes = {name: conversion(name.removeprefix("clock_"), "s") for name in parts}
    return np.sum([_amount(parts[name]) * size for name, size in sizes.items() if size], axis=0)


def _duration(parts: Parts) -> np.ndarray:
    """Python and PostgreSQL write a negative span as negative days and a positive time."""
    total = _seconds(parts)
    clock = _seconds({name: part for name, part in parts.items() if name.startswith("clock_")})
    return np.where(mask(pc.equal(parts["sign"], "-")), np.where(total > clock, 2 * clock, 0) - total, total)


def _time_of_day(parts: Parts) -> np.ndarray:
    half = pc.utf8_lower(parts["half"])
    seconds = _seconds(parts)
    on_dial = np.where(seconds < 13 * 3600, seconds % (12 * 3600), np.nan)
    return np.where(mask(pc.equal(half, "p")), on_dial + 12 * 3600, on_dial)


def _span(name: str, letters: str) -> str:
    return rf"(?:(?P<{name}>{_AMOUNT}){letters})?"


COMPOUNDS = {
    "clock": Compound(_CLOCK, "s", _seconds),
    "short clock": Compound(r"(?P<h>\d+):(?P<min>[0-5]\d(?:[.,]\d+)?)", "s", _seconds),
    "dotted clock": Compound(r"(?P<h>[01]\d|2[0-3])\.(?P<min>[0-5]\d)\.(?P<s>[0-5]\d)", "s", _seconds),
    "12-hour clock": Compound(
        r"(?P<h>\d\d?)(?:[:.](?P<min>[0-5]\d))?(?::(?P<s>[0-5]\d))? ?(?P<half>[ap])\.?m\.?", "s", _time_of_day
    ),
    "duration": Compound(
        "(?P<sign>-?)"
        + "".join(_span(name, f" ?(?:{words})\\.?,? ?(?:and )?") for name, words in _SPANS.items())
        + rf"(?:\+?{_CLOCK})?",
        "s",
        _duration,
    ),
    "ISO duration": Compound(
        f"P{_span('year', 'Y')}{_span('month', 'M')}{_span('wk', 'W')}{_span('d', 'D')}"
        f"(?:T{_span('h', 'H')}{_span('min', 'M')}{_span('s', 'S')})?",
        "s",
        _seconds,
    ),
    "feet and inches": Compound(
        rf"(?P<feet>\d+) ?(?:['’′]|ft\.?|feet) ?(?P<inches>{_AMOUNT}) ?(?:[\"”]|''|′′|in\.?|inches)?",
        "in",
        lambda parts: 12 * _amount(parts["feet"]) + _amount(parts["inches"]),
    ),
    # A rating and its bonus, as in `88+2`.
    "sum": Compound(
        r"(?P<base>[1-9]\d)\+(?P<bonus>\d)", "", lambda parts: _amount(parts["base"]) + _amount(parts["bonus"])
    ),
}


def read_compound(text: pa.Array, compound: Compound) -> np.ndarray:
    """NaN where a cell is not of this form."""
    return compound.value(groups(text, f"(?i)^{compound.pattern}$"))
