"""An exploration's figures, its page and its tables."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from schemas.results import ExploreResult
from tasks.exploration.comparing import Clusterings
from tasks.exploration.exploration import Exploration, PointSet
from tasks.reporting.artifacts import audit_files
from tasks.reporting.chart import Drawn
from tasks.reporting.maps import MAPS, dendrogram_chart, map_chart
from tasks.reporting.model_charts import variance_chart
from tasks.reporting.page import csv_file, figure_files, render
from tasks.reporting.renderer import Renderer
from tasks.runtime.pool import Job, Pool
from tasks.runtime.progress import announce
from tasks.validation.summary import summarise_columns


@dataclass(frozen=True)
class Maps:
    drawn: list[Drawn]
    omitted: list[str]


def draw_maps(point_set: PointSet, clusterings: Clusterings, pool: Pool) -> Maps:
    announce("Drawing the maps", 1.0)
    linkage = clusterings.winner.params.get("linkage", "ward") if clusterings.winner else "ward"
    jobs = [Job(map_chart, (name, clusterings.labels), 120, f"the {name} map") for name in MAPS]
    jobs.append(Job(dendrogram_chart, (linkage,), 120, "the dendrogram"))
    renderer = Renderer(pool)
    made = renderer.run(jobs)
    charts = [
        *(made[job] for job in jobs if job in made),
        variance_chart(point_set.space.pca.explained_variance_ratio_),
    ]
    renderer.run(renderer.jobs(charts))
    return Maps(renderer.drawn(charts), renderer.omitted)


def exploration_files(result: ExploreResult, found: Exploration, maps: Maps, source: str) -> dict[str, bytes]:
    audit = found.audit
    page = render(
        "explore.html",
        result=result,
        found=found,
        drawn=maps.drawn,
        omitted=maps.omitted,
        columns=summarise_columns(audit.frame, audit),
        source=Path(source).name,
        rows=len(audit.frame),
        sampled=len(found.clusterings.labels),
        real=found.clusterings.real,
    )
    rules = pd.DataFrame([rule.model_dump() | {"given": " and ".join(rule.given)} for rule in found.rules])
    files = {"report.html": page.encode(), "rules.csv": csv_file(rules)}
    return files | audit_files(audit, audit.findings) | figure_files(maps.drawn)
