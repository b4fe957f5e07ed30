"""Decide each column's type and spelling from the whole column, and from its neighbours where it alone cannot tell."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from joblib import cpu_count

from schemas.columns import Column, Kind
from schemas.errors import InputError, listed
from schemas.settings import TableSettings
from tasks.ingestion.source import Reading
from tasks.model.parsing.cells import ALL_BLANKS, DOUBTFUL_BLANKS, as_text, is_one_of
from tasks.model.parsing.dates import look_like_dates, order_shown, read_dates
from tasks.model.parsing.numbers import are_codes, plain_numbers, read_numbers
from tasks.model.parsing.values import Parsed, ambiguous_date

_TYPO_SHARE = 0.05
_SAMPLE = 2_000
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
_VALUE_START = re.compile(
    r"\W*(\d|inf|R\$|US\$|USD|EUR|GBP|CHF)|[a-z]{3,9}\b.*\d.*\d\d|[a-z]{3,9},? \d\d?\W*[a-z]{3}", re.I
)


@dataclass(frozen=True)
class _Evidence:
    """What one column shows. `doubt` is a cell that reads two ways."""

    kind: Kind
    decimal: str | None = None
    day_first: bool | None = None
    doubt: str | None = None
    blanks: frozenset[str] = frozenset()  # the doubtful spellings of a blank that occur
    short_codes: bool = False
    numbers: np.ndarray | None = None  # kept where finding the type already read them


def column_threads(rows: int) -> ThreadPoolExecutor:
    """Arrow lets go of the GIL, but on short columns threads would only fight over it."""
    return ThreadPoolExecutor(cpu_count() if rows > 20_000 else 1)


def infer_columns(
    raw: pd.DataFrame, types: dict[str, Kind], unread: set[str], settings: TableSettings, reading: Reading
) -> list[tuple[Column, Parsed | None]]:
    """Each column's decisions, with its values where they came for free. `unread` columns raise no doubts."""
    named = frozenset(spelling.strip().lower() for spelling in settings.missing)
    with column_threads(len(raw)) as threads:
        found = list(threads.map(lambda name: _examine(raw[name], types.get(name), named), raw.columns))
    marks = {evidence.decimal for evidence in found} - {None}
    orders = {evidence.day_first for evidence in found} - {None}
    file_mark = settings.decimal or (marks.pop() if len(marks) == 1 else None)
    file_order = settings.date_order == "dmy" if settings.date_order else orders.pop() if len(orders) == 1 else None
    # `NA` is a blank among levels only if the file also uses it so among numbers.
    file_blanks = frozenset().union(*(e.blanks for e in found if e.kind == "numeric")) - {"none", "unknown"}

    columns: list[tuple[Column, Parsed | None]] = []
    for name, evidence in zip(raw.columns, found, strict=True):
        column = Column(name, evidence.kind, blanks=named)
        if evidence.doubt and name in unread:
            column = replace(column, kind="categorical")
        elif evidence.kind == "numeric":
            column = replace(column, decimal=_mark(name, evidence, settings.decimal, file_mark, reading.delimiter))
        elif evidence.kind == "datetime":
            order = file_order if settings.date_order or evidence.day_first is None else evidence.day_first
            if evidence.doubt and order is None:
                raise ambiguous_date(name, evidence.doubt)
            column = replace(column, day_first=order)
        elif not evidence.short_codes:
            column = replace(column, blanks=named | file_blanks)
        ready = evidence.numbers is not None and column == Column(name, "numeric")
        columns.append((column, Parsed(evidence.numbers) if ready else None))
    _say([column for column, _ in columns], found, reading)
    return columns


def _mark(name: str, evidence: _Evidence, given: str | None, file_mark: str | None, delimiter: str | None) -> str:
    if mark := given or evidence.decimal or file_mark:
        return mark
    # Comma-separated files come from locales with a decimal point; semicolons suggest the other kind.
    if evidence.doubt and delimiter != "," and ("," in evidence.doubt or delimiter == ";"):
        raise InputError(
            f"Column {name!r} has ambiguous numbers such as {evidence.doubt!r}: the mark could be decimal or group "
            "thousands. Pass --decimal . or --decimal ,"
        )
    return "."


def _say(columns: list[Column], found: list[_Evidence], reading: Reading) -> None:
    if any(column.decimal == "," for column in columns):
        reading.say("decimal commas (--decimal)")
    for first, word in ((True, "day"), (False, "month")):
        if names := [column.name for column in columns if column.day_first is first]:
            reading.say(f"dates with the {word} first in {listed(names)} (--date-order)")
    if blanks := sorted({spelling for e in found if e.kind == "numeric" for spelling in e.blanks}):
        reading.say(f"{listed(blanks)} among numbers is blank (--types)")


def _examine(cells: pd.Series, kind: Kind | None, named: frozenset[str]) -> _Evidence:
    if cells.dtype.kind in "fiu":
        huge = cells.dtype.kind != "f" and cells.notna().any() and max(int(cells.max()), -int(cells.min())) > 2**53
        return _Evidence(kind or ("categorical" if huge else "numeric"))
    if cells.dtype.kind == "M":
        return _Evidence(kind or "datetime")
    if kind in ("categorical", "text") or (kind is None and isinstance(cells.dtype, pd.CategoricalDtype)):
        return _Evidence(kind or "categorical", short_codes=True)
    # Untrimmed first, since most columns need no trimming and it would copy every cell.
    text = as_text(cells, trim=False)
    numbers = plain_numbers(text) if kind != "datetime" else None
    if numbers is not None:
        if kind is None and are_codes(text):
            return _Evidence("categorical")
        return replace(_marks(text, numbers), numbers=numbers)

    tally = pc.value_counts(text.drop_null())
    values, counts = pc.utf8_trim_whitespace(tally.field("values")), tally.field("counts").to_numpy()
    blanks = frozenset(pc.utf8_lower(values.filter(is_one_of(values, DOUBTFUL_BLANKS))).to_pylist())
    real = ~is_one_of(values, ALL_BLANKS | named)
    values, counts = values.filter(real), counts[real]
    if not len(values):
        return _Evidence(kind or "categorical")
    sample = values[:_SAMPLE].to_pylist()
    # Each pass of Arrow's costs a millisecond however few the cells, which adds up over thousands of columns.
    valued = np.average([bool(_VALUE_START.match(value)) for value in sample], weights=counts[:_SAMPLE]) > 0.5
    if kind == "numeric" or (
        kind is None and valued and _mostly(_are_numbers, values, counts) and not are_codes(values)
    ):
        return replace(_marks(values, None), blanks=blanks)
    if kind == "datetime" or (valued and _mostly(_are_dates, values, counts)):
        shown = order_shown(values)
        return _Evidence("datetime", doubt=shown) if isinstance(shown, str) else _Evidence("datetime", day_first=shown)
    words = np.average([len(value.split()) for value in sample], weights=counts[:_SAMPLE])
    if (words >= 3 and len(values) > max(20, counts.sum() / 2)) or (words >= 5 and len(values) > 100):
        return _Evidence("text")
    return _Evidence("categorical", short_codes=all(re.fullmatch("[A-Z]{2,4}", value) for value in sample))


def _are_numbers(values: pa.Array) -> np.ndarray:
    read = ~np.isnan(read_numbers(values, "."))
    return read if read.all() else read | ~np.isnan(read_numbers(values, ","))


def _are_dates(values: pa.Array) -> np.ndarray:
    read = look_like_dates(values)
    return ~(np.isnat(read_dates(values, True)) & np.isnat(read_dates(values, False))) if read.any() else read


def _mostly(reads: Callable[[pa.Array], np.ndarray], values: pa.Array, counts: np.ndarray) -> bool:
    """Whether the cells that do not read are few enough to be typos."""
    if len(values) > _SAMPLE and reads(values[:_SAMPLE]).mean() < 0.5:
        return False
    read = reads(values)
    bad = counts[~read]
    if not len(bad):
        return True
    # Beside a few numbers, a spelling that recurs, such as `3+`, is one more level.
    if read.sum() <= 10 and bad.max() > 2:
        return False
    return bool(bad.sum() <= max(1, _TYPO_SHARE * counts.sum()) and counts[read].sum() > 2 * bad.sum())


def _marks(values: pa.Array, plain: np.ndarray | None) -> _Evidence:
    """The decimal mark that the cells prove, or else a cell that reads two ways."""
    if plain is not None:
        # The first few nearly always settle it.
        if any("." in cell and not _GROUPED.fullmatch(cell) for cell in filter(None, values[:50].to_pylist())):
            return _Evidence("numeric", decimal=".")
        if not pc.any(pc.match_substring(values, ".")).as_py():
            return _Evidence("numeric")
    point, comma = read_numbers(values, "."), read_numbers(values, ",")
    point_read, comma_read = (~np.isnan(point)).sum(), (~np.isnan(comma)).sum()
    if point_read != comma_read:
        return _Evidence("numeric", decimal="." if point_read > comma_read else ",")
    differ = np.flatnonzero((point != comma) & ~np.isnan(point))
    return _Evidence("numeric", doubt=values[differ[0]].as_py() if len(differ) else None)
