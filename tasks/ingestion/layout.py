"""Find the table in a grid of text: titles above it, its header, and notes below it. Serves text files and sheets."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pandas as pd

from schemas.errors import InputError, counted, listed
from schemas.limits import check_width
from schemas.settings import ReadSettings
from tasks.ingestion.source import Reading
from tasks.model.parsing.cells import ALL_BLANKS
from tasks.model.parsing.names import name_key

HEAD_ROWS = 200
_VALUE = re.compile(r"[-+−($€£]*[\d.,]*\d[-\d.,:/ T'eE+\xa0]*[%)€Z]?")
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean):?", re.I)
_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")
_TAIL = 30


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of data
    names: list[str]
    header: list[str] | None
    top: int  # the header's row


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


def is_unnamed(name: str) -> bool:
    return _UNNAMED.fullmatch(name) is not None


def find_layout(head: list[list[str]], settings: ReadSettings, reading: Reading) -> Layout:
    head = [[cell.strip() for cell in row] for row in head]
    top = settings.skip_rows if settings.skip_rows is not None else _first_row(head, reading)
    while top < len(head) and not any(head[top]):
        top += 1
    if top >= len(head):
        raise InputError("The file is empty: it has no header and no rows.")
    if titles := [next(filter(None, row)) for row in head[:top] if any(row)]:
        reading.say(f"left out {counted(len(titles), 'line')} above the table: {listed(titles, 2)} (--skip-rows)")
    first, body = head[top], [row for row in head[top + 1 :] if any(row)]
    if settings.header or (settings.header is None and _is_header(first, body, reading)):
        if body and all(len(row) == len(first) + 1 for row in body) and _row_names([row[0] for row in body], body):
            first = ["", *first]
        start = top + 1
        if settings.header is None and len(body) > 5 and head[top + 1] == body[0] and _are_units(body[0], body[1:]):
            reading.say(f"left out a row of units below the header: {listed(filter(None, body[0]), 3)} (--header)")
            start += 1
        return Layout(start, unique_names(first), first, top)
    reading.headerless = True
    known = [list(names) for names in reading.positional if len(names) == len(first)]
    names = known[0] if known else unique_names([""] * len(first))
    reading.say(f"no header: the columns are named {names[0]} to {names[-1]} (--header)")
    return Layout(top, names, None, top)


def _are_units(row: list[str], body: list[list[str]]) -> bool:
    """Words or dashes over the columns of numbers, and nothing that could be data over the others."""
    units = 0
    for cell, below in zip(row, zip_longest(*body, fillvalue=""), strict=False):
        if cell.lower() in ("", "?", "na", "nan", "null"):
            continue
        numeric = sum(bool(_VALUE.fullmatch(value)) for value in below) > len(below) / 2
        if _VALUE.fullmatch(cell) or cell in below or not (numeric or re.fullmatch(r"[-–]|\(.*\)|\[.*\]", cell)):
            return False
        units += numeric
    return units > 0


def _row_names(cells: list[str], body: list[list[str]]) -> bool:
    """R's write.table gives the column of row numbers no header cell."""
    return len(body) > 2 and cells == [str(i + 1) for i in range(len(cells))] and any(row[-1] for row in body)


def _names_expected(row: list[str], reading: Reading) -> bool:
    return bool({name_key(cell) for cell in row} & {name_key(name) for name in reading.expected})


def _first_row(head: list[list[str]], reading: Reading) -> int:
    filled = [sum(map(bool, row)) for row in head]
    if not any(filled):
        return 0
    usual = float(np.median([count for count in filled if count][-HEAD_ROWS // 2 :]))
    widest = max(filled)
    for index, row in enumerate(head[:50]):
        below = head[index + 1] if index + 1 < len(head) else []
        sparse = filled[index] <= usual / 2 or (filled[index] == 1 and widest > 1)
        # A title that spans cells is followed by a fuller row of names.
        outdone = (
            filled[index] < sum(map(bool, below))
            and (_names_expected(below, reading) or not _names_expected(row, reading))
            and not any(map(_VALUE.fullmatch, below))
            and (_is_header(below, head[index + 2 :], Reading()) and any(_VALUE.fullmatch(c) for c in head[-1]))
        )
        if filled[index] and not sparse and not outdone and not (row[0].startswith("#") and len(row) != len(head[-1])):
            return index
    return 0


def _is_header(first: list[str], body: list[list[str]], reading: Reading) -> bool:
    if _names_expected(first, reading) or (first == [str(i) for i in range(len(first))] and len(first) > 2):
        return True
    as_header = as_data = 0
    if body.count(first) == 1:  # files joined end to end repeat their header
        body = [row for row in body if row != first]
    for index, cell in enumerate(first):
        below = [row[index] for row in body if index < len(row) and row[index].lower() not in ALL_BLANKS]
        if cell.lower() in ALL_BLANKS:
            continue
        if _VALUE.fullmatch(cell):
            as_data += 1
        elif below and sum(bool(_VALUE.fullmatch(value)) for value in below) > 0.8 * len(below):
            as_header += 4
        elif cell in below:
            as_data += 1
        elif len(set(below)) < len(below) / 2:
            as_header += 1
    return as_header >= as_data


def tidy(
    chunks: Iterator[pd.DataFrame], layout: Layout, settings: ReadSettings, reading: Reading
) -> Iterator[pd.DataFrame]:
    """Drop empty rows, repeats of the header, and notes below the table."""
    held, empty, repeats = None, 0, 0
    for chunk in chunks:
        if held is not None:
            # The last rows travel on, since notes can be told only at the end.
            chunk = pd.concat([held.iloc[-_TAIL:], chunk], ignore_index=True)
            kept, blank, again = _without_filler(held.iloc[:-_TAIL], layout)
            empty, repeats = empty + blank, repeats + again
            yield kept
        held = chunk
    if held is not None:
        kept, blank, again = _without_filler(held if settings.keep_footer else _without_footer(held, reading), layout)
        empty, repeats = empty + blank, repeats + again
        yield kept
    if empty:
        reading.say(f"left out {counted(empty, 'empty row')}")
    if repeats:
        reading.say(f"left out {counted(repeats, 'repeat')} of the header")


def _without_filler(chunk: pd.DataFrame, layout: Layout) -> tuple[pd.DataFrame, int, int]:
    empty = _rows_equal(chunk, [""] * chunk.shape[1])
    repeats = _rows_equal(chunk, layout.header) if layout.header and chunk.shape[1] > 1 else empty[:0]
    gone = np.union1d(empty, repeats)
    return chunk.drop(index=chunk.index[gone]) if len(gone) else chunk, len(empty), len(repeats)


def _rows_equal(chunk: pd.DataFrame, cells: list[str]) -> np.ndarray:
    rows = np.arange(len(chunk))
    for index, cell in enumerate(cells):
        column = chunk.iloc[:, index] if index == 0 else chunk.iloc[rows, index]
        rows = rows[(column.str.strip() == cell).to_numpy(bool)]
        if not len(rows):
            break
    return rows


def _without_footer(chunk: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    rows = [[cell.strip() for cell in row] for row in chunk.iloc[-_TAIL - 100 :].to_numpy(object).tolist()]
    width, end = chunk.shape[1], len(rows)
    while end > 1 and len(rows) - end < _TAIL and width > 1:
        row, above = rows[end - 1], rows[: end - 1]
        cells = [cell for cell in row if cell]
        if cells:
            column = [other[row.index(cells[0])] for other in above if sum(map(bool, other)) > width / 2]
            stranger = cells[0] not in column and not _VALUE.fullmatch(cells[0])
            apart = any(not any(other) for other in above[-4:])
            prose = len(cells[0].split()) > 1 + max((len(cell.split()) for cell in column), default=99)
            among_numbers = bool(column) and all(_VALUE.fullmatch(cell) for cell in column if cell)
            note = len(cells) <= max(1, width // 3) and (apart or prose or (among_numbers and " " in cells[0]))
            labelled = len(cells) == 1 and re.match(r"#|```|\*|\w[\w ]*: |\(\d+ rows", cells[0])
            total = _TOTAL.fullmatch(cells[0]) and all(map(_VALUE.fullmatch, cells[1:]))
            if not (stranger and (note or labelled or total)):
                break
        end -= 1
    if notes := [next(filter(None, row)) for row in rows[end:] if any(row)]:
        reading.say(f"left out {counted(len(notes), 'line')} below the table: {listed(notes, 2)} (--keep-footer)")
    return chunk.iloc[: len(chunk) - (len(rows) - end)]


def grid_frame(rows: list[list[str]], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=names, dtype="str")
