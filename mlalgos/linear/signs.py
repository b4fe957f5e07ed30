"""A linear model whose coefficients keep given signs."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def fit_with_signs(estimator: Any, X: np.ndarray, y: np.ndarray, signs: Sequence[int], **arrays: Any) -> None:
    """Columns whose coefficient has the wrong sign are held at 0, and the rest fitted again. For one such column
    under a convex loss, that is the constrained optimum. A sign of 0 leaves its column free."""
    held = np.zeros(X.shape[1], bool)
    while True:
        estimator.fit(np.where(held, 0, X) if held.any() else X, y, **arrays)
        estimator.coef_ = np.where(held, 0, estimator.coef_)
        wrong = np.ravel(estimator.coef_) * signs < 0
        if not wrong.any():
            return
        held |= wrong
