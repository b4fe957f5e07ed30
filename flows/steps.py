"""Steps that several flows share, and those that speak to Prefect."""

from importlib import import_module

import pyarrow
from prefect.artifacts import create_markdown_artifact
from prefect.context import get_run_context
from prefect.runtime import flow_run

from schemas.results import ExploreResult, RunResult
from schemas.settings import TableSettings
from tasks.evaluation.evaluation import Evaluation
from tasks.ingestion.digest import Snapshot, read_snapshot
from tasks.ingestion.table import Table
from tasks.operations.champion_review import ChampionReview
from tasks.operations.context import RunContext
from tasks.reporting.markdown import summary_markdown
from tasks.reporting.report import Report
from tasks.runtime.progress import announce
from tasks.tracking.links import mlflow_address, prefect_address
from tasks.tracking.workspace import Workspace


def ingest(
    snapshot: Snapshot, settings: TableSettings, targets: list[str], as_levels: list[str], droppable: list[str]
) -> tuple[Table, str]:
    announce("Reading the table")
    table, digest = read_snapshot(snapshot, settings, targets, as_levels, droppable)
    pyarrow.default_memory_pool().release_unused()  # the raw text, before workers are forked
    return table, digest


def prepare_to_publish() -> None:
    """MLflow takes over two seconds to load, which can pass while the workers train."""
    import_module("tasks.operations.publishing")
    import_module("tasks.tracking.mlflow_internals").warm_up()


def publish(
    context: RunContext, review: ChampionReview | None, evaluation: Evaluation, report: Report, tags: dict[str, str]
) -> RunResult:
    """Imported late, since it brings in MLflow."""
    from tasks.operations import publishing

    return publishing.publish(context, review, evaluation, report, tags)


def post_verdict(result: RunResult | ExploreResult, workspace: Workspace) -> None:
    link = f"{mlflow_address(workspace)}/#/experiments/{result.experiment_id}/runs/{result.run_id}"
    create_markdown_artifact(summary_markdown(result, link), "verdict", "The verdict, and the link to MLflow")


def flow_tags(workspace: Workspace) -> dict[str, str]:
    return {
        "prefect.flow_run_id": flow_run.id,
        "prefect.run_count": str(flow_run.run_count),
        "prefect.start_time": str(get_run_context().start_time),
        "prefect.url": f"{prefect_address(workspace)}/runs/flow-run/{flow_run.id}",
    }
