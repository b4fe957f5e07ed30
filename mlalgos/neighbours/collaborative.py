"""Ratings from those of similar items."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mlalgos.base import BlanksAllowed

_BLOCK_CELLS = 4_000_000


class CollaborativeFiltering(BlanksAllowed, RegressorMixin, BaseEstimator):
    """Item-based neighbours on the residuals of a mean-plus-biases model (Koren 2008), in sparse memory.

    `user` and `item` are positions of columns of numeric codes. An unknown user or item gets the biases alone.
    """

    def __init__(self, user: int = 0, item: int = 1, neighbours: int = 100, shrinkage: float = 25.0) -> None:
        self.user = user
        self.item = item
        self.neighbours = neighbours
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", y_numeric=True, ensure_min_features=2)
        self.users_, users = np.unique(X[:, self.user], return_inverse=True)
        self.items_, items = np.unique(X[:, self.item], return_inverse=True)
        self.mean_, self.range_ = y.mean(), (y.min(), y.max())
        self.user_bias_ = np.zeros(len(self.users_))
        for _ in range(5):
            self.item_bias_ = np.bincount(items, y - self.mean_ - self.user_bias_[users]) / (np.bincount(items) + 5)
            self.user_bias_ = np.bincount(users, y - self.mean_ - self.item_bias_[items]) / (np.bincount(users) + 5)
        residuals = y - self.mean_ - self.user_bias_[users] - self.item_bias_[items]
        self.residuals_ = sparse.csr_array((residuals, (users, items)))
        self.rated_ = sparse.csr_array((np.ones(len(y)), (users, items)))
        self.similar_ = self._similarities(residuals.var() or 1.0)
        return self

    def _similarities(self, variance: float) -> sparse.csr_array:
        """Each item's strongest correlations, shrunk where few users rated both."""
        by_item, raters, count = self.residuals_.T.tocsr(), self.rated_.T.tocsr(), len(self.items_)
        blocks, step = [], max(1, _BLOCK_CELLS // count)
        for start in range(0, count, step):
            shared = raters[start : start + step] @ self.rated_
            shared.data = 1 / ((shared.data + self.shrinkage) * variance)
            block = (by_item[start : start + step] @ self.residuals_).multiply(shared).tocoo()
            block.data[block.col == block.row + start] = 0
            order = np.argsort(block.row + 1 / (2 + np.abs(block.data)))
            rank = np.arange(len(order)) - np.searchsorted(block.row[order], block.row[order])
            kept = order[rank < self.neighbours]
            blocks.append(sparse.csr_array((block.data[kept], (block.row[kept], block.col[kept])), block.shape))
        return sparse.vstack(blocks, "csr")

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        users, user_known = _positions(self.users_, X[:, self.user])
        items, item_known = _positions(self.items_, X[:, self.item])
        ratings = self.mean_ + user_known * self.user_bias_[users] + item_known * self.item_bias_[items]
        both = np.flatnonzero(user_known & item_known)
        for rows in np.array_split(both, len(both) // 10_000 + 1):
            similar = self.similar_[items[rows]]
            pull = similar.multiply(self.residuals_[users[rows]]).sum(axis=1)
            ratings[rows] += pull / (abs(similar).multiply(self.rated_[users[rows]]).sum(axis=1) + 0.1)
        return np.clip(ratings, *self.range_)


def _positions(known: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    positions = np.minimum(np.searchsorted(known, codes), len(known) - 1)
    return positions, known[positions] == codes
