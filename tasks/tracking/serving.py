"""MLflow's scoring server, on loopback."""

import socket

import uvicorn

from tasks.tracking.saved_model import SavedModel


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
