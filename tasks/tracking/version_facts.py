"""What the registry says of each version, read without its files."""

from datetime import UTC, datetime

from schemas.monitoring import VersionSummary
from tasks.tracking.champions import PROMOTION_TAG
from tasks.tracking.registry import run_facts
from tasks.tracking.sql import Version
from tasks.tracking.workspace import Workspace


def summary(workspace: Workspace, version: Version) -> VersionSummary:
    # A version of model format 1 has no tags, and its run holds the same facts.
    facts = version.tags if PROMOTION_TAG in version.tags else run_facts(workspace, version.run_id or "")
    return VersionSummary(
        version=version.number,
        time=datetime.fromtimestamp(version.created / 1000, UTC).isoformat(timespec="milliseconds"),
        winner=facts.get("winner"),
        metric=facts.get("metric"),
        test={
            key.removeprefix("test_"): float(value)
            for key, value in facts.items()
            if key.startswith("test_") and key != "test_size"  # a run's facts hold its settings too
        },
        promotion=facts.get(PROMOTION_TAG, ""),
    )
