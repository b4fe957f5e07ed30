"""Gathers a run's figures on the workers, and what else the page shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schemas.settings import Settings
from tasks.evaluation.evaluation import Evaluation
from tasks.evaluation.final import assemble
from tasks.evaluation.judge import Judge
from tasks.evaluation.metrics import METRICS, Scored
from tasks.evaluation.standings import Entry
from tasks.reporting import behaviour, comparison, overview, portraits
from tasks.reporting.chart import Chart, Drawn, Passage
from tasks.reporting.diagnosis import diagnose
from tasks.reporting.explanation import explain
from tasks.reporting.painter import Painter
from tasks.training.pool import Job
from tasks.training.runner import Runner
from tasks.training.workbench import ALL_ROWS

_EXPLAIN_SECONDS = 0.4
_MOST_PORTRAITS = 14


@dataclass(frozen=True)
class Report:
    sections: dict[str, list[Drawn]]
    passages: list[Passage]
    candidate_figures: dict[str, Drawn]  # by label
    rows: np.ndarray  # the training rows that have an out-of-fold prediction
    seen: Scored  # the winner's predictions for them
    omitted: list[str]


def build_report(evaluation: Evaluation, runner: Runner, judge: Judge, settings: Settings, deadline: float) -> Report:
    standings, bench, metric = evaluation.standings, runner.bench, judge.metric.name
    winner, finished = standings.winner, [entry for entry in standings.entries if entry.row.status == "finished"]
    assert winner.predictions is not None
    rows, seen = behaviour.each_row_once(winner.predictions)
    leaders = [winner, *(entry for entry in finished if entry is not winner and entry.row.model != "baseline")]
    sections: dict[str, list[Chart]] = {
        "behaviour": behaviour.classification_charts(leaders, seen, evaluation.test.scored, bench.labels)
        if bench.labels
        else behaviour.regression_charts(seen),
        "candidates": [behaviour.candidate_chart(entry, bench.labels) for entry in finished],
        "field": comparison.field_charts(standings, metric),
        "fit": comparison.overfit_charts([entry.row for entry in finished], metric),
        "data": [overview.balance_chart(bench, list(runner.trials.values()))] if bench.labels else [],
        "why": [],
    }
    pictured = _pictured(leaders)
    losses = [
        portraits.loss_chart(trial.label, trial.fits[0].loss_curve)
        for trial in pictured
        if len(trial.fits[0].loss_curve) > 1
    ]
    studies = [_explanation_job(winner, evaluation, runner, judge)]
    studies += [
        Job(
            portraits.portray,
            (trial.label, runner.pipeline(trial, ALL_ROWS if trial.refit else 0)),
            60,
            f"the picture of {trial.label}",
        )
        for trial in pictured
        if trial.candidate.reducer.name == "pca" or trial.candidate.method.complexity <= 2
    ]
    painter = Painter(runner.pool)
    # The plots that MLflow promises are drawn whatever the clock says; the rest give way to it.
    promised = [chart for name in ("behaviour", "candidates") for chart in sections[name] if chart.main]
    found = painter.run([studies[0], *painter.jobs(promised, sections["candidates"]), *studies[1:]])

    explanation = found.get(studies[0])
    items = [item for job in studies[1:] for item in found.get(job, [])]
    sections["why"] = [
        *(explanation.charts if explanation else []),
        *(item for item in items if isinstance(item, Chart)),
        *losses,
    ]
    mapping = Job(
        overview.row_charts, (rows, seen, explanation.leading if explanation else []), 60, "the map of the rows"
    )
    found = painter.run([mapping, *painter.jobs(chart for charts in sections.values() for chart in charts)], deadline)
    sections["data"] += found.get(mapping, [])
    if settings.diagnose:
        sections["fit"] += diagnose(next(iter(winner.members)), runner, judge, deadline)
    painter.run(painter.jobs(sections["data"] + sections["fit"]), deadline)

    own = {
        entry.row.label: drawn
        for entry, chart in zip(finished, sections.pop("candidates"), strict=True)
        for drawn in painter.drawn([chart])
    }
    passages = [item for item in items if isinstance(item, Passage)]
    return Report(
        {name: painter.drawn(charts) for name, charts in sections.items()}, passages, own, rows, seen, painter.omitted
    )


def _pictured(leaders: list[Entry]) -> list[Any]:
    """The best trial of each model without a reducer, and the best with PCA."""
    best: dict[str, Any] = {}
    # Plain candidates first: their pictures are in terms of the user's own rows and columns.
    for entry in sorted(
        leaders, key=lambda e: e is not leaders[0] and (e.row.resampler != "none" or "encoding" in e.row.params)
    ):
        if entry.trial and entry.row.model != "baseline" and entry.row.reducer in ("none", "pca"):
            best.setdefault(entry.row.model if entry.row.reducer == "none" else "pca", entry.trial)
    return list(best.values())[:_MOST_PORTRAITS]


def _explanation_job(winner: Entry, evaluation: Evaluation, runner: Runner, judge: Judge) -> Job:
    """On as many rows as the winner's speed allows, from as many folds as it takes to find them."""
    columns = min(len(runner.bench.featurizer.columns), 40) + 1
    rows = int(np.clip(_EXPLAIN_SECONDS * 1e6 / (columns * max(winner.row.predict_ms or 0, 1)), 150, 2_000))
    folds = range(min(len(judge.folds), 3, -(-rows // len(judge.folds[0].valid))))
    target = evaluation.predictor.target
    predictors = {
        fold: assemble(winner, target, judge, {trial: [runner.pipeline(trial, fold)] for trial in winner.members})
        for fold in folds
    }
    # Log loss moves with every row, where a rank or a count often stands still on a small sample.
    metric = METRICS[judge.task]["log_loss" if target.labels else "rmse"]
    return Job(explain, (predictors, metric, rows // len(folds)), 300, "the importance of the columns")
