"""Parts of the estimator contract that several estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data


def encode_classes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("The rows hold only one class; at least two are needed.")
    return classes, codes


def row_weights(X: np.ndarray, sample_weight: Any) -> np.ndarray:
    weights = np.ones(len(X)) if sample_weight is None else check_array(sample_weight, ensure_2d=False, dtype=float)
    check_consistent_length(X, weights)
    if weights.ndim != 1 or not weights.any():
        raise ValueError("sample_weight must hold one number for each row, and not all of them zero.")
    return weights


def standardised(X: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and spread 1, and blanks at the mean: for distances between rows."""
    known = ~np.isnan(X)
    count = np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, X - np.nansum(X, axis=0, dtype=float) / count, 0)
    spread = np.sqrt((centred**2).sum(axis=0) / count)
    return (centred / np.where(spread > 0, spread, 1)).astype(np.float32)


@contextmanager
def overriding(estimator: Any, **params: Any) -> Iterator[None]:
    """Other parameters for an inherited `fit`, which must leave the user's as they were."""
    stated = {name: getattr(estimator, name) for name in params}
    vars(estimator).update(params)
    try:
        yield
    finally:
        vars(estimator).update(stated)


class Validates:
    """Checks input as scikit-learn's own estimators do. `_X_checks` are arguments of its `check_array`."""

    _X_checks: ClassVar[dict[str, Any]] = {"dtype": [np.float64, np.float32]}

    def _training_input(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, y_numeric=not is_classifier(self), ensure_min_samples=2, **self._X_checks)
        if is_classifier(self):
            check_classification_targets(y)
            self.classes_ = np.unique(y)
        return X, y

    def _new_input(self, X: Any) -> np.ndarray:
        # The full check costs more than one row's prediction, and a blend asks dozens of models.
        if self._needs_no_check(X):
            return X
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._X_checks)

    def _needs_no_check(self, X: Any) -> bool:
        if type(X) is not np.ndarray or X.dtype not in (np.float32, np.float64) or not X.size:
            return False
        if X.shape[1:] != (getattr(self, "n_features_in_", None),) or hasattr(self, "feature_names_in_"):
            return False
        return self._X_checks.get("ensure_all_finite") is False or bool(np.isfinite(X).all())


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None

    def joined(self, other: Rows | None) -> Rows:
        if other is None:
            return self
        weighted = self.weights is not None or other.weights is not None
        weights = np.concatenate([row_weights(rows.X, rows.weights) for rows in (self, other)]) if weighted else None
        return Rows(np.vstack([self.X, other.X]), np.concatenate([self.y, other.y]), weights)


class StopsEarly(Validates):
    """Stops on rows that the caller holds out, since a random split of its own would ignore groups and time."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        def rows(X: np.ndarray, y: Any, weights: Any) -> Rows:
            return Rows(X, np.asarray(y), None if weights is None else row_weights(X, weights))

        train = rows(*self._training_input(X, y), sample_weight)
        self._fit_rows(train, None if X_val is None else rows(self._new_input(X_val), y_val, sample_weight_val))
        return self

    def _fit_rows(self, train: Rows, held_out: Rows | None) -> None:
        raise NotImplementedError


class LabelFromProbability(ClassifierMixin):
    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class BlanksAllowed:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = True
        return tags
