import time
from importlib import import_module

from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from schemas.errors import TrackingAway
from schemas.results import RunResult
from schemas.settings import Settings
from tasks.evaluation.evaluation import Evaluation
from tasks.evaluation.judge import Judge
from tasks.ingestion.database import SourceAway
from tasks.ingestion.table import source_digest
from tasks.progress import announce
from tasks.reporting.markdown import summary_markdown
from tasks.reporting.report import Report
from tasks.scoring.package import SavedModel
from tasks.stage import retrying, stage
from tasks.tracking.links import mlflow_address, prefect_address
from tasks.tracking.memory import fingerprint, recall
from tasks.tracking.occasion import Occasion
from tasks.tracking.registry import check_store, find_champion
from tasks.tracking.workspace import Workspace
from tasks.training.candidates import check_names
from tasks.training.runner import Runner
from tasks.training.setup import Split
from tasks.validation.dataset import Dataset


def prepare_to_publish() -> None:
    """MLflow takes over two seconds to load, which can pass while the workers train."""
    for module in ("tasks.tracking.publishing", "mlflow.store.tracking.sqlalchemy_store", "mlflow.pyfunc"):
        import_module(module)
    # Its first call lists every installed package, for saving a model to reuse.
    import_module("mlflow.utils.requirements_utils").warn_dependency_requirement_mismatches(["mlflow"])


@stage(name="look-up", **retrying(SourceAway, TrackingAway))
def look_up(
    settings: Settings, scheduled: bool, started: float | None, digest: str | None
) -> tuple[Occasion, RunResult | None, SavedModel | None]:
    """The occasion, the earlier result if nothing has changed since, and the champion."""
    check_names(settings)
    workspace, digest, name = Workspace.open(settings.workspace), digest or source_digest(settings), settings.model_name
    end = settings.time_limit and (started or time.monotonic()) + settings.time_limit
    occasion = Occasion(settings, workspace, digest, fingerprint(settings, digest), scheduled, end)
    check_store(workspace, name)
    earlier = None if settings.force else recall(workspace, name, occasion.key)
    return occasion, earlier, None if earlier else find_champion(workspace, name, "run")


@stage(**retrying(TrackingAway))
def publish(
    occasion: Occasion, data: Dataset, rows: Split, runner: Runner, judge: Judge, evaluation: Evaluation, report: Report
) -> RunResult:
    from tasks.tracking.publishing import publish_run

    announce("Saving", 1.0)
    workspace = occasion.workspace
    result = publish_run(occasion, data, rows, runner, judge, evaluation, report, flow_tags(workspace))
    runner.store.trim(occasion.settings.cache_size * 1e9)
    link = f"{mlflow_address(workspace)}/#/experiments/{result.experiment_id}/runs/{result.run_id}"
    create_markdown_artifact(summary_markdown(result, link), "verdict", "The verdict and the leaderboard")
    return result


def flow_tags(workspace: Workspace) -> dict[str, str]:
    return {
        "prefect.flow_run_id": flow_run.id,
        "prefect.url": f"{prefect_address(workspace)}/runs/flow-run/{flow_run.id}",
    }
