"""The connection to MLflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import mlflow
import sqlalchemy
from mlflow.exceptions import MlflowException

from schemas.errors import RunError, TrackingAway
from schemas.urls import hide_secrets
from tasks.tracking.empty_databases import new_database
from tasks.tracking.workspace import Workspace, move_locations, sqlite_uri

_TEMPLATE_ARTIFACTS = "file:///foldwise-artifacts"


def connect(workspace: Workspace) -> mlflow.MlflowClient:
    if not workspace.remote:
        with workspace.lock("store"):
            if not workspace.database.exists():
                new_database(workspace.database, "mlflow", _migrate)
            move_locations(workspace.database, _TEMPLATE_ARTIFACTS, workspace.artifacts.as_uri())
    return mlflow.MlflowClient(workspace.tracking_uri, workspace.tracking_uri)


def _migrate(path: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    store = SqlAlchemyStore(sqlite_uri(path), path.parent.as_uri())
    with store.engine.begin() as connection:
        connection.execute(
            sqlalchemy.text("update experiments set artifact_location = :place"), {"place": f"{_TEMPLATE_ARTIFACTS}/0"}
        )
    store.engine.dispose()


@contextmanager
def reaching(workspace: Workspace) -> Iterator[mlflow.MlflowClient]:
    """A client whose failures are worded, and marked where another try may help."""
    try:
        yield connect(workspace)
    except (MlflowException, sqlalchemy.exc.OperationalError) as error:
        cause = hide_secrets(workspace.tracking_uri, " ".join(str(error).split()))[:400]
        passing = (
            getattr(error, "error_code", "INTERNAL_ERROR") in ("INTERNAL_ERROR", "TEMPORARILY_UNAVAILABLE")
            and "is full" not in cause
        )
        raise (TrackingAway if passing else RunError)(
            f"MLflow at {hide_secrets(workspace.tracking_uri)} failed: {cause}"
        ) from None


def warm_up() -> None:
    """Do ahead of time the slow first steps of saving a model."""
    for module in ("mlflow.store.tracking.sqlalchemy_store", "mlflow.pyfunc"):
        import_module(module)
    # Its first call lists every installed package, for saving a model to reuse.
    import_module("mlflow.utils.requirements_utils").warn_dependency_requirement_mismatches(["mlflow"])
