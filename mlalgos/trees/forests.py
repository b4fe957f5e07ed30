"""scikit-learn's tree ensembles, with the small changes that a pipeline needs."""

import pickle
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn import config_context, ensemble
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from mlalgos.base import Rows, StopsEarly, Validates, overriding


def _mean_leaf(forest: Any, X: Any) -> np.ndarray:
    """The forest's answer without joblib and a check for each tree, which cost far more than one row does."""
    X = forest._new_input(X).astype(np.float32, copy=False)
    total: Any = sum(tree.tree_.predict(X) for tree in forest.estimators_)
    return total.reshape(X.shape[0], -1) / len(forest.estimators_)


def _has_small_samples(forest: Any, X: Any) -> bool:
    """Whether each tree draws under half of the rows, and needs to know nothing of the others."""
    counts = (forest.max_samples, forest.min_samples_leaf, forest.min_samples_split, forest.random_state)
    plain = not (forest.class_weight or forest.oob_score or forest.warm_start or forest.n_jobs)
    if not (plain and forest.bootstrap and type(X) is np.ndarray and all(type(count) is int for count in counts)):
        return False
    return type(forest.n_estimators) is int and forest.n_estimators > 1 and 2 * forest.max_samples < len(X)


def _further_trees(forest: Any, X: np.ndarray, y: np.ndarray) -> Iterator[Any]:
    """Those that scikit-learn would grow after the first. It hands each tree the whole table, and checks it again."""
    first, each_class = forest.estimators_[0], np.empty(0, int)
    if is_classifier(forest):
        _, each_class, y = np.unique(y, return_index=True, return_inverse=True)
    seeds = np.random.RandomState(forest.random_state).randint(np.iinfo(np.int32).max, size=forest.n_estimators)
    params = first.get_params()
    for seed in seeds[1:].tolist():
        drawn = np.random.RandomState(seed).randint(len(X), size=forest.max_samples)
        rows, counts = np.unique(drawn, return_counts=True)
        # Rows of no weight make every tree know every class.
        rows, counts = np.append(rows, each_class), np.append(counts, np.zeros(len(each_class)))
        with config_context(skip_parameter_validation=True):
            tree = type(first)(**params | {"random_state": seed}).fit(X[rows], y[rows], counts)
        yield tree


class _Forest(Validates):
    """Pickles its trees compressed, at a fifth of their size, and opens them only to predict."""

    _X_checks = {"dtype": np.float32, "accept_sparse": "csr", "ensure_all_finite": False}
    bootstrap: bool
    max_samples: float | None
    _packed: tuple[bytes, int]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        vars(self).pop("_packed", None)
        apart = sample_weight is None and _has_small_samples(self, X)
        # The catalogue's cap on a tree's sample gives way to a user who wants none.
        changes = {"n_estimators": 1} if apart else {} if self.bootstrap else {"max_samples": None}
        with overriding(self, **changes):
            super().fit(X, y, sample_weight)  # type: ignore[misc]
        if apart:
            self.estimators_.extend(_further_trees(self, X, np.ravel(y)))
        return self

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
