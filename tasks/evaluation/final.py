"""The model that is saved, and its one look at the test rows."""

from dataclasses import dataclass

import numpy as np

from schemas.columns import Target
from schemas.errors import RunError
from schemas.results import Interval
from tasks.evaluation.decision import Decision
from tasks.evaluation.judge import Judge
from tasks.evaluation.metrics import METRICS, Scored, all_scores, defined
from tasks.evaluation.standings import Entry
from tasks.evaluation.uncertainty import Bootstrap
from tasks.preprocessing.features import Features
from tasks.preprocessing.pipeline import Pipeline
from tasks.scoring.predictor import Member, Predictor
from tasks.training.runner import Runner, Trial
from tasks.training.workbench import ALL_ROWS

_MOST_AVERAGED = 15
_MAJOR_WEIGHT = 0.3


@dataclass(frozen=True)
class TestScores:
    scored: Scored | None
    scores: dict[str, float]
    intervals: dict[str, Interval]
    absent: dict[str, str]
    baseline: float | None = None


def finish_winner(
    winner: Entry, target: Target, runner: Runner, judge: Judge, may_average: bool, deadline: float
) -> Predictor:
    """Refit on all the training rows; or average the fold models, where that is as good and together they saw all."""
    may_average = may_average and judge.rows.time is None and len(judge.folds) <= _MOST_AVERAGED
    refitted = [trial for trial in winner.members if not (may_average and trial.candidate.method.averaged)]
    # Under --time nothing else has seen the latest rows, so the refit cannot be given up for the clock.
    runner.run([(trial, ALL_ROWS) for trial in refitted], deadline if judge.rows.time is None else float("inf"))
    if judge.rows.time is not None and (lost := [trial.label for trial in refitted if trial.refit is None]):
        raise RunError(f"{lost[0]} could not be fitted on all the training rows. Raise --fit-limit, or leave it out.")

    scored = np.cumsum([len(fold.valid) for fold in judge.folds])
    one_pass = min(_MOST_AVERAGED, int(np.searchsorted(scored, len(judge.rows.y))) + 1)

    def pipelines(trial: Trial) -> list[Pipeline]:
        # A minor member is not worth the repeats of its folds.
        folds = sorted(trial.fits)[: _MOST_AVERAGED if winner.members[trial] >= _MAJOR_WEIGHT else one_pass]
        return [runner.pipeline(trial, fold) for fold in ([ALL_ROWS] if trial.refit else folds)]

    return assemble(winner, target, judge, {trial: pipelines(trial) for trial in winner.members})


def assemble(entry: Entry, target: Target, judge: Judge, pipelines: dict[Trial, list[Pipeline]]) -> Predictor:
    predictions = entry.predictions
    assert predictions is not None
    members = [Member(pipelines[trial], judge.of(trial).calibrator, weight) for trial, weight in entry.members.items()]
    decision = judge.rule.fit(predictions.values, predictions.y) if target.labels else Decision()
    return Predictor(target, members, None if entry.trial else predictions.calibrator, decision)


def scored_by(predictor: Predictor, features: Features, y: np.ndarray) -> Scored:
    values = predictor.values(features)
    return Scored(y, values, values, predictor.decision(values) if values.ndim == 2 else values)


def score_test(predictor: Predictor, features: Features, y: np.ndarray, units: np.ndarray, judge: Judge) -> TestScores:
    if not len(y):
        return TestScores(None, {}, {}, {})
    scored, metrics = scored_by(predictor, features, y), METRICS[judge.task]
    scores = defined(all_scores(judge.task, scored))
    intervals = Bootstrap(units, judge.seed).intervals([metrics[name] for name in scores], scored, scores)
    train = judge.rows.y
    flat = (
        np.tile(np.bincount(train, minlength=judge.rows.classes) / len(train), (len(y), 1))
        if judge.rows.classes
        else np.full(len(y), train.mean())
    )
    baseline = judge.metric.score(Scored(y, flat, flat, flat.argmax(axis=1) if flat.ndim == 2 else flat))
    absent = {name: metric.absent for name, metric in metrics.items() if name not in scores}
    return TestScores(scored, scores, intervals, absent, baseline if np.isfinite(baseline) else None)
