"""Kernel machines: exact on few rows, and on Nyström features above that."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR, LinearSVC

from mlalgos.base import LabelFromProbability, Validates

_LANDMARKS = 500
_CHUNK = 2_000


class _KernelMachine(Validates, BaseEstimator):
    """`gamma` multiplies the usual 1 / (total variance). The kernel comes from BLAS, which outruns libsvm's own."""

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float = 1.0,
        degree: int = 3,
        exact_rows: int = 6_000,
        random_state: int = 0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.exact_rows = exact_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._training_input(X, y)
        X = X.astype(np.float32, copy=False)
        gamma = self.gamma / (float(X.var(axis=0).sum()) or 1.0)
        known = {"rbf": {"gamma": gamma}, "linear": {}, "poly": {"gamma": gamma, "degree": self.degree, "coef0": 1}}
        name = {"polynomial": "poly"}.get(self.kernel, self.kernel)
        if name not in known:
            raise ValueError(f"kernel must be linear, polynomial or rbf, not {self.kernel!r}")
        self.kernel_: dict[str, Any] = {"metric": name, **known[name]}  # type: ignore[dict-item]
        self.exact_ = len(X) <= self.exact_rows
        self.model_ = self._machine()
        if self.exact_:
            self.model_.fit(pairwise_kernels(X, **self.kernel_).astype(float), y, sample_weight)
            self.support_, self.fitted_rows_ = getattr(self.model_, "support_", np.arange(len(X))), len(X)
            self.vectors_ = X[self.support_]
        else:
            self.map_ = Nystroem(name, n_components=_LANDMARKS, random_state=self.random_state, **known[name])  # type: ignore[arg-type]
            self.model_.fit(self.map_.fit_transform(X), y, sample_weight)
        return self

    def _machine(self) -> Any:
        raise NotImplementedError

    def _apply(self, name: str, X: Any) -> np.ndarray:
        X, method = self._new_input(X).astype(float, copy=False), getattr(self.model_, name)
        return np.concatenate([method(self._mapped(X[start : start + _CHUNK])) for start in range(0, len(X), _CHUNK)])

    def _mapped(self, X: np.ndarray) -> np.ndarray:
        if not self.exact_:
            return self.map_.transform(X)
        kernel = np.zeros((len(X), self.fitted_rows_))
        if len(self.vectors_):
            kernel[:, self.support_] = pairwise_kernels(X, self.vectors_, **self.kernel_)
        return kernel


class SupportVectorClassifier(LabelFromProbability, _KernelMachine):
    def _machine(self) -> Any:
        if self.exact_:
            return SVC(C=self.C, kernel="precomputed", decision_function_shape="ovo", max_iter=2_000_000)
        return LinearSVC(C=self.C, tol=1e-2, dual=False)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Margins squashed into shares. They rank rows well, but need calibrating."""
        margins = self._apply("decision_function", X)
        if margins.ndim == 1:
            return expit(np.column_stack([-margins, margins]))
        if not self.exact_:
            return softmax(2 * margins, axis=1)
        # Pairwise coupling after Price et al. 1995: the odds against a class add up over its rivals.
        count = len(self.classes_)
        first, second = np.triu_indices(count, 1)
        odds, picks = np.exp(np.clip(3 * margins, -30, 30)), np.eye(count)
        shares = 1 / (1 + (1 / odds) @ picks[first] + odds @ picks[second])
        return shares / shares.sum(axis=1, keepdims=True)


class SupportVectorRegressor(RegressorMixin, _KernelMachine):
    def _machine(self) -> Any:
        return SVR(C=self.C, kernel="precomputed", max_iter=2_000_000) if self.exact_ else Ridge(0.5 / self.C)

    def predict(self, X: Any) -> np.ndarray:
        return self._apply("predict", X)


class KernelRidgeRegressor(SupportVectorRegressor):
    def __init__(
        self,
        alpha: float = 0.3,
        kernel: str = "rbf",
        gamma: float = 1.0,
        degree: int = 3,
        exact_rows: int = 6_000,
        random_state: int = 0,
    ) -> None:
        super().__init__(1.0, kernel, gamma, degree, exact_rows, random_state)
        self.alpha = alpha

    def _machine(self) -> Any:
        return KernelRidge(self.alpha, kernel="precomputed") if self.exact_ else Ridge(self.alpha)
