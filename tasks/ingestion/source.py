"""A source of rows, and the record of how it was read."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from schemas.errors import InputError, unknown
from schemas.examples import example_file
from schemas.settings import ReadSettings
from schemas.urls import is_url

CHUNK_CELLS = 2_000_000


@dataclass
class Reading:
    """What a reader is told to expect, and what it decided."""

    expected: tuple[str, ...] = ()  # names that, seen in a row, prove it the header and its sheet the table
    positional: tuple[tuple[str, ...], ...] = ()  # names for a file without a header, by its width
    keep_blank_rows: bool = False  # in scoring, where each row must keep its place
    may_be_empty: bool = False  # one file among several
    delimiter: str | None = None
    headerless: bool = False
    spellings: dict[str, str] = field(default_factory=dict)  # names that pandas would spell otherwise
    not_features: list[str] = field(default_factory=list)  # columns that the format gives another purpose
    notes: list[str] = field(default_factory=list)

    def note_spellings(self, names: Iterable[str], written: Iterable[object]) -> None:
        for position, (name, spelling) in enumerate(zip(names, written, strict=False)):
            if isinstance(spelling, str) and spelling != name and not name.startswith(f"{spelling or None}."):
                self.spellings.setdefault(name, spelling or f"Unnamed: {position}")

    def say(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def source_file(settings: ReadSettings) -> Path | None:
    """The file, or folder of Parquet parts, behind the settings; None for any other source."""
    if not isinstance(settings.data, str | Path) or is_url(settings.data):
        return None
    path = example_file(settings.data) or Path(settings.data).expanduser()
    if path.is_dir():
        folder_parts(path)
    elif not path.is_file():
        if path.parent.is_dir() and (files := [file.name for file in path.parent.iterdir() if file.is_file()]):
            hint = str(unknown("file", path.name, files)).partition(" Did you mean")[2]
            raise InputError(f"There is no file {path}." + (f" Did you mean{hint}" if hint else ""))
        raise InputError(f"There is no file {path}.")
    return path


def folder_parts(folder: Path) -> list[Path]:
    """The Parquet files below a folder, in the order of their numbers: part-2 comes before part-10."""
    parts = []
    try:
        for path in folder.rglob("*"):
            levels = path.relative_to(folder).parts
            if levels[0] in ("_delta_log", ".hoodie"):
                raise InputError(f"{folder} also keeps the files of rows that were deleted. Export it as Parquet.")
            # Writers keep their bookkeeping under names such as _SUCCESS and .part-0.crc.
            if any(level[0] in "._" and "=" not in level for level in levels) or not path.is_file():
                continue
            with path.open("rb") as file:
                if file.read(4) != b"PAR1":
                    raise InputError(
                        f"{folder} is a folder, and {path.name} in it is not Parquet. "
                        "Name a data file, or a folder that holds only Parquet parts."
                    )
            parts.append(path)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if not parts:
        raise InputError(f"{folder} is a folder without Parquet parts. Name a data file.")
    return sorted(parts, key=in_number_order)


def in_number_order(place: object) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(place)), str(place)


def first_bytes(file: IO[bytes], count: int) -> bytes:
    """Leaves the file at its start."""
    file.seek(0)
    start = file.read(count)
    file.seek(0)
    return start


def file_digest(path: Path) -> str:
    if path.is_dir():
        # The names of subfolders count, since they hold the values of partition columns.
        parts = [(part.parent.relative_to(path).parts, file_digest(part)) for part in folder_parts(path)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
