"""ARFF, as Weka reads it. SciPy's reader lacks sparse rows and strings, and liac-arff lacks dates and weights."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TextIO

import pandas as pd
import pyarrow as pa

from schemas.errors import InputError
from schemas.limits import check_sparse_size
from tasks.ingestion.headers import unique_names
from tasks.ingestion.source import CHUNK_CELLS, Reading

WEIGHT = "instance_weight"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
# To Weka a comma is white space, and an unquoted % starts a comment.
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,%{{}}]+")
_BETWEEN_COMMAS = re.compile(rf"[,\t]((?:{_QUOTED}|[^,\t])*)")
_WEIGHTED = re.compile(r"[^{]\{\s*[-+\d.eE]+\s*\}")
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "y": "%Y", "M": "%m", "d": "%d"}
_JAVA_DATE |= {"D": "%j", "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"}
_JAVA_DATE |= dict.fromkeys("zZX", "%z")
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "NZST": 12, "NZDT": 13}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}

Cells = list[str | None]


@dataclass(frozen=True)
class _Attribute:
    kind: str  # numeric, nominal, string or date
    omitted: str | None = "0"  # what a sparse row leaves out: zero, or a nominal attribute's first level
    date_pattern: str = ""


def read_arff(file: TextIO, reading: Reading) -> Iterator[pd.DataFrame]:
    reading.say("ARFF")
    # Weka writes no weight where it is 1, so the first may come on any row.
    weighted = WEIGHT in reading.expected or any(_has_weight(line) for line in file)
    file.seek(0)
    lines = ((n, text) for n, line in enumerate(file, 1) if (text := line.strip()) and not text.startswith("%"))
    names, attributes = _declarations(lines)
    omitted = [attribute.omitted for attribute in attributes]
    if weighted := weighted and WEIGHT not in names:
        names, attributes = [*names, WEIGHT], [*attributes, _Attribute("numeric")]
        reading.not_features.append(WEIGHT)
        reading.say(f"the weights of rows are the column {WEIGHT!r} (--weight {WEIGHT} uses them)")
    rows: list[Cells] = []
    for count, (number, line) in enumerate(lines, 1):
        cells, weight = _row(line, number, omitted)
        rows.append([*cells, weight] if weighted else cells)
        if len(rows) * len(names) >= CHUNK_CELLS:
            check_sparse_size(count, len(names))
            yield _frame(rows, names, attributes)
            rows = []
    yield _frame(rows, names, attributes)


def _tokens(text: str) -> list[str]:
    tokens = _TOKEN.findall(text)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _has_weight(line: str) -> bool:
    return bool("}" in line and _WEIGHTED.search(line) and line.lstrip()[0] != "@" and _weight(_tokens(line)))


def _weight(tokens: list[str]) -> str | None:
    return tokens[-2] if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}" else None


def _unquote(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t", "r": "\r"}.get(escape[1], escape[1]), token[1:-1])
    return token


def _declarations(lines: Iterator[tuple[int, str]]) -> tuple[list[str], list[_Attribute]]:
    names: list[str] = []
    attributes = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        declared = _ATTRIBUTE.match(line)
        kind, *rest = (_tokens(declared[2]) if declared else None) or [""]
        # Above the first attribute, a comment that lacks its % can do no harm.
        if (names and not line.startswith("@")) or kind.lower() == "relational":
            raise InputError(f"Line {number} is not an ARFF declaration that can be read as a column.")
        if not declared:
            continue
        names.append(_unquote(declared[1]))
        if kind == "{":
            attributes.append(_Attribute("nominal", _unquote(rest[0]) if rest else None))
        elif kind.lower() == "date":
            attributes.append(_Attribute("date", "", " ".join(map(_unquote, rest))))
        else:
            attributes.append(_Attribute("string" if kind.lower() == "string" else "numeric"))
    if not names:
        raise InputError("The file declares no @attribute, so it is not ARFF.")
    return unique_names(names), attributes


def _row(line: str, number: int, omitted: Cells) -> tuple[Cells, str]:
    tokens = _tokens(line)
    if weight := _weight(tokens):
        tokens = tokens[:-3]
    if line.startswith("{"):
        if len(tokens) % 2 or tokens[-1] != "}":
            raise InputError(f"Line {number} is not a sparse row, which is pairs of an index and a value in braces.")
        row = list(omitted)
        for index, token in zip(tokens[1:-1:2], tokens[2::2], strict=True):
            if not index.isdigit() or int(index) >= len(row):
                raise InputError(f"Line {number} names attribute {index!r}, but there are {len(row)}.")
            row[int(index)] = None if token == "?" else _unquote(token)
        return row, weight or "1"
    if len(tokens) != len(omitted):
        # Weka refuses empty cells and unquoted spaces, but other programs write them.
        cells = [cell.strip() for cell in _BETWEEN_COMMAS.findall("," + line.replace(",\t", ","))]
        if len(cells) != len(omitted) + bool(weight):
            raise InputError(f"Line {number} has {len(tokens)} fields where the table has {len(omitted)}.")
        tokens = [cell or "?" for cell in cells[: len(omitted)]]
    return [None if token == "?" else _unquote(token) for token in tokens], weight or "1"


def _frame(rows: list[Cells], names: list[str], attributes: list[_Attribute]) -> pd.DataFrame:
    text = pd.DataFrame(rows, columns=names, dtype="str")
    return pd.DataFrame({name: _typed(text[name], kind) for name, kind in zip(names, attributes, strict=True)})


def _typed(cells: pd.Series, attribute: _Attribute) -> pd.Series:
    if attribute.kind == "nominal":
        return cells.astype("category")
    if attribute.kind == "date":
        return _dates(cells, attribute.date_pattern)
    if attribute.kind == "numeric":
        # Cells that are no numbers stay text, so that they are reported like any typo.
        for dtype in (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                return pa.array(cells.array).cast(dtype).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return cells


def _dates(cells: pd.Series, pattern: str) -> pd.Series:
    form = re.sub(r"'([^']*)'|([A-Za-z])\2*", _directive, pattern) or "ISO8601"
    zoned = "%z" in form
    text = cells.str.replace(r"\b[A-Z]{3,4}\b(?=([+-]\d)?)", _offset, regex=True) if zoned else cells
    moments = pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.as_unit("us")
    moments = moments.mask(cells == "", pd.Timestamp(0, tz="UTC"))
    if len(bad := cells[moments.isna() & cells.notna()]):
        raise InputError(
            f"Column {cells.name!r} holds {bad.iloc[0]!r}, which does not fit its date format {pattern!r}."
        )
    if "%y" in form:
        # Java puts a two-digit year at most 20 years ahead.
        late = moments > pd.Timestamp.now("UTC") + pd.DateOffset(years=20)
        moments = moments.mask(late, moments - pd.DateOffset(years=100))
    return moments if zoned else moments.dt.tz_localize(None)


def _directive(part: re.Match[str]) -> str:
    return part[1] if part[1] is not None else _JAVA_DATE.get(part[0]) or _JAVA_DATE.get(part[2], part[0])


def _offset(zone: re.Match[str]) -> str:
    """A zone's name as its offset; in `GMT+02:00` the offset follows."""
    if zone[0] not in _ZONE_HOURS:
        return zone[0]
    return "" if zone[1] else f"{_ZONE_HOURS[zone[0]]:+03}00"
