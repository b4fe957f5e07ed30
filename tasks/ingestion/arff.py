"""Weka's ARFF. SciPy's reader lacks sparse rows and strings, and liac-arff lacks dates."""

import re
from collections.abc import Iterator
from typing import TextIO

import pandas as pd

from schemas.errors import InputError
from schemas.limits import check_sparse_size
from tasks.ingestion.layout import unique_names
from tasks.ingestion.source import CHUNK_CELLS, Reading

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
_CELL = re.compile(rf"((?:{_QUOTED}|[^,\t])*)(?:[,\t]|$)")
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_JAVA_DATE |= {"HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z"}


def read_arff(file: TextIO, reading: Reading) -> Iterator[pd.DataFrame]:
    reading.say("ARFF")
    lines = ((n, text) for n, line in enumerate(file, 1) if (text := line.strip()) and not text.startswith("%"))
    names, types = [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            names.append(_unquote(attribute[1]))
            types.append(attribute[2].strip())
        if not line.startswith("@") or (attribute and attribute[2].lower().startswith("relational")):
            raise InputError(f"Line {number} is not an ARFF declaration that can be read as a column.")
    names = unique_names(names)
    # A sparse row omits zeros, and for a nominal attribute zero is its first level.
    omitted = [_unquote(_cells(kind[1:].rpartition("}")[0])[0]) if kind[0] == "{" else "0" for kind in types]
    rows: list[list[str | None]] = []
    for count, (number, line) in enumerate(lines, 1):
        rows.append(_row(line, number, omitted))
        if len(rows) * len(names) >= CHUNK_CELLS:
            check_sparse_size(count, len(names))
            yield _frame(rows, names, types)
            rows = []
    yield _frame(rows, names, types)


def _cells(line: str) -> list[str]:
    return _CELL.findall(line)[:-1] or [""] if "'" in line or '"' in line else re.split(r",\t?|\t", line)


def _unquote(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t", "r": "\r"}.get(escape[1], escape[1]), cell[1:-1])
    return cell


def _row(line: str, number: int, omitted: list[str]) -> list[str | None]:
    line = re.sub(r",\s*\{[\d.]+\}$", "", line)  # an instance weight
    if line.startswith("{"):
        row = list(omitted)
        for pair in filter(str.strip, _cells(line[1:].removesuffix("}"))):
            index, _, value = pair.strip().partition(" ")
            if not index.isdigit() or int(index) >= len(row):
                raise InputError(f"Line {number} names attribute {index!r}, but there are {len(row)}.")
            row[int(index)] = _unquote(value)
    else:
        row = [_unquote(cell) for cell in _cells(line)]
        if len(row) != len(omitted):
            raise InputError(f"Line {number} has {len(row)} fields where the table has {len(omitted)}.")
    return [None if cell == "?" else cell for cell in row]


def _frame(rows: list[list[str | None]], names: list[str], types: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=names, dtype="str")
    for name, kind in zip(names, types, strict=True):
        if kind.startswith("{"):
            frame[name] = frame[name].astype("category")
        elif kind.lower().startswith("date") and (pattern := _unquote(kind[4:])):
            form = re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda part: part[1] or _JAVA_DATE.get(part[0], part[0]), pattern)
            frame[name] = pd.to_datetime(frame[name], format=form, utc=True)
    return frame
