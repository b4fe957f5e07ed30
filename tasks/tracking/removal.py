"""Removing a version: its entry in the registry, its model's files, and the files of its runs."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from mlflow.exceptions import MlflowException

from tasks.tracking.champions import keep_changes
from tasks.tracking.client import reaching
from tasks.tracking.mlflow_internals import delete_artifacts
from tasks.tracking.registry import location
from tasks.tracking.runs import OWNER
from tasks.tracking.sql import Version
from tasks.tracking.workspace import Workspace


@dataclass(frozen=True)
class Footprint:
    model_id: str | None
    local: list[Path]
    remote: list[str]

    @property
    def bytes(self) -> int | None:
        files = (file for path in self.local for file in (path, *path.rglob("*")) if file.is_file())
        return None if self.remote else sum(file.stat().st_size for file in files)


def aliases(workspace: Workspace, name: str) -> dict[str, int]:
    with reaching(workspace) as client:
        return {alias: int(version) for alias, version in client.get_registered_model(name).aliases.items()}


def footprint(workspace: Workspace, name: str, version: Version) -> Footprint | None:
    """None for a version that no run of Foldwise registered under this name: its files may be another's too."""
    if version.run_id is None:
        return None
    with reaching(workspace) as client:
        try:
            run = client.get_run(version.run_id)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise
        if OWNER not in run.data.tags or client.get_experiment(run.info.experiment_id).name != name:
            return None
        children = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{version.run_id}'")
        places = [one.info.artifact_uri for one in (run, *children)]
        # Someone may have registered the same model again, under another name.
        alone = len(client.search_model_versions(f"run_id = '{version.run_id}'")) == 1
        places += [location(workspace, name, version.number)] * alone
        models = run.outputs.model_outputs if run.outputs and alone else []
    places = [workspace.located(place) for place in places if place]
    local = [Path(url2pathname(urlparse(place).path)) for place in places if urlparse(place).scheme in ("", "file")]
    remote = [place for place in places if urlparse(place).scheme not in ("", "file")]
    return Footprint(
        models[0].model_id if models else None, [*local, *workspace.reports.glob(f"{version.run_id}*")], remote
    )


def remove_version(workspace: Workspace, name: str, version: Version, files: Footprint) -> None:
    """The entry goes first, so that no version is left without its files. The runs keep their params and metrics."""
    keep_changes(workspace, name, version)
    with reaching(workspace) as client:
        client.delete_model_version(name, str(version.number))
        if files.model_id:
            with suppress(MlflowException):  # it was deleted by hand
                client.delete_logged_model(files.model_id)
        for place in files.remote:
            delete_artifacts(place, workspace.tracking_uri)
    for path in files.local:
        if path.is_dir():
            shutil.rmtree(path)
            with suppress(OSError):
                path.parent.rmdir()
        else:
            path.unlink(missing_ok=True)
