"""The files that a training run leaves: its page, its figures and its tables."""

import json
import re
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from schemas.contract_file import contract_text
from schemas.pipeline_file import pipeline_keys
from schemas.results import Row, RunResult, Segment
from schemas.settings import Settings
from schemas.urls import is_url
from tasks.evaluation.evaluation import Evaluation
from tasks.model.parsing.names import find_name
from tasks.preprocessing.split_plan import Split
from tasks.reporting.behaviour import class_table, rows_of, slider_counts
from tasks.reporting.leaderboard_view import interval_axis, winner_on_same_folds
from tasks.reporting.page import csv_file, figure_files, render
from tasks.reporting.prediction_tables import prediction_table
from tasks.reporting.report import Report
from tasks.reporting.standing import PARTIAL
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
    return {
        "contract.toml": contract_text(audit.contract).encode(),
        "findings.json": json.dumps([asdict(finding) for finding in findings], indent=1).encode(),
        **({"set_aside.csv": csv_file(audit.set_aside)} if len(audit.set_aside) else {}),
    }


def _page(result: RunResult, evaluation: Evaluation, report: Report, settings: Settings) -> str:
    data, split, scorer = evaluation.training.data, evaluation.training.split, evaluation.training.scorer
    labels, seen, test, leaderboard = data.target.labels, report.seen, evaluation.test, evaluation.leaderboard
    return render(
        "run.html",
        result=result,
        target=data.target,
        source=Path(settings.source_name).name,
        sizes={"train": len(split.train), "test": len(split.test), "folds": len(split.folds), "seen": len(seen.y)},
        axis=interval_axis(result.leaderboard),
        same_folds=winner_on_same_folds(leaderboard),
        rows_of=rows_of,
        weighted=seen.weights is not None,
        higher=scorer.metric.sign > 0,
        baseline=test.baseline,
        beats_baseline=leaderboard.beats_baseline,
        rule=str(scorer.rule),
        costs=scorer.rule.costs.tolist() if scorer.rule.costs is not None else [[0, 1], [1, 0]],
        slider=slider_counts(seen) if len(labels) == 2 else None,
        predict_command=_predict_command(result, settings.workspace),
        classes=class_table(test.scored or seen, labels) if labels else [],
        columns=summarise_columns(data.frame, data),
        report=report,
        diagnosed=settings.diagnose,
        simplest=None if leaderboard.simplest is leaderboard.winner else leaderboard.simplest.row,
        worst=_worst_rows(data, split, report) if settings.show_rows else None,
        pipeline=pipeline_text(settings),
    )


def _predict_command(result: RunResult, workspace: Path) -> str:
    words = ["foldwise", "predict", "NEW.csv", "--name", result.name, "--version", str(result.version)]
    store = [] if workspace.resolve() == Path("mlruns").resolve() else ["--workspace", str(workspace)]
    return shlex.join([*words, *store, "--out", "predictions.csv"])


def _leaderboard_table(rows: list[Row]) -> pd.DataFrame:
    """A score from only some of the folds has a column of its own, so that sorting cannot mix the two."""
    table = pd.DataFrame([row.model_dump(exclude={"metrics"}) for row in rows])
    partial = table["status"] == PARTIAL
    table.insert(table.columns.get_loc("mean") + 1, "partial_mean", table["mean"].where(partial))
    return table.assign(mean=table["mean"].mask(partial))


def _segment_table(segments: list[Segment]) -> pd.DataFrame:
    return pd.DataFrame(
        [one.column, one.value, one.rows, name, score, *one.intervals[name]]
        for one in segments
        for name, score in one.scores.items()
    ).set_axis(["column", "value", "rows", "metric", "score", "low", "high"], axis=1)


def run_files(result: RunResult, evaluation: Evaluation, report: Report, settings: Settings) -> dict[str, bytes]:
    data, split = evaluation.training.data, evaluation.training.split
    seen, test, source_rows = report.seen, evaluation.test, data.frame.index.to_numpy() + 1
    folds = np.full(len(split.train), -1)
    for number, fold in reversed(list(enumerate(split.folds))):
        folds[fold.valid] = number
    parts = pd.DataFrame({"row": source_rows, "part": "unused", "fold": -1})
    parts.loc[split.train, "part"], parts.loc[split.train, "fold"], parts.loc[split.test, "part"] = (
        "train",
        folds,
        "test",
    )
    keys = [find_name(wanted, data.columns) for wanted in (settings.group, settings.time) if wanted]
    carried = [*filter(None, keys), *data.named("weight")]
    return {
        "report.html": _page(result, evaluation, report, settings).encode(),
        "pipeline.toml": pipeline_text(settings).encode(),
        "leaderboard.csv": csv_file(_leaderboard_table(result.leaderboard)),
        **({"segments.csv": csv_file(_segment_table(result.segments))} if result.segments else {}),
        "importance.parquet": report.importance.to_parquet(index=False),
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
