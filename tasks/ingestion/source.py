"""A source of rows, and the record of how it was read."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from schemas.errors import InputError, unknown
from schemas.examples import example_file
from schemas.settings import ReadSettings
from schemas.urls import is_url

CHUNK_CELLS = 2_000_000


@dataclass
class Reading:
    """What a reader is told to expect, and what it decided."""

    expected: tuple[str, ...] = ()  # names that, seen in a row, prove it the header
    positional: tuple[tuple[str, ...], ...] = ()  # names for a file without a header, by its width
    delimiter: str | None = None
    headerless: bool = False
    spellings: dict[str, str] = field(default_factory=dict)  # names that pandas would spell otherwise
    notes: list[str] = field(default_factory=list)

    def note_spellings(self, names: Iterable[str], written: Iterable[object]) -> None:
        for position, (name, spelling) in enumerate(zip(names, written, strict=False)):
            if isinstance(spelling, str) and spelling != name and not name.startswith(f"{spelling or None}."):
                self.spellings.setdefault(name, spelling or f"Unnamed: {position}")

    def say(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def source_file(settings: ReadSettings) -> Path | None:
    """The file behind the settings; None for a database or a frame."""
    if not isinstance(settings.data, str | Path) or is_url(settings.data):
        return None
    path = example_file(settings.data) or Path(settings.data).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a data file.")
    if not path.is_file():
        if path.parent.is_dir() and (files := [file.name for file in path.parent.iterdir() if file.is_file()]):
            hint = str(unknown("file", path.name, files)).partition(" Did you mean")[2]
            raise InputError(f"There is no file {path}." + (f" Did you mean{hint}" if hint else ""))
        raise InputError(f"There is no file {path}.")
    return path


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
