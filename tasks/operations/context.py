"""What is known of a run before it reads a row."""

from dataclasses import dataclass, replace

from schemas.results import RunResult
from schemas.settings import ExploreSettings, Settings
from tasks.ingestion.digest import Snapshot, take_snapshot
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
    snapshot: Snapshot
    digest: str  # of the data
    key: str  # of the data, the settings and the code
    scheduled: bool
    deadlines: Deadlines
    earlier: RunResult | None  # where nothing has changed since
    champion: SavedModel | None

    def having_read(self, digest: str) -> RunContext:
        """The file may have been replaced since the look-up."""
        return replace(self, digest=digest, key=fingerprint(self.settings, digest))


def look_up(settings: Settings, scheduled: bool, started: float | None, snapshot: Snapshot | None) -> RunContext:
    check_names(settings)
    workspace, name = Workspace.open(settings.workspace), settings.model_name
    deadlines = Deadlines.after(settings.time_limit, started, attended=not scheduled)
    # The store first, so that waiting for it does not run a query again.
    check_store(workspace, name)
    snapshot = snapshot or take_snapshot(settings)
    earlier = unchanged_result(workspace, settings, key := fingerprint(settings, snapshot.digest))
    champion = None if earlier else find_champion(workspace, name, "run")
    return RunContext(settings, workspace, snapshot, snapshot.digest, key, scheduled, deadlines, earlier, champion)


def look_up_exploration(settings: ExploreSettings) -> Snapshot:
    workspace = Workspace.open(settings.workspace)
    check_store(workspace, settings.model_name)
    find_champion(workspace, settings.model_name, "explore")
    return take_snapshot(settings)
