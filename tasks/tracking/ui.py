"""MLflow's UI, on loopback."""

import os
import socket

import uvicorn

from tasks.tracking.workspace import Workspace


def serve_ui(workspace: Workspace, listener: socket.socket) -> None:
    """One process with no job runners, where `mlflow ui` starts sixteen."""
    from mlflow.server import constants

    from tasks.tracking.client import connect

    connect(workspace)
    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = (
        workspace.tracking_uri
    )
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = workspace.artifacts.as_uri()
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    from mlflow.server.fastapi_app import create_fastapi_app

    uvicorn.Server(uvicorn.Config(create_fastapi_app(), log_level="error")).run([listener])
