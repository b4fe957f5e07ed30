"""Lines to records, where a stray quotation mark must never swallow the rows that follow it."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from schemas.errors import InputError
from schemas.limits import MAX_CELL_BYTES
from tasks.ingestion.dialect import Dialect
from tasks.ingestion.headers import Row, is_value
from tasks.model.parsing.cells import ALL_BLANKS

# Lines are read again after each stray mark, which a file made of them would make quadratic.
_MOST_READS_OF_A_LINE = 50
_MANY_LINES = 10  # more than have the width of a row by chance


@dataclass
class Splitter:
    dialect: Dialect
    width: int | None = None  # unknown until the header is found
    patterns: dict[int, Callable[[str], bool]] = field(default_factory=dict)  # what a column's cells look like
    gappy: set[int] = field(default_factory=set)  # the columns in which a blank is usual
    strays: list[int] = field(default_factory=list)  # the lines on which a mark was read as text

    def learn(self, width: int, rows: list[Row]) -> None:
        """Note the columns of numbers or of few levels, by which a line can be known as a row."""
        self.width = width
        for place, column in enumerate(zip(*(row for row in rows if len(row) == width), strict=True)):
            cells = [cell.strip() for cell in column if cell.strip().lower() not in ALL_BLANKS]
            if len(cells) < len(column):
                self.gappy.add(place)
            if sum(map(is_value, cells)) > 0.9 * len(cells):
                self.patterns[place] = is_value
            elif len(levels := set(cells)) < len(cells) / 5:
                self.patterns[place] = levels.__contains__

    def records(self, lines: list[str], offset: int, more: Callable[[], str] = str) -> Iterator[tuple[Row, int]]:
        """Each record, with the number of the line on which it ends. An open cell adds `more` lines to the list."""
        spaces_after_mark = re.compile(rf'(?<!")" +(?={re.escape(self.dialect.delimiter)}|$)')
        trims = self.dialect.quoting is not False and self.dialect.delimiter != " "
        start = end = reads = 0

        def feed() -> Iterator[str]:
            nonlocal end
            while True:
                if start < end == len(lines) and (line := more()):
                    lines.append(line)
                if end == len(lines):
                    return
                line, end = lines[end], end + 1
                yield spaces_after_mark.sub('"', line) if trims and '" ' in line else line

        while start < len(lines):
            malformed = False
            try:
                for row in self.dialect.reader(feed(), strict=True):
                    if (end - start > 1 or len(row) != self.width) and self._swallowed(row, lines[start:end]):
                        break
                    start = end
                    yield row, offset + end
            except csv.Error as error:
                malformed = True
                if "limit" in str(error) and len(lines[start]) > MAX_CELL_BYTES:
                    raise InputError(
                        f"Line {offset + start + 1} has a cell over the limit of {MAX_CELL_BYTES:,} characters."
                    ) from None
            if start < len(lines):
                reads += end - start
                row = self._alone(lines[start])
                # The rest of a cell that was cut short, or badly quoted, must not become rows.
                runs_on = end - start > 1 and lines[start + 1].strip() and not self._is_full(lines[start + 1])
                unsure = self.dialect.quoting or (malformed and (len(row) != self.width or runs_on))
                if (self.width and unsure) or reads > _MOST_READS_OF_A_LINE * max(len(lines), 1000):
                    raise InputError(
                        f"Line {offset + start + 1} cannot be read: a quotation mark is not closed where it should "
                        "be. Mend it, or pass --no-quoting if the marks are plain text."
                    )
                start = end = start + 1
                self.strays.append(offset + start)
                yield row, offset + start

    def _swallowed(self, row: Row, lines: list[str]) -> bool:
        """Whether two stray marks happen to pair up: each line that they join is a row in its own right."""
        if self.dialect.quoting is not None or self.width in (None, 1) or '"' not in lines[0]:
            return False
        tabs = self.dialect.delimiter == "\t"  # unlike commas, they hardly occur in text
        if len(lines) == 1:
            return tabs and len(row) < lines[0].count("\t") + 1 == self.width
        lines = [line for line in lines if line.strip()]
        full = [cells for cells in map(self._alone, lines) if len(cells) == self.width]
        if len(full) <= 0.9 * len(lines):
            return False
        if len(row) != self.width or (len(full) >= _MANY_LINES and (tabs or not self.patterns)):
            return True
        fits = [
            pattern(cell)
            for cells in full
            for place, pattern in self.patterns.items()
            if '"' not in (cell := cells[place].strip()) and (cell.lower() not in ALL_BLANKS or place not in self.gappy)
        ]
        return sum(fits) > 0.9 * len(fits) if len(fits) >= len(full) else tabs

    def _is_full(self, line: str) -> bool:
        return len(self._alone(line)) == self.width

    def _alone(self, line: str) -> Row:
        """One line as a record: the first of three readings of its marks that gives the table's width."""
        line = self.dialect.delimiter + self.dialect.spaced(line).rstrip("\n")
        mark = re.escape(self.dialect.delimiter)
        gap = " +" if self.dialect.delimiter == " " else mark
        readings = []
        # Marks inside a quoted cell are doubled; or they are not; or no cell is quoted.
        for inside in ('(?:[^"]|"")*+', f'(?:[^"]|"(?! *(?:{gap}|$)))*+', "(?!)"):
            cells = re.findall(rf'{gap}(?: *"({inside})" *?(?={gap}|$)|([^{mark}]*))', line)
            readings.append([quoted.replace('""', '"') or plain for quoted, plain in cells])
            if self.width in (None, len(readings[-1])):
                return readings[-1]
        return readings[0]
