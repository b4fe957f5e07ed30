"""scikit-learn's multilayer network, run an epoch at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.neural_network import MLPClassifier, MLPRegressor

from mlalgos.base import LabelFromProbability, Rows, StopsEarly

_EPOCH_STEPS = 16
_PATIENCE = 8


class _Network(StopsEarly, BaseEstimator):
    """Keeps a moving average of the weights, which is steadier than the last step, and stops on held-out rows."""

    def __init__(
        self,
        hidden: Sequence[int] = (128, 64),
        alpha: float = 0.01,
        learning_rate: float = 0.003,
        activation: str = "relu",
        dropout: float = 0.0,
        epochs: int = 100,
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.dropout = dropout
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.activation = activation
        self.epochs = epochs
        self.random_state = random_state

    def _fit_rows(self, train: Rows, held_out: Rows | None) -> None:
        if train.weights is not None:
            kept = train.weights > 0  # a batch without weight has no gradient
            train = Rows(train.X[kept], train.y[kept], train.weights[kept])
        X, y, classify = train.X.astype(np.float32, copy=False), train.y, is_classifier(self)
        batch = int(np.clip(len(X) // _EPOCH_STEPS, 32, 256))
        self.model_ = net = (MLPClassifier if classify else MLPRegressor)(
            hidden_layer_sizes=self.hidden,
            activation=self.activation,
            alpha=self.alpha,
            learning_rate_init=self.learning_rate,
            batch_size=min(batch, len(X)),
            shuffle=False,
            random_state=self.random_state,
        )
        extra = {"classes": self.classes_} if classify else {}
        y = y if classify else y.astype(np.float32)
        random, means = np.random.default_rng(self.random_state), X.mean(axis=0)
        # An epoch here is a stretch of rows: several passes of a tiny table, or a part of a large one.
        stretch = int(np.clip(len(X), _EPOCH_STEPS * batch // 2, max(8_192, len(X) // 8)))
        order, average, best = np.empty(0, int), list[np.ndarray](), []
        self.loss_curve_: list[float] = []
        for epoch in range(self.epochs):
            while len(order) < stretch:
                order = np.concatenate([order, random.permutation(len(X))])
            rows, order = order[:stretch], order[stretch:]
            batch_rows = X[rows]
            if self.dropout:
                # scikit-learn has no dropout, but its inputs can be dropped: a cell falls back on its column's mean.
                kept = random.random(batch_rows.shape, np.float32) >= self.dropout
                batch_rows = means + (batch_rows - means) * kept / np.float32(1 - self.dropout)
            net.partial_fit(batch_rows, y[rows], None if train.weights is None else train.weights[rows], **extra)
            live = [*net.coefs_, *net.intercepts_]
            for weights in live:
                weights[np.abs(weights) < 1e-12] = 0  # denormal floats are many times slower
            share = max(0.3, 1 / (1 + epoch / 2))
            average = [(1 - share) * old + share * new for old, new in zip(average or live, live, strict=True)]
            self._load(average)
            self.loss_curve_.append(self._loss(*held_out) if held_out else net.loss_)
            self._load(live)
            if np.argmin(self.loss_curve_) == epoch:
                best = average
            if epoch >= _PATIENCE and min(self.loss_curve_[-_PATIENCE:]) > 0.998 * min(self.loss_curve_[:-_PATIENCE]):
                break
        self._load(best)

    def _load(self, weights: list[np.ndarray]) -> None:
        layers = len(weights) // 2
        self.model_.coefs_, self.model_.intercepts_ = weights[:layers], weights[layers:]

    def _loss(self, X: Any, y: Any, weights: Any) -> float:
        if not is_classifier(self):
            return float(np.average((self.model_.predict(X) - y) ** 2, weights=weights))
        shares = self.model_.predict_proba(X)[np.arange(len(y)), np.searchsorted(self.classes_, y)]
        return float(np.average(-np.log(shares + 1e-4), weights=weights) + 1e-3)


class NetworkClassifier(LabelFromProbability, _Network):
    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._new_input(X).astype(float, copy=False)
        return self.model_.predict_proba(X)


class NetworkRegressor(RegressorMixin, _Network):
    def predict(self, X: Any) -> np.ndarray:
        X = self._new_input(X).astype(float, copy=False)
        return self.model_.predict(X)
