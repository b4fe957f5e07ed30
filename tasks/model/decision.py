"""From probabilities to a label."""

import re
from dataclasses import dataclass

import numpy as np

from schemas.errors import InputError, unknown
from tasks.model.parsing.levels import Vocabulary

# The default treats the two classes alike: near the best F1 of a rare class, and near 0.5 between even ones.
_DEFAULT_RULE = "f1_macro"
_RULE_FOR_METRIC = {"accuracy": "0.5", "f1": "f1"}  # any other would work against the metric that was asked for


@dataclass(frozen=True)
class Decision:
    threshold: float | None = None
    costs: np.ndarray | None = None  # true class x predicted class

    def __call__(self, shares: np.ndarray) -> np.ndarray:
        if self.threshold is not None:
            return (shares[:, 1] >= self.threshold).astype(int)
        return shares.argmax(axis=1) if self.costs is None else (shares @ self.costs).argmin(axis=1)


@dataclass(frozen=True)
class DecisionRule:
    kind: str  # fixed, cost, f1, f1_macro, recall, precision, specificity or likeliest
    value: float = 0.5
    costs: np.ndarray | None = None

    def fit(self, shares: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> Decision:
        if shares.shape[1] > 2:
            return Decision(costs=self.costs)
        if self.kind in ("fixed", "cost") or not 0 < y.sum() < len(y):
            return Decision(self.value if self.kind in ("fixed", "cost") else 0.5)
        if self.kind == "f1_macro":
            return Decision(_best_macro_f1(shares[:, 1], weights))
        scores, hits, alarms = sweep(shares[:, 1], y, weights)
        recall, precision = hits / hits[-1], hits / (hits + alarms)
        if self.kind == "f1":
            merit = 2 * hits / (hits + alarms + hits[-1])
        else:
            floored = {"recall": recall, "precision": precision, "specificity": 1 - alarms / alarms[-1]}[self.kind]
            total = hits[-1] + alarms[-1]
            other = -alarms + hits / total if self.kind == "recall" else hits - alarms / total
            # A floor that no threshold meets is come as near to as can be.
            merit = np.where(floored >= self.value, other, -np.inf) if floored.max() >= self.value else floored
        best = int(merit.argmax())
        return Decision(float((scores[best] + np.append(scores, 0)[best + 1]) / 2))

    def __str__(self) -> str:
        words = {"fixed": "fixed", "cost": "least expected cost", "f1": "best F1", "likeliest": "the likeliest class"}
        words["f1_macro"] = "best mean F1 of the two classes"
        return words.get(self.kind, f"{self.kind} of at least {self.value:g}")


def _best_macro_f1(shares: np.ndarray, weights: np.ndarray | None) -> float:
    """By the counts that calibrated shares expect. The optimum is flat, so the rows' own labels would toss it about."""
    scores, hits, alarms = sweep(shares, shares, weights)
    hits, alarms = np.append(0, hits), np.append(0, alarms)
    cleared, errors = alarms[-1] - alarms, alarms + hits[-1] - hits + 1e-12
    best = int((hits / (2 * hits + errors) + cleared / (2 * cleared + errors)).argmax())
    edges = np.concatenate([[1], scores, [0]])
    return float(edges[best : best + 2].mean())


def sweep(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score, highest first, with the positives and the negatives at or above it."""
    order = np.argsort(-scores)
    last = np.append(np.flatnonzero(np.diff(scores[order])), len(y) - 1)
    if weights is not None:
        return scores[order][last], (weights * y)[order].cumsum()[last], (weights * (1 - y))[order].cumsum()[last]
    hits = y[order].cumsum()[last]
    return scores[order][last], hits, last + 1 - hits


def choose_rule(
    text: str | None,
    miss: float | None,
    false_alarm: float | None,
    matrix: dict[str, dict[str, float]],
    labels: tuple[str, ...],
    metric: str = "",
) -> DecisionRule:
    costs = _cost_matrix(matrix, labels) if matrix and labels else None
    if len(labels) != 2:
        if miss or false_alarm or (matrix and not labels) or text not in (None, "cost" if matrix else None):
            raise InputError("A threshold and its costs need two classes. For more classes, use cost_matrix.")
        return DecisionRule("cost" if matrix else "likeliest", costs=costs)
    if miss or false_alarm:
        costs = np.array([[0, false_alarm or 1], [miss or 1, 0]])
    default = "cost" if costs is not None else _RULE_FOR_METRIC.get(metric, _DEFAULT_RULE)
    text = (text or default).replace(" ", "").lower()
    if text == "cost":
        if costs is None:
            raise InputError("--threshold cost needs --cost-miss and --cost-false-alarm.")
        regret = np.maximum([costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1]], 1e-12)
        return DecisionRule("cost", float(regret[0] / regret.sum()), costs)
    if text in ("f1", "f1_macro"):
        return DecisionRule(text, costs=costs)
    if (rule := re.fullmatch(r"(?:(recall|precision|specificity)(?:>=|=|:))?(\d*\.?\d+(?:e-\d+)?)", text)) and float(
        rule[2]
    ) <= 1:
        return DecisionRule(rule[1] or "fixed", float(rule[2]), costs)
    raise InputError(
        f"Unknown threshold {text!r}. Give a number from 0 to 1, f1, f1_macro, cost, or a floor such as recall>=0.9."
    )


def _cost_matrix(matrix: dict[str, dict[str, float]], labels: tuple[str, ...]) -> np.ndarray:
    """A mistake that is not listed costs 1."""
    costs, known = 1 - np.eye(len(labels)), Vocabulary(labels)
    for true, row in matrix.items():
        for predicted, cost in row.items():
            codes = known.codes([true, predicted])
            if codes.min() < 0:
                raise unknown("label in cost_matrix:", true if codes[0] < 0 else predicted, labels)
            costs[codes[0], codes[1]] = cost
    return costs
