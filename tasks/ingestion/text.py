"""Bytes to text."""

import codecs
import io
import re
from typing import IO, TextIO

import chardet

from schemas.errors import InputError
from schemas.settings import ReadSettings
from tasks.ingestion.source import Reading, first_bytes

_SAMPLE_BYTES = 100_000
# A table holds too little prose to tell all code pages apart: given them all, chardet reads French as Thai.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949"]
_CELL = re.compile(rb'[^,;\t"\r\n]+')
_NUMBER = re.compile(rb"\d+")
# A few signs such as £ or m³ show no language, and read as Ł or mł as easily. Plain words tip such a draw to cp1252.
_LEAD = b"these are the cells of the table: "


def open_text(file: IO[bytes], settings: ReadSettings, reading: Reading) -> TextIO:
    encoding = settings.encoding or chardet.detect(_sample(file), include_encodings=_UNICODE + _CODE_PAGES)["encoding"]
    if encoding is None:
        raise InputError("The file is binary from line 1, and in no known table format. Save it as CSV or Parquet.")
    file.seek(0)
    try:
        name = codecs.lookup(encoding).name
        text = io.TextIOWrapper(file, encoding="utf-8-sig" if name == "utf-8" else name)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    if name != "ascii":
        reading.say(f"encoding {name} (--encoding)")
    return text


def _sample(file: IO[bytes]) -> bytes:
    """The distinct cells beyond ASCII, however deep in the file: digits, separators and repeats would drown them."""
    head = first_bytes(file, _SAMPLE_BYTES)
    if b"\0" in head:  # UTF-16, UTF-32 or no text: the bytes cannot be cut into cells
        return head
    lines: list[bytes] = []
    while sum(map(len, lines)) < _SAMPLE_BYTES and (block := file.read(1 << 20) + file.readline(1 << 20)):
        if not block.isascii():
            lines += (line for line in block.splitlines() if not line.isascii())
    cells = {_NUMBER.sub(b"", cell): cell for cell in _CELL.findall(b"\n".join(lines)) if not cell.isascii()}
    return _LEAD + b" ".join(cells.values()) + b"\n" if cells else head[:1000]
