"""Decide each column's type and spelling from the whole column, and from its neighbours where it alone cannot tell."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import cpu_count

from schemas.columns import Column, Extent
from schemas.errors import listed
from schemas.settings import TableSettings
from tasks.ingestion.guessing.dates import century_around
from tasks.ingestion.guessing.evidence import Guess, Hints, Note
from tasks.ingestion.guessing.parsers import guess_column
from tasks.ingestion.source import Reading
from tasks.model.parsing.spelling import Spelling, ambiguous_number
from tasks.model.parsing.values import Parsed, ambiguous_date, parse, without_stand_ins

_EXTENT_ROWS = 20_000
_POINT_CURRENCIES = ("$", "£", "¥", "₹")  # whose commas group thousands


class Inferred(NamedTuple):
    column: Column
    parsed: Parsed
    guessed: bool  # whether the cells could have been taken for something else


def column_threads(rows: int) -> ThreadPoolExecutor:
    """Arrow lets go of the GIL, but on short columns threads would only fight over it."""
    return ThreadPoolExecutor(cpu_count() if rows > 20_000 else 1)


def infer_columns(
    raw: pd.DataFrame, hints: list[Hints], unread: set[str], settings: TableSettings, reading: Reading
) -> list[Inferred]:
    """Each column's decisions and its values. `unread` columns raise no doubts."""
    with column_threads(len(raw)) as threads:
        guesses = list(threads.map(lambda hint: guess_column(raw[hint.name], hint), hints))
        guesses = _reconciled(guesses, hints, unread, settings, reading.delimiter)
        _say(guesses, reading)
        return list(threads.map(lambda guess, hint: _read(raw[hint.name], guess, hint), guesses, hints))


def _reconciled(
    guesses: list[Guess], hints: list[Hints], unread: set[str], settings: TableSettings, delimiter: str | None
) -> list[Guess]:
    marks = {guess.decimal for guess in guesses} - {None}
    orders = {guess.column.day_first for guess in guesses} - {None}
    file_mark = marks.pop() if len(marks) == 1 else None
    file_order = settings.date_order == "dmy" if settings.date_order else orders.pop() if len(orders) == 1 else None
    # `NA` is a blank among levels only if the file also uses it so among numbers.
    file_blanks = frozenset().union(*(guess.blanks for guess in guesses)) - {"none", "unknown"}

    settled = []
    for guess, hint in zip(guesses, hints, strict=True):
        column = replace(guess.column, blanks=hint.missing)
        if (guess.doubt or column.mixed_zones) and column.name in unread:
            guess = Guess(column := Column(column.name, "categorical", blanks=hint.missing))
        elif column.kind in ("numeric", "vector"):
            column = replace(column, decimal=settings.decimal or _mark(guess, file_mark, delimiter))
        elif column.kind == "datetime":
            order = file_order if settings.date_order or column.day_first is None else column.day_first
            if guess.doubt and order is None:
                raise ambiguous_date(column.name, guess.doubt)
            column = replace(column, day_first=order)
        elif not guess.short_codes:
            column = replace(column, blanks=hint.missing | file_blanks)
        settled.append(replace(guess, column=column))
    return settled


def _mark(guess: Guess, file_mark: str | None, delimiter: str | None) -> str:
    if mark := guess.decimal or file_mark:
        return mark
    if guess.column.unit in _POINT_CURRENCIES and "," in (guess.doubt or ""):
        return "."
    # Comma-separated files come from locales with a decimal point; semicolons suggest the other kind.
    if guess.doubt and delimiter != "," and ("," in guess.doubt or delimiter == ";"):
        raise ambiguous_number(guess.column.name, guess.doubt)
    return "."


def _read(cells: pd.Series, guess: Guess, hints: Hints) -> Inferred:
    """The values, and the column with what they tell a later file."""
    column = guess.column
    if guess.numbers is not None and column.decimal == ".":
        parsed = Parsed(without_stand_ins(guess.numbers, column))
    elif guess.encoded:
        levels = parse(pd.Series(guess.encoded.values, dtype="str"), column).values
        parsed = Parsed(levels.take(guess.encoded.codes, allow_fill=True))
    else:
        parsed = parse(cells, column, Spelling(column.decimal, hints.timezone))
    if column.kind == "datetime" and not guess.short_years:
        column = replace(column, last_year=hints.last_year or century_around(parsed.values, column.name))
    if column.kind == "numeric" and (extent := _extent(parsed.values)):
        # Typed fractions are written with a point when a program saves them.
        marks = column.marks or ("" if extent.whole or column.decimal == "," else ".")
        column = replace(column, extent=extent, marks=marks)
    # Reported once, in training; after that they are known blanks.
    return Inferred(
        replace(column, blanks=column.blanks | guess.no_numbers), parsed, bool(guess.notes or guess.no_numbers)
    )


def _extent(numbers: np.ndarray) -> Extent | None:
    sizes = np.abs(numbers[:: len(numbers) // _EXTENT_ROWS + 1])
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return Extent(float(sizes.min()), float(sizes.max()), bool((sizes % 1 == 0).all())) if len(sizes) else None


def _say(guesses: list[Guess], reading: Reading) -> None:
    columns = [guess.column for guess in guesses]
    if any(column.decimal == "," for column in columns):
        reading.say("decimal commas (--decimal)")
    for first, word in ((True, "day"), (False, "month")):
        if names := [column.name for column in columns if column.day_first is first]:
            reading.say(f"dates with the {word} first in {listed(names)} (--date-order)")
    if blanks := sorted({spelling for guess in guesses for spelling in guess.blanks}):
        reading.say(f"{listed(blanks)} among numbers is blank (--types)")
    noted: dict[Note, list[str]] = {}
    for guess in guesses:
        for note in guess.notes:
            noted.setdefault(note, []).append(guess.column.name)
    for note, names in noted.items():
        reading.say(f"{note.reading} in {listed(names)} ({note.option})")
