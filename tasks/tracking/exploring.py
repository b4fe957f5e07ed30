"""Log an exploration, and register the model that assigns new rows."""

from pathlib import Path

import numpy as np
import pandas as pd

from schemas.results import ExploreResult
from schemas.settings import ExploreSettings
from tasks.exploration.comparing import Clusterings
from tasks.exploration.exploration import Discoveries, Terrain
from tasks.files import write_whole
from tasks.ingestion.table import source_digest
from tasks.reporting.artifacts import audit_files
from tasks.reporting.chart import Drawn
from tasks.reporting.page import figure_files, render
from tasks.scoring.building import table_model
from tasks.scoring.output import inert, write_rows
from tasks.tracking.registry import find_champion
from tasks.tracking.runs import parent_run
from tasks.tracking.saving import register
from tasks.tracking.workspace import Workspace
from tasks.validation.check import summarise_columns
from tasks.validation.dataset import Audit


def publish_exploration(
    audit: Audit,
    terrain: Terrain,
    clusterings: Clusterings,
    found: Discoveries,
    figures: tuple[list[Drawn], list[str]],
    settings: ExploreSettings,
    tags: dict[str, str],
) -> ExploreResult:
    workspace, name, rows = Workspace.open(settings.workspace), settings.model_name, len(audit.frame)
    model = table_model(audit, np.arange(rows), terrain.featurizer, found.assigner, settings)
    with parent_run(workspace, name, tags) as run, workspace.lock("model", name):
        find_champion(workspace, name, "explore")
        run.log_data(settings.source_name, source_digest(settings), rows, audit.columns)
        for row in reversed(clusterings.rows):
            counts = {} if row.clusters is None else {"clusters": row.clusters}
            row.run_id = run.child(
                row.label,
                row.status,
                row.reason,
                {"clusterer": row.clusterer} | row.params,
                row.metrics | counts,
                {},
                {},
            )
        version, _ = register(run, model, {"kind": "explore", "problem": {}}, {})
        page, table = workspace.reports / f"{run.id}.html", workspace.reports / f"{run.id}-assignments.csv"
        result = ExploreResult(
            run_id=run.id,
            name=name,
            clusters=len(found.profiles),
            winner=clusterings.winner,
            leaderboard=clusterings.rows,
            verdict=found.verdict,
            rules=found.rules,
            reading=audit.reading.notes,
            findings=audit.findings,
            assignments=str(table),
            version=version,
            report=str(page),
        )
        content = {
            "source": Path(settings.source_name).name,
            "rows": rows,
            "sampled": len(clusterings.labels),
            "real": clusterings.real,
        }
        columns = summarise_columns(audit.frame, audit)
        write_whole(
            page,
            render(
                "explore.html",
                result=result,
                found=found,
                drawn=figures[0],
                omitted=figures[1],
                columns=columns,
                **content,
            ),
        )
        write_rows(table, [found.assignments])
        rules = pd.DataFrame([rule.model_dump() | {"given": " and ".join(rule.given)} for rule in found.rules])
        files = {
            "report.html": page.read_bytes(),
            "assignments.csv": table.read_bytes(),
            "rules.csv": inert(rules)[0].to_csv(index=False).encode(),
        }
        metrics = {"clusters": result.clusters} | (clusterings.winner.metrics if clusterings.winner else {})
        run.log(settings.as_params(), metrics, files | audit_files(audit, audit.findings) | figure_files(figures[0]))
        # With no target there is no score to defend, so the newest exploration is the one in use.
        run.crown(version)
    return result
