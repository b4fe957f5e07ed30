"""A server's own process: `python -m foldwise.server KIND WORKSPACE SOCKET PARENT`."""

import gc
import os
import socket
import sys
from pathlib import Path

from foldwise import prefect_internals
from foldwise.packages import pin_packages

_ALWAYS = {
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
    "PREFECT_SERVER_DATABASE_CONNECTION_TIMEOUT": "60",
    "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
}


def _migrate(database: Path) -> None:
    """In a process of its own, since Prefect keeps its first database for good."""
    import subprocess

    from tasks.tracking.workspace import sqlite_uri

    url = {"PREFECT_SERVER_DATABASE_CONNECTION_URL": sqlite_uri(database, "+aiosqlite")}
    subprocess.run(
        [sys.executable, "-P", "-m", "foldwise.server", "migrate", "", "", str(os.getpid())],
        env=os.environ | url,
        check=True,
    )


def _serve_prefect(root: Path, listener: socket.socket, for_one_run: bool) -> None:
    from tasks.tracking.cross_links import CrossLinks
    from tasks.tracking.databases import is_outdated, new_database, upgrade_database
    from tasks.tracking.workspace import Workspace, sqlite_uri

    workspace = Workspace(root)
    database = workspace.prefect / "prefect.db"
    os.environ.update(_ALWAYS)
    os.environ["PREFECT_SERVER_API_AUTH_STRING"] = os.environ["PREFECT_API_AUTH_STRING"]
    os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = sqlite_uri(database, "+aiosqlite")
    os.environ["PREFECT_SERVER_UI_STATIC_DIRECTORY"] = str(workspace.prefect / "ui")
    os.environ["PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED"] = str(not for_one_run)
    with workspace.lock("prefect"):
        if not database.exists():
            new_database(database, "Prefect", _migrate)
        elif is_outdated(database, "Prefect", prefect_internals.schema_revisions):
            upgrade_database(database, "Prefect", _migrate, workspace.backups)

    import uvicorn

    app = CrossLinks(prefect_internals.server_app(for_one_run), workspace, "mlflow")
    gc.freeze()
    gc.enable()
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=600)).run([listener])


def main(kind: str, root: str, descriptor: str, parent: str) -> None:
    from tasks.runtime.processes import die_with

    die_with(int(parent))
    gc.disable()
    if kind == "migrate":
        prefect_internals.migrate_database()
        os._exit(0)
    listener = socket.socket(fileno=int(descriptor))
    if kind == "mlflow":
        from tasks.tracking.ui import serve_ui
        from tasks.tracking.workspace import Workspace

        gc.enable()
        serve_ui(Workspace.open(Path(root)), listener)
    else:
        _serve_prefect(Path(root), listener, for_one_run=kind == "prefect-run")


if __name__ == "__main__":
    pin_packages()
    from schemas.errors import InputError, RunError

    try:
        main(*sys.argv[1:])
    except (InputError, RunError) as error:
        sys.exit(str(error))  # the log's last line, which the command shows
