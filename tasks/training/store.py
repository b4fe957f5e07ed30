"""Finished fits on disk, by a key of content. This is all that resuming and cheap reruns need."""

import os
import pickle
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from tasks.runtime.files import write_whole

_QUICK_SECONDS = 2


class FitStore:
    """A cache: any file may be missing or damaged, and is then computed again."""

    def __init__(self, root: Path, key: str) -> None:
        self.root, self._folder = root, root / key
        self._spare: dict[str, int] = {}  # where each pipeline starts that is quick to fit again, and was not asked for

    def put(self, name: str, fit: Any, pipeline: bytes) -> None:
        record, packed = pickle.dumps(fit), pa.compress(pipeline, "zstd", asbytes=True)
        write_whole(self._folder / name, record + pickle.dumps((packed, len(pipeline))))
        if fit.seconds < _QUICK_SECONDS and not fit.time_limited:
            self._spare[name] = len(record)

    def get(self, name: str, pipeline: bool = False) -> Any:
        if pipeline:
            self._spare.pop(name, None)
        try:
            with (self._folder / name).open("rb") as file:
                os.utime(file.fileno())
                fit = pickle.load(file)
                return pickle.loads(pa.decompress(*pickle.load(file), "zstd")) if pipeline else fit
        except OSError, EOFError, pickle.UnpicklingError:
            return None

    def remove(self, name: str) -> None:
        self._spare.pop(name, None)
        (self._folder / name).unlink(missing_ok=True)

    def drop_spare_pipelines(self) -> None:
        """At the end of a run. A rerun needs the losers' predictions, which are a small part of their files."""
        while self._spare:
            name, start = self._spare.popitem()
            with suppress(OSError):
                os.truncate(self._folder / name, start)

    def trim(self, most_bytes: float) -> None:
        """Remove the least recently used files above the bound."""
        files = []
        for path in self.root.glob("*/*"):
            with suppress(OSError):
                files.append((path.stat(), path))
        total = sum(status.st_size for status, _ in files)
        for status, path in sorted(files, key=lambda file: file[0].st_mtime):
            # A draft belongs to a run that is writing it now.
            if total > most_bytes and not (path.name.startswith(".") and time.time() - status.st_mtime < 60):
                path.unlink(missing_ok=True)
                total -= status.st_size
