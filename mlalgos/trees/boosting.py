"""LightGBM, stopped early on rows that the caller holds out."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.utils.class_weight import compute_sample_weight

from mlalgos.base import BlanksAllowed, LabelFromProbability, Rows, StopsEarly, row_weights
from mlalgos.trees.bitsets import MOST_LEAVES, BitsetTrees
from mlalgos.trees.crosses import Crosses, Rotations
from mlalgos.trees.lightgbm_names import main_names, settable_names
from mlalgos.trees.rounds import most_rounds

# Below this, the held-out rows are too precious to leave unused, so the model is grown again with them.
_REGROW_ROWS = 5_000
_MANY_ROWS = 200
_FIXED: dict[str, Any] = {"subsample_freq": 1, "num_threads": 1, "verbosity": -1, "force_col_wise": True}
_FIXED |= {"deterministic": True, "min_child_weight": 1e-5, "cat_smooth": 20, "min_data_per_group": 30}
_NOT_NATIVE = ("categorical", "monotone", "n_estimators", "crosses", "rotations", "overshoot", "seconds")
_APART = {"class_weight", "early_stopping_round", "importance_type", "num_threads"}  # applied here, or without effect
# These give leaves their values after the tree is grown, and so outside the bounds that keep it monotone.
_UNBOUNDED = ("linear_tree", "quant_train_renew_leaf")
_UNBOUNDED_OBJECTIVES = {"l1", "regression_l1", "mean_absolute_error", "mae", "quantile", "mape"}
_UNBOUNDED_OBJECTIVES |= {"mean_absolute_percentage_error"}
_QUICK = {"learning_rate": 0.2, "num_leaves": 12, "max_bin": 63, "extra_trees": False}
_ROUGH = {"num_leaves": 6, "min_child_samples": 20}


def _grow(*arguments: Any, **options: Any) -> Any:
    import lightgbm

    return lightgbm.train(*arguments, keep_training_booster=True, **options)


def _residuals(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """With many classes, along the direction in which they are largest."""
    if predictions.ndim == 1:
        return y - predictions
    residuals = np.eye(predictions.shape[1])[y] - predictions
    return residuals @ np.linalg.eigh(residuals.T @ residuals)[1][:, -1]


class _Timer:
    """A callback that ends the boosting when the clock reaches `due`."""

    def __init__(self, due: float) -> None:
        self.due, self.expired = due, False
        self.order = 40  # after LightGBM's own, which record the round; it looks on the instance alone

    def __call__(self, state: Any) -> None:
        if time.monotonic() > self.due:
            from lightgbm.callback import EarlyStopException

            self.expired = True
            raise EarlyStopException(state.iteration, state.evaluation_result_list)


class _Trees:
    """A booster kept as text. A pickled booster is written out and parsed again at every hand-over."""

    def __init__(self, booster: Any) -> None:
        self.text = booster.model_to_string()

    def __getstate__(self) -> dict[str, str]:
        return {"text": self.text}

    @cached_property
    def booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    @cached_property
    def _bitsets(self) -> BitsetTrees:
        return BitsetTrees(self.text)

    def raw_scores(self, X: np.ndarray, leaves: int) -> np.ndarray:
        """Both ways add the trees up in the same order, so a row's score does not depend on its batch."""
        if len(X) >= _MANY_ROWS and leaves <= MOST_LEAVES:
            return self._bitsets(X)
        return self.booster.predict(X, raw_score=True, num_threads=1)


class _LightGBM(BlanksAllowed, StopsEarly, BaseEstimator):
    """LightGBM's native interface, which costs less a call than its scikit-learn one.

    `crosses` and `rotations` add that many derived columns. `overshoot` multiplies the rounds of a regrown model:
    randomised trees keep gaining after their loss on a few held-out rows has gone flat. Past `seconds` it stops early.
    `monotone` has a direction for each column, and no column is derived from one that has 1 or -1.
    Any other keyword is one of LightGBM's parameters, and wins over a named one that means the same.
    """

    _X_checks = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}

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
        monotone: Sequence[int] = (),
        random_state: int = 0,
        **others: Any,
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
        self.monotone = monotone
        self.random_state = random_state
        self._others = others

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._others

    def set_params(self, **params: Any) -> Self:
        named = super().get_params().keys()
        self._others = self._others | {name: value for name, value in params.items() if name not in named}
        return super().set_params(**{name: value for name, value in params.items() if name in named})

    def refusal(self) -> str | None:
        stated = {main_names().get(name, name): value for name, value in self._others.items()}
        against = [name for name in (*_UNBOUNDED, "monotone_constraints") if stated.get(name)]
        against += [f"objective {stated['objective']}"] if stated.get("objective") in _UNBOUNDED_OBJECTIVES else []
        return f"LightGBM cannot guarantee --monotone with {against[0]}" if against and any(self.monotone) else None

    def _fit_rows(self, train: Rows, held_out: Rows | None) -> None:
        import lightgbm

        # Half the time is kept back where the model will be grown again.
        first, last = (_Timer(time.monotonic() + share * (self.seconds or np.inf)) for share in (0.5, 1))
        params, self.loss_curve_ = self._default_params(len(train.y)), list[float]()
        self.additions_ = self._derived_columns(train.X, self._coded(train.y), params)
        params = self._with_others(params)
        rounds, rate = params.pop("n_estimators", self.n_estimators), params["learning_rate"]
        train, held_out = self._prepared(train), self._prepared(held_out) if held_out else None
        if any(self.monotone):
            params["monotone_constraints"] = [*self.monotone, *[0] * (train.X.shape[1] - len(self.monotone))]
        # Each round of DART rescales the earlier trees, so it has no best round to stop at.
        if held_out and rounds is None and params.get("boosting") != "dart":
            rows, history, regrown = self._dataset(train), dict[str, Any](), len(train.y) < _REGROW_ROWS
            # Where classes part cleanly the loss creeps towards 0 for ever, at the cost of a tree a class each round.
            patience, gain = int(np.clip(1.5 / rate, 10, 100)), 3e-4 if self._classes > 2 else 1e-6
            stop = lightgbm.early_stopping(
                self._stated().get("early_stopping_round", patience), verbose=False, min_delta=gain
            )
            callbacks = [stop, first if regrown else last, lightgbm.record_evaluation(history)]
            valid = rows.create_valid(held_out.X, held_out.y, weight=held_out.weights)
            booster = _grow(params, rows, most_rounds(rate), [valid], callbacks=callbacks)
            self.loss_curve_ = next(iter(history["valid_0"].values()))
            added = row_weights(held_out.X, held_out.weights).sum() / row_weights(train.X, train.weights).sum()
            # For the held-out rows and the others together.
            rounds = self.rounds_ = round(booster.best_iteration * (1 + added) * self.overshoot)
            if not regrown:
                self.trees_, self.time_limited_ = _Trees(booster), last.expired
                return
        rounds = rounds or round(8 / rate)
        self.trees_ = _Trees(_grow(params, self._dataset(train.joined(held_out)), rounds, callbacks=[last]))
        self.time_limited_ = first.expired or last.expired

    @property
    def _classes(self) -> int:
        return len(self.classes_) if is_classifier(self) else 0

    def _default_params(self, rows: int) -> dict[str, Any]:
        params = {key: value for key, value in super().get_params().items() if key not in _NOT_NATIVE}
        params |= _FIXED | {"min_data_in_bin": 1 if rows < 500 else 3}
        if self._classes > 2:
            return params | {"objective": "multiclass", "num_class": self._classes}
        return params | {"objective": "binary" if self._classes else "l2"}

    def _stated(self) -> dict[str, Any]:
        """The other keywords, under LightGBM's main names."""
        if unknown := [name for name in self._others if name not in settable_names()]:
            raise ValueError(f"{unknown[0]} is not a parameter of LightGBM that can be set here")
        return {main_names().get(name, name): value for name, value in self._others.items()}

    def _with_others(self, params: dict[str, Any]) -> dict[str, Any]:
        stated = self._stated()
        if "goss" in (stated.get("boosting"), stated.get("data_sample_strategy")):
            stated.setdefault("bagging_fraction", 1.0)  # it draws its own rows
        if stated.get("force_row_wise"):
            stated.setdefault("force_col_wise", False)
        if "num_iterations" in stated:
            stated["n_estimators"] = stated.pop("num_iterations")
        kept = {name: value for name, value in params.items() if main_names().get(name) not in stated.keys() - _APART}
        return kept | {name: value for name, value in stated.items() if name not in _APART}

    def _derived_columns(self, X: np.ndarray, y: np.ndarray, params: dict[str, Any]) -> list[Any]:
        def probe(X: np.ndarray, y: np.ndarray, rough: bool) -> tuple[np.ndarray, np.ndarray]:
            quick = params | _QUICK | (_ROUGH if rough else {}) | {"colsample_bytree": np.clip(30 / X.shape[1], 0.1, 1)}
            rounds = max(3, (25 if rough else 80) // params.get("num_class", 1))
            booster = _grow(quick, self._dataset(Rows(X, y, None)), rounds)
            return booster.feature_importance("gain"), _residuals(y, booster.predict(X, num_threads=1))

        apart = [*self.categorical, *np.flatnonzero(self.monotone)]
        crosses = [Crosses(X, y, apart, self.crosses, probe)] if self.crosses else []
        rotations = [Rotations(X, y, apart, self.rotations, self._classes)] if self.rotations else []
        return [*crosses, *rotations]

    def _coded(self, y: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.classes_, y) if self._classes else y

    def _prepared(self, rows: Rows) -> Rows:
        weights = rows.weights
        if self._classes and (class_weight := self._others.get("class_weight")):
            weights = row_weights(rows.X, weights) * compute_sample_weight(class_weight, rows.y)
        return Rows(self._widened(rows.X), self._coded(rows.y), weights)

    def _dataset(self, rows: Rows) -> Any:
        import lightgbm

        return lightgbm.Dataset(rows.X, rows.y, weight=rows.weights, categorical_feature=list(self.categorical))

    def _input(self, X: Any) -> np.ndarray:
        return self._widened(self._new_input(X))

    def _widened(self, X: Any) -> Any:
        return np.hstack([X, *(add(X) for add in self.additions_)], dtype=np.float32) if self.additions_ else X


class LightGBMClassifier(LabelFromProbability, _LightGBM):
    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._input(X)
        if self._others:
            # Another objective has another link, and another kind of boosting may not add its trees up.
            shares = np.clip(self.trees_.booster.predict(X, num_threads=1), 1e-15, 1)
            return (
                shares / shares.sum(axis=1, keepdims=True)
                if shares.ndim == 2
                else np.column_stack([1 - shares, shares])
            )
        scores = self.trees_.raw_scores(X, self.num_leaves)
        return softmax(scores, axis=1) if scores.ndim == 2 else expit(np.column_stack([-scores, scores]))


class LightGBMRegressor(RegressorMixin, _LightGBM):
    def predict(self, X: Any) -> np.ndarray:
        X = self._input(X)
        return (
            self.trees_.booster.predict(X, num_threads=1)
            if self._others
            else self.trees_.raw_scores(X, self.num_leaves)
        )
