"""What is known of a run before it reads a row."""

import time
from dataclasses import dataclass
from math import inf

from schemas.results import RunResult
from schemas.settings import Settings
from tasks.ingestion.digest import source_digest
from tasks.operations.last_run import fingerprint, unchanged_result
from tasks.tracking.registry import check_store, find_champion
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.workspace import Workspace
from tasks.training.candidates import check_names
from tasks.training.deadlines import Deadlines


@dataclass(frozen=True)
class RunContext:
    settings: Settings
    workspace: Workspace
    digest: str  # of the data
    key: str  # of the data, the settings and the code
    scheduled: bool
    deadlines: Deadlines
    earlier: RunResult | None  # where nothing has changed since
    champion: SavedModel | None


def look_up(settings: Settings, scheduled: bool, started: float | None, digest: str | None) -> RunContext:
    check_names(settings)
    workspace, digest, name = Workspace.open(settings.workspace), digest or source_digest(settings), settings.model_name
    deadlines = Deadlines((started or time.monotonic()) + (settings.time_limit or inf))
    check_store(workspace, name)
    earlier = unchanged_result(workspace, settings, key := fingerprint(settings, digest))
    champion = None if earlier else find_champion(workspace, name, "run")
    return RunContext(settings, workspace, digest, key, scheduled, deadlines, earlier, champion)
