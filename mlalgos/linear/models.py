"""Linear models, put together from scikit-learn's."""

from math import comb
from typing import Any, Self

import numpy as np
from scipy import stats
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import ElasticNet, ElasticNetCV, LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures
from sklearn.utils.validation import validate_data

from mlalgos.base import overriding, row_weights

_MAX_TERMS = 1_000


class LeastSquares(LinearRegression):
    """Ordinary least squares that also knows the uncertainty of its coefficients."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        super().fit(X, y, sample_weight)
        weights = row_weights(X, sample_weight)
        self.centre_ = np.average(X, axis=0, weights=weights)
        centred = (X - self.centre_) * np.sqrt(weights)[:, None]
        freedom = max(1, len(centred) - self.rank_ - 1)
        variance = np.sum(weights * (y - self.predict(X)) ** 2) / freedom
        self.covariance_ = variance * np.linalg.pinv(centred.T @ centred, rcond=1e-10, hermitian=True)
        self.mean_variance_ = variance / weights.sum()
        self.t_ = stats.t.ppf(0.975, freedom)
        self.coef_margin_ = self.t_ * np.sqrt(np.abs(np.diag(self.covariance_)))
        return self

    def band(self, X: Any) -> np.ndarray:
        """Half the width of the 95% confidence band around the fitted mean."""
        centred = np.asarray(X) - self.centre_
        return self.t_ * np.sqrt(self.mean_variance_ + np.abs((centred @ self.covariance_ * centred).sum(axis=1)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = False
        return tags


class TimedLogistic(LogisticRegression):
    """Given `seconds`, it takes about a quarter: the late iterations gain less than another model would."""

    def __init__(
        self,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 500,
        seconds: float | None = None,
        random_state: int | None = None,
    ) -> None:
        super().__init__(C=C, l1_ratio=l1_ratio, solver=solver, tol=tol, max_iter=max_iter, random_state=random_state)
        self.seconds = seconds

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        iterations = self.max_iter
        if self.seconds:
            each = 6e-10 * np.size(X) * len(np.unique(y)) ** 0.5
            iterations = min(iterations, max(20, int(self.seconds / 4 / each)))
        with overriding(self, max_iter=iterations):
            super().fit(X, y, sample_weight)
        self.time_limited_ = iterations <= self.n_iter_.max() < self.max_iter
        return self


def logistic(
    penalty: str = "l2",
    C: float = 1.0,
    l1_ratio: float = 0.5,
    max_iter: int = 500,
    seconds: float | None = None,
    random_state: int | None = None,
) -> LogisticRegression:
    shares = {"none": 0.0, "l2": 0.0, "l1": 1.0, "elastic_net": l1_ratio}
    if penalty not in shares:
        raise ValueError(f"penalty must be one of {', '.join(shares)}, not {penalty!r}")
    solver, tol = ("saga", 1e-3) if shares[penalty] else ("lbfgs", 1e-4)
    return TimedLogistic(
        np.inf if penalty == "none" else C, shares[penalty], solver, tol, max_iter, seconds, random_state
    )


def ridge(alpha: float | None = None) -> Ridge | RidgeCV:
    return RidgeCV(alphas=np.logspace(-3, 4, 15)) if alpha is None else Ridge(alpha)


def elastic_net(alpha: float | None = None, l1_ratio: float = 0.5) -> ElasticNet | ElasticNetCV:
    if alpha is None:
        return ElasticNetCV(l1_ratio=l1_ratio, alphas=25, cv=3, tol=1e-3)
    return ElasticNet(alpha, l1_ratio=l1_ratio)


def polynomial(degree: int = 2, columns: int = 30, alpha: float | None = None) -> Any:
    """Every column, and the products of the strongest few. A light ridge keeps collinear products stable."""
    while columns > 1 and comb(columns + degree, degree) > _MAX_TERMS:
        columns -= 1
    products = make_pipeline(
        SelectKBest(f_regression, k=columns),
        FunctionTransformer(np.clip, kw_args={"min": -6, "max": 6}),  # powers of an outlier would swamp the fit
        PolynomialFeatures((min(2, degree), degree), include_bias=False),
    )
    return make_pipeline(FeatureUnion([("plain", "passthrough"), ("products", products)]), ridge(alpha))
