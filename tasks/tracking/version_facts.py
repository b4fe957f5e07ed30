"""What the registry says of each version, read without its files."""

from datetime import UTC, datetime

from schemas.monitoring import VersionSummary
from tasks.tracking.champions import PROMOTION_TAG
from tasks.tracking.sql import Version
from tasks.tracking.workspace import Workspace


def summary(workspace: Workspace, version: Version) -> VersionSummary:
    facts = version.tags if PROMOTION_TAG in version.tags else _of_its_run(workspace, version)
    return VersionSummary(
        version=version.number,
        time=datetime.fromtimestamp(version.created / 1000, UTC).isoformat(timespec="milliseconds"),
        winner=facts.get("winner"),
        metric=facts.get("metric"),
        test={key.removeprefix("test_"): float(value) for key, value in facts.items() if key.startswith("test_")},
        promotion=facts.get(PROMOTION_TAG, ""),
    )


def _of_its_run(workspace: Workspace, version: Version) -> dict[str, str]:
    """A version of model format 1 has no tags, and its run holds the same facts."""
    from mlflow.exceptions import MlflowException

    from tasks.tracking.client import reaching

    if version.run_id is None:
        return {}
    with reaching(workspace) as client:
        try:
            run = client.get_run(version.run_id).data
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return {}
            raise
    named = {key: value for key, value in (run.params | run.tags).items() if key in ("winner", "metric", PROMOTION_TAG)}
    return named | {key: str(value) for key, value in run.metrics.items()}
