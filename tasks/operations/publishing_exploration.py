"""Log an exploration, and register the model that assigns new rows."""

from schemas.errors import RunError
from schemas.model_info import ModelInfo
from schemas.results import ClusteringRow, ExploreResult
from schemas.settings import ExploreSettings
from tasks.exploration.exploration import Exploration
from tasks.reporting.exploration_report import Maps, exploration_files
from tasks.reporting.markdown import flow_link, paragraphs
from tasks.runtime.files import write_whole
from tasks.runtime.output import write_rows
from tasks.runtime.progress import announce
from tasks.tracking.champions import make_champion
from tasks.tracking.load_check import checking_load
from tasks.tracking.registry import find_champion, find_model
from tasks.tracking.runs import Child, ParentRun, parent_run
from tasks.tracking.saving import register
from tasks.tracking.workspace import Workspace


def publish_exploration(
    found: Exploration, maps: Maps, settings: ExploreSettings, digest: str, tags: dict[str, str]
) -> ExploreResult:
    announce("Saving", 1.0)
    workspace, name, audit, best = (
        Workspace.open(settings.workspace),
        settings.model_name,
        found.audit,
        found.clusterings.winner,
    )
    with parent_run(workspace, name, tags) as run, workspace.lock("model", name):
        find_champion(workspace, name, "explore")
        run.log_data(settings.source_name, digest, len(audit.frame), audit.columns)
        ids = run.add_children([_child(row) for row in found.clusterings.rows])
        rows = [row.model_copy(update={"run_id": own}) for row, own in zip(found.clusterings.rows, ids, strict=True)]
        version, _ = register(run, found.model, ModelInfo(kind="explore"), {})
        page, table = workspace.reports / f"{run.id}.html", workspace.reports / f"{run.id}-assignments.csv"
        result = ExploreResult(
            run_id=run.id,
            experiment_id=run.experiment,
            name=name,
            clusters=len(found.profiles),
            winner=rows[0] if best else None,
            leaderboard=rows,
            verdict=found.verdict,
            rules=found.rules,
            reading=audit.reading.notes,
            findings=audit.findings,
            assignments=str(table),
            version=version,
            report=str(page),
        )
        files = exploration_files(result, found, maps, settings.source_name)
        write_whole(page, files["report.html"])
        write_rows(table, [found.assignments])
        metrics = {"clusters": result.clusters} | (best.metrics if best else {})
        run.log(settings.as_params(), metrics, files | {"assignments.csv": table.read_bytes()})
        _describe(run, result, tags)
        # With no target there is no score to defend, so the newest exploration is the one in use.
        with checking_load(find_model(workspace, name, version), found.model, audit.frame) as check:
            failure = check()
        if failure:
            raise RunError(f"Version {version} was saved, but does not load back: {failure}")
        make_champion(workspace, name, version, "It was the newest exploration.")
    return result


def _child(row: ClusteringRow) -> Child:
    metrics = row.metrics | ({} if row.clusters is None else {"clusters": row.clusters})
    return Child(row.label, row.status, row.reason, {"clusterer": row.clusterer} | row.params, metrics)


def _describe(run: ParentRun, result: ExploreResult, tags: dict[str, str]) -> None:
    found = f"{result.clusters} clusters by {result.winner.clusterer}" if result.winner else "no clusters"
    columns = [("metrics", name) for name in ("clusters", "separation", "stability", "silhouette")]
    run.tag("version", result.version)
    run.present(
        f"v{result.version}: {found}", paragraphs(result.verdict) + flow_link(tags), [*columns, ("tags", "version")]
    )
    run.describe_version(result.version, paragraphs(result.verdict), {"clusters": result.clusters})
