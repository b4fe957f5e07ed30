"""A parent run in MLflow, with its children, its artifacts and its registered model."""

import json
import re
import tempfile
import time
import unicodedata
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import mlflow
from filelock import FileLock, Timeout
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run
from mlflow.exceptions import MlflowException

from schemas.columns import Column
from schemas.errors import InputError
from tasks.runtime.versions import digest
from tasks.tracking.client import reaching
from tasks.tracking.mlflow_internals import track_globally
from tasks.tracking.registry import champion_version
from tasks.tracking.runs_view import save_view
from tasks.tracking.workspace import Workspace

OWNER, _DECISION, _PARENT = "foldwise.owner", "foldwise.decision", "mlflow.parentRunId"


@dataclass(frozen=True)
class Child:
    label: str
    status: str
    reason: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    series: Mapping[str, list[float]] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    seconds: float = 0.0  # of work, which MLflow shows as its duration


class ParentRun:
    def __init__(
        self,
        workspace: Workspace,
        client: mlflow.MlflowClient,
        experiment: str,
        name: str,
        owner: str,
        tags: dict[str, str],
    ) -> None:
        """Takes up the run of an earlier try by the same owner, if there is one, without its children."""
        self._workspace, self._client, self.experiment = workspace, client, experiment
        self._name, self._owner = name, owner
        # It is logged at the end of its flow run, but lasts as long.
        began = datetime.fromisoformat(tags["prefect.start_time"]) if "prefect.start_time" in tags else datetime.now()
        self._start = int(began.timestamp() * 1000)
        earlier = _owned(client, experiment, owner)
        parents = [run.info.run_id for run in earlier if _PARENT not in run.data.tags]
        self.id = (
            parents[0]
            if parents
            else client.create_run(experiment, self._start, run_name=name, tags={OWNER: owner, **tags}).info.run_id
        )
        self._delete_others(earlier)
        if parents:
            client.update_run(self.id, "RUNNING")

    def _delete_others(self, runs: list[Run]) -> None:
        for run in runs:
            if run.info.run_id != self.id:
                self._client.delete_run(run.info.run_id)

    def finish(self) -> None:
        # MLflow's client sends a request again when its answer is lost, which leaves a twin that nothing ends.
        self._delete_others(_owned(self._client, self.experiment, self._owner, "RUNNING"))
        self._client.set_terminated(self.id)

    def keep_decision(self, decision: Mapping[str, Any]) -> None:
        """Call before moving the alias."""
        self._client.set_tag(self.id, _DECISION, json.dumps(decision, ensure_ascii=False))

    def decision_in_force(self) -> dict[str, Any] | None:
        """That of an earlier try which made this run's version the champion: it must not be compared with itself."""
        kept = self._client.get_run(self.id).data.tags.get(_DECISION)
        if kept and champion_version(self._workspace, self._name) in [int(own.version) for own in self._versions()]:
            return json.loads(kept)
        return None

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

    def present(self, title: str, description: str, columns: Iterable[tuple[str, str]]) -> None:
        """Its name and description, and the columns that the experiment's table of runs opens with."""
        self._client.update_run(self.id, name=title[:250])
        self.tag("mlflow.note.content", description)
        save_view(self._client, self.experiment, columns)

    def add_children(self, children: Sequence[Child]) -> list[str]:
        """Their ids. MLflow lists the latest first, so their starts are a millisecond apart, in reverse order."""
        return [self._add_child(child, self._start + len(children) - place) for place, child in enumerate(children)]

    def _add_child(self, child: Child, start: int) -> str:
        tags = {_PARENT: self.id, OWNER: self._owner, "status": child.status}
        tags |= {_key(key): text[:5_000] for key, text in {"reason": child.reason, **child.tags}.items() if text}
        run_id = self._client.create_run(self.experiment, start, tags, child.label).info.run_id
        self._log(run_id, child.params, child.metrics, child.series, child.files)
        status = {"failed": "FAILED", "timed_out": "KILLED"}.get(child.status, "FINISHED")
        self._client.set_terminated(run_id, status, start + round(1000 * child.seconds))
        return run_id

    def log_scores(self, scores: Mapping[str, float]) -> None:
        """As the run's metrics and its model's too, which is where the registry finds those of a version."""
        now, model = int(time.time() * 1000), self._client.get_run(self.id).outputs.model_outputs[-1].model_id
        self._client.log_batch(self.id, [Metric(key, score, now, 0, model_id=model) for key, score in scores.items()])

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
            points += [Metric(key, values[step], now, step) for step in range(len(values))[:: -(len(values) // 30 + 1)]]
        named = {_key(key): str(value)[:5_000] for key, value in params.items()}
        self._client.log_batch(run_id, points, [Param(key, value) for key, value in named.items()])
        if files:
            with tempfile.TemporaryDirectory() as folder:
                for name, content in files.items():
                    (path := Path(folder, name)).parent.mkdir(exist_ok=True)
                    path.write_bytes(content)
                self._client.log_artifacts(run_id, folder)

    def register(self, write: Callable[[Path, str], None]) -> tuple[int, str]:
        """The number and URI of the run's one version. `write` gets the model's folder and its id."""
        if not self._versions():
            self._add_version(write)
        kept, *twins = self._versions()
        for twin in twins:
            self._client.delete_model_version(self._name, twin.version)
        plain = re.fullmatch(r"[\w .()-]+", self._name)
        return int(kept.version), f"models:/{self._name}/{kept.version}" if plain else kept.source

    def _versions(self) -> list[Any]:
        return sorted(self._client.search_model_versions(f"run_id = '{self.id}'"), key=lambda one: int(one.version))

    def _add_version(self, write: Callable[[Path, str], None]) -> None:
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
        # A registry elsewhere cannot look up a logged model.
        apart = self._workspace.registry_uri != self._workspace.tracking_uri
        source, model_id = (logged.artifact_location, None) if apart else (logged.model_uri, logged.model_id)
        self._client.create_model_version(self._name, source, self.id, model_id=model_id)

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
    """A lock that dies with the process marks its runs, so that the next process can close what a kill left open.

    Every try within one attempt of a flow run gets the same run, and so the same version.
    """
    close_abandoned(workspace)
    experiment = open_experiment(workspace, name)
    owner = digest(tags.get("prefect.flow_run_id") or uuid.uuid4().hex, tags.get("prefect.run_count"))
    marker = workspace.root / "running" / f"{experiment}-{owner}"
    with FileLock(marker), reaching(workspace) as client:
        try:
            yield (run := ParentRun(workspace, client, experiment, name, owner, tags))
        except BaseException as error:
            with suppress(Exception):
                _close(client, marker, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        run.finish()
        marker.unlink()


def close_abandoned(workspace: Workspace) -> None:
    for marker in workspace.root.glob("running/*"):
        with suppress(Timeout), FileLock(marker, timeout=0), reaching(workspace) as client:
            _close(client, marker, "KILLED")


def _close(client: mlflow.MlflowClient, marker: Path, status: str) -> None:
    experiment, owner = marker.name.split("-")
    for run in _owned(client, experiment, owner, "RUNNING"):
        client.set_terminated(run.info.run_id, status)
    marker.unlink(missing_ok=True)


def _owned(client: mlflow.MlflowClient, experiment: str, owner: str, status: str | None = None) -> list[Run]:
    """The newest first."""
    wanted = f"tags.`{OWNER}` = '{owner}'" + (f" and attributes.status = '{status}'" if status else "")
    return client.search_runs([experiment], wanted, max_results=50_000)
