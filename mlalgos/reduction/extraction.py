"""Reducers that make new columns."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.validation import check_is_fitted, validate_data


class AutoEncoder(TransformerMixin, BaseEstimator):
    """The middle layer of a network that learns to give back its input."""

    def __init__(self, n_components: int = 2, hidden: int = 64, epochs: int = 60, random_state: int | None = 0) -> None:
        self.n_components = n_components
        self.hidden = hidden
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X)
        network = MLPRegressor(
            hidden_layer_sizes=(self.hidden, self.n_components, self.hidden),
            activation="tanh",
            learning_rate_init=0.003,
            batch_size=int(np.clip(len(X) // 10, 1, 200)),
            max_iter=self.epochs,
            random_state=self.random_state,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(X, X if X.shape[1] > 1 else X[:, 0])
        self.layers_ = list(zip(network.coefs_[:2], network.intercepts_, strict=False))
        self.loss_curve_ = network.loss_curve_
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        code = validate_data(self, X, reset=False)
        for weights, bias in self.layers_:
            code = np.tanh(code @ weights + bias)
        return code


class NonNegativeParts(TransformerMixin, BaseEstimator):
    """NMF on columns brought to the range 0 to 1.

    Rows are projected by least squares: NMF's own solver stops by the whole batch, so a row's code would depend on it.
    """

    def __init__(self, n_components: int = 2, random_state: int = 0) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X)
        self.range_ = MinMaxScaler(clip=True).fit(X)
        factors = NMF(self.n_components, max_iter=100, tol=1e-3, random_state=self.random_state)
        self.components_ = factors.fit(self.range_.transform(X)).components_
        projection = np.linalg.pinv(self.components_, rcond=1e-4)
        # The factors' sizes are arbitrary, and a penalised model would ignore small ones.
        self.projection_ = projection / ((self.range_.transform(X) @ projection).std(axis=0) + 1e-9)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        return np.maximum(self.range_.transform(X) @ self.projection_, 0)
