"""The evidence that a column holds numbers, and for their decimal mark and their unit."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.columns import Column
from schemas.errors import InputError, listed
from tasks.ingestion.guessing.evidence import SAMPLE, TYPO_SHARE, Guess, Hints, Note, Tally
from tasks.model.parsing.cells import matches
from tasks.model.parsing.numbers import TWO_WAYS, are_codes
from tasks.model.parsing.quantities import Quantities, factor, scan
from tasks.model.parsing.units import Affix, is_currency, is_known, unit_name

# Up to so many distinct numbers may well be levels: in a feature with a doubtful unit, and in a target.
_FEW, _SOME = 10, 20
_MOST_UNITS = 4
_MOST_PHRASES = 5
_MOST_SET_APART = 0.2
_LETTERED_CODE = r"^[A-Z]{1,3}-?\d+(\.\d+)?[A-Z]?$"


def plain_guess(text: pa.Array, hints: Hints) -> Guess:
    """For cells that are all spelt as a program would."""
    column = Column(hints.name, "numeric", unit=unit_name(hints.unit or ""))
    # The first few nearly always settle it.
    if any("." in cell and not re.match(TWO_WAYS, cell) for cell in filter(None, text[:50].to_pylist())):
        return Guess(replace(column, marks="."), decimal=".")
    pointed = text.filter(pc.match_substring(text, "."))
    if not len(pointed):
        return Guess(column)
    doubt = pointed[0].as_py() if matches(pointed, TWO_WAYS).all() else None
    return Guess(replace(column, marks="."), decimal=None if doubt else ".", doubt=doubt)


def quantities(tally: Tally, hints: Hints) -> Guess | None:
    """Numbers in any spelling, with or without a unit."""
    stated = hints.kind == "numeric"
    if not stated and (tally.value_like < 0.25 or are_codes(tally.values)):
        return None
    if not stated and len(tally.values) > SAMPLE and scan(tally.values[:SAMPLE]).read.mean() < 0.5:
        return None
    found = scan(tally.values)
    counts = np.bincount(found.codes, tally.counts * found.read, len(found.affixes))
    column = _with_unit(found, counts, hints)
    if _minutes_first(found, tally):
        column = replace(column, minutes_first=True, unit=unit_name(hints.unit or "s"))
    read = found.read & ~np.isnan(found.factors(column))
    column = replace(column, other_units=_other_units(found, counts, column))
    apart = np.zeros(len(read), bool)
    for unit in column.other_units:
        apart |= found.read & ~read & ~np.isnan(found.factors(replace(column, unit=unit)))

    numbers = np.unique(np.where(np.isnan(found.point), found.comma, found.point)[read | apart])
    phrases = ~matches(tally.values, r"\d") & ~read & (tally.counts >= 3)
    phrases &= not stated and len(numbers) > _SOME and phrases.sum() <= _MOST_PHRASES
    if not stated and not _enough(tally, found, read | apart, phrases, numbers, hints):
        return None
    if tally.share(apart) > _MOST_SET_APART and not hints.target and not hints.unit and not stated:
        if len(numbers) <= _SOME:
            return None
        units = (column.unit, *column.other_units)
        column = replace(column, kind="vector", unit="", other_units=units, width=len(units))
    column, decimal, doubt = _with_marks(column, found, (read | apart) & tally.written)
    no_numbers = frozenset(pc.utf8_lower(tally.values.filter(phrases)).to_pylist())
    return Guess(column, decimal, doubt, tally.blanks, no_numbers, notes=_notes(found, counts, column))


def _enough(
    tally: Tally, found: Quantities, read: np.ndarray, phrases: np.ndarray, numbers: np.ndarray, hints: Hints
) -> bool:
    """Whether the cells that read make the column one of numbers."""
    if tally.counts[~read & matches(tally.values, _LETTERED_CODE)].sum() >= 3:
        return False
    if hints.target and hints.task == "regression":
        return tally.share(read) > 0.5
    if hints.target and hints.task == "auto" and len(numbers) > _SOME and tally.share(read) > 0.5:
        return True
    # Codes have no fractions, and do not stand beside `2h 50m`.
    measured = bool((numbers[np.isfinite(numbers)] % 1 > 0).any() or _of_form(found, "duration").any())
    fewest = np.array([_fewest_numbers(affix, measured, hints) for affix in found.affixes])
    read = read & (fewest[found.codes] <= len(numbers))
    return tally.share(read) > 0.25 and tally.only_typos(read, phrases)


def _fewest_numbers(affix: Affix | None, measured: bool, hints: Hints) -> float:
    """How many distinct numbers it takes to believe that cells of this shape are no codes or labels."""
    if affix is None or not (affix.bound or affix.letter or affix.form or affix.multiplied or _physical(affix)):
        return 0
    if hints.target:
        return _SOME + 1 if hints.task == "auto" else np.inf
    if affix.form == "sum":
        return _SOME + 1
    if affix.form == "12-hour clock" or ((affix.letter or affix.brief) and not measured):
        return _FEW + 1
    return 3 if affix.letter or affix.multiplied or is_known(affix.unit) else _FEW + 1


def _of_form(found: Quantities, form: str) -> np.ndarray:
    return np.array([bool(affix and affix.form == form) for affix in found.affixes])[found.codes]


def _physical(affix: Affix) -> bool:
    return bool(affix.unit) and not is_currency(affix.unit)


def _with_unit(found: Quantities, counts: np.ndarray, hints: Hints) -> Column:
    """The unit that reads most cells; of equals, the one that most cells name."""
    seen = [(affix, count) for affix, count in zip(found.affixes, counts, strict=True) if affix and count]
    letters = found.read & np.array([bool(affix and affix.letter) for affix in found.affixes])[found.codes]
    # `3B` alone is a flat or a class; billions come with millions, or with fractions.
    only_b = all(affix.letter in (None, 1e9) for affix, _ in seen)
    fractions = (np.fmin(found.point, found.comma)[letters] % 1 > 0).any()
    magnitudes = fractions or (letters.sum() >= 3 and not only_b) or any(affix.multiplied for affix, _ in seen)
    plain = Column(hints.name, "numeric", magnitudes=bool(magnitudes or (hints.kind and letters.any())))
    named: Counter[str] = Counter()
    for affix, count in seen:
        named[affix.unit] += count
    bare = named.pop("", 0)

    def cells_read(column: Column) -> float:
        return sum(count for affix, count in seen if factor(affix, column) is not None)

    if hints.unit:
        column = replace(plain, unit=unit_name(hints.unit))
        if named and not any(factor(affix, column) for affix, _ in seen if affix.unit):
            raise InputError(
                f"Column {hints.name!r} is in {listed(named)}, which cannot be converted to {hints.unit!r}. "
                "Change --units."
            )
        return column
    if not named:
        return plain
    commonest, count = named.most_common(1)[0]
    if is_currency(commonest):
        return replace(plain, unit=commonest)
    # Where a few cells name a unit, it is because the others are in another.
    if count <= TYPO_SHARE * counts.sum() or (bare > named.total() and (len(named) > 1 or not is_known(commonest))):
        return plain
    candidates = [replace(plain, unit=unit, magnitudes=False) for unit, _ in named.most_common(_MOST_UNITS)]
    column = max(candidates, key=cells_read)
    if (
        plain.magnitudes
        and column.unit != "m"
        and cells_read(more := replace(column, magnitudes=True)) > cells_read(column)
    ):
        column = more
    if cells_read(plain) > cells_read(column):
        return plain
    return replace(column, unit="h") if _times_of_day(found, [affix for affix, _ in seen]) else column


def _times_of_day(found: Quantities, seen: list[Affix]) -> bool:
    clocks = all(affix.form.endswith("clock") for affix in seen if affix.unit)
    return clocks and np.nanmax(found.point) < 25 * 3600


def _minutes_first(found: Quantities, tally: Tally) -> bool:
    """`45:10` and `1:23.4` are minutes and seconds; and so is `12:30` beside `1:02:10`."""
    short, full = _of_form(found, "short clock"), _of_form(found, "clock")
    if not short.any():
        return False
    fractions = matches(tally.values.filter(short), "[.,]").any()
    return bool(fractions or (found.point[short].max() >= 25 * 3600 and not (found.point[full] >= 25 * 3600).any()))


def _other_units(found: Quantities, counts: np.ndarray, column: Column) -> tuple[str, ...]:
    others: list[str] = []
    for place in np.argsort(-counts, kind="stable")[:50] if column.unit else ():
        affix = found.affixes[place]
        if (
            not (affix and affix.unit and counts[place])
            or affix.letter
            or (counts[place] < 3 and not is_known(affix.unit))
        ):
            continue
        if all(factor(affix, replace(column, unit=unit)) is None for unit in (column.unit, *others)):
            others.append(affix.unit)
    return tuple(others[: _MOST_UNITS - 1])


def _with_marks(column: Column, found: Quantities, written: np.ndarray) -> tuple[Column, str | None, str | None]:
    """Also the decimal mark that the cells prove, or else a cell that reads two ways."""
    digits, point, comma = found.digits.filter(written), found.point[written], found.comma[written]
    held = {mark for mark in ".," if pc.any(pc.match_substring(digits, mark)).as_py()}
    column = replace(column, marks="".join(sorted(held)))
    point_read, comma_read = (~np.isnan(point)).sum(), (~np.isnan(comma)).sum()
    if point_read != comma_read:
        return column, "." if point_read > comma_read else ",", None
    differ = np.flatnonzero((point != comma) & ~np.isnan(point) & ~np.isnan(comma))
    return column, None, digits[differ[0]].as_py() if len(differ) else None


def _notes(found: Quantities, counts: np.ndarray, column: Column) -> tuple[Note, ...]:
    seen = [
        affix for affix, count in zip(found.affixes, counts, strict=True) if affix and count and factor(affix, column)
    ]
    notes = []
    if column.unit:
        converted = sorted({affix.unit for affix in seen if not affix.form} - {column.unit, ""})
        source = f", also converted from {listed(converted)}," if converted else ""
        notes.append(Note(f"the unit {column.unit!r}{source}", "--units"))
    for shown, what in (
        (column.kind == "vector", "one feature for each unit"),
        (column.minutes_first, "12:30 as minutes and seconds"),
        (column.magnitudes, "magnitudes such as K and M multiplied out"),
        (any(affix.bound for affix in seen), "a bound such as <5 or 5+ as its number"),
        (Affix() in seen and Affix(scale=0.01) in seen, "12% as 0.12, but a bare 12 as 12,"),
        (any(affix.form == "sum" for affix in seen), "sums such as 88+2 added up"),
    ):
        notes += [Note(what, "--types")] if shown else []
    return tuple(notes)
