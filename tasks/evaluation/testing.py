"""The winner's one look at the test rows."""

from dataclasses import dataclass

import numpy as np

from schemas.results import Interval
from tasks.metrics.bootstrap import Bootstrap
from tasks.metrics.definitions import METRICS, Scored, all_scores, defined
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.model.encoding.features import Features
from tasks.model.ensemble import Ensemble


@dataclass(frozen=True)
class TestScores:
    scored: Scored | None
    scores: dict[str, float]
    intervals: dict[str, Interval]
    absent: dict[str, str]
    baseline: float | None = None


def scored_by(ensemble: Ensemble, features: Features, y: np.ndarray) -> Scored:
    values = ensemble.values(features)
    return Scored(y, values, values, ensemble.decision(values) if values.ndim == 2 else values)


def score_test(
    ensemble: Ensemble, features: Features, y: np.ndarray, units: np.ndarray, scorer: OutOfFoldScorer
) -> TestScores:
    if not len(y):
        return TestScores(None, {}, {}, {})
    scored, metrics = scored_by(ensemble, features, y), METRICS[scorer.task]
    scores = defined(all_scores(scorer.task, scored))
    intervals = Bootstrap(units, scorer.seed).intervals([metrics[name] for name in scores], scored, scores)
    train = scorer.rows.y
    flat = (
        np.tile(np.bincount(train, minlength=scorer.rows.classes) / len(train), (len(y), 1))
        if scorer.rows.classes
        else np.full(len(y), train.mean())
    )
    baseline = scorer.metric.score(Scored(y, flat, flat, flat.argmax(axis=1) if flat.ndim == 2 else flat))
    absent = {name: metric.absent for name, metric in metrics.items() if name not in scores}
    return TestScores(scored, scores, intervals, absent, baseline if np.isfinite(baseline) else None)
