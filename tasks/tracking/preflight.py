"""What publishing will need of MLflow, tried before the training."""

import tempfile
from pathlib import Path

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
    with tempfile.TemporaryDirectory() as folder:
        (probe := Path(folder, ".foldwise-check")).write_text("Written to check that this store takes files.\n")
        try:
            upload(probe, place, workspace.tracking_uri)
        except Exception as error:  # each kind of store has errors of its own
            raise worded(workspace, error, "The artifact store of MLflow") from None
