"""Boosted trees that stop early on rows that the caller holds out."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier

from mlalgos.base import LabelFromProbability
from mlalgos.crosses import Crosses

# Below this, the held-out rows are too precious to leave unused, so the model is grown again with them.
_REGROW_ROWS = 5_000


class _LightGBM(BaseEstimator):
    """LightGBM's native interface, which costs less a call than its scikit-learn one."""

    def __init__(
        self,
        learning_rate: float = 0.05,
        n_estimators: int | None = None,
        num_leaves: int = 31,
        max_depth: int = -1,
        min_child_samples: int = 20,
        colsample_bytree: float = 0.7,
        subsample: float = 0.8,
        reg_alpha: float = 0.0,
        reg_lambda: float = 1.0,
        extra_trees: bool = False,
        max_bin: int = 255,
        crosses: int = 0,
        categorical: Sequence[int] = (),
        random_state: int = 0,
    ) -> None:
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.min_child_samples = min_child_samples
        self.colsample_bytree = colsample_bytree
        self.subsample = subsample
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.extra_trees = extra_trees
        self.max_bin = max_bin
        self.crosses = crosses
        self.categorical = categorical
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        import lightgbm

        params = self.get_params() | {"objective": "l2", "subsample_freq": 1, "num_threads": 1, "verbosity": -1}
        params |= {"force_col_wise": True, "deterministic": True, "min_child_weight": 1e-5, "cat_smooth": 20}
        params |= {"min_data_per_group": 30, "min_data_in_bin": 1 if len(X) < 500 else 3}
        columns, rounds = list(params.pop("categorical")), params.pop("n_estimators")
        if is_classifier(self):
            self.classes_, y = np.unique(y, return_inverse=True)
            y_val = None if y_val is None else np.searchsorted(self.classes_, y_val)
            many = len(self.classes_) > 2
            params |= {"objective": "multiclass", "num_class": len(self.classes_)} if many else {"objective": "binary"}

        def gains(X: np.ndarray, y: np.ndarray) -> np.ndarray:
            quick = {"learning_rate": 0.2, "num_leaves": 12, "max_bin": 63, "colsample_bytree": min(1, 30 / X.shape[1])}
            rows = lightgbm.Dataset(X, y, categorical_feature=columns)
            trees = max(10, 80 // params.get("num_class", 1))
            return lightgbm.train(
                params | quick | {"extra_trees": False}, rows, trees, keep_training_booster=True
            ).feature_importance("gain")

        most = params.pop("crosses")
        self.crosses_ = Crosses(X, y, columns, most, gains) if most else None
        X, X_val = self._crossed(X), None if X_val is None else self._crossed(X_val)
        if X_val is not None and rounds is None:
            rows = lightgbm.Dataset(X, y, weight=sample_weight, categorical_feature=columns)
            history: dict[str, Any] = {}
            regrow = len(X) < _REGROW_ROWS
            patience = int(np.clip(1.5 / self.learning_rate, 10, 100))
            self.booster_ = lightgbm.train(
                params,
                rows,
                3_000,
                [rows.create_valid(X_val, y_val, weight=sample_weight_val)],
                callbacks=[
                    lightgbm.early_stopping(patience, verbose=False, min_delta=1e-6),
                    lightgbm.record_evaluation(history),
                ],
                keep_training_booster=regrow,
            )
            self.loss_curve_ = next(iter(history["valid_0"].values()))
            if not regrow:
                return self
            rounds = round(self.booster_.best_iteration * (1 + len(X_val) / len(X)))
        if X_val is not None:
            if sample_weight is not None:
                sample_weight = np.concatenate([sample_weight, sample_weight_val])
            X, y = np.vstack([X, X_val]), np.concatenate([y, y_val])
        rows = lightgbm.Dataset(X, y, weight=sample_weight, categorical_feature=columns)
        self.booster_ = lightgbm.train(params, rows, rounds or round(8 / self.learning_rate))
        return self

    def _crossed(self, X: Any) -> Any:
        return X if self.crosses_ is None else self.crosses_.transform(X)


class LightGBMClassifier(LabelFromProbability, _LightGBM):
    def predict_proba(self, X: Any) -> np.ndarray:
        shares = self.booster_.predict(self._crossed(X), num_threads=1)
        return shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])


class LightGBMRegressor(RegressorMixin, _LightGBM):
    def predict(self, X: Any) -> np.ndarray:
        return self.booster_.predict(self._crossed(X), num_threads=1)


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
