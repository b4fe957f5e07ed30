"""Gathers a run's figures on the workers, and what else the page shows."""

from dataclasses import dataclass

import numpy as np

from tasks.evaluation.evaluation import Evaluation, assemble
from tasks.metrics.definitions import METRICS, Scored
from tasks.reporting import behaviour, comparison, model_charts, overview
from tasks.reporting.chart import Chart, Drawn, Passage
from tasks.reporting.diagnosis import diagnosis_charts
from tasks.reporting.explanation import explain
from tasks.reporting.renderer import Renderer
from tasks.runtime.pool import Job, Pool
from tasks.runtime.progress import announce
from tasks.training.diagnosis import Diagnosis

_EXPLAIN_SECONDS = 0.4


@dataclass(frozen=True)
class Report:
    sections: dict[str, list[Drawn]]
    passages: list[Passage]
    candidate_figures: dict[str, Drawn]  # by label
    rows: np.ndarray  # the training rows that have an out-of-fold prediction
    seen: Scored  # the winner's predictions for them
    omitted: list[str]


def build_report(evaluation: Evaluation, diagnosis: Diagnosis | None, pool: Pool, deadline: float) -> Report:
    announce("Drawing the report", 1.0)
    leaderboard, fitter, metric = (
        evaluation.leaderboard,
        evaluation.training.fitter,
        evaluation.training.scorer.metric.name,
    )
    winner, finished, leaders = leaderboard.winner, leaderboard.finished, leaderboard.leaders
    assert winner.predictions is not None
    rows, seen = winner.predictions.each_row_once()
    sections: dict[str, list[Chart]] = {
        "behaviour": behaviour.classification_charts(leaders, seen, evaluation.test.scored, fitter.labels)
        if fitter.labels
        else behaviour.regression_charts(seen),
        "candidates": [behaviour.candidate_chart(entry, fitter.labels) for entry in finished],
        "field": comparison.field_charts(leaderboard, metric),
        "fit": comparison.overfit_charts([entry.row for entry in finished], metric),
        "data": [overview.balance_chart(fitter, list(evaluation.search.trials))] if fitter.labels else [],
        "why": [],
    }
    losses = [
        model_charts.loss_chart(trial.label, trial.fits[0].loss_curve)
        for trial in leaderboard.representatives()
        if len(trial.fits[0].loss_curve) > 1
    ]
    studies = [_explanation_job(evaluation)]
    studies += [
        Job(model_charts.model_charts_of, (trial.label, pipeline), 60, f"the picture of {trial.label}")
        for trial, pipeline in evaluation.fitted.pictured.items()
    ]
    renderer = Renderer(pool)
    # The plots that MLflow promises are drawn whatever the clock says; the rest give way to it.
    promised = [chart for name in ("behaviour", "candidates") for chart in sections[name] if chart.main]
    found = renderer.run([studies[0], *renderer.jobs(promised, sections["candidates"]), *studies[1:]])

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
    found = renderer.run([mapping, *renderer.jobs(chart for charts in sections.values() for chart in charts)], deadline)
    sections["data"] += found.get(mapping, [])
    if diagnosis:
        sections["fit"] += diagnosis_charts(diagnosis, metric)
    renderer.run(renderer.jobs(sections["data"] + sections["fit"]), deadline)

    own = {
        entry.row.label: drawn
        for entry, chart in zip(finished, sections.pop("candidates"), strict=True)
        for drawn in renderer.drawn([chart])
    }
    passages = [item for item in items if isinstance(item, Passage)]
    return Report(
        {name: renderer.drawn(charts) for name, charts in sections.items()}, passages, own, rows, seen, renderer.omitted
    )


def _explanation_job(evaluation: Evaluation) -> Job:
    """On as many rows as the winner's speed allows, from as many folds as it takes to find them."""
    training, winner = evaluation.training, evaluation.leaderboard.winner
    columns = min(len(training.fitter.featurizer.columns), 40) + 1
    rows = int(np.clip(_EXPLAIN_SECONDS * 1e6 / (columns * max(winner.row.predict_ms or 0, 1)), 150, 2_000))
    folds = evaluation.fitted.by_fold[: -(-rows // len(training.split.folds[0].valid))]
    ensembles = {fold: assemble(winner, training, pipelines) for fold, pipelines in enumerate(folds)}
    # Log loss moves with every row, where a rank or a count often stands still on a small sample.
    metric = METRICS[training.scorer.task]["log_loss" if training.fitter.labels else "rmse"]
    return Job(explain, (ensembles, metric, rows // len(folds)), 300, "the importance of the columns")
