"""Registered models. MLflow is imported only where it is needed, since that takes longer than most scoring."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlparse
from urllib.request import url2pathname

from schemas.errors import InputError, listed, unknown
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.sql import SqlReader, Version
from tasks.tracking.workspace import Workspace

if TYPE_CHECKING:
    from tasks.tracking.client_reader import ClientReader

CHAMPION = "champion"


def _reader(workspace: Workspace) -> SqlReader | ClientReader:
    if workspace.is_local and (direct := SqlReader(workspace.database)).usable:
        return direct
    from tasks.tracking.client_reader import ClientReader

    return ClientReader(workspace)


def check_store(workspace: Workspace, name: str) -> None:
    """A store that cannot be used should say so before the training, not after. An outdated one is migrated now."""
    direct = SqlReader(workspace.database)
    if workspace.is_local and direct.current and not direct.is_binned(name):
        return
    from tasks.tracking.preflight import check_publishing

    check_publishing(workspace, name)


def champion_version(workspace: Workspace, name: str) -> int | None:
    return _reader(workspace).aliased(name, CHAMPION)


def model_names(workspace: Workspace) -> list[str]:
    return _reader(workspace).model_names()


def versions(workspace: Workspace, name: str) -> list[Version]:
    """A model's versions with their tags, the oldest first; none for an unknown name."""
    return _reader(workspace).versions(name)


def run_facts(workspace: Workspace, run_id: str) -> dict[str, str]:
    """A run's parameters, tags and latest metrics; none for an unknown run."""
    return _reader(workspace).run_facts(run_id)


def recent_experiments(workspace: Workspace, most: int = 8) -> list[tuple[str, str]]:
    """The id and the name of each."""
    return _reader(workspace).recent_experiments(most)


def location(workspace: Workspace, name: str, version: int) -> str | None:
    """Where a version's files are; None if there is no such version."""
    uri = _reader(workspace).location(name, version)
    return uri and workspace.located(uri)


def model_name(workspace: Workspace, name: str | None) -> str:
    """A registered name. It may be left out where there is only one."""
    names = model_names(workspace)
    if not names:
        raise InputError("No model is registered yet. Run `foldwise run` first, or set --workspace.")
    if name is None and names[1:]:
        raise InputError(f"Name the model with --name: {listed(names, 20)}.")
    if name is not None and name not in names:
        raise unknown("model", name, names)
    return name or names[0]


def find_model(workspace: Workspace, name: str | None, version: int | None = None) -> SavedModel:
    """The champion, unless a version is given."""
    name = name or model_name(workspace, name)
    if (version is None and (version := champion_version(workspace, name)) is None) or (
        uri := location(workspace, name, version)
    ) is None:
        model_name(workspace, name)
        if version is not None:
            raise InputError(f"The model {name!r} has no version {version}.")
        newest = max((known.number for known in versions(workspace, name)), default="N")
        raise InputError(
            f"The model {name!r} has no champion. Use its newest version with --version {newest}, "
            "or make that the champion with `foldwise promote`."
        )
    if workspace.is_local:
        return SavedModel(name, version, Path(url2pathname(urlparse(uri).path)), workspace=workspace)
    from mlflow.artifacts import download_artifacts

    from tasks.tracking.client import reaching

    download = tempfile.TemporaryDirectory(prefix="foldwise-")
    with reaching(workspace):
        return SavedModel(
            name,
            version,
            Path(download_artifacts(uri, dst_path=download.name, tracking_uri=workspace.tracking_uri)),
            download,
            workspace,
        )


def find_champion(workspace: Workspace, name: str, kind: str) -> SavedModel | None:
    """`kind` is the command that is about to add a version, which must be the one that made the others.

    A champion whose files are gone counts as none.
    """
    if (version := champion_version(workspace, name)) is None:
        return None
    champion = find_model(workspace, name, version)
    if champion.is_lost:
        return None
    if champion.info.kind != kind:
        raise InputError(
            f"The name {name!r} belongs to a model from `foldwise {champion.info.kind}`. Pick another --name."
        )
    return champion
