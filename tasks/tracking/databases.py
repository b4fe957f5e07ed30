"""Making and upgrading the workspace's two SQLite databases, MLflow's and Prefect's. Call both under a lock."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from schemas.errors import InputError, RunError
from tasks.runtime.files import replacing
from tasks.tracking.sql import revision

Migrate = Callable[[Path], None]


def _template(library: str) -> Path:
    """An empty database in the user's cache: copying one takes milliseconds where migrating takes seconds."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    return cache / "foldwise" / f"{library.lower()}-{version(library)}.db"


def new_database(path: Path, library: str, migrate: Migrate) -> None:
    """Put the library's empty database at `path`, whole or not at all."""
    template = _template(library)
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


def is_outdated(path: Path, library: str, revisions: Callable[[], list[str]]) -> bool:
    """`revisions` lists those that the installed release knows, the newest first."""
    if (found := revision(path)) == revision(_template(library)):
        return False
    if found not in (known := revisions()):
        raise InputError(
            f"{path} was written by a later release of {library} than the installed {version(library)}. "
            f"Upgrade it: pip install --upgrade {library.lower()}"
        )
    return found != known[0]


def upgrade_database(path: Path, library: str, migrate: Migrate, backups: Path) -> None:
    """A migration that stops halfway cannot be undone, so it runs on a copy."""
    with replacing(backup := backups / f"{path.stem}-{revision(path)}.db") as draft:
        _copy(path, draft)
    with tempfile.TemporaryDirectory(dir=backups) as folder:
        shutil.copyfile(backup, copy := Path(folder, path.name))
        try:
            migrate(copy)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise RunError(
                f"{library} {version(library)} could not migrate {path}, which is unchanged: {cause}"
            ) from None
        _copy(copy, path)


def _copy(source: Path, target: Path) -> None:
    """In one transaction, and with whatever is still in the write-ahead log."""
    with closing(sqlite3.connect(source, timeout=30)) as old, closing(sqlite3.connect(target, timeout=30)) as new:
        old.backup(new)
