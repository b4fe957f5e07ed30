"""Whether a model does clearly worse on new rows than it did on its test rows."""

from dataclasses import dataclass
from functools import lru_cache
from math import hypot, isfinite

import numpy as np

from schemas.columns import Finding
from schemas.figures import number, span
from schemas.monitoring import Batch
from schemas.results import Interval
from tasks.metrics.bootstrap import Bootstrap
from tasks.metrics.definitions import METRICS, Metric, Scored, choose_metric
from tasks.tracking.registry import versions
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.version_facts import summary

_FEWEST_ROWS = 20
# Enough rows make any gap certain, and one this small calls for no action: points of a score, or a share of a loss.
_LEAST_DROP, _LEAST_RISE = 0.01, 0.03


@dataclass(frozen=True)
class TestedScore:
    metric: Metric
    score: float
    interval: Interval | None  # model format 1 does not record it
    rows: int


@dataclass(frozen=True)
class LiveScore:
    tested: TestedScore
    score: float
    interval: Interval
    rows: int

    @property
    def degraded(self) -> bool:
        """The gap must exceed both scores' margins added in quadrature, as in Newcombe's interval for a difference.

        benchmarks/false_alarms.py measures how often chance does that.
        """
        tested, higher_is_better = self.tested, self.tested.metric.sign > 0
        live_margin, size = abs(self.interval[higher_is_better] - self.score), (tested.rows / self.rows) ** 0.5
        test_margin = abs(tested.interval[not higher_is_better] - tested.score) if tested.interval else 0
        # Few rows can show too little spread, so each side is given at least the other's, scaled to its own size.
        margin = hypot(max(test_margin, live_margin / size), max(live_margin, test_margin * size))
        least = _LEAST_DROP if higher_is_better else _LEAST_RISE * tested.score
        return self.rows >= _FEWEST_ROWS and tested.metric.sign * (tested.score - self.score) > max(margin, least)

    def findings(self, version: int, rows: str) -> list[Finding]:
        message = (
            f"Version {version} has {self.tested.metric.name} {number(self.score)} ({span(self.interval)}) on "
            f"{self.rows:,} {rows}, against {number(self.tested.score)} in its test. Check the data, and retrain on "
            "recent rows."
        )
        return [Finding("degraded", None, message)] if self.degraded else []


def judging_metric(saved: SavedModel, other_decision: bool) -> str | None:
    """The one that chose the model, unless it rests on decisions other than the tested ones. None for clusters."""
    if (task := saved.info.task) is None:
        return None
    own, usual = METRICS[task].get(saved.info.metric or ""), choose_metric(None, task, np.zeros(1))
    if own is None or (other_decision and task != "regression" and own.tally is METRICS[task]["accuracy"].tally):
        return usual.name
    return own.name


def tested_score(saved: SavedModel, metric: str) -> TestedScore | None:
    """None for a model that had no test."""
    info, rows = saved.info, saved.info.test_rows
    # Live rows bring no weights.
    scores, intervals = info.unweighted_test or info.test, info.unweighted_test_intervals or info.test_intervals
    if info.format < 2 and (workspace := saved.workspace):
        found = [version for version in versions(workspace, saved.name) if version.number == saved.version]
        scores, rows = summary(workspace, found[0]).test if found else {}, len(saved.keys["test"])
    if metric not in scores or not rows:
        return None
    return TestedScore(METRICS[str(info.task)][metric], scores[metric], intervals.get(metric), rows)


def live_score(tested: TestedScore | None, scored: Scored | None) -> LiveScore | None:
    """None where there is nothing to compare, as when the rows hold one class."""
    if tested is None or scored is None:
        return None
    if scored.values.ndim == 2:  # a label that the model does not know has a finding of its own
        scored = scored.take(scored.y < scored.values.shape[1])
    metric, rows = tested.metric, len(scored.y)
    if not rows or not isfinite(score := metric.score(scored)):
        return None
    intervals = _bootstrap(rows).intervals([metric], scored, {metric.name: score})
    return LiveScore(tested, score, intervals[metric.name], rows)


@lru_cache(1)
def _bootstrap(rows: int) -> Bootstrap:
    return Bootstrap(np.arange(rows), 0)


def with_scores(batch: Batch, matched: int, scores: dict[str, float], live: LiveScore | None) -> Batch:
    judged = {
        "interval": live and live.interval,
        "tested": live and live.tested.score,
        "degraded": bool(live and live.degraded),
    }
    return batch.model_copy(update={"matched": matched, "scores": scores, "logged": False} | judged)
