"""scikit-learn's tree ensembles, with the small changes that a pipeline needs."""

import pickle
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def _mean_leaf(forest: Any, X: Any) -> np.ndarray:
    """The forest's answer without joblib and a check for each tree, which cost 50 times more than one row does."""
    X = np.ascontiguousarray(X, np.float32)
    if X.ndim != 2 or X.shape[1] != forest.n_features_in_:
        raise ValueError(f"X must have {forest.n_features_in_} columns, but has the shape {X.shape}.")
    total: Any = sum(tree.tree_.predict(X) for tree in forest.estimators_)
    return total.reshape(len(X), -1) / len(forest.estimators_)


class _Forest:
    """Pickles its trees compressed, at a fifth of their size, and opens them only to predict."""

    bootstrap: bool
    _packed: tuple[bytes, int]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        vars(self).pop("_packed", None)
        if not self.bootstrap:
            self.max_samples = None  # the catalogue's cap on a tree's sample gives way to a user who wants none
        return super().fit(X, y, sample_weight)  # type: ignore[misc]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())  # type: ignore[call-overload]
        if (trees := state.pop("estimators_", None)) and "_packed" not in state:
            pickled = pickle.dumps(trees)
            state["_packed"] = pa.compress(pickled, "zstd", asbytes=True), len(pickled)
        return state

    @cached_property
    def estimators_(self) -> list[Any]:
        return pickle.loads(pa.decompress(*self._packed, "zstd"))


class _QuickClassifier(_Forest):
    def predict_proba(self, X: Any) -> np.ndarray:
        return _mean_leaf(self, X)


class _QuickRegressor(_Forest):
    def predict(self, X: Any) -> np.ndarray:
        return _mean_leaf(self, X)[:, 0]


class RandomForestClassifier(_QuickClassifier, ensemble.RandomForestClassifier):
    pass


class RandomForestRegressor(_QuickRegressor, ensemble.RandomForestRegressor):
    pass


class ExtraTreesClassifier(_QuickClassifier, ensemble.ExtraTreesClassifier):
    pass


class ExtraTreesRegressor(_QuickRegressor, ensemble.ExtraTreesRegressor):
    pass


class _HeldOutStopping:
    """Stops early only on the caller's rows, since its own random split would ignore groups and time."""

    early_stopping: bool
    max_iter: int

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        X = np.where(np.isnan(X).all(axis=0), 0, X)  # an empty column breaks its binning
        if X_val is None or not self.early_stopping:
            self.early_stopping, self.max_iter = (
                False,
                min(self.max_iter, 100) if self.early_stopping else self.max_iter,
            )
            return super().fit(X, y, sample_weight)  # type: ignore[misc]
        return super().fit(X, y, sample_weight, X_val=X_val, y_val=y_val, sample_weight_val=sample_weight_val)  # type: ignore[misc]


class HistogramBoostingClassifier(_HeldOutStopping, ensemble.HistGradientBoostingClassifier):
    pass


class HistogramBoostingRegressor(_HeldOutStopping, ensemble.HistGradientBoostingRegressor):
    pass


def adaboost(
    classification: bool, n_estimators: int = 60, learning_rate: float = 0.5, max_depth: int = 3, random_state: int = 0
) -> Any:
    kind = ensemble.AdaBoostClassifier if classification else ensemble.AdaBoostRegressor
    tree = (DecisionTreeClassifier if classification else DecisionTreeRegressor)(max_depth=max_depth)
    return kind(tree, n_estimators=n_estimators, learning_rate=learning_rate, random_state=random_state)
