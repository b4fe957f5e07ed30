"""A Gaussian process's answers from a fraction of its rows, since scoring takes time for each one."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mlalgos.kernels.matern import matern

_FEWEST_ROWS = 500  # below this, the rest of scoring takes longer than the kernel
_RIDGE = 1e-4  # or large duals of opposite signs would magnify float32's rounding


def distilled(
    points: np.ndarray,
    duals: np.ndarray,
    sums: np.ndarray,
    Y: np.ndarray,
    answers: Callable[[np.ndarray], np.ndarray],
    tolerance: float,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """An eighth or a quarter of the points, with duals that fit the same `sums` by least squares; or else all of them.

    Noisy targets give a smooth function, which few points can draw. `answers` turns sums into estimates of `Y`. Their
    squared change may be `tolerance` times their squared error, which is less on these rows than on new ones.
    """
    if len(points) < _FEWEST_ROWS or not tolerance:
        return points, duals
    exact, order = answers(sums), random.permutation(len(points))
    allowed = tolerance * np.square(exact - Y).mean()
    for share in (8, 4):
        kept = points[order[: len(points) // share]]
        kernel = matern(points, kept).astype(float)
        gram = cho_factor(kernel.T @ kernel + _RIDGE * np.eye(len(kept)), check_finite=False)
        fewer = cho_solve(gram, kernel.T @ sums, check_finite=False)
        if (change := np.square(answers(kernel @ fewer) - exact).mean()) <= allowed:
            return kept, fewer
        if change > 3 * allowed:  # twice the points about halve it
            break
    return points, duals
