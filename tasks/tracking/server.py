"""MLflow's own servers, on loopback: its UI, and its scoring server."""

import os
import socket

import uvicorn

from tasks.scoring.package import SavedModel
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


def serve_model(saved: SavedModel, listener: socket.socket) -> None:
    import mlflow
    from mlflow.exceptions import MlflowException
    from mlflow.pyfunc import PyFuncModel, scoring_server

    model = saved.model
    model.strict = True

    class Worded:
        """The scoring server hides the message of any error that is not MLflow's own."""

        def predict(self, rows: object, params: object = None) -> object:
            try:
                return model.predict(rows)
            except ValueError as error:
                raise MlflowException.invalid_parameter_value(str(error)) from None

    # Without the signature, a missing column is the model's to name, and names match as they do in `predict`.
    description = mlflow.models.Model.load(str(saved.folder))
    description.signature = None
    app = scoring_server.init(PyFuncModel(description, Worded()))
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
