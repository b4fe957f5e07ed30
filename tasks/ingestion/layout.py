"""Find where the table starts in a grid of text: titles above it, and its header. Serves text files and sheets."""

import re
from dataclasses import dataclass

import numpy as np

from schemas.errors import InputError, counted, listed
from schemas.settings import ReadSettings
from tasks.ingestion.headers import (
    Row,
    column_names,
    count_expected,
    header_depth,
    is_header,
    is_value,
    marked_depth,
    unique_names,
)
from tasks.ingestion.source import Reading

HEAD_ROWS = 200
_MOST_TITLES = 50
_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")


@dataclass(frozen=True)
class Layout:
    top: int  # the header's first row
    start: int  # the first row of data
    names: list[str]
    header: list[Row]  # empty if there is none


def is_unnamed(name: str) -> bool:
    return _UNNAMED.fullmatch(name) is not None


def find_layout(head: list[Row], settings: ReadSettings, reading: Reading) -> Layout:
    head = [[cell.strip() for cell in row] for row in head]
    full = _first_full_row(head, reading.expected) if settings.skip_rows is None else 0
    top = _top_row(head, full, settings) if settings.skip_rows is None else settings.skip_rows
    while top < len(head) and not any(head[top]):
        top += 1
    if top >= len(head):
        raise InputError("The file is empty: it has no header and no rows.")
    if titles := [next(filter(None, row)) for row in head[:top] if any(row)]:
        reading.say(f"left out {counted(len(titles), 'line')} above the table: {listed(titles, 2)} (--skip-rows)")
    first, body = head[top], [row for row in head[top + 1 :] if any(row)]
    if not (depth := _depth(head[top:], body, full - top + 1, settings, reading)):
        reading.headerless = True
        known = [list(names) for names in reading.positional if len(names) == len(first)]
        names = known[0] if known else unique_names([""] * len(first))
        reading.say(f"no header: the columns are named {names[0]} to {names[-1]} (--header)")
        return Layout(top, top, names, [])
    if _has_row_names(first, body, reading.delimiter):
        reading.say("the header is one cell short, so the first column holds the names of rows")
        first = ["", *first]
    header = [first, *head[top + 1 : top + depth]]
    if further := [cell for row in header[1:] for cell in row if cell]:
        reading.say(f"the header takes {depth} rows, and goes on with {listed(further, 3)} (--header-rows)")
    return Layout(top, top + len(header), column_names(header, reading.expected), header)


def _depth(rows: list[Row], body: list[Row], least: int, settings: ReadSettings, reading: Reading) -> int:
    if settings.header is False:
        return 0
    if settings.header or settings.header_rows:
        return settings.header_rows or 1
    if least > 1 or marked_depth(rows) or is_header(rows[0], body, reading.expected):
        return max(least, header_depth(rows, reading.expected))
    return 0


def _has_row_names(first: Row, body: list[Row], delimiter: str | None) -> bool:
    """R's write.table gives the column of row names no header cell."""
    if len(body) < 3 or any(len(row) != len(first) + 1 for row in body) or not any(row[-1] for row in body):
        return False
    names = [row[0] for row in body]
    # Between commas, the extra field may as well be the half of a number with a decimal comma.
    distinct = delimiter in ("\t", " ") and len(set(names)) == len(names)
    return distinct or names == [str(i + 1) for i in range(len(body))]


def _top_row(head: list[Row], full: int, settings: ReadSettings) -> int:
    """A header of several rows may start with a sparse one, which looks like a title."""
    if not full or settings.header is False:
        return full
    for index in range(max(0, full - 2), full):
        if marked_depth(head[index:]):
            return index
    above, names = head[full - 1], head[full]
    if sum(map(bool, above)) < 2 or settings.header:
        return full
    if settings.header_rows:
        return full - 1 if settings.header_rows > 1 else full
    # Among group titles, a column that belongs to no group has its name, and nothing below that.
    lends_a_name = any(cell and not name for cell, name in zip(above, names, strict=False))
    return full - 1 if lends_a_name and not all(above) and not any(map(is_value, [*above, *names])) else full


def _first_full_row(head: list[Row], expected: tuple[str, ...]) -> int:
    filled = [sum(map(bool, row)) for row in head]
    if not any(filled):
        return 0
    usual = float(np.median([count for count in filled if count][-HEAD_ROWS // 2 :]))
    widest, last = max(filled), [row for row, count in zip(head, filled, strict=True) if count > usual / 2][-1]
    for index, row in enumerate(head[:_MOST_TITLES]):
        sparse = filled[index] <= usual / 2 or (filled[index] == 1 and widest > 1)
        comment = filled[index] and row[0].startswith("#") and len(row) != len(last)
        if filled[index] and not sparse and not comment and not _is_outdone(head[index:], last, expected):
            return index
    return 0


def _is_outdone(rows: list[Row], last: Row, expected: tuple[str, ...]) -> bool:
    """Whether a fuller row of names follows, which makes the first row a title that spans cells, or a preamble."""
    if not any(map(is_value, last)):
        return False
    first, first_named, past_values = rows[0], count_expected(rows[0], expected), False
    for index, row in enumerate(rows[1:_MOST_TITLES], 1):
        if any(map(is_value, row)):
            past_values = True
        elif sum(map(bool, row)) > sum(map(bool, first)) or (any(row) and not any(rows[1]) and len(row) > len(first)):
            # Below values it may be an odd row of data, unless it holds a name that is asked for.
            named = count_expected(row, expected)
            likely = named > first_named if past_values else named or not first_named
            if likely and is_header(row, rows[index + 1 :]):
                return True
    return False
