"""A linear model on very many sparse columns, fitted for every part of the rows at once.

The weights are held as duals, one a row, so the columns are only ever multiplied by and need not be written out.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from tasks.model.encoding.targets import Targets

# Multiplies by the rows' inner products, which are about 1 between a row and itself.
Kernel = Callable[[np.ndarray], np.ndarray]

_PENALTIES = 30 / 3.0 ** np.arange(8)
_STEPS = 6  # of conjugate gradients for each penalty; each starts from the answer for the one before
_TINY = 1e-8


def fits_weights(targets: Targets) -> np.ndarray:
    """Rows by fits: a fit for each part, on the rows that it may learn from, and a last one on all the rows."""
    seen = np.column_stack([targets.visible.T[targets.parts], np.ones(len(targets.parts))])
    return (seen * targets.weights[:, None]).astype(np.float32)


def unseen_scores(scores: np.ndarray, targets: Targets) -> np.ndarray:
    """Of every fit's scores, each row's by the fit that did not see it."""
    return scores.reshape(len(scores), -1, targets.outputs)[np.arange(len(scores)), targets.parts]


def of_last_fit(values: np.ndarray, targets: Targets) -> np.ndarray:
    return values[:, -targets.outputs :].copy()


def fit_linear(kernel: Kernel, targets: Targets) -> np.ndarray:
    """The duals, with a column for each fit and output. The kernel times them is the score, less a constant: for
    classes, the log odds of one against the rest. The penalty is weakened for as long as unseen rows gain by it."""
    rows, parts, weights = len(targets.values), len(targets.visible), fits_weights(targets)[:, :, None]
    y = (targets.values > 0 if targets.classes else targets.values).astype(np.float32)[:, None, :]
    mean = (np.sum(weights * y, axis=0) + 0.5 * bool(targets.classes)) / (weights.sum(axis=0) + 1)
    offset = (logit(mean) if targets.classes else mean).astype(np.float32)

    def times(vectors: np.ndarray) -> np.ndarray:
        return kernel(vectors.reshape(rows, -1)).reshape(vectors.shape)

    duals = scores = np.zeros((rows, parts + 1, targets.outputs), np.float32)
    best, least = duals, np.inf
    for penalty in _PENALTIES.tolist():
        fitted = expit(scores + offset) if targets.classes else scores + offset
        # A floor on the curvature keeps Newton's step short where a row is confidently wrong.
        curvature = np.maximum(fitted * (1 - fitted), 0.02) if targets.classes else np.float32(1)
        duals, scores = _newton_step(times, weights * (y - fitted), weights * curvature, penalty, duals, scores)
        unseen = unseen_scores(scores + offset, targets)
        losses = np.logaddexp(0, unseen) - y[:, 0] * unseen if targets.classes else (unseen - y[:, 0]) ** 2
        if (loss := np.average(losses.sum(axis=1), weights=targets.weights)) > 0.998 * least:
            break
        best, least = duals, loss
    return best.reshape(rows, -1)


def _newton_step(
    times: Kernel, pulls: np.ndarray, curvature: np.ndarray, penalty: float, duals: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Better duals and their scores, by conjugate gradients on the columns' weights, each vector held as its duals.

    SciPy's solver takes one right-hand side at a time; together they share each pass over the sparse columns.
    """
    residual = pulls - penalty * duals
    direction = change = np.zeros_like(duals)
    before: np.ndarray | float = np.inf
    for _ in range(_STEPS):
        scored = times(residual)
        size = np.maximum(_dot(residual, scored), 0)
        kept = size / (before + _TINY)
        direction, change, before = residual + kept * direction, scored + kept * change, size
        image = curvature * change + penalty * direction
        step = size / (np.maximum(_dot(change, image), penalty * size) + _TINY)
        duals, scores, residual = duals + step * direction, scores + step * change, residual - step * image
    return duals, scores


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("i...,i...->...", a, b)
