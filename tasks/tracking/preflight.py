"""What publishing will need of MLflow, tried before the training."""

import tempfile
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from schemas.errors import RunError
from tasks.tracking.client import reaching, worded
from tasks.tracking.mlflow_internals import upload
from tasks.tracking.runs import open_experiment
from tasks.tracking.workspace import Workspace


def check_publishing(workspace: Workspace, name: str) -> None:
    experiment = open_experiment(workspace, name)
    if not workspace.remote:
        return
    with reaching(workspace) as client:
        place = client.get_experiment(experiment).artifact_location
        client.set_experiment_tag(experiment, "foldwise.checked", "true")  # a login may be allowed only to read
        _check_release(client, experiment)
    with tempfile.TemporaryDirectory() as folder:
        (probe := Path(folder, ".foldwise-check")).write_text("Written to check that this store takes files.\n")
        try:
            upload(probe, place, workspace.tracking_uri)
        except Exception as error:  # each kind of store has errors of its own
            raise worded(workspace, error, "The artifact store of MLflow") from None


def _check_release(client: MlflowClient, experiment: str) -> None:
    """Models are saved as logged models, which came with MLflow 3."""
    try:
        client.search_logged_models([experiment], max_results=1)
    except MlflowException as error:
        if error.error_code == "ENDPOINT_NOT_FOUND":
            raise RunError(
                "The MLflow server is too old to store Foldwise's models. It needs MLflow 3.0 or later."
            ) from None
        raise
