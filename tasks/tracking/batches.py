"""Scored batches on disk, in a folder each: `batch.json`, `rows.arrow` and, once some have come, `outcomes.arrow`."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from filelock import BaseFileLock, FileLock, Timeout

from schemas.errors import InputError
from schemas.monitoring import BATCH_FORMAT, Batch
from tasks.runtime.files import replacing, write_whole
from tasks.runtime.versions import digest
from tasks.tracking.workspace import Workspace

ROWS = "rows.arrow"
_OUTCOMES = "outcomes.arrow"


def table_writer(path: Path, schema: pa.Schema) -> pa.ipc.RecordBatchFileWriter:
    return pa.ipc.new_file(str(path), schema, options=pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False))


def _read(path: Path) -> pa.Table:
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


@dataclass(frozen=True)
class BatchStore:
    """The batches of one model. Change them under `lock`."""

    workspace: Workspace
    name: str

    @property
    def folder(self) -> Path:
        # Another registry has other versions under the same numbers.
        return self.workspace.root / "batches" / digest(self.name, self.workspace.remote)

    def lock(self) -> BaseFileLock:
        return self.workspace.lock("batches", self.name)

    def all(self) -> list[Batch]:
        """The oldest first."""
        return [self._batch(number) for number in self._numbers()]

    def _numbers(self) -> list[int]:
        return sorted(int(path.parent.name) for path in self.folder.glob("[0-9]*/batch.json"))

    def _place(self, number: int) -> Path:
        return self.folder / f"{number:06}"

    def _batch(self, number: int) -> Batch:
        path = self._place(number) / "batch.json"
        try:
            content = json.loads(path.read_bytes())
        except ValueError:
            raise InputError(f"{path} is damaged. Restore it, or remove its folder.") from None
        if content["format"] > BATCH_FORMAT:
            raise InputError(f"Batch {number} of {self.name!r} was stored by a later release. Upgrade Foldwise.")
        return Batch(**content)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder to write a batch's rows in. It is removed unless `add` takes it."""
        draft = self.folder / f".{uuid.uuid4().hex}"
        in_use = FileLock(draft.with_name(f"{draft.name}.lock"))
        with self.lock():
            self._remove_abandoned_drafts()
            in_use.acquire()
            draft.mkdir()
        try:
            yield draft
        finally:
            _remove_draft(in_use)
            in_use.release()

    def _remove_abandoned_drafts(self) -> None:
        for path in self.folder.glob(".*.lock"):
            try:
                with FileLock(path, timeout=0) as abandoned:
                    _remove_draft(abandoned)
            except Timeout:
                continue

    def add(self, draft: Path, batch: Batch) -> Batch:
        """Under the next number. It appears whole or not at all."""
        with self.lock():
            batch = batch.model_copy(update={"number": max(self._numbers(), default=0) + 1})
            write_whole(draft / "batch.json", batch.model_dump_json())
            draft.rename(self._place(batch.number))
        return batch

    def update(self, batch: Batch) -> None:
        write_whole(self._place(batch.number) / "batch.json", batch.model_dump_json())

    def rows(self, batch: Batch) -> pa.Table:
        """The columns `key_0` and so on, as text; `prediction`; and `probability_LABEL` for each class."""
        return _read(self._place(batch.number) / ROWS)

    def outcomes(self, batch: Batch) -> pa.ChunkedArray | None:
        """For each row: a number, or a position among its version's labels. NaN where none is known."""
        path = self._place(batch.number) / _OUTCOMES
        return _read(path)["outcome"] if path.exists() else None

    def put_outcomes(self, batch: Batch, outcomes: pa.Array) -> None:
        table = pa.table({"outcome": outcomes})
        with replacing(self._place(batch.number) / _OUTCOMES) as draft, table_writer(draft, table.schema) as writer:
            writer.write_table(table)


def _remove_draft(lock: BaseFileLock) -> None:
    shutil.rmtree(Path(lock.lock_file).with_suffix(""), ignore_errors=True)
    Path(lock.lock_file).unlink(missing_ok=True)
