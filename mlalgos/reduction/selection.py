"""Reducers that keep some of the columns."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import feature_selection
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from mlalgos.base import standardised
from mlalgos.linear.models import elastic_net, logistic


def filter_selector(classification: bool, k: int = 10, by: str = "correlation", random_state: int = 0) -> Any:
    kind = "classif" if classification else "regression"
    if by not in ("correlation", "mutual_information"):
        raise ValueError(f"by must be correlation or mutual_information, not {by!r}")
    information = partial(getattr(feature_selection, f"mutual_info_{kind}"), random_state=random_state)
    return feature_selection.SelectKBest(
        getattr(feature_selection, f"f_{kind}") if by == "correlation" else information, k=k
    )


def embedded_selector(classification: bool, by: str = "trees", random_state: int = 0) -> Any:
    if by not in ("trees", "lasso"):
        raise ValueError(f"by must be trees or lasso, not {by!r}")
    if by == "lasso":
        model = logistic("l1", C=0.1, random_state=random_state) if classification else elastic_net(l1_ratio=1)
    else:
        forest = ExtraTreesClassifier if classification else ExtraTreesRegressor
        model = forest(30, max_features="sqrt", min_samples_leaf=3, random_state=random_state)
    return feature_selection.SelectFromModel(model, threshold="0.5*mean")


class WrapperSelector(feature_selection.SelectorMixin, BaseEstimator):
    """Forward, backward or floating search, scored by the cross-validated error of a least-squares model.

    Subsets are scored from each fold's Gram matrix, so a step costs nothing for each row, unlike a refit.
    """

    def __init__(self, direction: str = "forward", classification: bool = False, max_columns: int = 60) -> None:
        self.direction = direction
        self.classification = classification
        self.max_columns = max_columns

    def fit(self, X: Any, y: Any) -> Self:
        if self.direction not in ("forward", "backward", "floating"):
            raise ValueError(f"direction must be forward, backward or floating, not {self.direction!r}")
        X, y = validate_data(self, X, y, y_numeric=not self.classification, dtype=[np.float64, np.float32])
        targets = standardised((y[:, None] == np.unique(y) if self.classification else y[:, None]).astype(float))
        columns = standardised(X)
        promising = np.argsort(-np.abs(columns.T @ targets).max(axis=1), kind="stable")[: self.max_columns]
        parts = [(columns[fold::3, promising].astype(float), targets[fold::3]) for fold in range(3)]
        grams, crosses = np.array([x.T @ x for x, _ in parts]), np.array([x.T @ t for x, t in parts])

        def error(subset: frozenset[int]) -> float:
            picks = sorted(subset)
            gram, cross = grams[:, picks][:, :, picks], crosses[:, picks]
            weights = np.linalg.solve(gram.sum(axis=0) - gram + np.eye(len(picks)), cross.sum(axis=0) - cross)
            # A small price for each column keeps out those that gain by chance.
            return float((weights * (gram @ weights - 2 * cross)).sum() / targets.size + 2e-4 * len(picks))

        every = frozenset(range(len(promising)))
        chosen = every if self.direction == "backward" else min((frozenset([one]) for one in every), key=error)
        while True:
            steps = [] if self.direction == "backward" else [chosen | {one} for one in every - chosen]
            if self.direction != "forward" and len(chosen) > 1:
                steps += [chosen - {one} for one in chosen]
            best = min(steps, key=error, default=chosen)
            if error(best) >= error(chosen):
                break
            chosen = best
        self.support_ = np.isin(np.arange(X.shape[1]), promising[sorted(chosen)])
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
