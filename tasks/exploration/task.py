from schemas.errors import TrackingAway
from schemas.results import ExploreResult
from schemas.settings import ExploreSettings
from tasks.exploration.comparing import Clusterings, compare_clusterers
from tasks.exploration.exploration import Discoveries, Terrain, audit_without_target, discover, survey
from tasks.ingestion.table import Table
from tasks.progress import announce
from tasks.reporting.chart import Drawn
from tasks.reporting.maps import MAPS, dendrogram_chart, map_chart
from tasks.reporting.painter import Painter
from tasks.reporting.portraits import variance_chart
from tasks.stage import retrying, stage
from tasks.tracking.exploring import publish_exploration
from tasks.tracking.task import flow_tags
from tasks.tracking.workspace import Workspace
from tasks.training.pool import Job, Pool
from tasks.validation.dataset import Audit


@stage()
def validate(table: Table, settings: ExploreSettings) -> Audit:
    announce("Checking the data")
    return audit_without_target(table, settings)


@stage()
def preprocess(audit: Audit, settings: ExploreSettings) -> Terrain:
    announce("Preparing the columns")
    return survey(audit, settings.seed)


@stage()
def cluster(terrain: Terrain, pool: Pool, settings: ExploreSettings) -> Clusterings:
    return compare_clusterers(terrain.sample, pool, settings)


@stage()
def describe(
    table: Table, audit: Audit, terrain: Terrain, clusterings: Clusterings, settings: ExploreSettings
) -> Discoveries:
    announce("Finding outliers and rules", 1.0)
    return discover(table, audit, terrain, clusterings, settings)


@stage()
def report(terrain: Terrain, clusterings: Clusterings, pool: Pool) -> tuple[list[Drawn], list[str]]:
    announce("Drawing the maps", 1.0)
    linkage = clusterings.winner.params.get("linkage", "ward") if clusterings.winner else "ward"
    jobs = [Job(map_chart, (name, clusterings.labels), 120, f"the {name} map") for name in MAPS]
    jobs.append(Job(dendrogram_chart, (linkage,), 120, "the dendrogram"))
    painter = Painter(pool)
    made = painter.run(jobs)
    charts = [*(made[job] for job in jobs if job in made), variance_chart(terrain.space.pca.explained_variance_ratio_)]
    painter.run(painter.jobs(charts))
    return painter.drawn(charts), painter.omitted


@stage(**retrying(TrackingAway))
def publish(
    audit: Audit,
    terrain: Terrain,
    clusterings: Clusterings,
    found: Discoveries,
    figures: tuple[list[Drawn], list[str]],
    settings: ExploreSettings,
) -> ExploreResult:
    announce("Saving", 1.0)
    return publish_exploration(
        audit, terrain, clusterings, found, figures, settings, flow_tags(Workspace(settings.workspace))
    )
