"""What is known of a run before it reads a row."""

from dataclasses import dataclass

from schemas.settings import Settings
from tasks.tracking.workspace import Workspace


@dataclass(frozen=True)
class Occasion:
    settings: Settings
    workspace: Workspace
    digest: str  # of the data
    key: str  # of the data, the settings and the code
    scheduled: bool
    end: float | None  # of the time limit, on the monotonic clock
