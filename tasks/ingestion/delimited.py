"""Delimited text, a block at a time: Arrow reads regular blocks, and `csv` the ones that need a line named."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from schemas.errors import InputError, listed
from schemas.limits import MAX_CELL_BYTES, MAX_LINE_BYTES
from schemas.settings import ReadSettings
from tasks.ingestion.layout import HEAD_ROWS, find_layout, grid_frame, tidy
from tasks.ingestion.source import Reading

_NAMES = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_BLOCK = 16_000_000


def read_delimited(file: TextIO, settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    csv.field_size_limit(MAX_CELL_BYTES)
    first = _block(file).removesuffix("\x1a")
    skipped = 0
    given = {name: mark for mark, name in _NAMES.items()}.get(settings.delimiter or "", settings.delimiter)
    if stated := re.match(r'"?sep=(.)"?\n', first):
        given, first, skipped = given or stated[1], first[stated.end() :], 1
    given = "\t" if given == "\\t" else given
    if given is not None and (len(given) != 1 or given in '"\n\r'):
        raise InputError(f"The delimiter must be one character, 'tab' or 'space', not {given!r}.")
    if (zero := first.find("\0")) >= 0:
        raise InputError(f"The file is binary: line {first.count(chr(10), 0, zero) + 1} holds a zero byte.")
    lines = list(islice(io.StringIO(first[:4_000_000] if first.count("\n", 0, 4_000_000) > 2 else first), 5_000))
    reading.delimiter = delimiter = given or _sniff(lines[:HEAD_ROWS])
    reading.say(f"text separated by {_NAMES.get(delimiter, repr(delimiter))}s (--delimiter)")
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
    sample = "".join(lines[:HEAD_ROWS])
    if re.search(r'[^\\]\\"[^\n"]*\\"', sample) and '""' not in sample.replace('\\""', ""):
        dialect["escapechar"] = "\\"

    head, ends = [], [0]
    for row, line in islice(_records(lines, dialect, skipped, strict=False), HEAD_ROWS + (settings.skip_rows or 0)):
        head.append(row)
        ends.append(line - skipped)
    layout = find_layout(head, settings, reading)
    start = ends[layout.start]
    if layout.header:
        reading.note_spellings(layout.names, next(csv.reader(lines[ends[layout.top] :], delimiter=delimiter)))
    regular = (
        delimiter != " " and delimiter.isascii() and "escapechar" not in dialect and f'{delimiter} "' not in sample
    )

    def chunks(block: str, line: int) -> Iterator[pd.DataFrame]:
        while block:
            frame = _by_arrow(block, delimiter, layout.names) if regular else None
            yield _by_csv(block, dialect, layout.names, line) if frame is None else frame
            line += block.count("\n")
            block = _block(file)

    yield from tidy(chunks(first[sum(map(len, lines[:start])) :], start + skipped), layout, settings, reading)


def _block(file: TextIO) -> str:
    """Whole lines, extended to the end of any quoted cell that is still open."""
    parts = [file.read(_BLOCK), file.readline(MAX_LINE_BYTES)]
    if len(parts[1]) == MAX_LINE_BYTES:
        raise InputError(f"A line is longer than the limit of {MAX_LINE_BYTES:,} characters. Is this a table?")
    quotes, extra = sum(part.count('"') for part in parts if '"' in part), 0
    while quotes % 2 and extra < MAX_CELL_BYTES and (line := file.readline(MAX_LINE_BYTES)):
        parts.append(line)
        quotes, extra = quotes + line.count('"'), extra + len(line)
    return "".join(parts)


def _sniff(lines: list[str]) -> str:
    """The separator that gives most lines one width. Decimal commas can split evenly too, so commas lose a draw."""

    def evenness(delimiter: str) -> float:
        rows = [row for row, _ in _records(lines, {"delimiter": delimiter, "skipinitialspace": True}, 0, False) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0
        # Rows that lack their last, blank cells still count for something.
        even = widths.most_common(1)[0][1]
        return (even + 0.6 * (widths.total() - even)) / len(rows)

    scores = {delimiter: evenness(delimiter) for delimiter in "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0.3 else " " if evenness(" ") > 0.95 and len(lines) > 1 else ","


def _records(lines: Any, dialect: dict[str, Any], offset: int, strict: bool) -> Iterator[tuple[list[str], int]]:
    """Each record, with the number of the line on which it ends."""
    if dialect["delimiter"] == " ":
        lines = (line.strip(" \n") + "\n" for line in lines)
    reader, start = csv.reader(lines, strict=strict, **dialect), 0
    try:
        for row in reader:
            start = reader.line_num
            yield row, offset + start
    except csv.Error as error:
        cause = f"a cell is over the limit of {MAX_CELL_BYTES:,} characters" if "limit" in str(error) else ""
        raise InputError(
            f"Line {offset + start + 1} cannot be read: {cause or 'a quotation mark is not closed where it should be'}."
        ) from None


def _by_arrow(block: str, delimiter: str, names: list[str]) -> pd.DataFrame | None:
    quoted = '"' in block
    if quoted and block.count('"') % 2:
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=4_000_000),
            # Empty lines are kept, since they set notes apart from the table.
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return table.to_pandas()


def _by_csv(block: str, dialect: dict[str, Any], names: list[str], offset: int) -> pd.DataFrame:
    rows, width = [], len(names)
    strict = not re.search(rf'" +({re.escape(dialect["delimiter"])}|\n)', block) or block.count('"') % 2 == 1
    for row, line in _records(io.StringIO(block), dialect, offset, strict):
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"Line {line} has {len(row)} fields where the table has {width}: "
                f"{listed(row[width:], 2)} is left over. "
                "Put quotes around a cell that holds the separator, or set --delimiter."
            )
        rows.append(row[:width] + [""] * (width - len(row)))
    return grid_frame(rows, names)
