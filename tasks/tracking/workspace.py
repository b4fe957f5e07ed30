"""The workspace folder: its layout, its locks, and following it when it is moved or copied."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from schemas.errors import InputError
from tasks.runtime.files import write_whole
from tasks.runtime.versions import digest

WORKSPACE_FORMAT = 1
# MLflow stores absolute locations, and has no call that changes them.
_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.root = folder.expanduser().resolve()
        self.database, self.artifacts = self.root / "mlflow.db", self.root / "artifacts"
        self.fits, self.reports, self.prefect = self.root / "fits", self.root / "reports", self.root / "prefect"
        uri = os.environ.get("MLFLOW_TRACKING_URI", "")
        self.remote = uri if uri and Path(uri.removeprefix("sqlite:///")).resolve() != self.database else None

    @classmethod
    def existing(cls, folder: Path) -> "Workspace":
        """For commands that only use what is there: a mistyped path must not become a new workspace."""
        workspace = cls(folder)
        if not workspace.remote:
            if not workspace.database.exists():
                raise InputError(
                    f"There is no workspace at {workspace.root}. Run `foldwise run` first, or set --workspace."
                )
            workspace._follow_move()
        return workspace

    @classmethod
    def open(cls, folder: Path) -> "Workspace":
        workspace = cls(folder)
        try:
            (workspace.root / "locks").mkdir(parents=True, exist_ok=True)
        except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
            raise InputError(
                f"Cannot use {workspace.root} as a workspace: {error.strerror}. Set --workspace."
            ) from None
        workspace._follow_move()
        return workspace

    @property
    def tracking_uri(self) -> str:
        return self.remote or sqlite_uri(self.database)

    def last_result(self, name: str) -> Path:
        return self.root / "results" / f"{digest(name, self.remote)}.json"

    def lock(self, *purpose: str) -> BaseFileLock:
        return FileLock(self.root / "locks" / f"{purpose[0]}-{digest(*purpose)}.lock")

    @contextmanager
    def announcing(self, server: str, port: int) -> Iterator[None]:
        """Offer a server to other processes. The lock dies with its holder, so a stale port is never used."""
        write_whole(self.root / "locks" / f"{server}.port", str(port))
        with self.lock("server", server):
            yield

    def live_port(self, server: str) -> int | None:
        # One asker at a time, or one could take another's brief hold for a server's.
        with self.lock("asking"), suppress(Timeout), self.lock("server", server).acquire(timeout=0):
            return None
        return int((self.root / "locks" / f"{server}.port").read_text())

    def query(self, sql: str, *values: object) -> list[tuple]:
        if not self.database.exists():
            return []
        with closing(sqlite3.connect(self.database, timeout=30)) as connection:
            return connection.execute(sql, values).fetchall()

    def _follow_move(self) -> None:
        marker, here = self.root / "workspace.json", self.artifacts.as_uri()
        if self._recorded(marker) == here:
            return
        with self.lock("store"):
            if (before := self._recorded(marker)) not in (None, here) and self.database.exists():
                move_locations(self.database, str(before), here)
            write_whole(marker, json.dumps({"format": WORKSPACE_FORMAT, "artifacts": here}))

    def _recorded(self, marker: Path) -> str | None:
        if not marker.exists():
            return None
        content = json.loads(marker.read_text())
        if content["format"] > WORKSPACE_FORMAT:
            raise InputError(f"The workspace {self.root} was made by a later release. Upgrade Foldwise.")
        return content["artifacts"]


def sqlite_uri(path: Path, driver: str = "") -> str:
    return f"sqlite{driver}:///" + str(path).replace("%", "%25").replace("?", "%3F")


def move_locations(database: Path, before: str, after: str) -> None:
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        for table, column in _LOCATIONS.items():
            connection.execute(
                f"update {table} set {column} = ?2 || substr({column}, length(?1) + 1) "
                f"where substr({column}, 1, length(?1) + 1) = ?1 || '/'",
                (before, after),
            )
