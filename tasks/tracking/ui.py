"""MLflow's UI, on loopback."""

import socket

import uvicorn

from tasks.tracking.client import connect
from tasks.tracking.cross_links import CrossLinks
from tasks.tracking.mlflow_internals import ui_app
from tasks.tracking.workspace import Workspace


def serve_ui(workspace: Workspace, listener: socket.socket) -> None:
    connect(workspace)
    app = ui_app(workspace.tracking_uri, workspace.registry_uri, workspace.artifacts.as_uri())
    uvicorn.Server(uvicorn.Config(CrossLinks(app, workspace, "prefect"), log_level="error")).run([listener])
