"""Calibration by one temperature and a bias for each class. For two classes this is Platt scaling.

The bias undoes what resampling or weighting did to the class shares. The temperature stays positive, so the order of
the rows, and with it the ROC curve, does not change.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

_FIT_CELLS = 400_000
_LOWEST_SLOPE = 0.02


@dataclass(frozen=True)
class Calibrator:
    theta: np.ndarray  # the slope, then the biases
    floor: float

    def __call__(self, shares: np.ndarray) -> np.ndarray:
        return _softmax(self.theta, np.log(shares.T + self.floor, order="C")).T


class _Rows(NamedTuple):
    logits: np.ndarray  # classes x rows
    y: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> _Rows:
        return _Rows(self.logits[:, rows], self.y[rows], self.weights[rows])


def calibrate(
    shares: np.ndarray, y: np.ndarray, sections: np.ndarray, resampled: bool = False, weights: np.ndarray | None = None
) -> tuple[Calibrator, np.ndarray]:
    """The calibrator for all the rows; and each section's probabilities under one that is fitted without it."""
    classes = shares.shape[1]
    # Votes of trees or neighbours reach exactly 0, which must not count as certainty.
    floor = 0.008 / classes if (shares == 0).mean() > 0.002 else 1e-7
    logits = np.log(shares.T + floor, order="C")
    # AdaBoost's shares barely leave 1 / classes. Stretched first, they need no slope that the prior would resist.
    stretch = float(np.clip(0.3 / (np.ptp(logits[:, :1_000], axis=0).mean() + 1e-12), 1, 300))
    logits *= stretch
    sample = slice(None, None, logits.size // _FIT_CELLS + 1)
    weights = np.ones(len(y)) if weights is None else weights
    rows, fit_sections = _Rows(np.ascontiguousarray(logits[:, sample]), y[sample], weights[sample]), sections[sample]
    # A pull towards no change keeps separable or very few rows from giving certainty. Many biases would fit the few
    # errors of a good model by luck, so they are held firmly, unless there is a resampler's shift to undo.
    prior = np.append(0.5, np.full(classes, 0.2 if resampled or classes == 2 else 15))
    theta = _newton(np.append(1.0, np.zeros(classes)), rows, prior)
    calibrator, present = Calibrator(np.append(theta[0] * stretch, theta[1:]), floor), np.unique(sections)
    if len(present) < 2:
        return calibrator, _softmax(theta, logits).T
    crossed = np.empty_like(logits)
    pieces = [_derivatives(theta, rows.take(fit_sections == s)) for s in present]
    for index, section in enumerate(present):
        if len(rows.y) < 1_000:
            others = _newton(theta, rows.take(fit_sections != section), prior)
        else:
            # So near the optimum, one step on the other sections' derivatives arrives.
            rest = pieces[:index] + pieces[index + 1 :]
            others = theta - _step(theta, sum(piece[1] for piece in rest), sum(piece[2] for piece in rest), prior)
        crossed[:, sections == section] = _softmax(others, logits[:, sections == section])
    return calibrator, crossed.T


def _softmax(theta: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Classes x rows, the layout in which sums over a few classes are fast."""
    scores = theta[0] * logits + theta[1:, None]
    scores = np.exp(scores - scores.max(axis=0))
    return scores / scores.sum(axis=0)


def _derivatives(theta: np.ndarray, rows: _Rows) -> tuple[float, np.ndarray, np.ndarray]:
    logits, y, weights = rows
    shares, places = _softmax(theta, logits), np.arange(len(y))
    expected, rooted = (shares * weights).sum(axis=1), shares * np.sqrt(weights)
    mean = (shares * logits).sum(axis=0)
    weighted = shares * (logits - mean) * weights
    gradient = np.append(((mean - logits[y, places]) * weights).sum(), expected - np.bincount(y, weights, len(shares)))
    hessian = np.empty((len(theta), len(theta)))
    hessian[0, 0] = (weighted * logits).sum()
    hessian[0, 1:] = hessian[1:, 0] = weighted.sum(axis=1)
    hessian[1:, 1:] = np.diag(expected) - rooted @ rooted.T
    return -(np.log(shares[y, places] + 1e-300) * weights).sum(), gradient, hessian


def _change(theta: np.ndarray) -> np.ndarray:
    return theta - np.eye(1, len(theta))[0]


def _step(theta: np.ndarray, gradient: Any, hessian: Any, prior: np.ndarray) -> np.ndarray:
    gradient, hessian = gradient + prior * _change(theta), hessian + np.diag(prior)
    step = np.linalg.solve(hessian, gradient)
    if theta[0] - step[0] < _LOWEST_SLOPE:
        step[0] = theta[0] - _LOWEST_SLOPE
        step[1:] = np.linalg.solve(hessian[1:, 1:], gradient[1:] - hessian[1:, 0] * step[0])
    return step


def _newton(theta: np.ndarray, rows: _Rows, prior: np.ndarray) -> np.ndarray:
    best, step = np.inf, np.zeros_like(theta)
    for _ in range(60):
        loss, gradient, hessian = _derivatives(theta - step, rows)
        if (loss := loss + prior @ _change(theta - step) ** 2 / 2) > best:
            step = step / 3
            continue
        best, theta = loss, theta - step
        step = _step(theta, gradient, hessian, prior)
        if np.abs(step).max() < 0.02:
            return theta - step
    return theta
