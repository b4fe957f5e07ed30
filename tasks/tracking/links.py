"""Where a workspace's UIs are, or will be once `foldwise ui` is up."""

import os

from schemas.urls import without_login
from tasks.tracking.workspace import Workspace

MLFLOW_PORT, PREFECT_PORT = 5000, 4200


def live_address(workspace: Workspace, server: str) -> str | None:
    """Of `mlflow` or `prefect`: the user's own server, or the workspace's if that is up."""
    if server == "mlflow" and workspace.remote and workspace.remote.startswith("http"):
        return without_login(workspace.remote)
    is_users = server == "prefect" and os.environ.get("PREFECT_HOME") != str(workspace.prefect)
    if is_users and (api := os.environ.get("PREFECT_API_URL")):
        return without_login(api).removesuffix("/api")
    port = workspace.live_port(server)
    return f"http://127.0.0.1:{port}" if port else None


def mlflow_address(workspace: Workspace) -> str:
    return live_address(workspace, "mlflow") or f"http://127.0.0.1:{MLFLOW_PORT}"


def prefect_address(workspace: Workspace) -> str:
    return live_address(workspace, "prefect") or f"http://127.0.0.1:{PREFECT_PORT}"
