"""A metric as a user would write it. scikit-learn's check their input, which is slow over hundreds of resamples."""

import numpy as np


def misses(y_true, y_pred, sample_weight=None):
    return np.average(abs(y_true - y_pred) if y_true.dtype.kind == "f" else y_true != y_pred, weights=sample_weight)
