"""Self-training: a model labels the rows that have no label, and learns again from the ones that it is surest of.

scikit-learn's takes every row above one probability, so the commonest class soon crowds out the others.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from mlalgos.base import LabelFromProbability, Validates, encode_classes

BASES = ("logistic", "lda", "extra_trees")


class SelfTrainingClassifier(LabelFromProbability, Validates, BaseEstimator):
    """Expects standardised columns. Over `rounds`, a growing part of `X_unlabelled` is taken in, up to `share` of it.

    Each class takes the rows that are likeliest to be its own, in the proportion that it has among the labelled
    (Zou et al. 2018). Every round chooses afresh, so an early mistake can be undone (Cascante-Bonilla et al. 2021).
    """

    def __init__(self, base: str = "lda", share: float = 0.9, rounds: int = 5, random_state: int = 0) -> None:
        self.base = base
        self.share = share
        self.rounds = rounds
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_unlabelled: Any = None) -> Self:
        if self.base not in BASES:
            raise ValueError(f"base must be one of {', '.join(BASES)}, not {self.base!r}")
        X, y = self._training_input(X, y)
        codes = encode_classes(y)[1]
        self.model_ = self._fitted(X, codes, last=X_unlabelled is None or not len(X_unlabelled))
        if X_unlabelled is None or not len(X_unlabelled):
            return self
        others, balance = self._new_input(X_unlabelled), np.bincount(codes) / len(codes)
        for number in range(1, self.rounds + 1):
            quotas = np.round(balance * len(others) * self.share * number / self.rounds).astype(int)
            rows, labels = _surest(self._scores(others), quotas)
            self.model_ = self._fitted(np.vstack([X, others[rows]]), np.r_[codes, labels], number == self.rounds)
        return self

    def _fitted(self, X: np.ndarray, codes: np.ndarray, last: bool) -> Any:
        if self.base == "extra_trees":
            return ExtraTreesClassifier(100 if last else 30, random_state=self.random_state).fit(X, codes)
        if self.base == "lda":
            shrinkage = X.shape[1] / (X.shape[1] + len(X))
            return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=max(shrinkage, 0.01)).fit(X, codes)
        return LogisticRegression(C=0.1, tol=1e-3).fit(X, codes)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        """Log odds, which still rank the rows whose probabilities have all reached 1."""
        if self.base == "extra_trees":
            scores = np.log(self.model_.predict_proba(X) + 1e-3)
        else:
            scores = self.model_.decision_function(X)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        second, first = np.sort(scores, axis=1)[:, -2:].T[..., None]
        return scores - np.where(scores == first, second, first)

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._new_input(X)
        return self.model_.predict_proba(X)


def _surest(scores: np.ndarray, quotas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chosen rows and their classes. The rarest class chooses first."""
    labels = np.full(len(scores), -1)
    for label in np.argsort(quotas, kind="stable"):
        free = np.flatnonzero(labels < 0)
        labels[free[np.argsort(-scores[free, label], kind="stable")[: quotas[label]]]] = label
    return np.flatnonzero(labels >= 0), labels[labels >= 0]
