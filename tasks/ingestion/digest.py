"""A source's digest, and the table of the very rows that it describes."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from schemas.errors import InputError, SourceAway
from schemas.settings import ReadSettings, TableSettings
from schemas.urls import is_database, is_url
from tasks.ingestion import remote
from tasks.ingestion.files import local_copy, local_files, source_files
from tasks.ingestion.readers import read_chunks
from tasks.ingestion.source import Reading, file_digest, folder_parts, source_file
from tasks.ingestion.table import Table, read_table
from tasks.model.parsing.cells import as_text


class Snapshot(BaseModel):
    """A source at one moment. Prefect stores a flow's parameters, so all but the digest is left out of its JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    digest: str
    stamp: str = Field(default="", exclude=True)  # of the files, from before the digest was taken
    # A query's result, until `read_snapshot` takes it: untyped, it is many times the size of the table.
    rows: list[Any] = Field(default=[], exclude=True, repr=False)
    notes: list[str] = Field(default=[], exclude=True)


def take_snapshot(settings: TableSettings) -> Snapshot:
    """A file is only hashed. A query is run, for the only time."""
    stamp = _stamp(settings)
    if not is_database(settings.data):
        return Snapshot(digest=content_digest(settings), stamp=stamp)
    from tasks.ingestion.database import read_query

    rows = pd.concat(read_query(settings, reading := Reading()), ignore_index=True)
    return Snapshot(digest=_rows_digest(_with_rows(settings, rows)), rows=[rows], notes=reading.notes)


def content_digest(settings: ReadSettings) -> str:
    if (files := source_files(settings.data)) is None:
        return file_digest(path) if (path := source_file(settings)) else _rows_digest(settings)
    digests = []
    for place in files:
        with local_copy(place) as copy:
            digests.append(content_digest(settings.model_copy(update={"data": copy})))
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def read_snapshot(snapshot: Snapshot, settings: TableSettings, *columns: Iterable[str]) -> tuple[Table, str]:
    """The table and its digest, which is a new one if the file has been replaced since the snapshot.

    `columns` are the further arguments of `read_table`.
    """
    if snapshot.rows:
        table = read_table(_with_rows(settings, snapshot.rows.pop()), *columns)
        table.reading.notes[:0] = snapshot.notes
        return table, snapshot.digest
    if _stamp(settings) != snapshot.stamp:
        snapshot = take_snapshot(settings)
    try:
        table = read_table(settings, *columns)
    except InputError:
        _check_unchanged(snapshot, settings)  # a file that is still being written may well look damaged
        raise
    _check_unchanged(snapshot, settings)
    return table, snapshot.digest


def _with_rows(settings: TableSettings, rows: pd.DataFrame) -> TableSettings:
    return settings.model_copy(update={"data": rows, "query": None})


def _check_unchanged(snapshot: Snapshot, settings: TableSettings) -> None:
    if _stamp(settings) != snapshot.stamp:
        raise SourceAway(f"{settings.source_name} changed while it was being read. Run again once it is written.")


def _stamp(settings: TableSettings) -> str:
    files = [part for path in local_files(settings) for part in (folder_parts(path) if path.is_dir() else [path])]
    remote_stamps = [remote.stamp(place) for place in source_files(settings.data) or [] if is_url(place)]
    return repr([*remote_stamps, *(_file_stamp(path) for path in (*files, settings.contract) if path)])


def _file_stamp(path: Path) -> tuple[int, ...]:
    with suppress(OSError):  # reading it will say why
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()


def _rows_digest(settings: ReadSettings) -> str:
    digest = hashlib.sha256()
    for chunk in read_chunks(settings, Reading()):
        digest.update(repr(list(chunk.dtypes.items())).encode())
        for _, cells in chunk.items():
            cells = pd.Series(as_text(cells), dtype="str") if cells.dtype == object else cells
            digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
    return digest.hexdigest()
