"""A Gaussian process that learns its own distance, on small batches of rows.

scikit-learn's takes rows² x columns of memory to learn a length for each column, and cannot bend or mix them.
"""

import warnings
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted, validate_data

from mlalgos.base import LabelFromProbability, encode_classes
from mlalgos.embedding import Embedding

_BATCH = 400
_RATE = 0.12
_LEAST_NOISE = 5e-4  # float32 cannot factor a kernel with less
_BLOCK_CELLS = 100_000  # stays in the processor's cache


def distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    squares = A @ (-2 * B.T)
    squares += (A * A).sum(axis=1)[:, None]
    squares += (B * B).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def matern(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The Matérn kernel of smoothness 3/2."""
    kernel, step = np.empty((len(A), len(B)), A.dtype), _BLOCK_CELLS // len(B) + 16
    for start in range(0, len(A), step):
        apart = distances(A[start : start + step], B)
        np.multiply(np.exp(-apart), 1 + apart, out=kernel[start : start + step])
    return kernel


def _factor(kernel: np.ndarray, noise: float) -> np.ndarray:
    """The lower Cholesky factor, with more noise where rounding has left near-equal rows inconsistent."""
    for extra in (0, 1e-2, 1, 100):
        np.fill_diagonal(kernel, 1 + noise + extra)
        lower, failed = lapack.spotrf(kernel.T, lower=True)
        if not failed:
            return lower
    raise np.linalg.LinAlgError("the kernel cannot be factored")


def slopes(places: np.ndarray, Y: np.ndarray, noise: float, objective: str) -> tuple[np.ndarray, float, float]:
    """The objective's gradient in the places and in the noise; and the variance of the signal."""
    apart = distances(places, places)
    decay = np.exp(-apart)
    inverse = lapack.spotri(_factor((1 + apart) * decay, noise), lower=True, overwrite_c=True)[0]
    inverse = inverse + np.tril(inverse, -1).T
    duals, diagonal = inverse @ Y, inverse.diagonal()[:, None]
    variance = float((duals * Y).mean()) + 1e-12
    if objective == "evidence":
        by_kernel = inverse - duals @ (duals.T / (variance * Y.shape[1]))
    else:
        # Each row's error when left out has a closed form (Rasmussen and Williams 2006, section 5.4.2).
        errors = duals / diagonal
        squares, pulled = (errors**2).sum(axis=1), inverse @ (errors / diagonal) @ duals.T
        by_kernel = (2 * (inverse * (squares / diagonal[:, 0])) @ inverse - pulled - pulled.T) / (squares.mean() + 1e-9)
    pulls = by_kernel * decay
    return pulls @ places - pulls.sum(axis=1)[:, None] * places, float(np.trace(by_kernel)) / 2, variance


class _GaussianProcess(BaseEstimator):
    """Expects standardised columns. Past `max_rows`, the answer rests on a sample, which favours the rarer classes.

    `objective` is `leave_one_out` or `evidence`. `Embedding` explains `warp` and `mix`.
    """

    def __init__(
        self,
        objective: str = "leave_one_out",
        warp: float = 1.0,
        mix: float = 0.7,
        steps: int = 50,
        max_rows: int = 4_000,
        random_state: int = 0,
    ) -> None:
        self.objective = objective
        self.warp = warp
        self.mix = mix
        self.steps = steps
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if self.objective not in ("leave_one_out", "evidence"):
            raise ValueError(f"objective must be leave_one_out or evidence, not {self.objective!r}")
        X, y = validate_data(self, X, y, dtype=np.float32, y_numeric=not is_classifier(self), ensure_min_samples=2)
        (Y, chances), random = self._targets(y), np.random.default_rng(self.random_state)
        chances = chances / chances.sum()
        self.embedding_ = Embedding(X, self.warp, self.mix)
        plain, shapes = self.embedding_.prepare(X)
        noise, variance = self._learn(plain, shapes, Y, chances, random)
        rows = np.sort(random.choice(len(X), min(len(X), self.max_rows), False, chances))
        self.places_ = self.embedding_(plain[rows], shapes[rows])
        self._solve(matern(self.places_, self.places_), Y[rows], noise, variance)
        return self

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns to fit, and each row's relative chance of being drawn."""
        return y[:, None].astype(np.float32), np.ones(len(y))

    def _learn(
        self, plain: np.ndarray, shapes: np.ndarray, Y: np.ndarray, chances: np.ndarray, random: np.random.Generator
    ) -> tuple[float, float]:
        """Adam on the embedding and the logarithm of the noise. Returns the noise, and the variance of the signal."""
        embedding, size, log_noise, variance = self.embedding_, min(len(Y), _BATCH), -2.0, float(Y.var())
        pace, prior = np.append(embedding.pace, 1) * _RATE, embedding.precision * size / len(Y)
        mean, square = np.zeros((2, len(pace)))
        for step in range(1, self.steps + 1):
            rows = random.choice(len(Y), size, False, chances)
            if step % 2 and len(Y) > 2 * size:
                # Rows drawn from everywhere lie too far apart to show fine detail, so every other batch is a patch.
                pool = random.permutation(len(Y))[: 10 * size]
                places = embedding(plain[pool], shapes[pool])
                rows = pool[np.argsort(distances(places[:1], places)[0] * random.lognormal(0, 0.35, len(pool)))[:size]]
            batch, noise = (plain[rows], shapes[rows]), np.exp(log_noise)
            by_place, by_noise, variance = slopes(
                embedding(*batch), Y[rows] - Y[rows].mean(axis=0), noise + _LEAST_NOISE, self.objective
            )
            gradient = np.append(embedding.gradient(*batch, by_place) + prior * embedding.weights, by_noise * noise)
            mean, square = 0.7 * mean + 0.3 * gradient, 0.95 * square + 0.05 * gradient**2
            move = pace * mean / (1 - 0.7**step) / (np.sqrt(square / (1 - 0.95**step)) + 1e-6)
            move *= min(1, 2 - 2 * step / (self.steps + 1))
            embedding.weights -= move[:-1]
            log_noise -= move[-1]
        return np.exp(log_noise) + _LEAST_NOISE, variance

    def _solve(self, kernel: np.ndarray, Y: np.ndarray, noise: float, variance: float) -> None:
        self.offset_ = Y.mean(axis=0)
        self.duals_ = cho_solve((_factor(kernel, noise), True), Y - self.offset_, check_finite=False)

    def _means(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X, known = validate_data(self, X, reset=False, dtype=float), self.places_.astype(float)
        blocks = (self.embedding_(*self.embedding_.prepare(X[start : start + 500])) for start in range(0, len(X), 500))
        return np.vstack([matern(places, known) @ self.duals_ for places in blocks]) + self.offset_


class GaussianProcessRegressor(RegressorMixin, _GaussianProcess):
    def predict(self, X: Any) -> np.ndarray:
        return self._means(X)[:, 0]


class GaussianProcessClassifier(LabelFromProbability, _GaussianProcess):
    """The `identity` link fits each class's indicator by least squares, which draws sharp borders. The `logit` link
    ranks rare classes better. Either's shares need calibrating."""

    def __init__(
        self,
        objective: str = "leave_one_out",
        warp: float = 1.0,
        mix: float = 0.7,
        steps: int = 50,
        max_rows: int = 4_000,
        link: str = "identity",
        random_state: int = 0,
    ) -> None:
        super().__init__(objective, warp, mix, steps, max_rows, random_state)
        self.link = link

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.link not in ("identity", "logit"):
            raise ValueError(f"link must be identity or logit, not {self.link!r}")
        self.classes_, codes = encode_classes(y)
        chances = np.bincount(codes)[codes] ** -0.5
        chances[np.unique(codes, return_index=True)[1]] = 1e3  # so that no sample lacks a class
        count = len(self.classes_)
        return np.eye(count, dtype=np.float32)[codes, int(count == 2) :], chances

    def _solve(self, kernel: np.ndarray, Y: np.ndarray, noise: float, variance: float) -> None:
        if self.link == "identity":
            return super()._solve(kernel, Y, noise, variance)
        # With the kernel's factor as its columns, a ridge logistic regression finds the posterior's mode.
        lower, codes = _factor(kernel, 2 * _LEAST_NOISE), Y[:, 0] if Y.shape[1] == 1 else Y.argmax(axis=1)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mode = LogisticRegression(C=60 * max(variance, 0.01), max_iter=60).fit(lower, codes)
        self.offset_ = mode.intercept_
        self.duals_ = solve_triangular(lower, mode.coef_.T, lower=True, trans="T", check_finite=False)
        return None

    def predict_proba(self, X: Any) -> np.ndarray:
        means, logit = self._means(X), self.link == "logit"
        if means.shape[1] == 1:
            means = np.hstack([0 * means if logit else 1 - means, means])
        if logit:
            return softmax(means, axis=1)
        shares = np.logaddexp(0, 30 * means) + 3e-8
        return shares / shares.sum(axis=1, keepdims=True)
