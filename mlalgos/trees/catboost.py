"""CatBoost, stopped early on rows that the caller holds out."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier

from mlalgos.base import BlanksAllowed, LabelFromProbability, Rows, StopsEarly, encode_classes
from mlalgos.trees.rounds import most_rounds


class _CatBoost(BlanksAllowed, StopsEarly, BaseEstimator):
    _X_checks = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}

    def __init__(
        self, learning_rate: float = 0.08, depth: int = 6, l2_leaf_reg: float = 3.0, random_state: int = 0
    ) -> None:
        self.learning_rate = learning_rate
        self.depth = depth
        self.l2_leaf_reg = l2_leaf_reg
        self.random_state = random_state

    def _fit_rows(self, train: Rows, held_out: Rows | None) -> None:
        import catboost

        if is_classifier(self):
            encode_classes(train.y)  # refuses a single class in plain words
        kind = catboost.CatBoostClassifier if is_classifier(self) else catboost.CatBoostRegressor
        quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        rounds = most_rounds(self.learning_rate) if held_out else 300
        self.model_ = kind(**self.get_params(), **quiet, iterations=rounds, border_count=64)
        stopping = {}
        if held_out:
            pool = catboost.Pool(held_out.X, held_out.y, weight=held_out.weights)
            stopping = {"eval_set": pool, "early_stopping_rounds": max(40, round(3 / self.learning_rate))}
        self.model_.fit(train.X, train.y, sample_weight=train.weights, **stopping)


class CatBoostClassifier(LabelFromProbability, _CatBoost):
    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._new_input(X)
        return self.model_.predict_proba(X, thread_count=1)


class CatBoostRegressor(RegressorMixin, _CatBoost):
    def predict(self, X: Any) -> np.ndarray:
        X = self._new_input(X)
        return self.model_.predict(X, thread_count=1)
