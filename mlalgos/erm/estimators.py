"""The estimators that put a loss, a penalty and a solver together."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from mlalgos.base import encode_classes, row_weights
from mlalgos.erm.losses import CLASSIFICATION, REGRESSION, Loss
from mlalgos.erm.objective import Objective
from mlalgos.erm.solvers import SOLVERS


class _ERM(BaseEstimator):
    """Minimises mean loss + alpha * penalty. `loss_curve_` is that value after each step.

    `loss` defaults to the first of the task's losses. `epsilon` is the width of the Huber and insensitive losses.
    """

    _losses: dict[str, Loss]

    def __init__(
        self,
        loss: str | None = None,
        penalty: str = "l2",
        solver: str = "quasi_newton",
        alpha: float = 1e-3,
        l1_ratio: float = 0.5,
        epsilon: float = 0.1,
        max_iter: int = 500,
        tol: float = 1e-8,
        random_state: int | None = 0,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.solver = solver
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def refusal(self) -> str | None:
        """Why these settings cannot work together, if they cannot."""
        for key, valid in (("loss", self._losses), ("penalty", self._shares()), ("solver", SOLVERS)):
            if getattr(self, key) not in valid and (key, self.loss) != ("loss", None):
                return f"{key} must be one of {', '.join(valid)}, not {getattr(self, key)!r}"
        if SOLVERS[self.solver].needs_smooth_loss and self._loss().curvature is None:
            return f"the solver {self.solver} needs a smooth loss, which {self.loss} is not; use quasi_newton or sgd"
        if self._shares()[self.penalty][1] and not SOLVERS[self.solver].takes_l1:
            return f"the solver {self.solver} cannot take the penalty {self.penalty}; use quasi_newton"
        return None

    def _loss(self) -> Loss:
        return self._losses[self.loss or next(iter(self._losses))]

    def _shares(self) -> dict[str, tuple[float, float]]:
        return {"none": (0, 0), "l2": (1, 0), "l1": (0, 1), "elastic_net": (1 - self.l1_ratio, self.l1_ratio)}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if reason := self.refusal():
            raise ValueError(reason)
        X, y = validate_data(self, X, y, dtype=float)
        weights = row_weights(X, sample_weight)
        centre = np.average(X, axis=0, weights=weights)
        penalised = np.append(np.full(X.shape[1], self.alpha), 0)[:, None]
        l2, l1 = (share * penalised for share in self._shares()[self.penalty])
        columns = np.column_stack([X - centre, np.ones(len(X))])
        f = Objective(columns, self._targets(y), weights / weights.mean(), self._loss(), self.epsilon, l2, l1)
        W = SOLVERS[self.solver].solve(f, self.max_iter, self.tol, check_random_state(self.random_state))
        self.coef_, self.intercept_ = W[:-1].T, W[-1] - centre @ W[:-1]
        self.loss_curve_, self.n_iter_ = f.curve, max(1, len(f.curve))
        return self

    def _targets(self, y: np.ndarray) -> np.ndarray:
        return y.astype(float)[:, None]

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=float) @ self.coef_.T + self.intercept_


class ERMClassifier(ClassifierMixin, _ERM):
    """Losses: logistic, hinge and square (each class against the rest);
    cross_entropy, weston_watkins, crammer_singer."""

    _losses = CLASSIFICATION

    def _targets(self, y: np.ndarray) -> np.ndarray:
        self.classes_, codes = encode_classes(y)
        signs = 2 * np.eye(len(self.classes_))[codes] - 1
        return signs[:, 1:] if len(self.classes_) == 2 and not self._loss().joint else signs

    def decision_function(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return scores if len(self.classes_) > 2 else scores[:, -1] - scores[:, :-1].sum(axis=1)

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)]


class ERMRegressor(RegressorMixin, _ERM):
    """Losses: squared, absolute, epsilon_insensitive, huber."""

    _losses = REGRESSION

    def predict(self, X: Any) -> np.ndarray:
        return self._scores(X)[:, 0]
