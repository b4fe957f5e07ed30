"""Seeded samples of rows."""

import numpy as np
import pandas as pd


def sample_rows(y: np.ndarray, classes: int, most: int, seed: int) -> np.ndarray:
    """The positions of at most about `most` rows, in order, with every class among them."""
    if len(y) <= most:
        return np.arange(len(y))
    order = np.random.default_rng(seed).permutation(len(y))
    firsts = order[np.unique(y[order], return_index=True)[1]] if classes else order[:0]
    return np.sort(pd.unique(np.concatenate([firsts, order[:most]]))[:most])
