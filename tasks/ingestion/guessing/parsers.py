"""The kinds of cell, in the order in which they are tried. A new kind is one entry of `PARSERS`."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from schemas.columns import Column, Kind
from schemas.errors import InputError
from tasks.ingestion.guessing.dates import could_be_compact, dates, typed_dates
from tasks.ingestion.guessing.evidence import TYPO_SHARE, Guess, Hints, Note, Tally
from tasks.ingestion.guessing.numbers import plain_guess, quantities
from tasks.model.parsing.cells import chunked_text
from tasks.model.parsing.numbers import are_codes, plain_numbers
from tasks.model.parsing.units import conversion, unit_name
from tasks.model.parsing.vectors import PAIR, read_vector
from tasks.model.parsing.words import count_words

_ANSWERS = re.compile(r"[1-9]\d?(,[1-9]\d?)*")
_LABEL_REPEATS = 5
_VECTOR_ROWS = 200
_FEW_PAIRS = 32  # so many values such as `120/80` do as well as levels


class Parser(NamedTuple):
    kinds: tuple[Kind | None, ...]  # the stated types under which it is tried
    evidence: Callable[[Tally, Hints], Guess | None]


def _plain_beside_blanks(tally: Tally, hints: Hints) -> Guess | None:
    """The commonest case after plain numbers, spared the slower parsers."""
    numbers = plain_numbers(tally.values)
    if numbers is None or (hints.kind is None and (could_be_compact(numbers) or are_codes(tally.values))):
        return None
    return replace(plain_guess(tally.values.filter(tally.written), hints), blanks=tally.blanks)


def _written_vectors(tally: Tally, hints: Hints) -> Guess | None:
    return _vectors(tally.sample[:_VECTOR_ROWS], hints)


def _chosen_answers(tally: Tally, hints: Hints) -> Guess | None:
    """`1,3` is a choice of answers if they rise, and each also occurs alone or first; fractions would not."""
    if not all(map(_ANSWERS.fullmatch, tally.sample)):
        return None
    choices = [[int(answer) for answer in cell.split(",")] for cell in tally.sample]
    several = [choice for choice in choices if len(choice) > 1]
    later, first = {answer for choice in several for answer in choice[1:]}, {choice[0] for choice in choices}
    rising = all(choice == sorted(set(choice)) for choice in several)
    if len(later) < 2 or not ((rising and len(later & first) > len(later) / 2) or max(map(len, several)) > 2):
        return None
    return Guess(Column(hints.name, "categorical"), notes=(Note("answers such as 1,3 as levels", "--types"),))


def _text(tally: Tally, hints: Hints) -> Guess | None:
    """Several words a cell, and many distinct cells. Those that recur are levels, whose words count too."""
    words, distinct, filled = tally.mean(list(map(count_words, tally.sample))), len(tally.values), tally.counts.sum()
    if not ((words >= 3 and distinct > max(20, filled / 2)) or (words >= 5 and distinct > 100)):
        return None
    if hints.kind or (filled >= _LABEL_REPEATS * distinct):
        note = Note("long labels as levels and as words", "--types")
        return Guess(Column(hints.name, "categorical", words=True), short_codes=True, notes=(note,))
    return Guess(Column(hints.name, "text"))


def _levels(tally: Tally, hints: Hints) -> Guess:
    codes = bool(hints.kind) or all(re.fullmatch("[A-Z]{2,4}", value) for value in tally.sample)
    return Guess(Column(hints.name, "categorical"), short_codes=codes)


PARSERS = (
    Parser((None, "numeric"), _plain_beside_blanks),
    Parser((None, "datetime"), dates),
    Parser((None, "vector"), _written_vectors),
    Parser((None,), _chosen_answers),
    Parser((None, "numeric", "vector"), quantities),
    Parser((None, "categorical"), _text),
    Parser((None, "categorical"), _levels),
)


def guess_column(cells: pd.Series, hints: Hints) -> Guess:
    if guess := _by_type(cells, hints):
        return guess
    spelt = isinstance(cells.dtype, pd.StringDtype)
    # Lists are slow to turn into text.
    if not spelt and cells.dtype.kind == "O" and (guess := _vectors(_typed_lists(cells), hints)):
        return guess
    # Untrimmed first, since most columns need no trimming and it would copy every cell.
    text = chunked_text(cells)
    numbers = plain_numbers(text) if hints.kind in (None, "numeric") else None
    if numbers is not None and hints.kind is None:
        if are_codes(text):
            return Guess(Column(hints.name, "categorical"))
        if guess := _compact_dates(cells, numbers, hints):
            return guess
    if numbers is not None and spelt:
        return replace(plain_guess(text, hints), numbers=numbers)
    tally = Tally.of(cells, text, hints.missing)
    if not len(tally.values):
        return Guess(Column(hints.name, hints.kind or "categorical", width=int(hints.kind == "vector")))
    for parser in PARSERS:
        guess = parser.evidence(tally, hints) if hints.kind in parser.kinds else None
        if guess and hints.kind in (None, guess.column.kind):
            return replace(guess, encoded=tally.encoded) if guess.column.kind == "categorical" else guess
    raise InputError(f"Column {hints.name!r} holds no lists of numbers of one length. Change its type.")


def _by_type(cells: pd.Series, hints: Hints) -> Guess | None:
    """Cells that arrive typed keep their type."""
    kind, dtype = hints.kind, cells.dtype
    if kind == "text":
        return Guess(Column(hints.name, "text"), short_codes=True)
    if kind is None and isinstance(dtype, pd.CategoricalDtype):
        return Guess(Column(hints.name, "categorical"), short_codes=True)
    if dtype.kind == "M" and kind in (None, "datetime"):
        return typed_dates(cells, hints)
    if kind not in (None, "numeric") or dtype.kind not in "fium":
        return None
    column = Column(hints.name, "numeric", unit=unit_name(hints.unit or ""))
    if dtype.kind == "m":
        column = replace(column, unit=column.unit or "s")
        if not conversion("s", column.unit):
            raise InputError(f"Column {hints.name!r} holds durations, so --units needs one such as s, min, h or d.")
        return Guess(column, notes=(Note(f"the unit {column.unit!r}", "--units"),))
    if kind is None and dtype.kind != "f" and cells.notna().any() and max(int(cells.max()), -int(cells.min())) > 2**53:
        return Guess(Column(hints.name, "categorical"))
    head = cells.array[:1000].to_numpy(float, na_value=np.nan)
    return (kind is None and _compact_dates(cells, head, hints)) or Guess(column)


def _compact_dates(cells: pd.Series, numbers: np.ndarray, hints: Hints) -> Guess | None:
    if hints.target or not could_be_compact(numbers):
        return None
    tally = Tally.of(cells, chunked_text(cells), hints.missing)
    return dates(tally, hints) if len(tally.values) > 2 else None


def _typed_lists(cells: pd.Series) -> list[Any]:
    head = cells.dropna().iloc[:_VECTOR_ROWS].tolist()
    return head if any(isinstance(cell, list | tuple | np.ndarray) for cell in head) else []


def _vectors(filled: list[Any], hints: Hints) -> Guess | None:
    """Lists of numbers of one length."""
    if hints.kind not in (None, "vector") or hints.target or all(read_vector(cell) is None for cell in filled[:3]):
        return None
    widths = Counter(0 if (vector := read_vector(cell)) is None else len(vector) for cell in filled)
    width, count = widths.most_common(1)[0]
    texts = [cell for cell in filled if isinstance(cell, str)]
    # `(1,234)` is a negative amount.
    amounts = any(re.fullmatch(r"\([\d.,]+\)", text) for text in texts)
    few_pairs = len(filled) <= _FEW_PAIRS and any(map(PAIR.fullmatch, texts))
    if not hints.kind and (amounts or few_pairs or width < 2 or len(filled) - count > TYPO_SHARE * len(filled)):
        return None
    note = Note(f"lists of {width} numbers", "--types")
    return Guess(Column(hints.name, "vector", width=max(width, 1)), notes=(note,))
