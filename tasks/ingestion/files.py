"""A folder, a glob or a list of files, here or remote, as one table."""

import glob
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pandas as pd

from schemas.errors import InputError, counted, listed
from schemas.settings import ReadSettings
from schemas.urls import hide_secrets, is_database, is_url
from tasks.ingestion import remote
from tasks.ingestion.source import Reading, in_number_order, source_file
from tasks.model.parsing.names import find_name

# What writers and people leave beside the data: bookkeeping, an editor's lock, a copy that is under way, and notes.
_NOT_DATA = re.compile(
    r"^[._]|^~\$|\.(tmp|part|partial|crdownload|crc|md|toml)$|^(readme\b|thumbs\.db|desktop\.ini)", re.I
)
_MOST_NOTES = 12

Reader = Callable[[ReadSettings, Reading], Iterator[pd.DataFrame]]


def _is_pattern(place: str) -> bool:
    """A file that is named `sales [2024].csv` is that file."""
    return any(sign in place for sign in "*?[") and not Path(place).expanduser().exists()


def source_files(data: Any, each_part: bool = False) -> list[str] | None:
    """The paths and URLs behind a source that is remote or may be several files; None for any other source.

    A folder of Parquet parts has a reader of its own, and counts as one file unless `each_part` is set.
    """
    if isinstance(data, list | tuple):
        if not all(isinstance(one, str | Path) and not is_database(one) for one in data):
            raise InputError("A list of sources may hold only files, folders and patterns.")
        places: list[str] = []
        for one in data:
            files = source_files(one, each_part)
            places += [str(one)] if files is None else files
        return list(dict.fromkeys(places))
    if not isinstance(data, str | Path) or is_database(data):
        return None
    if is_url(data):
        names = remote.listing(str(data))
        return names if names == [data] else _data_files(names)
    path = Path(data).expanduser()
    if _is_pattern(str(data)):
        return _data_files([name for name in glob.glob(_pattern(path), recursive=True) if Path(name).is_file()])
    try:
        return _folder_files(path, each_part) if path.is_dir() else None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _folder_files(folder: Path, each_part: bool) -> list[str] | None:
    files = _data_files([str(file) for file in folder.iterdir() if file.is_file()])
    partitioned = any("=" in child.name and child.is_dir() for child in folder.iterdir())
    return files if (each_part and not partitioned) or not all(map(_is_parquet, files)) else None


def _is_parquet(name: str) -> bool:
    with open(name, "rb") as file:
        return file.read(4) == b"PAR1"


def local_files(settings: ReadSettings) -> list[Path]:
    """Refuses a source that is plainly missing. A remote one is not asked, since it may be away for a moment."""
    data = settings.data if isinstance(settings.data, list | tuple) else [settings.data]
    if any(map(is_url, data)):
        return []
    if (files := source_files(settings.data)) == []:
        raise _no_files(settings)
    found = (source_file(settings.model_copy(update={"data": one})) for one in files or [settings.data])
    return list(filter(None, found))


def _no_files(settings: ReadSettings) -> InputError:
    return InputError(f"There is no data file in {settings.source_name or 'the list'}.")


def _pattern(path: Path) -> str:
    """The folders that exist are taken by their names, brackets and all."""
    known = next(parent for parent in path.parents if parent.is_dir())
    return str(Path(glob.escape(str(known)), path.relative_to(known)))


def _data_files(names: list[str]) -> list[str]:
    return sorted((name for name in names if not _NOT_DATA.search(Path(name).name)), key=in_number_order)


def covers(data: Any, place: str) -> bool:
    """Whether a file at `place` is, or would be, among those of a source."""
    if isinstance(data, list | tuple):
        return any(covers(one, place) for one in data)
    if not isinstance(data, str | Path) or is_url(data) != is_url(place):
        return False
    if is_url(data):
        return fnmatchcase(place, str(data)) or place.rpartition("/")[0] == str(data).rstrip("/")
    source, file = Path(data).expanduser().resolve(), Path(place).expanduser().resolve()
    if "**" in str(data):
        return fnmatchcase(str(file), _pattern(source).replace("**/", "*"))
    if _is_pattern(str(data)):
        return file.match(_pattern(source))
    if (
        source.is_dir() and any(source.rglob("*.parquet")) and source_files(data) is None
    ):  # the parts of a Parquet table lie at any depth
        return file.is_relative_to(source)
    return source in (file, file.parent) or (source.exists() and file.exists() and source.samefile(file))


def local_copy(place: str) -> AbstractContextManager[str | Path]:
    return remote.downloaded(place) if is_url(place) else nullcontext(place)


def shown_name(place: str) -> str:
    return remote.file_name(place) if is_url(place) else Path(place).name


def file_stem(settings: ReadSettings) -> str:
    """For naming an output after its input."""
    named = isinstance(settings.data, str | Path) and not is_database(settings.data)
    name = shown_name(str(settings.data)) if named else ""
    stem = Path(re.sub(r"\.(gz|zip|bz2|xz|zst)$", "", name, flags=re.I)).stem
    return re.sub(r"[*?:]", "", stem) or "table"


def read_files(files: list[str], settings: ReadSettings, reading: Reading, read: Reader) -> Iterator[pd.DataFrame]:
    """The rows of each file in turn, under the first one's column names. Each is laid out in its own way."""
    if not files:
        raise _no_files(settings)
    if files[1:]:
        reading.say(f"{counted(len(files), 'file')}, from {shown_name(files[0])} to {shown_name(files[-1])}")
    names, first, notes = list[str](), "", dict[str, None]()
    for place in files:
        # A file with a header and no rows is a quiet month, and no fault.
        own = replace(reading, may_be_empty=True, delimiter=None, headerless=False, spellings={}, notes=[])
        for chunk in _chunks(place, settings, own, read, len(files) > 1):
            if not names:
                names, first = list(chunk.columns), place
                reading.delimiter, reading.headerless, reading.spellings = own.delimiter, own.headerless, own.spellings
            yield chunk[_matched(names, list(chunk.columns), first, place)].set_axis(names, axis=1)
        notes |= dict.fromkeys(own.notes)
    for note in list(notes)[: None if len(files) == 1 else _MOST_NOTES]:
        reading.say(note)


def _chunks(place: str, settings: ReadSettings, reading: Reading, read: Reader, named: bool) -> Iterator[pd.DataFrame]:
    with local_copy(place) as path:
        try:
            yield from read(settings.model_copy(update={"data": path}), reading)
        except InputError as error:
            if named and shown_name(place) not in str(error):
                raise InputError(f"In {shown_name(place)}: {error}") from None
            raise


def _matched(names: list[str], present: list[str], first: str, place: str) -> list[str]:
    """The file's own spelling of each name."""
    found = [find_name(name, present) for name in names] if names != present else list(present)
    lacking, extra = [name for name, own in zip(names, found, strict=True) if own is None], set(present) - set(found)
    if lacking or extra:
        faults = [f"lacks {listed(lacking)}"] * bool(lacking) + [f"has {listed(sorted(extra))}"] * bool(extra)
        raise InputError(
            f"The files must have the same columns. Unlike {hide_secrets(first)}, {hide_secrets(place)} "
            f"{' and '.join(faults)}. Mend it, or leave it out."
        )
    return list(filter(None, found))
