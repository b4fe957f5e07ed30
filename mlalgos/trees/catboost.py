"""CatBoost, stopped early on rows that the caller holds out."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier

from mlalgos.base import LabelFromProbability


class _CatBoost(BaseEstimator):
    def __init__(
        self, learning_rate: float = 0.08, depth: int = 6, l2_leaf_reg: float = 3.0, random_state: int = 0
    ) -> None:
        self.learning_rate = learning_rate
        self.depth = depth
        self.l2_leaf_reg = l2_leaf_reg
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, X_val: Any = None, y_val: Any = None) -> Self:
        import catboost

        kind = catboost.CatBoostClassifier if is_classifier(self) else catboost.CatBoostRegressor
        quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        self.model_ = kind(**self.get_params(), **quiet, iterations=300 if X_val is None else 2_000, border_count=64)
        held = {} if X_val is None else {"eval_set": (X_val, y_val), "early_stopping_rounds": 40}
        self.model_.fit(X, y, sample_weight=sample_weight, **held)
        self.classes_ = self.model_.classes_
        return self


class CatBoostClassifier(LabelFromProbability, _CatBoost):
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model_.predict_proba(X, thread_count=1)


class CatBoostRegressor(RegressorMixin, _CatBoost):
    def predict(self, X: Any) -> np.ndarray:
        return self.model_.predict(X, thread_count=1)
