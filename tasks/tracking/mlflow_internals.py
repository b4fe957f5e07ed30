"""Every use of MLflow beyond its documented interface. Check each before widening its bounds in pyproject.toml."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import mlflow


def create_schema(uri: str, artifacts: str) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(uri, artifacts).engine.dispose()


def upgrade_schema(uri: str) -> None:
    """What `mlflow db upgrade` runs."""
    from mlflow.db import upgrade

    upgrade.callback(uri)


@cache
def schema_revisions() -> list[str]:
    """The newest first."""
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(Path(mlflow.__file__).parent / "store" / "db_migrations")
    return [script.revision for script in scripts.walk_revisions()]


def track_globally(uri: str) -> None:
    """A SQL registry finds a logged model through MLflow's global setting, not through the client that calls it."""
    variable = os.environ.get("MLFLOW_TRACKING_URI")
    mlflow.set_tracking_uri(uri)
    # The setting also writes the variable, by which a workspace would take its own store for a remote one.
    if variable is None:
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    else:
        os.environ["MLFLOW_TRACKING_URI"] = variable


def upload(file: Path, location: str, tracking_uri: str) -> None:
    """To an artifact location that belongs to no run."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    get_artifact_repository(location, tracking_uri=tracking_uri).log_artifact(str(file))


def ui_app(tracking_uri: str, registry_uri: str, artifacts: str) -> Any:
    """One process with no job runners, where `mlflow ui` starts sixteen."""
    from mlflow.server import constants

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = tracking_uri
    os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = registry_uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = artifacts
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    from mlflow.server.fastapi_app import create_fastapi_app

    return create_fastapi_app()


def warm_up() -> None:
    """The slow imports of saving a model."""
    for module in ("mlflow.store.tracking.sqlalchemy_store", "mlflow.pyfunc"):
        import_module(module)


@contextmanager
def unchecked_requirements() -> Iterator[None]:
    """For pins that were just read from this environment. To check them, MLflow lists every installed file."""
    from mlflow.utils import environment

    check = environment.warn_dependency_requirement_mismatches
    environment.warn_dependency_requirement_mismatches = lambda requirements: None
    try:
        yield
    finally:
        environment.warn_dependency_requirement_mismatches = check


def delete_artifacts(place: str, tracking_uri: str) -> None:
    """What `mlflow gc` does, for which the client has no call."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    get_artifact_repository(place, tracking_uri).delete_artifacts()
