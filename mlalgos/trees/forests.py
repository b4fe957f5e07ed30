"""scikit-learn's tree ensembles, with the small changes that a pipeline needs."""

import pickle
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from mlalgos.base import Rows, StopsEarly, Validates, overriding


def _mean_leaf(forest: Any, X: Any) -> np.ndarray:
    """The forest's answer without joblib and a check for each tree, which cost far more than one row does."""
    X = forest._new_input(X).astype(np.float32, copy=False)
    total: Any = sum(tree.tree_.predict(X) for tree in forest.estimators_)
    return total.reshape(X.shape[0], -1) / len(forest.estimators_)


class _Forest(Validates):
    """Pickles its trees compressed, at a fifth of their size, and opens them only to predict."""

    _X_checks = {"dtype": np.float32, "accept_sparse": "csr", "ensure_all_finite": False}
    bootstrap: bool
    max_samples: float | None
    _packed: tuple[bytes, int]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        vars(self).pop("_packed", None)
        # The catalogue's cap on a tree's sample gives way to a user who wants none.
        with overriding(self, max_samples=self.max_samples if self.bootstrap else None):
            return super().fit(X, y, sample_weight)  # type: ignore[misc]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.multi_output = False
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        return tags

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


class _HeldOutStopping(StopsEarly):
    _X_checks = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}
    early_stopping: bool
    max_iter: int

    def _fit_rows(self, train: Rows, held_out: Rows | None) -> None:
        boost = super(StopsEarly, self).fit  # type: ignore[misc]
        X = np.where(np.isnan(train.X).all(axis=0), 0, train.X)  # an empty column breaks its binning
        if held_out and self.early_stopping:
            boost(X, train.y, train.weights, X_val=held_out.X, y_val=held_out.y, sample_weight_val=held_out.weights)
            return
        rounds = min(self.max_iter, 100) if self.early_stopping else self.max_iter
        with overriding(self, early_stopping=False, max_iter=rounds):
            boost(X, train.y, train.weights)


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
