"""scikit-learn's perceptron, run an epoch at a time."""

from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, ClassifierMixin

from mlalgos.base import Validates


class Perceptron(ClassifierMixin, Validates, BaseEstimator):
    """The averaged perceptron. `loss_curve_` is the share of training rows that it gets wrong after each epoch."""

    def __init__(self, epochs: int = 20, random_state: int = 0) -> None:
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._training_input(X, y)
        self.loss_curve_ = list[float]()
        self.model_ = linear_model.SGDClassifier(
            "perceptron", penalty=None, learning_rate="constant", eta0=1, average=True, random_state=self.random_state
        )
        while len(self.loss_curve_) < self.epochs and self.loss_curve_[-1:] != [0]:
            self.model_.partial_fit(X, y, self.classes_, sample_weight)
            self.loss_curve_.append(1 - self.model_.score(X, y))
        self.coef_, self.scale_ = self.model_.coef_, self.model_.decision_function(X).std() or 1.0
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        X = self._new_input(X)
        return self.model_.decision_function(X) / self.scale_

    def predict(self, X: Any) -> np.ndarray:
        X = self._new_input(X)
        return self.model_.predict(X)
