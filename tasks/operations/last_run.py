"""The last result under each name, so that a run with nothing changed can be skipped before any server starts."""

import json
from pathlib import Path

from schemas.results import RunResult
from schemas.settings import Settings
from tasks.ingestion.own_features import load_function
from tasks.ingestion.source import file_digest
from tasks.runtime.files import write_whole
from tasks.runtime.versions import code_version, digest
from tasks.tracking.registry import location
from tasks.tracking.workspace import Workspace
from tasks.training.candidates import own_versions

_NO_BEARING = {"data", "contract", "workspace", "name", "jobs", "dask", "force", "cache_size"}


def fingerprint(settings: Settings, data_digest: str) -> str:
    contract = file_digest(settings.contract) if settings.contract else None
    features = None if settings.features is None else load_function(settings.features).code.digest
    options = settings.model_dump(exclude=_NO_BEARING)
    return digest(code_version(), data_digest, contract, options, own_versions(settings), features)


def remember(workspace: Workspace, key: str, result: RunResult) -> None:
    write_whole(workspace.last_result(result.name), json.dumps({"key": key, "result": result.model_dump(mode="json")}))


def unchanged_result(workspace: Workspace, settings: Settings, key: str) -> RunResult | None:
    """The key holds the code's version, so a file from another release is simply not a match."""
    name = settings.model_name
    try:
        stored = json.loads(workspace.last_result(name).read_text())
    except OSError, ValueError:
        return None
    if settings.force or stored["key"] != key or location(workspace, name, stored["result"]["version"]) is None:
        return None
    if any(workspace.root.glob("running/*")):
        from tasks.tracking.runs import close_abandoned

        close_abandoned(workspace)
    report = workspace.reports / Path(stored["result"]["report"]).name
    return RunResult(
        **stored["result"] | {"skipped": True, "report": str(report), "fits": {"computed": 0, "reused": 0}}
    )
