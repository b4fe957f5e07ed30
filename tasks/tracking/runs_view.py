"""The view that MLflow's table of runs opens with. Its own default shows no score."""

import json
from collections.abc import Iterable

import mlflow

from tasks.tracking.client import reaching
from tasks.tracking.workspace import Workspace

_CLASSIC = "workflowType=machine_learning"  # without it, MLflow opens its GenAI overview
EXPERIMENTS_PAGE = f"/#/experiments?{_CLASSIC}"
_VIEW = "foldwise"
_TAG = f"mlflow.sharedViewState.{_VIEW}"  # where the UI's Share button keeps a view


def save_view(client: mlflow.MlflowClient, experiment: str, columns: Iterable[tuple[str, str]]) -> None:
    """Each column is a kind (metrics, params or tags) and a key."""
    selected = ["attributes.`Duration`", *(f"{kind}.`{key}`" for kind, key in columns)]
    client.set_experiment_tag(experiment, _TAG, json.dumps({"selectedColumns": selected}))


def runs_page(workspace: Workspace, experiment: str) -> str:
    """The part of its address after the server's."""
    with reaching(workspace) as client:
        view = f"&viewStateShareKey={_VIEW}" if _TAG in client.get_experiment(experiment).tags else ""
    return f"/#/experiments/{experiment}/runs?{_CLASSIC}{view}"
