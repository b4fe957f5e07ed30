"""Bytes to text."""

import codecs
import re
from pathlib import Path
from typing import TextIO

import chardet

from schemas.errors import InputError
from schemas.settings import ReadSettings
from tasks.ingestion.source import Reading

_SAMPLE_BYTES = 100_000
# A table holds too little prose to tell code pages apart: given them all, chardet reads French as Thai.
_DETECTED = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def open_text(path: Path, settings: ReadSettings, reading: Reading) -> TextIO:
    encoding = settings.encoding or chardet.detect(_telling_bytes(path), include_encodings=_DETECTED)["encoding"]
    if encoding is None:
        raise InputError("The file is binary from line 1, and in no known table format. Save it as CSV or Parquet.")
    try:
        name = codecs.lookup(encoding).name
        file = path.open(encoding="utf-8-sig" if name == "utf-8" else name)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    if name != "ascii":
        reading.say(f"encoding {name} (--encoding)")
    return file


def _telling_bytes(path: Path) -> bytes:
    """The detector's sample: the start, and the first stretch beyond ASCII, however deep in the file that lies."""
    with path.open("rb") as file:
        head = file.read(_SAMPLE_BYTES)
        while head.isascii() and b"\0" not in head and (block := file.read(1 << 20)):
            if not block.isascii() and (found := re.search(rb"[\x80-\xff]", block)):
                file.seek(file.tell() - len(block) + found.start() - 100)
                return file.read(_SAMPLE_BYTES) + file.readline(1_000)
        return head + (b"" if b"\0" in head else file.readline(1_000))
