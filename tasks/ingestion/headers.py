"""Tell rows of names from rows of data, and name the columns of a header that takes several rows."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest

from schemas.limits import check_width
from tasks.model.parsing.cells import ALL_BLANKS
from tasks.model.parsing.names import name_key

Row = list[str]

_VALUE = re.compile(r"[-+−($€£]*[\d.,]*\d[-\d.,:/ T'eE+\xa0]*[%)€Z]?")
_QUANTITY = re.compile(r"[<>≤≥~=\s$€£+-]*(\d|inf(inity)?$)", re.I)
_DASHES = {"-", "–"}
_UNIT = re.compile(r"[-–]|\(.*\)|\[.*\]")
# What SurveyMonkey writes under a question that has one column, and what Qualtrics writes in its third row.
_SURVEY_WORDS = {"Response", "Open-Ended Response"}
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
# Orange writes each column's type in the second row, and its role in the third.
_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "t", "time"}
_ROLES = {"class", "meta", "ignore", "weight"}
_MOST_ROWS = 4
# The chance of a row as data, below which it belongs to the header. Rare levels come together, so they need more.
_UNLIKELY, _UNLIKELY_BY_LEVELS_ALONE = 2e-3, 1e-7


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def unique_names(names: Iterable[object]) -> list[str]:
    """Trimmed names. Blank ones are numbered, and repeats get pandas' suffixes."""
    plain = [unicodedata.normalize("NFC", str(name)).strip() or f"column_{i + 1}" for i, name in enumerate(names)]
    check_width(len(plain))
    taken, seen, unique = set(plain), Counter[str](), []
    for name in plain:
        new = name
        while seen[name] and new in taken:
            new = f"{name}.{seen[name]}"
            seen[name] += new in taken
        seen[name] += 1
        taken.add(new)
        unique.append(new)
    return unique


def count_expected(names: Iterable[str], expected: Iterable[str]) -> int:
    return len(set(map(name_key, names)) & set(map(name_key, expected)))


def is_header(first: Row, body: list[Row], expected: Iterable[str] = ()) -> bool:
    if count_expected(first, expected) or (first == [str(i) for i in range(len(first))] and len(first) > 2):
        return True
    as_header = as_data = 0
    if body.count(first) == 1:  # files joined end to end repeat their header
        body = [row for row in body if row != first]
    for cell, below in zip(first, _columns(body, len(first)), strict=False):
        if cell.lower() in ALL_BLANKS:
            continue
        if is_value(cell):
            as_data += 1
        elif below and sum(map(is_value, below)) > 0.8 * len(below):
            as_header += 4
        elif cell in below:
            as_data += 1
        elif len(set(below)) < len(below) / 2:
            as_header += 1
    return as_header >= as_data


def marked_depth(rows: list[Row]) -> int:
    """The rows of a header that a known tool has marked as its own, or 0. This needs no rows of data."""
    if len(rows) < 2 or sum(map(bool, rows[0])) < 2:
        return 0
    for depth, row in enumerate(rows[1:3], 2):
        if any(row) and all(_IMPORT_ID.match(cell) for cell in row if cell):
            # Under a title, the rows are one too many only if the title is taken for the names.
            return depth if all(name for name, cell in zip(rows[0], row, strict=False) if cell) else 0
    top, second, third = [*rows[:3], []][:3]
    if _TYPES & set(second) and {"class"} <= set(third) - {""} <= _ROLES:
        return 3
    marked = [place for place, cell in enumerate(second[: len(top)]) if cell in _SURVEY_WORDS and top[place]]
    if not marked or (second[0] and len(marked) == 1 and all(top)):
        return 0
    recurs = any(row != second and row[place : place + 1] == [second[place]] for row in rows[2:] for place in marked)
    return 0 if recurs else 2


def header_depth(rows: list[Row], expected: Iterable[str]) -> int:
    """The rows that the header takes: the names, and any questions, choices or units below them."""
    if depth := marked_depth(rows):
        return depth
    if len(rows) > 1 and count_expected(_qualified(*rows[:2]), expected) > count_expected(rows[0], expected):
        return 2
    depth = 1
    while depth < _MOST_ROWS and len(rows) > depth + 5 and _describes(rows[depth], rows[0], rows[depth + 1 :]):
        depth += 1
    return depth


def column_names(header: list[Row], expected: Iterable[str]) -> list[str]:
    """The first row's names, told apart by the second's. A column that is asked for by either cell gets that name."""
    if len(header) == 1:
        return unique_names(header[0])
    names = _qualified(*header[:2])
    unmet = set(map(name_key, expected)) - set(map(name_key, names))
    for row in (unique_names(header[0]), header[1]):
        for place, cell in enumerate(row[: len(names)]):
            if name_key(cell) in unmet:
                names[place] = cell
                unmet.remove(name_key(cell))
    return unique_names(names)


def _qualified(top: Row, second: Row) -> Row:
    """A question stands over the first of its columns only, and each of them is named `question - choice`."""
    pairs, question = [], ""
    for name, choice in zip_longest(top, second, fillvalue=""):
        question = name or question
        pairs.append((question if name or choice else "", "" if choice in _SURVEY_WORDS else choice))
    columns = Counter(question for question, _ in pairs)
    return [
        f"{question} - {choice}" if question and choice and columns[question] > 1 else question or choice
        for question, choice in pairs
    ]


def _describes(row: Row, top: Row, body: list[Row]) -> bool:
    """Whether the row holds no value, and words that the columns below it would hardly hold."""
    chances: dict[str, float] = {}  # by word: one word across the row, such as `failed`, is one event
    over_numbers = names_again = others = False
    columns = _columns([other for other in body if other != row and other != top], len(row))
    dash_is_unit = not any(_DASHES.intersection(other) for other in body)
    for cell, name, below in zip_longest(row, top[: len(row)], columns[: len(row)], fillvalue=""):
        is_tick_box = set(below) == {cell} and not all(top)  # it holds its own label
        if is_tick_box or (cell.lower() in ALL_BLANKS and not (cell in _DASHES and dash_is_unit)):
            continue
        if is_value(cell) or cell in below:
            return False
        if _QUANTITY.match(cell):  # `<1.8` is data, and `1000 t` a unit
            continue
        words = sum(not is_value(value) for value in below)
        numeric, echo = words < len(below) / 2, name_key(cell) == name_key(name)
        # Good and Turing: a new level is about as likely as the share of levels that were seen once.
        strangers = words if numeric else sum(count == 1 for count in Counter(below).values())
        chances[cell] = min(chances.get(cell, 1), _UNLIKELY / 2 if echo else (strangers + 1) / (len(below) + 1))
        over_numbers, names_again = over_numbers or numeric, names_again or echo
        others = others or not (numeric or _UNIT.fullmatch(cell))
    if over_numbers and not others:  # a row of units
        return True
    return math.prod(chances.values()) < (_UNLIKELY if over_numbers or names_again else _UNLIKELY_BY_LEVELS_ALONE)


def _columns(body: list[Row], width: int) -> list[Row]:
    """The filled cells of each column, for at least `width` columns."""
    columns = zip_longest([""] * width, *body, fillvalue="")
    return [[cell for cell in column if cell.lower() not in ALL_BLANKS] for column in columns]
