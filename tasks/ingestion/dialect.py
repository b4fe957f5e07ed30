"""How a text file separates and quotes its cells. csv.Sniffer is misled by titles, notes and decimal commas."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from schemas.errors import InputError
from tasks.ingestion.filler import PADDING

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_ALIGNED_NUMBERS = re.compile(r"[\d.?] {2,}[-\d.?]|\d\.\d* +-?[\d.]+ +-?\d")


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # a space stands for any run of spaces and tabs
    quoting: bool | None = None  # None: marks enclose cells, except those that cannot
    backslashes: bool = False  # whether a mark inside a cell is written \"

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(
            map(self.spaced, lines) if self.delimiter == " " else lines,
            delimiter=self.delimiter,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE if self.quoting is False else csv.QUOTE_MINIMAL,
            escapechar="\\" if self.backslashes else None,
            strict=strict,
        )

    def spaced(self, line: str) -> str:
        return line.replace("\t", " ").strip(" \n") + "\n" if self.delimiter == " " else line


def guess_dialect(lines: list[str], given: str | None, quoting: bool | None) -> Dialect:
    given = {"\\t": "\t", **{name: mark for mark, name in SEPARATORS.items()}}.get(given or "", given)
    if given is not None and (len(given) != 1 or given in '"\n\r'):
        raise InputError(f"The delimiter must be one character, 'tab' or 'space', not {given!r}.")
    sample = "".join(lines)
    escaped = re.search(r'[^\\]\\"[^\n"]*\\"', sample) and '""' not in sample.replace('\\""', "")
    return Dialect(given or _sniff(lines, quoting), quoting, bool(escaped) and quoting is not False)


def _sniff(lines: list[str], quoting: bool | None) -> str:
    """The separator that gives most lines one width. Decimal commas can split evenly too, so commas lose a draw."""
    lines = [line for line in lines if line.strip(PADDING)] or lines

    def evenness(delimiter: str) -> float:
        try:
            rows = [row for row in Dialect(delimiter, quoting).reader(lines) if row]
        except csv.Error:  # a cell over the limit
            rows = [line.split(delimiter) for line in lines]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0
        # Rows that lack their last, blank cells still count for something.
        even = widths.most_common(1)[0][1]
        return (even + 0.6 * (widths.total() - even)) / len(rows)

    scores = {delimiter: evenness(delimiter) for delimiter in "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    if scores[best] <= 0.3:
        return " " if evenness(" ") > 0.95 and len(lines) > 1 else ","
    # Columns lined up by hand mix tabs with spaces, or take more tabs on some lines.
    aligned = best == "\t" and sum(bool(_ALIGNED_NUMBERS.search(line)) for line in lines) > len(lines) / 2
    doubled = best == "\t" and scores[best] < 1 and any("\t\t" in line for line in lines)
    return " " if (aligned or doubled) and evenness(" ") == 1 else best


def leftover_separator(lines: list[str], delimiter: str) -> str:
    """A spreadsheet that took the file for another kind, and saved it again, pads the lines with its own separator."""
    filled = [line.rstrip("\n") for line in lines if line.strip()]
    for mark in sorted({",", ";"} - {delimiter}):
        padded = [line.endswith(mark) for line in filled]
        if len(filled) > 1 and padded[0] and (filled[0].endswith(mark * 2) or sum(padded) > len(filled) / 2):
            return mark
    return ""
