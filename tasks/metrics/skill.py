"""Whether predictions say anything about their rows, where a metric cannot tell.

A model that knows nothing can still beat the baseline's recall by raising more alarms, or its mae by guessing the
median. Such metrics are paired with a measure that has one value for every way of guessing.
"""

from typing import Any

import numpy as np
import pandas as pd

from mlalgos.numerics.weights import weights_of
from tasks.metrics.definitions import METRICS, Metric, Predictions, Tally, sums, weighted

# The baseline is the best that guessing can do on these.
_SOUND = frozenset({"roc_auc", "log_loss", "brier", "rmse", "r2"})
# Always giving one answer makes these perfect or undefined, so the baseline's own score is no bar.
ONE_SIDED = frozenset({"precision", "recall", "specificity", "false_positive_rate", "negative_predictive_value"})


@weighted
def _rank_products(p: Predictions, rows: Any, coarse: bool) -> Tally:
    y, values = (pd.Series(column[rows]).rank(pct=True).to_numpy() for column in (p.y, p.values))
    weights = weights_of(p.weights, rows)
    return sums((y - np.average(y, weights=weights)) * (values - np.average(values, weights=weights)))


_RANK_COVARIANCE = Metric("rank_covariance", _rank_products, lambda t: t[1] / t[0])


def skill_measure(metric: Metric, task: str, y: np.ndarray) -> tuple[Metric, float] | None:
    """The measure that must vouch for this metric, and its value under guessing."""
    if metric.name in _SOUND:
        return None
    if task == "regression":
        return _RANK_COVARIANCE, 0.0
    if metric.name == "average_precision":
        return METRICS[task]["roc_auc"], 0.5
    return METRICS[task]["balanced_accuracy"], 1 / len(np.unique(y))
