"""Empty databases, kept in the user's cache: copying one takes milliseconds where migrating takes seconds."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from tasks.runtime.files import replacing


def new_database(path: Path, library: str, migrate: Callable[[Path], None]) -> None:
    """Put the library's empty SQLite database at `path`, whole or not at all. Call under a lock."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    template = cache / "foldwise" / f"{library}-{version(library)}.db"
    with replacing(path) as draft:
        if template.exists():
            shutil.copyfile(template, draft)
            return
        migrate(draft)
        with closing(sqlite3.connect(draft)) as connection:
            connection.execute("pragma wal_checkpoint(truncate)")
        # Without a writable cache, the next new workspace is only slower.
        with suppress(OSError), replacing(template) as kept:
            shutil.copyfile(draft, kept)
