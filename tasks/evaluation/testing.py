"""The winner's one look at the test rows."""

from dataclasses import dataclass, replace

import numpy as np

from schemas.results import Interval
from tasks.metrics.bootstrap import Bootstrap
from tasks.metrics.definitions import METRICS, Scored, all_scores, defined
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.model.encoding.features import Features
from tasks.model.ensemble import Ensemble
from tasks.preprocessing.splits import Rows


@dataclass(frozen=True)
class TestScores:
    scored: Scored | None
    scores: dict[str, float]
    intervals: dict[str, Interval]
    absent: dict[str, str]
    baseline: float | None = None
    unweighted: TestScores | None = None  # of a weighted run, since live rows come without weights


def scored_by(ensemble: Ensemble, features: Features, y: np.ndarray, weights: np.ndarray | None = None) -> Scored:
    values = ensemble.values(features)
    return Scored(y, values, values, ensemble.decision(values) if values.ndim == 2 else values, weights)


def score_test(ensemble: Ensemble, features: Features, rows: Rows, scorer: OutOfFoldScorer) -> TestScores:
    if not len(rows.y):
        return TestScores(None, {}, {}, {})
    scored = scored_by(ensemble, features, rows.y, rows.weights)
    bootstrap = Bootstrap(rows.units, scorer.seed)
    unweighted = None if rows.weights is None else _scores(scored._replace(weights=None), bootstrap, scorer)
    return replace(_scores(scored, bootstrap, scorer), baseline=_baseline(rows, scorer), unweighted=unweighted)


def _scores(scored: Scored, bootstrap: Bootstrap, scorer: OutOfFoldScorer) -> TestScores:
    metrics = METRICS[scorer.task] | {scorer.metric.name: scorer.metric}
    scores = defined(all_scores(scorer.task, scored) | {scorer.metric.name: scorer.metric.score(scored)})
    intervals = bootstrap.intervals([metrics[name] for name in scores], scored, scores)
    absent = {name: metric.absent for name, metric in metrics.items() if name not in scores}
    return TestScores(scored, scores, intervals, absent)


def _baseline(test: Rows, scorer: OutOfFoldScorer) -> float | None:
    """The score of the training rows' class shares, or their mean."""
    train = scorer.rows
    if train.classes:
        counts = np.bincount(train.y, train.weights, train.classes)
        flat = np.tile(counts / counts.sum(), (len(test.y), 1))
    else:
        flat = np.full(len(test.y), np.average(train.y, weights=train.weights))
    score = scorer.metric.score(
        Scored(test.y, flat, flat, flat.argmax(axis=1) if train.classes else flat, test.weights)
    )
    return score if np.isfinite(score) else None
