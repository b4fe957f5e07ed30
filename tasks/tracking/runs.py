"""A parent run in MLflow, with its children, its artifacts and its registered model."""

import json
import re
import tempfile
import time
import unicodedata
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import mlflow
from filelock import FileLock, Timeout
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param
from mlflow.exceptions import MlflowException

from schemas.columns import Column
from schemas.errors import InputError
from tasks.tracking.client import reaching
from tasks.tracking.mlflow_internals import track_globally
from tasks.tracking.workspace import Workspace

_OWNER = "foldwise.owner"


class ParentRun:
    def __init__(
        self, client: mlflow.MlflowClient, experiment: str, name: str, owner: str, tags: dict[str, str]
    ) -> None:
        self._client, self.experiment, self._name, self._owner = client, experiment, name, owner
        self.id = client.create_run(experiment, run_name=name, tags={_OWNER: owner, **tags}).info.run_id

    def log(self, params: Mapping[str, Any], metrics: Mapping[str, float], files: Mapping[str, bytes]) -> None:
        self._log(self.id, params, metrics, {}, files)

    def tag(self, key: str, value: object) -> None:
        self._client.set_tag(self.id, key, str(value)[:5_000])

    def log_data(self, source: str, digest: str, rows: int, columns: dict[str, Column]) -> None:
        profile = json.dumps({"num_rows": rows, "num_elements": rows * len(columns)})
        types = [
            {"name": name, "type": "double" if column.kind == "numeric" else "string"}
            for name, column in columns.items()
        ]
        dataset = Dataset(
            self._name,
            digest[:32],
            "local",
            json.dumps({"uri": source}),
            json.dumps({"mlflow_colspec": types[:500]}),
            profile,
        )
        self._client.log_inputs(self.id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])])

    def child(
        self,
        label: str,
        status: str,
        reason: str | None,
        params: Mapping[str, Any],
        metrics: Mapping[str, float],
        series: Mapping[str, list[float]],
        files: Mapping[str, bytes],
    ) -> str:
        tags = {"mlflow.parentRunId": self.id, _OWNER: self._owner, "status": status} | (
            {"reason": reason} if reason else {}
        )
        run_id = self._client.create_run(self.experiment, run_name=label, tags=tags).info.run_id
        self._log(run_id, params, metrics, series, files)
        self._client.set_terminated(run_id, {"failed": "FAILED", "timed_out": "KILLED"}.get(status, "FINISHED"))
        return run_id

    def _log(
        self,
        run_id: str,
        params: Mapping[str, Any],
        metrics: Mapping[str, float],
        series: Mapping[str, list[float]],
        files: Mapping[str, bytes],
    ) -> None:
        now = int(time.time() * 1000)
        points = [Metric(_key(key), float(value), now, 0) for key, value in metrics.items()]
        for key, values in series.items():
            points += [Metric(key, values[step], now, step) for step in range(0, len(values), len(values) // 30 + 1)]
        named = {_key(key): str(value)[:5_000] for key, value in params.items()}
        self._client.log_batch(run_id, points, [Param(key, value) for key, value in named.items()])
        if files:
            with tempfile.TemporaryDirectory() as folder:
                for name, content in files.items():
                    (path := Path(folder, name)).parent.mkdir(exist_ok=True)
                    path.write_bytes(content)
                self._client.log_artifacts(run_id, folder)

    def register(self, write: Callable[[Path, str], None]) -> tuple[int, str]:
        """Log a new version, and return its number and URI. `write` gets the model's folder and its id."""
        logged = self._client.create_logged_model(
            self.experiment, "model", source_run_id=self.id, model_type="foldwise"
        )
        with tempfile.TemporaryDirectory() as folder:
            write(saved := Path(folder, "model"), logged.model_id)
            self._client.log_model_artifacts(logged.model_id, str(saved))
        self._client.finalize_logged_model(logged.model_id, "READY")
        self._client.log_outputs(self.id, [mlflow.entities.LoggedModelOutput(logged.model_id, 0)])
        with suppress(MlflowException):  # it exists; any other fault shows in the next call
            self._client.create_registered_model(self._name)
        track_globally(self._client.tracking_uri)
        version = int(
            self._client.create_model_version(self._name, logged.model_uri, self.id, model_id=logged.model_id).version
        )
        return version, f"models:/{self._name}/{version}" if re.fullmatch(
            r"[\w .()-]+", self._name
        ) else logged.model_uri

    def describe_version(self, version: int, description: str, tags: Mapping[str, object]) -> None:
        self._client.update_model_version(self._name, str(version), description[:5_000])
        for key, value in tags.items():
            self._client.set_model_version_tag(self._name, str(version), _key(key), str(value)[:5_000])


def _key(text: str) -> str:
    return re.sub(r"[^\w.\- ]", "_", unicodedata.normalize("NFC", text))[:250]


def open_experiment(workspace: Workspace, name: str) -> str:
    with workspace.lock("experiment", name), reaching(workspace) as client:
        if (experiment := client.get_experiment_by_name(name)) is None:
            place = None if workspace.remote else (workspace.artifacts / uuid.uuid4().hex[:12]).as_uri()
            return client.create_experiment(name, place, {"mlflow.experimentKind": "custom_model_development"})
    if experiment.lifecycle_stage != "active":
        raise InputError(f"The experiment {name!r} is in MLflow's bin. Restore it there, or pick another --name.")
    return experiment.experiment_id


@contextmanager
def parent_run(workspace: Workspace, name: str, tags: dict[str, str]) -> Iterator[ParentRun]:
    """A lock that dies with the process marks its runs, so that the next process can close what a kill left open."""
    close_abandoned(workspace)
    experiment, owner = open_experiment(workspace, name), uuid.uuid4().hex
    marker = workspace.root / "running" / f"{experiment}-{owner}"
    with FileLock(marker), reaching(workspace) as client:
        try:
            yield (run := ParentRun(client, experiment, name, owner, tags))
        except BaseException as error:
            with suppress(Exception):
                _close(client, marker, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        client.set_terminated(run.id)
        marker.unlink()


def close_abandoned(workspace: Workspace) -> None:
    for marker in workspace.root.glob("running/*"):
        with suppress(Timeout), FileLock(marker, timeout=0), reaching(workspace) as client:
            _close(client, marker, "KILLED")


def _close(client: mlflow.MlflowClient, marker: Path, status: str) -> None:
    experiment, owner = marker.name.split("-")
    for run in client.search_runs([experiment], f"tags.`{_OWNER}` = '{owner}' and attributes.status = 'RUNNING'"):
        client.set_terminated(run.info.run_id, status)
    marker.unlink(missing_ok=True)
