"""The files that a training run leaves: its page, its figures and its tables."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from mlalgos.catalogue import BASELINE_MODEL
from schemas.contract_file import contract_text
from schemas.pipeline_file import pipeline_keys
from schemas.results import RunResult
from schemas.settings import Settings
from schemas.urls import is_url
from tasks.evaluation.evaluation import Evaluation
from tasks.model.parsing.names import find_name
from tasks.preprocessing.split_plan import Split
from tasks.reporting.behaviour import class_table, slider_counts
from tasks.reporting.page import figure_files, render
from tasks.reporting.prediction_tables import prediction_table
from tasks.reporting.report import Report
from tasks.runtime.output import inert
from tasks.validation.dataset import Audit, Dataset
from tasks.validation.summary import summarise_columns

_WORST_ROWS = 20


def pipeline_text(settings: Settings) -> str:
    """The settings as a pipeline file to keep beside the data."""
    content = {
        key: value
        for key, value in pipeline_keys(settings).items()
        if key not in ("workspace", "force", "jobs", "dask")
    }
    for key in content.keys() & {"data", "contract"}:
        content[key] = content[key] if is_url(content[key]) else Path(content[key]).name
    return re.sub(
        r"(?<=\[)\n +|,\n *(?=\])|(?<=,)\n +(?= )", "", tomli_w.dumps(_without_none(content))
    )  # a list on one line


def _without_none(content: Any) -> Any:
    if isinstance(content, dict):
        return {key: _without_none(value) for key, value in content.items() if value is not None}
    return [_without_none(value) for value in content if value is not None] if isinstance(content, list) else content


def audit_files(audit: Audit, findings: list[Any]) -> dict[str, bytes]:
    files = {
        "contract.toml": contract_text(audit.contract),
        "findings.json": json.dumps([asdict(f) for f in findings], indent=1),
    }
    if len(audit.set_aside):
        files["set_aside.csv"] = inert(audit.set_aside)[0].to_csv(index=False)
    return {name: text.encode() for name, text in files.items()}


def run_files(result: RunResult, evaluation: Evaluation, report: Report, settings: Settings) -> dict[str, bytes]:
    data, split, scorer = evaluation.training.data, evaluation.training.split, evaluation.training.scorer
    labels, seen, test = data.target.labels, report.seen, evaluation.test
    source_rows, pipeline = data.frame.index.to_numpy() + 1, pipeline_text(settings)
    intervals = [
        bound for row in result.leaderboard if row.interval and row.model != BASELINE_MODEL for bound in row.interval
    ]
    page = render(
        "run.html",
        result=result,
        target=data.target,
        source=Path(settings.source_name).name,
        sizes={
            "rows": len(data.y),
            "train": len(split.train),
            "test": len(split.test),
            "folds": len(split.folds),
            "seen": len(seen.y),
        },
        scale=(min(intervals), max(intervals) - min(intervals) or 1) if intervals else (0, 1),
        higher=scorer.metric.sign > 0,
        baseline=test.baseline,
        beats_baseline=evaluation.leaderboard.beats_baseline,
        rule=str(scorer.rule),
        costs=scorer.rule.costs.tolist() if scorer.rule.costs is not None else [[0, 1], [1, 0]],
        slider=slider_counts(seen) | {"start": [int(((seen.labels == 1) & (seen.y == y)).sum()) for y in (1, 0)]}
        if len(labels) == 2
        else None,
        classes=class_table(test.scored or seen, labels) if labels else [],
        columns=summarise_columns(data.frame, data),
        report=report,
        diagnosed=settings.diagnose,
        simplest=None
        if (simplest := evaluation.leaderboard.simplest) is evaluation.leaderboard.winner
        else simplest.row,
        worst=_worst_rows(data, split, report) if settings.show_rows else None,
        pipeline=pipeline,
    )
    folds = np.full(len(split.train), -1)
    for number, fold in reversed(list(enumerate(split.folds))):
        folds[fold.valid] = number
    parts = pd.DataFrame({"row": source_rows, "part": "unused", "fold": -1})
    parts.loc[split.train, "part"], parts.loc[split.train, "fold"], parts.loc[split.test, "part"] = (
        "train",
        folds,
        "test",
    )
    carried = [
        name
        for name in (find_name(wanted, data.columns) for wanted in (settings.group, settings.time) if wanted)
        if name
    ]
    leaderboard = pd.DataFrame([row.model_dump(exclude={"metrics"}) for row in result.leaderboard])
    return {
        "report.html": page.encode(),
        "pipeline.toml": pipeline.encode(),
        "leaderboard.csv": inert(leaderboard)[0].to_csv(index=False).encode(),
        "split.parquet": parts.to_parquet(index=False),
        "out_of_fold.parquet": prediction_table(data, split.train[report.rows], seen, carried).to_parquet(index=False),
        "test_predictions.parquet": prediction_table(
            data, split.test, test.scored or seen.take(slice(0)), carried
        ).to_parquet(index=False),
        **audit_files(data, result.findings),
        **figure_files([figure for figures in report.sections.values() for figure in figures]),
    }


def _worst_rows(data: Dataset, split: Split, report: Report) -> pd.DataFrame:
    seen, labels = report.seen, data.target.labels
    badness = -seen.values[np.arange(len(seen.y)), seen.y] if labels else np.abs(seen.values - seen.y)
    worst = np.argsort(-badness)[:_WORST_ROWS]
    rows = data.frame.iloc[split.train[report.rows[worst]]][
        [*data.named("identifier"), *data.named("target"), *data.named("feature")][:30]
    ]
    answers = np.array(labels)[seen.labels[worst]] if labels else seen.values[worst].round(4)
    return pd.concat([pd.DataFrame({"row": rows.index + 1, "predicted": answers}, rows.index), rows], axis=1)
