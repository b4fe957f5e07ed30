"""Delimited text, a block at a time: Arrow reads the regular blocks, and `csv` those that need a closer look."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from schemas.errors import InputError, counted, listed
from schemas.limits import MAX_CELL_BYTES, MAX_LINE_BYTES
from schemas.settings import ReadSettings
from tasks.ingestion.dialect import SEPARATORS, Dialect, guess_dialect, leftover_separator
from tasks.ingestion.filler import PADDING, without_filler
from tasks.ingestion.layout import HEAD_ROWS, find_layout
from tasks.ingestion.source import Reading
from tasks.ingestion.splitting import Splitter

_BLOCK = 16_000_000
_HEAD_LINES = 5_000
_ZERO_PADDING = re.compile(r'(?<!\0)\0++(?=[,;|\t"\n]|$)')


def read_delimited(file: TextIO, settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    csv.field_size_limit(MAX_CELL_BYTES)
    lines = _head_lines(file, settings.skip_rows or 0)
    stated = re.match(r'"?sep=(.)"?\n', lines[0]) if lines else None
    skipped = 1 if stated else 0
    lines = lines[skipped:]
    dialect = guess_dialect(lines[:HEAD_ROWS], settings.delimiter or (stated[1] if stated else None), settings.quoting)
    reading.delimiter = dialect.delimiter
    reading.say(f"text separated by {SEPARATORS.get(dialect.delimiter, repr(dialect.delimiter))}s (--delimiter)")
    if leftover := leftover_separator(lines[:HEAD_ROWS], dialect.delimiter):
        reading.say(f"left out the {SEPARATORS[leftover]}s that pad the ends of lines")

    def unpadded(text: str) -> str:
        return "\n".join(line.rstrip(leftover) for line in text.split("\n")) if leftover else text

    lines = [unpadded(line) for line in lines]
    found = list(islice(Splitter(dialect).records(lines, skipped), HEAD_ROWS + (settings.skip_rows or 0)))
    head, ends = [row for row, _ in found], [0, *(line - skipped for _, line in found)]
    layout = find_layout(head, settings, reading)
    if layout.header and dialect.quoting is not False:
        as_pandas_reads = csv.reader(lines[ends[layout.top] : ends[layout.top + 1]], delimiter=dialect.delimiter)
        reading.note_spellings(layout.names, next(as_pandas_reads))
    splitter = Splitter(dialect)
    splitter.learn(len(layout.names), head[layout.start :])

    def chunks() -> Iterator[pd.DataFrame]:
        start = ends[layout.start]
        block, line = "".join(lines[start:]), start + skipped
        while block := unpadded(_block(file, block)):
            frame = _by_arrow(block, dialect, layout.names, reading)
            if frame is None:
                rest = list(io.StringIO(block))
                frame = _by_csv(splitter.records(rest, line, lambda: unpadded(_line(file))), layout.names)
                line += len(rest)
            else:
                line += block.count("\n") if '"' in block else len(frame)
            block = ""
            yield frame

    yield from without_filler(chunks(), layout, settings, reading)
    if strays := splitter.strays:
        reading.say(
            f"quotation marks that enclose no cell are text, on {counted(len(strays), 'line')} "
            f"from line {strays[0]} (--quoting, --no-quoting)"
        )


def _line(file: TextIO) -> str:
    if len(line := file.readline(MAX_LINE_BYTES)) == MAX_LINE_BYTES:
        raise InputError(f"A line is longer than the limit of {MAX_LINE_BYTES:,} characters. Is this a table?")
    return _without_controls(line)


def _without_controls(text: str) -> str:
    """DOS ends a file with Ctrl-Z, and exports of fixed width pad their cells with zero bytes."""
    text = text.removesuffix("\x1a")
    return _ZERO_PADDING.sub("", text) if "\0" in text else text


def _head_lines(file: TextIO, skipped: int) -> list[str]:
    """Enough lines to find the layout in; fewer if they are long."""
    lines: list[str] = []
    size = 0
    while len(lines) < skipped + (_HEAD_LINES if size < _BLOCK // 4 else 10) and (line := _line(file)):
        if "\0" in line:
            raise InputError(f"The file is binary: line {len(lines) + 1} holds a zero byte.")
        lines.append(line)
        size += len(line)
    return lines


def _block(file: TextIO, start: str) -> str:
    """Whole lines, extended to the end of any quoted cell that seems to be open, so that Arrow can take them."""
    parts = [start, _without_controls(file.read(_BLOCK)), _line(file)]
    quotes, extra = sum(part.count('"') for part in parts if '"' in part), 0
    while quotes % 2 and extra < MAX_CELL_BYTES and (line := _line(file)):
        parts.append(line)
        quotes, extra = quotes + line.count('"'), extra + len(line)
    return "".join(parts)


def _by_arrow(block: str, dialect: Dialect, names: list[str], reading: Reading) -> pd.DataFrame | None:
    """None unless every record is well formed: Arrow would pass over stray quotation marks in silence."""
    delimiter = dialect.delimiter
    if delimiter == " " or not delimiter.isascii() or dialect.backslashes:
        return None
    # Arrow gives an empty line as a row of blank cells, which scoring would keep.
    if reading.keep_blank_rows and (block.startswith("\n") or "\n\n" in block):
        return None
    quoted = dialect.quoting is not False and '"' in block
    if quoted and not _is_well_quoted(block, delimiter):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=4_000_000),
            # Empty lines are kept, since they set notes apart from the table.
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, quote_char=quoted and '"', newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    joins_lines = quoted and len(table) < block.count("\n") + (not block.endswith("\n"))
    if joins_lines and any(_may_hold_rows(column, delimiter, len(names)) for column in table.columns):
        return None
    return table.to_pandas()


def _is_well_quoted(block: str, delimiter: str) -> bool:
    gap = rf"\x{{{ord(delimiter):x}}}\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {gap}][^{gap}]*)?)'
    return pc.match_substring_regex(pa.scalar(block, pa.large_string()), rf"^{cell}(?:[{gap}]{cell})*$").as_py()


def _may_hold_rows(cells: pa.ChunkedArray, delimiter: str, width: int) -> bool:
    cells = cells.filter(pc.match_substring(cells, "\n"))
    return bool(pc.any(pc.greater_equal(pc.count_substring(cells, delimiter), width - 1)).as_py())


def _by_csv(records: Iterator[tuple[list[str], int]], names: list[str]) -> pd.DataFrame:
    rows: list[list] = []
    width = len(names)
    for row, line in records:
        if len(row) > width and any(cell.strip(PADDING) for cell in row[width:]):
            raise InputError(
                f"Line {line} has {len(row)} fields where the table has {width}: "
                f"{listed(row[width:], 2)} is left over. "
                "Put quotes around a cell that holds the separator, or set --delimiter."
            )
        if row in ([], [""]) and width > 1:
            rows.append([None] * width)
        else:
            rows.append(row[:width] + [""] * (width - len(row)))
    return pd.DataFrame(rows, columns=names, dtype="str")
