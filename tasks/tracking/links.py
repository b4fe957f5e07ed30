"""Where a workspace's UIs are, or will be once `foldwise ui` is up."""

import os

from schemas.urls import without_login
from tasks.tracking.workspace import Workspace

MLFLOW_PORT, PREFECT_PORT = 5000, 4200


def mlflow_address(workspace: Workspace) -> str:
    if workspace.remote and workspace.remote.startswith("http"):
        return without_login(workspace.remote)
    return f"http://127.0.0.1:{workspace.live_port('mlflow') or MLFLOW_PORT}"


def prefect_address(workspace: Workspace) -> str:
    if os.environ.get("PREFECT_HOME") != str(workspace.prefect) and (api := os.environ.get("PREFECT_API_URL")):
        return without_login(api).removesuffix("/api")
    return f"http://127.0.0.1:{workspace.live_port('prefect') or PREFECT_PORT}"
