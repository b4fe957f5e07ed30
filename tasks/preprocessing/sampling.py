"""Seeded samples of rows."""

import sys

import numpy as np
import pandas as pd

_MOST_GROWTH = 3


def sample_rows(y: np.ndarray, classes: int, most: int, seed: int) -> np.ndarray:
    """The positions of at most about `most` rows, in order, with every class among them."""
    if len(y) <= most:
        return np.arange(len(y))
    order = np.random.default_rng(seed).permutation(len(y))
    firsts = order[np.unique(y[order], return_index=True)[1]] if classes else order[:0]
    return np.sort(pd.unique(np.concatenate([firsts, order[:most]]))[:most])


def weighted_draw(y: np.ndarray, classes: int, weights: np.ndarray, most: int | None, seed: int) -> np.ndarray:
    """Positions, each as often as its weight says, for a step that takes no weights. Every class stays.

    The draw is systematic (Kitagawa 1996), so whole weights give just those copies unless they are too many.
    """
    size = max(2, min(round(weights.sum()), _MOST_GROWTH * len(y), most or sys.maxsize))
    random = np.random.default_rng(seed)
    order = random.permutation(len(y))
    ends = weights[order].cumsum()
    drawn = order[np.searchsorted(ends, (np.arange(size) + random.random()) * (ends[-1] / size))]
    lost = np.setdiff1d(y, y[drawn]) if classes else y[:0]
    return np.sort(np.append(drawn, np.array([np.argmax(weights * (y == label)) for label in lost], int)))
