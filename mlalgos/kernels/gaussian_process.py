"""A Gaussian process that learns its own distance, on small batches of rows.

scikit-learn's takes rows² x columns of memory to learn a length for each column, and cannot bend or mix them.
"""

import warnings
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted, validate_data

from mlalgos.base import LabelFromProbability, encode_classes
from mlalgos.kernels.distilling import distilled
from mlalgos.kernels.embedding import Embedding
from mlalgos.kernels.local_processes import LocalProcesses
from mlalgos.kernels.matern import LEAST_NOISE, distances, factor, gradients, matern, matern_times
from mlalgos.numerics.adam import descend

_BATCH = 400
_RATE = 0.12
_LEARNING_ROWS = 12_000


class _GaussianProcess(BaseEstimator):
    """Expects standardised columns. Past `max_rows`, each region of the rows gets a process of its own; or, without
    `local`, the answer rests on a sample, which favours the rarer classes.

    `objective` is `leave_one_out` or `evidence`. `Embedding` explains `warp` and `mix`. `tolerance` is the share of
    squared error that it may add by keeping fewer rows, and so scoring faster.
    """

    def __init__(
        self,
        objective: str = "leave_one_out",
        warp: float = 1.0,
        mix: float = 0.7,
        steps: int = 50,
        max_rows: int = 4_000,
        local: bool = True,
        tolerance: float = 0.004,
        random_state: int = 0,
    ) -> None:
        self.objective = objective
        self.warp = warp
        self.mix = mix
        self.steps = steps
        self.max_rows = max_rows
        self.local = local
        self.tolerance = tolerance
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if self.objective not in ("leave_one_out", "evidence"):
            raise ValueError(f"objective must be leave_one_out or evidence, not {self.objective!r}")
        X, y = validate_data(self, X, y, dtype=np.float32, y_numeric=not is_classifier(self), ensure_min_samples=2)
        (Y, chances), random = self._targets(y), np.random.default_rng(self.random_state)
        some = slice(None, None, len(X) // _LEARNING_ROWS + 1)
        self.embedding_ = Embedding(X[some], self.warp, self.mix)
        noise, variance = self._learn(X[some], Y[some], chances[some] / chances[some].sum(), random)
        self.regions_ = None
        if self._may_be_local() and len(X) > self.max_rows:
            self.regions_ = LocalProcesses(self._points(X), Y, noise, self.objective, random)
            return self
        rows = np.sort(random.choice(len(X), min(len(X), self.max_rows), False, chances / chances.sum()))
        points = self._points(X[rows])
        self.offset_, duals = self._solve(kernel := matern(points, points), Y[rows], noise + LEAST_NOISE, variance)
        np.fill_diagonal(kernel, 1)  # solving added the noise
        sums = kernel @ duals.astype(np.float32)
        self.points_, self.duals_ = distilled(points, duals, sums, Y[rows], self._estimates, self.tolerance, random)
        return self

    def _may_be_local(self) -> bool:
        return self.local

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns to fit, and each row's relative chance of being drawn."""
        return y[:, None].astype(np.float32), np.ones(len(y))

    def _learn(
        self, X: np.ndarray, Y: np.ndarray, chances: np.ndarray, random: np.random.Generator
    ) -> tuple[float, float]:
        """Fits the embedding. Returns the noise, and the variance of the signal."""
        embedding, size, variance = self.embedding_, min(len(Y), _BATCH), float(Y.var())
        (plain, basis), prior = embedding.prepare(X), embedding.precision * size / len(Y)

        def load(weights: np.ndarray) -> float:
            embedding.weights = weights[:-1]
            return np.exp(weights[-1] - 2)

        def gradient(weights: np.ndarray, step: int) -> np.ndarray:
            nonlocal variance
            noise, rows = load(weights), random.choice(len(Y), size, False, chances)
            if step % 2 and len(Y) > 2 * size:
                # Rows drawn from everywhere lie too far apart to show fine detail, so every other batch is a patch.
                pool = random.permutation(len(Y))[: 10 * size]
                points = embedding(plain[pool], basis[pool])
                rows = pool[np.argsort(distances(points[:1], points)[0] * random.lognormal(0, 0.35, len(pool)))[:size]]
            batch = plain[rows], basis[rows]
            by_point, by_noise, variance = gradients(
                embedding(*batch), Y[rows] - Y[rows].mean(axis=0), noise + LEAST_NOISE, self.objective
            )
            return np.append(embedding.gradient(*batch, by_point) + prior * embedding.weights, by_noise * noise)

        return load(descend(gradient, np.append(embedding.step_sizes, 1) * _RATE, self.steps)), variance

    def _points(self, X: np.ndarray) -> np.ndarray:
        blocks = (self.embedding_.prepare(X[start : start + 2_000]) for start in range(0, len(X), 2_000))
        return np.vstack([self.embedding_(*block) for block in blocks])

    def _solve(self, kernel: np.ndarray, Y: np.ndarray, noise: float, variance: float) -> tuple[np.ndarray, np.ndarray]:
        """The offset and the duals."""
        offset = Y.mean(axis=0)
        return offset, cho_solve((factor(kernel, noise), True), Y - offset, check_finite=False)

    def _estimates(self, sums: np.ndarray) -> np.ndarray:
        """Of the columns that were fitted, from the kernel times the duals."""
        return sums + self.offset_

    def _predicted(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        points = self._points(validate_data(self, X, reset=False, dtype=float))
        if self.regions_:
            return self.regions_(points)
        return self._estimates(matern_times(points, self.points_, self.duals_))


class GaussianProcessRegressor(RegressorMixin, _GaussianProcess):
    def predict(self, X: Any) -> np.ndarray:
        return self._predicted(X)[:, 0]


class GaussianProcessClassifier(LabelFromProbability, _GaussianProcess):
    """The `identity` link fits each class's indicator by least squares, which draws sharp borders. The `logit` link
    ranks rare classes better, and is never local. Either's shares need calibrating."""

    def __init__(
        self,
        objective: str = "leave_one_out",
        warp: float = 1.0,
        mix: float = 0.7,
        steps: int = 50,
        max_rows: int = 4_000,
        local: bool = True,
        link: str = "identity",
        tolerance: float = 0.004,
        random_state: int = 0,
    ) -> None:
        super().__init__(objective, warp, mix, steps, max_rows, local, tolerance, random_state)
        self.link = link

    def _may_be_local(self) -> bool:
        return self.local and self.link == "identity"

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.link not in ("identity", "logit"):
            raise ValueError(f"link must be identity or logit, not {self.link!r}")
        self.classes_, codes = encode_classes(y)
        chances = np.bincount(codes)[codes] ** -0.5
        chances[np.unique(codes, return_index=True)[1]] = 1e3  # so that no sample lacks a class
        count = len(self.classes_)
        return np.eye(count, dtype=np.float32)[codes, int(count == 2) :], chances

    def _solve(self, kernel: np.ndarray, Y: np.ndarray, noise: float, variance: float) -> tuple[np.ndarray, np.ndarray]:
        if self.link == "identity":
            return super()._solve(kernel, Y, noise, variance)
        # With the kernel's factor as its columns, a ridge logistic regression finds the posterior's mode.
        lower, codes = factor(kernel, 2 * LEAST_NOISE), Y[:, 0] if Y.shape[1] == 1 else Y.argmax(axis=1)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mode = LogisticRegression(C=60 * max(variance, 0.01), max_iter=60).fit(lower, codes)
        return mode.intercept_, solve_triangular(lower, mode.coef_.T, lower=True, trans="T", check_finite=False)

    def _estimates(self, sums: np.ndarray) -> np.ndarray:
        means = super()._estimates(sums)
        if self.link == "identity":
            return means
        return expit(means) if means.shape[1] == 1 else softmax(means, axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        means = self._predicted(X)
        if means.shape[1] == 1:
            means = np.hstack([1 - means, means])
        if self.link == "logit":
            return means
        shares = np.logaddexp(0, 30 * means) + 3e-8
        return shares / shares.sum(axis=1, keepdims=True)
