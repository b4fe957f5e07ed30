"""Cells as numbers with what is written around them: a sign, a bound, a magnitude, a currency or a unit."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.columns import Column
from tasks.model.parsing.cells import distinct, groups, mask, matches
from tasks.model.parsing.compounds import COMPOUNDS, read_compound
from tasks.model.parsing.numbers import GROUP_SPACE, read_numbers
from tasks.model.parsing.units import Affix, conversion, is_currency, read_affix

_BARE = r"(?i)^[+-]?(?:[\d.,]*\d\.?(?:e[+-]?\d+)?|inf|infinity)$"
_NORMAL_FORM = (
    ("[−–]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([^\d]*)\(([\d.,]+)\)$", r"-\1\2"),
    (r"^([\d.,]*\d)-$", r"-\1"),
    (r"^(\D*[A-Za-z])\.(\d)", r"\1 \2"),  # the full stop of `Rs.500` is no decimal mark
)
_PARTS = rf"^(?P<before>\D*?)(?P<digits>[.,]?\d(?:[.,]?\d|{GROUP_SPACE}\d{{3}})*(?:[eE][+-]?\d+)?)(?P<after>.*)$"


@dataclass(frozen=True)
class Quantities:
    """Distinct cells, taken apart."""

    digits: pa.Array  # the number alone; null in a compound, and where there is none
    point: np.ndarray  # the number under each decimal mark, or NaN
    comma: np.ndarray
    codes: np.ndarray  # each cell's place among `affixes`
    affixes: list[Affix | None]

    @property
    def read(self) -> np.ndarray:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    def factors(self, column: Column) -> np.ndarray:
        """What takes each cell's number to the column's unit; NaN where nothing does."""
        return np.array([factor(affix, column) for affix in self.affixes], float)[self.codes]


def factor(affix: Affix | None, column: Column) -> float | None:
    if affix is None:
        return None
    ratio = conversion(affix.unit, column.unit) if affix.unit else None
    if affix.letter and ratio is None:
        return affix.scale * affix.letter if column.magnitudes else None
    # A spreadsheet adds a currency sign to a plain column by formatting alone.
    if not affix.unit or (not column.unit and is_currency(affix.unit)):
        ratio = 1
    if ratio is None:
        return None
    return affix.scale * ratio / (60 if affix.form == "short clock" and column.minutes_first else 1)


def scan(values: pa.Array) -> Quantities:
    digits, codes = values, np.zeros(len(values), int)
    affixes: list[Affix | None] = [Affix()]
    if (dressed := ~matches(values, _BARE) & mask(values.is_valid())).any():
        parts = groups(_normal_form(values.filter(dressed)), _PARTS)
        places, pairs = distinct(
            pc.binary_join_element_wise(parts["before"], parts["after"], pa.scalar("\0", values.type))
        )
        affixes += [None, *(read_affix(*pair.split("\0", 1)) for pair in pairs.to_pylist())]
        codes[dressed] = places + 2
        known = np.array([affix is not None for affix in affixes])[places + 2]
        digits = pc.replace_with_mask(values, pa.array(dressed), pc.if_else(known, parts["digits"], None))
    point, comma = np.array(read_numbers(digits, ".")), np.array(read_numbers(digits, ","))

    unread = np.isnan(point) & np.isnan(comma)
    digits = pc.if_else(unread, None, digits)
    rest = np.flatnonzero(unread)
    rest = rest[matches(values.take(rest), r"\d")]
    for form, compound in COMPOUNDS.items():
        if not len(rest):
            break
        amounts = read_compound(pc.utf8_normalize(values.take(rest), "NFKC"), compound)
        found = ~np.isnan(amounts)
        point[rest[found]] = comma[rest[found]] = amounts[found]
        codes[rest[found]] = len(affixes)
        affixes.append(Affix(compound.unit, form=form))
        rest = rest[~found]
    return Quantities(digits, point, comma, codes, affixes)


def _normal_form(text: pa.Array) -> pa.Array:
    text = pc.utf8_normalize(text, "NFKC")
    for pattern, replacement in _NORMAL_FORM:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text
