"""The workspace folder: its layout, its locks, and following it when it is moved or copied."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from filelock import BaseFileLock, FileLock, Timeout

from schemas.errors import InputError
from tasks.runtime.files import write_whole
from tasks.runtime.versions import digest
from tasks.tracking.sql import move_locations

WORKSPACE_FORMAT = 1


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.root = folder.expanduser().resolve()
        self.database, self.artifacts = self.root / "mlflow.db", self.root / "artifacts"
        self.fits, self.reports, self.prefect = self.root / "fits", self.root / "reports", self.root / "prefect"
        self.backups, self._marker = self.root / "backups", self.root / "workspace.json"
        self.remote = self._other_store("MLFLOW_TRACKING_URI")
        self.tracking_uri = self.remote or sqlite_uri(self.database)
        self.registry_uri = self.tracking_uri
        if os.environ.get("MLFLOW_REGISTRY_URI"):
            self.registry_uri = self._other_store("MLFLOW_REGISTRY_URI") or sqlite_uri(self.database)
        # Read before any location is, so that another process which follows a move meanwhile does no harm.
        self._artifacts_were = self._recorded()

    @classmethod
    def existing(cls, folder: Path) -> Workspace:
        """For commands that only use what is there. It writes nothing, so the folder may be read-only."""
        workspace = cls(folder)
        if workspace.is_local and not workspace.database.exists():
            raise workspace._absent()
        return workspace

    @classmethod
    def open(cls, folder: Path, create: bool = True) -> Workspace:
        workspace = cls(folder)
        if not (create or workspace._marker.exists() or workspace.database.exists()):
            raise workspace._absent()
        try:
            (workspace.root / "locks").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot use {workspace.root} as a workspace: {error.strerror}. Set --workspace."
            ) from None
        workspace.follow_move()
        return workspace

    @property
    def is_local(self) -> bool:
        """Whether both the runs and the registry are in this folder."""
        return self.tracking_uri == self.registry_uri and not self.remote

    @property
    def read_only(self) -> bool:
        return self.root.exists() and not os.access(self.root, os.W_OK)

    def last_result(self, name: str) -> Path:
        return self.root / "results" / f"{digest(name, self.remote)}.json"

    def schedule_file(self, pipeline: Path, suffix: str) -> Path:
        """Named by the way from here to the pipeline file, which stays the same when both are moved."""
        return self.root / "schedules" / f"{digest(os.path.relpath(pipeline.resolve(), self.root))}{suffix}"

    def lock(self, *purpose: str) -> BaseFileLock:
        if self.read_only:
            raise InputError(f"The workspace {self.root} is read-only, which serves only `predict` and `serve`.")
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

    def located(self, uri: str) -> str:
        """Where a stored location is now, also in a folder that was moved and has not been written to since."""
        if self._artifacts_were and uri.startswith(f"{self._artifacts_were}/"):
            return self.artifacts.as_uri() + uri.removeprefix(self._artifacts_were)
        return uri

    def follow_move(self) -> None:
        with self.lock("store"):
            if (before := self._recorded()) == (here := self.artifacts.as_uri()):
                return
            if before and self.database.exists():
                move_locations(self.database, before, here)
            write_whole(self._marker, json.dumps({"format": WORKSPACE_FORMAT, "artifacts": here}))

    def _recorded(self) -> str | None:
        if not os.path.exists(self._marker):
            return None
        content = json.loads(self._marker.read_text())
        if content["format"] > WORKSPACE_FORMAT:
            raise InputError(f"The workspace {self.root} was made by a later release. Upgrade Foldwise.")
        return content["artifacts"]

    def _other_store(self, variable: str) -> str | None:
        uri = os.environ.get(variable, "")
        return uri if uri and Path(unquote(uri.removeprefix("sqlite:///"))).resolve() != self.database else None

    def _absent(self) -> InputError:
        return InputError(f"There is no workspace at {self.root}. Run `foldwise run` first, or set --workspace.")


def sqlite_uri(path: Path, driver: str = "") -> str:
    return f"sqlite{driver}:///" + str(path).replace("%", "%25").replace("?", "%3F")
