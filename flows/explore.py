"""The flow for a table with no target."""

from contextlib import closing

from prefect import flow

from schemas.results import ExploreResult
from schemas.settings import ExploreSettings
from tasks.exploration.task import cluster, describe, preprocess, publish, report, validate
from tasks.ingestion.task import ingest
from tasks.training.pool import LocalPool
from tasks.training.setup import worker_count


@flow(name="explore", validate_parameters=False, persist_result=False)
def explore_flow(settings: ExploreSettings) -> ExploreResult:
    table = ingest(settings, [], [])
    audit = validate(table, settings)
    terrain = preprocess(audit, settings)
    with closing(LocalPool(terrain.sample, worker_count(settings))) as pool:
        clusterings = cluster(terrain, pool, settings)
        found = describe(table, audit, terrain, clusterings, settings)
        figures = report(terrain, clusterings, pool)
    return publish(audit, terrain, clusterings, found, figures, settings)
