"""Registered models. A local workspace is read with SQL, since importing MLflow takes longer than most scoring."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from schemas.errors import InputError, listed, unknown
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.workspace import Workspace

CHAMPION = "champion"
_LIVE = "current_stage != 'Deleted_Internal'"


def _ask(workspace: Workspace, question: Callable[[Any], Any]) -> Any:
    """A remote registry's answer; None where the thing asked about does not exist."""
    from tasks.tracking.client import reaching

    with reaching(workspace) as client:
        try:
            return question(client)
        except Exception as error:
            if getattr(error, "error_code", None) == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise


def check_store(workspace: Workspace, name: str) -> None:
    """A store that cannot be used should say so before the training, not after."""
    binned = "select 1 from experiments where name = ? and lifecycle_stage != 'active'"
    if workspace.remote or workspace.query(binned, name):
        from tasks.tracking.runs import open_experiment

        open_experiment(workspace, name)


def champion_version(workspace: Workspace, name: str) -> int | None:
    if workspace.remote:
        version = _ask(workspace, lambda client: client.get_registered_model(name).aliases.get(CHAMPION))
        return None if version is None else int(version)
    rows = workspace.query("select version from registered_model_aliases where name = ? and alias = ?", name, CHAMPION)
    return int(rows[0][0]) if rows else None


def model_names(workspace: Workspace) -> list[str]:
    if workspace.remote:
        return [
            model.name for model in _ask(workspace, lambda client: client.search_registered_models(max_results=1000))
        ]
    return [name for (name,) in workspace.query("select name from registered_models order by name")]


def location(workspace: Workspace, name: str, version: int) -> str | None:
    """Where a version's files are; None if there is no such version."""
    if workspace.remote:
        return _ask(workspace, lambda client: client.get_model_version_download_uri(name, str(version)))
    rows = workspace.query(
        f"select storage_location from model_versions where name = ? and version = ? and {_LIVE}", name, version
    )
    return rows[0][0] if rows else None


def find_model(workspace: Workspace, name: str | None, version: int | None = None) -> SavedModel:
    """The champion, unless a version is given. The name may be left out where there is only one."""
    if (
        name is None
        or (version is None and (version := champion_version(workspace, name)) is None)
        or (uri := location(workspace, name, version)) is None
    ):
        names = model_names(workspace)
        if not names:
            raise InputError("No model is registered yet. Run `foldwise run` first, or set --workspace.")
        if name is None and len(names) == 1:
            return find_model(workspace, names[0], version)
        if name is None:
            raise InputError(f"Name the model with --name: {listed(names, 20)}.")
        if name not in names:
            raise unknown("model", name, names)
        lacks = "champion. Set one with `foldwise promote`" if version is None else f"version {version}"
        raise InputError(f"The model {name!r} has no {lacks}.")
    if not workspace.remote:
        return SavedModel(name, version, Path(url2pathname(urlparse(uri).path)))
    from mlflow.artifacts import download_artifacts

    from tasks.tracking.client import reaching

    download = tempfile.TemporaryDirectory(prefix="foldwise-")
    with reaching(workspace):
        return SavedModel(
            name,
            version,
            Path(download_artifacts(uri, dst_path=download.name, tracking_uri=workspace.remote)),
            download,
        )


def find_champion(workspace: Workspace, name: str, kind: str) -> SavedModel | None:
    """`kind` is the command that is about to add a version, which must be the one that made the others."""
    if (version := champion_version(workspace, name)) is None:
        return None
    champion = find_model(workspace, name, version)
    if champion.info.kind != kind:
        raise InputError(
            f"The name {name!r} belongs to a model from `foldwise {champion.info.kind}`. Pick another --name."
        )
    return champion


def promote(workspace: Workspace, name: str, version: int) -> int | None:
    """Make a version the champion, and return the one that was."""
    from tasks.tracking.client import reaching

    with workspace.lock("model", name), reaching(workspace) as client:
        before = champion_version(workspace, name)
        find_model(workspace, name, version).model  # noqa: B018 - only a model that loads may be champion
        client.set_registered_model_alias(name, CHAMPION, str(version))
    return before
