"""A small Gaussian process for each region of the rows, so that all are used in time that grows with their number."""

import warnings

import numpy as np
from scipy.linalg import cho_solve
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from mlalgos.kernels.matern import LEAST_NOISE, distances, factor, gradients, matern, matern_times
from mlalgos.numerics.adam import descend

_OWN_ROWS = 600  # of a region, on average
_SEEN_ROWS = 1_300  # with those just past its borders
_BATCH, _STEPS, _RATE, _PRECISION = 250, 8, 0.17, 2


class _Region:
    """Stretches the axes and sets the noise afresh, since what makes rows alike differs from place to place."""

    def __init__(
        self, points: np.ndarray, Y: np.ndarray, noise: float, objective: str, random: np.random.Generator
    ) -> None:
        """The innermost rows come first."""
        self.offset = Y.mean(axis=0)
        Y, inner = Y - self.offset, min(len(Y), int(1.3 * _OWN_ROWS))

        def meaning(weights: np.ndarray) -> tuple[np.ndarray, float]:
            return np.exp(weights[2:] + weights[1]), noise * np.exp(weights[0])

        def gradient(weights: np.ndarray, step: int) -> np.ndarray:
            rows, (stretches, own_noise) = random.permutation(inner)[:_BATCH], meaning(weights)
            batch = points[rows] * stretches
            by_point, by_noise, _ = gradients(batch, Y[rows], own_noise + LEAST_NOISE, objective)
            by_stretch = (by_point * batch).sum(axis=0)
            return np.concatenate([[by_noise * own_noise, by_stretch.sum()], by_stretch]) + _PRECISION * weights

        self.stretches, own_noise = meaning(descend(gradient, np.full(points.shape[1] + 2, _RATE), _STEPS))
        points = points * self.stretches
        self.duals = cho_solve((factor(matern(points, points), own_noise + LEAST_NOISE), True), Y, check_finite=False)

    def __call__(self, points: np.ndarray, known: np.ndarray) -> np.ndarray:
        return matern_times(points * self.stretches, known * self.stretches, self.duals) + self.offset


class LocalProcesses:
    def __init__(
        self, points: np.ndarray, Y: np.ndarray, noise: float, objective: str, random: np.random.Generator
    ) -> None:
        clusters = KMeans(len(Y) // _OWN_ROWS + 1, n_init=1, max_iter=10, random_state=random.integers(2**30))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.centres = clusters.fit(points[random.permutation(len(Y))[:5_000]]).cluster_centers_
        # How far past a region's border each row lies: 0 for its own, which then come in a random order.
        order = random.permutation(len(Y))
        beyond = distances(points[order], self.centres) ** 2
        beyond -= beyond.min(axis=1, keepdims=True)
        self.points, self.rows = points, [order[np.argsort(one, kind="stable")[:_SEEN_ROWS]] for one in beyond.T]
        self.regions = [
            _Region(points[rows] - centre, Y[rows], noise, objective, random)
            for rows, centre in zip(self.rows, self.centres, strict=True)
        ]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        centres = self.centres.astype(float)
        nearest, means = distances(points, centres).argmin(axis=1), np.empty((len(points), len(self.regions[0].offset)))
        for index in np.unique(nearest):
            inside, centre = nearest == index, centres[index]
            means[inside] = self.regions[index](points[inside] - centre, self.points[self.rows[index]] - centre)
        return means
