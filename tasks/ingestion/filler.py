"""Leave out the rows of a text file or sheet that are no data: empty ones, repeats of the header, and notes below."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from schemas.errors import counted, listed
from schemas.settings import ReadSettings
from tasks.ingestion.headers import Row, is_value
from tasks.ingestion.layout import Layout
from tasks.ingestion.source import Reading
from tasks.model.parsing.cells import as_text, cell_text, mask

# A file that was saved again under another separator has the old one left over in its empty rows.
PADDING = " \t\n\xa0,;|"
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean):?", re.I)
_MOST_NOTES = 30
_TAIL = _MOST_NOTES + 100  # the notes, and the rows that they are compared with


def without_filler(
    chunks: Iterator[pd.DataFrame], layout: Layout, settings: ReadSettings, reading: Reading
) -> Iterator[pd.DataFrame]:
    """A row of nulls stands for a line without even a separator, which is left out in scoring too."""
    gone = Counter[str]()

    def kept(chunk: pd.DataFrame) -> pd.DataFrame:
        empty = _empty_rows(chunk)
        if reading.keep_blank_rows:
            empty = empty[chunk.iloc[empty, 0].isna().to_numpy()]
        repeats = [row for cells in layout.header if any(cells[1:]) for row in _rows_equal(chunk, cells)]
        gone.update(empty=len(empty), repeats=len(repeats))
        return chunk.iloc[np.delete(np.arange(len(chunk)), [*empty, *repeats])] if len(empty) or repeats else chunk

    held = next(chunks, pd.DataFrame(columns=layout.names, dtype="str"))
    for chunk in chunks:
        # The last rows travel on, since notes and trailing padding can be told only at the end.
        cut = max(0, _filled_length(held) - _TAIL)
        yield kept(held.iloc[:cut])
        held = pd.concat([held.iloc[cut:], chunk], ignore_index=True)
    end = _filled_length(held)
    gone.update(empty=len(held) - end)
    yield kept(held.iloc[: end if settings.keep_footer else end - _footer_length(held.iloc[:end], reading)])
    if gone["empty"]:
        reading.say(f"left out {counted(gone['empty'], 'empty row')}")
    if gone["repeats"]:
        reading.say(f"left out {counted(gone['repeats'], 'repeat')} of the header")


def _filled_length(chunk: pd.DataFrame) -> int:
    """The number of rows before those at the end that are all empty."""
    if not len(_empty_rows(chunk.iloc[-1:])):
        return len(chunk)
    filled = np.delete(np.arange(len(chunk)), _empty_rows(chunk))
    return int(filled[-1]) + 1 if len(filled) else 0


def _empty_rows(chunk: pd.DataFrame) -> np.ndarray:
    return _rows_equal(chunk, [""] * chunk.shape[1])


def _rows_equal(chunk: pd.DataFrame, cells: Row) -> np.ndarray:
    rows = np.arange(len(chunk))
    for index, cell in enumerate(cells[: chunk.shape[1]]):
        text = as_text(chunk.iloc[:, 0] if index == 0 else chunk.iloc[rows, index], trim=False)
        rows = rows[mask(pc.equal(pc.utf8_trim(text.fill_null(""), PADDING), cell.strip(PADDING)))]
        if not len(rows):
            break
    return rows


def _footer_length(chunk: pd.DataFrame, reading: Reading) -> int:
    tail = chunk.iloc[-_TAIL:].to_numpy(object).tolist()
    rows = [[(cell_text(cell) or "").strip(PADDING) for cell in row] for row in tail]
    end = len(rows)
    while end > 1 and len(rows) - end < _MOST_NOTES and chunk.shape[1] > 1:
        if any(rows[end - 1]) and not _is_note(rows[end - 1], rows[: end - 1]):
            break
        end -= 1
    if notes := [next(filter(None, row)) for row in rows[end:] if any(row)]:
        reading.say(f"left out {counted(len(notes), 'line')} below the table: {listed(notes, 2)} (--keep-footer)")
    return len(rows) - end


def _is_note(row: Row, above: list[Row]) -> bool:
    cells = [cell for cell in row if cell]
    column = [other[row.index(cells[0])] for other in above if sum(map(bool, other)) > len(row) / 2]
    stranger = cells[0] not in column and not is_value(cells[0])
    apart = any(not any(other) for other in above[-4:])
    prose = len(cells[0].split()) > 1 + max((len(cell.split()) for cell in column), default=99)
    among_numbers = bool(column) and all(is_value(cell) for cell in column if cell)
    note = len(cells) <= max(1, len(row) // 3) and (apart or prose or (among_numbers and " " in cells[0]))
    labelled = len(cells) == 1 and re.match(r"#|```|\*|\w[\w ]*: |\(\d+ rows", cells[0])
    total = _TOTAL.fullmatch(cells[0]) and all(map(is_value, cells[1:]))
    return bool(stranger and (note or labelled or total))
