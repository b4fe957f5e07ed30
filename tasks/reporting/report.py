"""Gathers a run's figures on the workers, and what else the page shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
import pandas as pd

from tasks.evaluation.evaluation import Evaluation, assemble
from tasks.metrics.definitions import Scored
from tasks.reporting import behaviour, comparison, model_charts, overview
from tasks.reporting.chart import Chart, Drawn, Passage
from tasks.reporting.diagnosis import diagnosis_charts
from tasks.reporting.explanation import explain
from tasks.reporting.importance import MOST_COLUMNS
from tasks.reporting.pairs import Pair, spoken_pairs
from tasks.reporting.renderer import Renderer
from tasks.runtime.pool import Job, Pool
from tasks.runtime.progress import announce
from tasks.training.diagnosis import Diagnosis
from tasks.training.model_size import scoring_ms

# What importance may take: about so many seconds, but at least so many predictions for each column.
_EXPLAINING, _EXPLAINING_IN_HASTE, _MOST_PREDICTIONS = (1.5, 900), (0.4, 240), 6_000


@dataclass(frozen=True)
class Report:
    sections: dict[str, list[Drawn]]
    passages: list[Passage]
    candidate_figures: dict[str, Drawn]  # by label
    pairs: list[Pair]
    pair_figures: dict[str, Drawn]  # by the pair's key
    importance: pd.DataFrame
    rows: np.ndarray  # the training rows that have an out-of-fold prediction
    seen: Scored  # the winner's predictions for them
    omitted: list[str]


def build_report(
    evaluation: Evaluation, diagnosis: Diagnosis | None, pool: Pool, deadline: float, effects: Sequence[str] = ()
) -> Report:
    """`effects` are the columns whose effects are drawn, in place of the most important."""
    announce("Drawing the report", 1.0)
    leaderboard, fitter, metric = (
        evaluation.leaderboard,
        evaluation.training.fitter,
        evaluation.training.scorer.metric.name,
    )
    winner, finished, leaders = leaderboard.winner, leaderboard.finished, leaderboard.leaders
    assert winner.predictions is not None
    rows, seen = winner.predictions.each_row_once()
    own = {e.row.label: behaviour.candidate_chart(e, fitter.labels) for e in leaderboard.entries if e.predictions}
    pairs = spoken_pairs(leaderboard)
    paired = {pair.key: behaviour.pair_chart(pair, fitter.labels) for pair in pairs if len(fitter.labels) == 2}
    sections: dict[str, list[Chart]] = {
        "behaviour": behaviour.classification_charts(leaders, seen, evaluation.test.scored, fitter.labels)
        if fitter.labels
        else behaviour.regression_charts(seen),
        "pairs": list(paired.values()),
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
    studies = [_explanation_job(evaluation, deadline, effects)]
    studies += [
        Job(model_charts.model_charts_of, (trial.label, pipeline), 60, f"the picture of {trial.label}")
        for trial, pipeline in evaluation.fitted.pictured.items()
    ]
    renderer = Renderer(pool)
    # The plots that MLflow promises are drawn whatever the clock says; the rest give way to it.
    promised = [*(chart for chart in sections["behaviour"] if chart.main), *(own[e.row.label] for e in finished)]
    found = renderer.run([studies[0], *renderer.jobs(promised, own.values()), *studies[1:]])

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
    renderer.run(renderer.jobs([*sections["data"], *sections["fit"], *own.values()], own.values()), deadline)

    undrawn = [f"the effect of {name} (too few values)" for name in explanation.undrawn] if explanation else []
    return Report(
        sections={name: renderer.drawn(charts) for name, charts in sections.items()},
        passages=[item for item in items if isinstance(item, Passage)],
        candidate_figures={label: drawn for label, chart in own.items() for drawn in renderer.drawn([chart])},
        pairs=pairs,
        pair_figures={key: drawn for key, chart in paired.items() for drawn in renderer.drawn([chart])},
        importance=explanation.importance
        if explanation
        else pd.DataFrame(columns=["column", "importance", "low", "high"]),
        rows=rows,
        seen=seen,
        omitted=renderer.omitted + undrawn,
    )


def _explanation_job(evaluation: Evaluation, deadline: float, effects: Sequence[str]) -> Job:
    """With as many predictions as the winner's speed allows."""
    training, winner = evaluation.training, evaluation.leaderboard.winner
    seconds, fewest = _EXPLAINING if deadline == inf else _EXPLAINING_IN_HASTE
    columns = min(len(training.fitter.featurizer.columns), MOST_COLUMNS) + 1
    affordable = seconds * 1e6 / (columns * max(scoring_ms(dict.fromkeys(winner.members, 1)), 1))
    predictions = int(np.clip(affordable, fewest, _MOST_PREDICTIONS))
    ensembles = {
        fold: assemble(winner, training, pipelines) for fold, pipelines in enumerate(evaluation.fitted.by_fold)
    }
    return Job(explain, (ensembles, predictions, effects), 300, "the importance of the columns")
