"""The connection to MLflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mlflow
import sqlalchemy
from mlflow.exceptions import MlflowException

from schemas.errors import InputError, RunError, TrackingAway
from schemas.urls import hide_secrets
from tasks.tracking.databases import is_outdated, new_database, upgrade_database
from tasks.tracking.mlflow_internals import create_schema, schema_revisions, upgrade_schema
from tasks.tracking.sql import move_locations
from tasks.tracking.workspace import Workspace, sqlite_uri

_TEMPLATE_ARTIFACTS = "file:///foldwise-artifacts"
_LOGIN = "Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN."


def connect(workspace: Workspace) -> mlflow.MlflowClient:
    if not workspace.remote:
        _prepare_database(workspace)
    return mlflow.MlflowClient(workspace.tracking_uri, workspace.registry_uri)


def _prepare_database(workspace: Workspace) -> None:
    """Done before any client sees it, since MLflow would migrate some schemas in place, with no backup."""
    database = workspace.database
    if workspace.read_only:
        if database.exists() and is_outdated(database, "MLflow", schema_revisions):
            raise InputError(
                f"{database} was written by an earlier release of MLflow, and is read-only. "
                "Run `foldwise ui` once on a writable copy, which migrates it."
            )
        return
    workspace.follow_move()
    with workspace.lock("store"):
        if not database.exists():
            new_database(database, "MLflow", _create)
        elif is_outdated(database, "MLflow", schema_revisions):
            upgrade_database(database, "MLflow", lambda copy: upgrade_schema(sqlite_uri(copy)), workspace.backups)
        move_locations(database, _TEMPLATE_ARTIFACTS, workspace.artifacts.as_uri())


def _create(path: Path) -> None:
    create_schema(sqlite_uri(path), artifacts := path.parent.as_uri())
    move_locations(path, artifacts, _TEMPLATE_ARTIFACTS)


@contextmanager
def reaching(workspace: Workspace) -> Iterator[mlflow.MlflowClient]:
    """A client whose failures are worded, and marked where another try may help."""
    try:
        yield connect(workspace)
    except (MlflowException, sqlalchemy.exc.OperationalError) as error:
        raise worded(workspace, error) from None


def worded(workspace: Workspace, error: Exception, part: str = "MLflow") -> RunError:
    stores, cause = dict.fromkeys([workspace.tracking_uri, workspace.registry_uri]), " ".join(str(error).split())
    for uri in stores:
        cause = hide_secrets(uri, cause)
    place, code = f"{part} at {' and '.join(map(hide_secrets, stores))}", getattr(error, "error_code", "INTERNAL_ERROR")
    status = getattr(getattr(error, "response", None), "status_code", None)
    if code in ("UNAUTHENTICATED", "CUSTOMER_UNAUTHORIZED", "PERMISSION_DENIED") or status in (401, 403):
        return RunError(f"{place} refused the login. {_LOGIN} It said: {cause[:200]}")
    passing = code in ("INTERNAL_ERROR", "TEMPORARILY_UNAVAILABLE") and "is full" not in cause
    return (TrackingAway if passing else RunError)(f"{place} failed: {cause[:400]}")
