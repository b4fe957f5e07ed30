"""Row weights, where None means that all rows count alike."""

from typing import Any

import numpy as np


def weights_of(weights: np.ndarray | None, rows: Any) -> np.ndarray | None:
    return None if weights is None else weights[rows]


def median(values: np.ndarray, weights: np.ndarray | None) -> float:
    """Under whole weights, the median of that many copies."""
    if weights is None:
        return float(np.median(values))
    lower, upper = (side * np.quantile(side * values, 0.5, weights=weights, method="inverted_cdf") for side in (1, -1))
    return float(lower + upper) / 2
