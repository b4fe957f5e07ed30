"""The flow for a table with no target."""

from contextlib import closing

from prefect import flow

from flows.stage import stage
from flows.steps import flow_tags, ingest, post_verdict
from schemas.results import ExploreResult
from schemas.settings import ExploreSettings
from tasks.exploration.comparing import compare_clusterers
from tasks.exploration.exploration import audit_without_target, discover, to_points
from tasks.operations.context import look_up_exploration
from tasks.operations.publishing_exploration import publish_exploration
from tasks.reporting.exploration_report import draw_maps
from tasks.runtime.pool import LocalPool
from tasks.tracking.workspace import Workspace


@flow(name="explore", validate_parameters=False, persist_result=False)
def explore_flow(settings: ExploreSettings) -> ExploreResult:
    snapshot = stage("look-up", look_up_exploration)(settings)
    table, digest = stage("ingest", ingest)(snapshot, settings, [], [], [])
    audit = stage("validate", audit_without_target)(table, settings)
    points = stage("preprocess", to_points)(audit, settings.seed)
    with closing(LocalPool(points.sample, settings.workers)) as pool:
        clusterings = stage("cluster", compare_clusterers)(points.sample, pool, settings)
        found = stage("describe", discover)(table, audit, points, clusterings, settings)
        maps = stage("report", draw_maps)(points, clusterings, pool)
    workspace = Workspace(settings.workspace)
    result = stage("publish", publish_exploration)(found, maps, settings, digest, flow_tags(workspace))
    post_verdict(result, workspace)
    return result
