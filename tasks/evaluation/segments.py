"""`--segment`: scores, alarm rates and calibration for each value or band of a column."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from schemas.errors import shorten
from schemas.figures import number
from schemas.results import Segment
from tasks.evaluation.bands import banded
from tasks.metrics.bootstrap import Bootstrap
from tasks.metrics.definitions import METRICS, Metric, Predictions, Scored, Tally, defined, sums, weighted
from tasks.metrics.out_of_fold import OutOfFoldScorer

_FEWEST_ROWS, _FEWEST_OF_A_CLASS = 30, 5  # to take part in a gap


def _mean(name: str, of: Callable[[Predictions], np.ndarray], bounds: tuple[float, float] = (0, 1)) -> Metric:
    @weighted
    def tally(predictions: Predictions, rows: Any, coarse: bool) -> Tally:
        return sums(of(predictions)[rows])

    return Metric(name, tally, lambda totals: totals[1] / totals[0], bounds=bounds, trials=lambda p: len(p.y))


_ANY = (-np.inf, np.inf)
# What the model does, beside how well. A calibrated one has a mean prediction that equals the mean outcome.
_BEHAVIOUR = {
    "binary": [
        _mean("alarm_rate", lambda p: p.labels),
        _mean("mean_predicted", lambda p: p.values[:, 1]),
        _mean("mean_actual", lambda p: p.y),
    ],
    "multiclass": [
        _mean("mean_predicted", lambda p: p.values[np.arange(len(p.y)), p.labels]),
        _mean("mean_actual", lambda p: p.y == p.labels),
    ],
    "regression": [_mean("mean_predicted", lambda p: p.values, _ANY), _mean("mean_actual", lambda p: p.y, _ANY)],
}


def score_segments(
    cells: pd.Series, rows: np.ndarray, scored: Scored, units: np.ndarray, scorer: OutOfFoldScorer
) -> list[Segment]:
    """The bands are those of all the `cells`, and the scores those of the `rows`."""
    metrics = [*({scorer.metric.name: scorer.metric} | METRICS[scorer.task]).values(), *_BEHAVIOUR[scorer.task]]
    bands, segments = banded(cells)[rows], []
    for code in np.unique(bands.codes):
        part = scored.take(inside := np.flatnonzero(bands.codes == code))
        scores = defined({metric.name: metric.score(part) for metric in metrics})
        intervals = Bootstrap(units[rows[inside]], scorer.seed).intervals(
            [m for m in metrics if m.name in scores], part, scores
        )
        segments.append(
            Segment(
                column=str(cells.name),
                value=bands.categories[code],
                rows=len(inside),
                scores=scores,
                intervals=intervals,
                positives=int(part.y.sum()) if scorer.task == "binary" else None,
            )
        )
    return segments


def gap_sentence(segments: list[Segment], metric: str, rows: str) -> str:
    """Of one column's segments. `rows` says which were scored."""
    gaps = [gap for name in dict.fromkeys([metric, "alarm_rate", "recall"]) if (gap := _gap(segments, name))]
    told = "; ".join(gaps) or "fewer than two segments have enough rows to compare"
    return f"By {segments[0].column!r}, on the {rows} rows: {told}."


def _takes_part(segment: Segment, name: str) -> bool:
    """A bootstrap of two or three positive rows shows far too little spread."""
    if name not in segment.scores or segment.rows < _FEWEST_ROWS:
        return False
    if name == "alarm_rate" or segment.positives is None:
        return True
    return min(segment.positives, segment.rows - segment.positives) >= _FEWEST_OF_A_CLASS


def _gap(segments: list[Segment], name: str) -> str | None:
    if len(scored := [one for one in segments if _takes_part(one, name)]) < 2:
        return None
    low, *_, high = sorted(scored, key=lambda one: one.scores[name])
    gap = high.scores[name] - low.scores[name]
    # From the sides of the intervals that face each other, as in Newcombe's interval for a difference.
    error = np.hypot(low.intervals[name][1] - low.scores[name], high.scores[name] - high.intervals[name][0]) / 1.96
    # The widest of all the pairs was picked.
    clear = gap > error * ndtri(1 - 0.05 / (len(scored) * (len(scored) - 1)))
    ends = " to ".join(f"{number(one.scores[name])} ({shorten(one.value, 30)})" for one in (low, high))
    return f"{name} runs from {ends}, a gap of {number(gap)} that is {'clear' if clear else 'within chance'}"
