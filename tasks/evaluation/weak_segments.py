"""Sizeable segments on which the model is clearly worse, found without being asked for.

A segment is set against the other segments of its column. Against the whole table, every band of a strong column would
look weak, since that column hardly varies inside it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata

from schemas.columns import Finding
from schemas.errors import shorten
from schemas.figures import number
from tasks.evaluation.bands import banded
from tasks.metrics.definitions import Scored

_MOST_ROWS, _MOST_COLUMNS, _MOST_TOLD = 20_000, 60, 3
_SIZEABLE, _FEWEST_ROWS, _FEWEST_OF_A_CLASS = 0.05, 50, 10
_WORSE = 1.4  # times the others' error, so that a million rows do not make a trifle a finding


@dataclass(frozen=True)
class _Part:
    value: str
    rows: int
    error: float
    variance: float


def weak_segments(features: pd.DataFrame, seen: Scored, units: np.ndarray) -> list[Finding]:
    """From the out-of-fold rows, each once."""
    rows = np.arange(0, len(features), len(features) // _MOST_ROWS + 1)
    seen, names = seen.take(rows), list(features.columns[:_MOST_COLUMNS])
    # Rows of one group say less than as many strangers.
    inflation = len(rows) / len(np.unique(units[rows]))
    parts = {name: _parts(banded(features[name].iloc[rows]), seen) for name in names}
    parts = {name: found for name, found in parts.items() if len(found) > 1}
    bar, found = ndtri(1 - 0.025 / max(1, sum(map(len, parts.values())))), []
    for name, siblings in parts.items():
        worst = max(siblings, key=lambda part: part.error)
        others = [part for part in siblings if part is not worst]
        shares = np.array([part.rows for part in others]) / sum(part.rows for part in others)
        usual = float(shares @ [part.error for part in others])
        spread = np.sqrt(inflation * (worst.variance + shares**2 @ [part.variance for part in others]))
        if worst.error > _WORSE * usual and worst.error - usual > bar * spread:
            found.append(((worst.error - usual) / spread, _finding(name, worst, usual, seen)))
    return [finding for _, finding in sorted(found, key=lambda pair: -pair[0])[:_MOST_TOLD]]


def _is_binary(seen: Scored) -> bool:
    return seen.values.ndim == 2 and seen.values.shape[1] == 2


def _parts(bands: pd.Categorical, seen: Scored) -> list[_Part]:
    parts = []
    for code in np.flatnonzero(np.bincount(bands.codes) >= max(_FEWEST_ROWS, _SIZEABLE * len(bands))):
        part = seen.take(np.flatnonzero(bands.codes == code))
        if measured := _misranking(part) if _is_binary(seen) else _mean_loss(part):
            parts.append(_Part(bands.categories[code], len(part.y), *measured))
    return parts


def _misranking(part: Scored) -> tuple[float, float] | None:
    """1 - ROC AUC and its variance (DeLong et al. 1988)."""
    positive, scores = part.y == 1, part.values[:, 1]
    if min(positives := positive.sum(), negatives := len(positive) - positive.sum()) < _FEWEST_OF_A_CLASS:
        return None
    ranks = rankdata(scores)
    above = (ranks[positive] - rankdata(scores[positive])) / negatives
    below = (ranks[~positive] - rankdata(scores[~positive])) / positives
    return 1 - above.mean(), above.var(ddof=1) / positives + below.var(ddof=1) / negatives


def _mean_loss(part: Scored) -> tuple[float, float]:
    losses = np.abs(part.values - part.y) if part.values.ndim == 1 else (part.labels != part.y).astype(float)
    return losses.mean(), losses.var(ddof=1) / len(losses)


def _finding(name: str, worst: _Part, usual: float, seen: Scored) -> Finding:
    if seen.values.ndim == 1:
        scores = f"mae {number(worst.error)} against {number(usual)}"
    else:
        scores = (
            f"{'roc_auc' if _is_binary(seen) else 'accuracy'} {number(1 - worst.error)} against {number(1 - usual)}"
        )
    message = (
        f"The model is clearly worse where {name!r} is {shorten(worst.value, 40)!r}: {scores} in that column's other "
        f"segments, on {worst.rows:,} out-of-fold rows. --segment shows them all."
    )
    return Finding("weak_segment", name, message)
