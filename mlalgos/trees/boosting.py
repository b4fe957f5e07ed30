"""LightGBM, stopped early on rows that the caller holds out."""

import time
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier

from mlalgos.base import LabelFromProbability, row_weights
from mlalgos.trees.crosses import Crosses, Rotations

# Below this, the held-out rows are too precious to leave unused, so the model is grown again with them.
_REGROW_ROWS = 5_000
_MOST_ROUNDS = 2_000
_ROUNDS_AT_ONCE, _MANY_ROWS = 16, 200
_FIXED = {"objective": "l2", "subsample_freq": 1, "num_threads": 1, "verbosity": -1, "force_col_wise": True}
_FIXED |= {"deterministic": True, "min_child_weight": 1e-5, "cat_smooth": 20, "min_data_per_group": 30}
_QUICK = {"learning_rate": 0.2, "num_leaves": 12, "max_bin": 63, "extra_trees": False}
_ROUGH = {"num_leaves": 6, "min_child_samples": 20}


def _residuals(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """With many classes, along the direction in which they are largest."""
    if predictions.ndim == 1:
        return y - predictions
    residuals = np.eye(predictions.shape[1])[y] - predictions
    return residuals @ np.linalg.eigh(residuals.T @ residuals)[1][:, -1]


class _Timer:
    """A callback that ends the boosting when the clock reaches `due`."""

    def __init__(self, due: float) -> None:
        self.due, self.rang = due, False
        self.order = 40  # after LightGBM's own, which record the round; it looks on the instance alone

    def __call__(self, state: Any) -> None:
        if time.monotonic() > self.due:
            from lightgbm.callback import EarlyStopException

            self.rang = True
            raise EarlyStopException(state.iteration, state.evaluation_result_list)


class _Trees:
    """A booster kept as text. A pickled booster is written out and parsed again at every hand-over."""

    def __init__(self, booster: Any) -> None:
        self.text = booster.model_to_string()

    def __getstate__(self) -> dict[str, str]:
        return {"text": self.text}

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Raw scores. A few trees stay in the processor's cache, so many rows go three times faster in stages."""
        rounds = max(1, self._booster.current_iteration())
        step = _ROUNDS_AT_ONCE if len(X) >= _MANY_ROWS else rounds
        scores: Any = 0.0
        for start in range(0, rounds, step):
            scores += self._booster.predict(X, start, step, raw_score=True, num_threads=1)
        return scores


class _LightGBM(BaseEstimator):
    """LightGBM's native interface, which costs less a call than its scikit-learn one.

    `crosses` and `rotations` add that many derived columns. `overshoot` multiplies the rounds of a regrown model:
    randomised trees keep gaining after their loss on a few held-out rows has gone flat. Past `seconds` it stops early.
    """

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
        rotations: int = 0,
        overshoot: float = 1.0,
        seconds: float | None = None,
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
        self.rotations = rotations
        self.overshoot = overshoot
        self.seconds = seconds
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

        # Half the time is kept back where the model will be grown again.
        first, last = (_Timer(time.monotonic() + share * (self.seconds or np.inf)) for share in (0.5, 1))
        grow = partial(lightgbm.train, keep_training_booster=True)
        params = self.get_params() | _FIXED | {"min_data_in_bin": 1 if len(X) < 500 else 3}
        for own in ("categorical", "n_estimators", "crosses", "rotations", "overshoot", "seconds"):
            del params[own]
        classes, self.loss_curve_ = 0, list[float]()
        if is_classifier(self):
            self.classes_, y = np.unique(y, return_inverse=True)
            y_val, classes = None if y_val is None else np.searchsorted(self.classes_, y_val), len(self.classes_)
            params |= {"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}

        def table(X: Any, y: Any, weights: Any = None) -> Any:
            return lightgbm.Dataset(X, y, weight=weights, categorical_feature=list(self.categorical))

        def probe(X: np.ndarray, y: np.ndarray, rough: bool) -> tuple[np.ndarray, np.ndarray]:
            quick = params | _QUICK | (_ROUGH if rough else {}) | {"colsample_bytree": np.clip(30 / X.shape[1], 0.1, 1)}
            booster = grow(quick, table(X, y), max(3, (25 if rough else 80) // params.get("num_class", 1)))
            return booster.feature_importance("gain"), _residuals(y, booster.predict(X, num_threads=1))

        self.additions_: list[Any] = [Crosses(X, y, self.categorical, self.crosses, probe)] if self.crosses else []
        self.additions_ += [Rotations(X, y, self.categorical, self.rotations, classes)] if self.rotations else []
        X, X_val, rounds = self._widened(X), None if X_val is None else self._widened(X_val), self.n_estimators
        if X_val is not None and rounds is None:
            rows, history = table(X, y, sample_weight), dict[str, Any]()
            # Where classes part cleanly the loss creeps towards 0 for ever, at the cost of a tree a class each round.
            patience, gain = int(np.clip(1.5 / self.learning_rate, 10, 100)), 3e-4 if classes > 2 else 1e-6
            stop = lightgbm.early_stopping(patience, verbose=False, min_delta=gain)
            watch = last if len(X) >= _REGROW_ROWS else first
            held = [rows.create_valid(X_val, y_val, weight=sample_weight_val)]
            booster = grow(
                params, rows, _MOST_ROUNDS, held, callbacks=[stop, watch, lightgbm.record_evaluation(history)]
            )
            self.loss_curve_ = next(iter(history["valid_0"].values()))
            if len(X) >= _REGROW_ROWS:
                self.trees_, self.time_limited_ = _Trees(booster), last.rang
                return self
            added = row_weights(X_val, sample_weight_val).sum() / row_weights(X, sample_weight).sum()
            rounds = round(booster.best_iteration * (1 + added) * self.overshoot)
        if X_val is not None:
            if sample_weight is not None or sample_weight_val is not None:
                sample_weight = np.concatenate([row_weights(X, sample_weight), row_weights(X_val, sample_weight_val)])
            X, y = np.vstack([X, X_val]), np.concatenate([y, y_val])
        rounds = rounds or round(8 / self.learning_rate)
        self.trees_ = _Trees(grow(params, table(X, y, sample_weight), rounds, callbacks=[last]))
        self.time_limited_ = first.rang or last.rang
        return self

    def _widened(self, X: Any) -> Any:
        return np.hstack([X, *(add(X) for add in self.additions_)], dtype=np.float32) if self.additions_ else X


class LightGBMClassifier(LabelFromProbability, _LightGBM):
    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self.trees_.predict(self._widened(X))
        return softmax(scores, axis=1) if scores.ndim == 2 else expit(np.column_stack([-scores, scores]))


class LightGBMRegressor(RegressorMixin, _LightGBM):
    def predict(self, X: Any) -> np.ndarray:
        return self.trees_.predict(self._widened(X))
