"""Conformal ranges and sets of classes for any share, from what the out-of-fold rows showed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from schemas.errors import InputError
from tasks.model.encoding.features import Featurizer

_MOST_BANDS = 8
_MISSES_IN_A_BAND = 20  # with fewer, a band's own limits are mostly noise


@dataclass(frozen=True)
class ErrorModel:
    """The usual size of a row's error, from its prediction and its features."""

    trees: str  # LightGBM's text
    columns: np.ndarray  # of the features
    unit: float

    def __call__(self, predictions: np.ndarray, features: np.ndarray) -> np.ndarray:
        inputs = np.column_stack([predictions, features[:, self.columns]])
        return self.unit * _booster(self.trees).predict(inputs, num_threads=1)


@lru_cache(maxsize=4)
def _booster(text: str) -> Any:
    from lightgbm import Booster

    return Booster(model_str=text)


@dataclass(frozen=True)
class NumberRanges:
    """Errors are divided by their usual size (Lei et al. 2018), and each band of predictions has limits of its own."""

    featurizer: Featurizer  # the tested model's, whose codes a refit may not share
    error_models: tuple[ErrorModel, ...]  # none where the rows were too few
    predictions: np.ndarray  # rising
    errors: np.ndarray  # signed, in usual sizes
    weights: np.ndarray
    floor: float | None

    def limits(self, typed: Mapping[str, Any] | pd.DataFrame, predictions: np.ndarray, share: float) -> np.ndarray:
        """The lower limits, and the upper."""
        edges, reaches = self._bands(share)
        sizes: Any = 1.0
        if self.error_models and len(predictions):
            features = self.featurizer.transform(typed).values
            sizes = np.exp(np.mean([np.log(model(predictions, features)) for model in self.error_models], axis=0))
        limits = predictions + sizes * reaches[np.searchsorted(edges, predictions)].T
        return limits if self.floor is None else np.maximum(limits, self.floor)

    def check(self, share: float) -> None:
        _check_rows(share, len(self.errors), 2)

    def _bands(self, share: float) -> tuple[np.ndarray, np.ndarray]:
        """The edges between the bands, and how far each reaches down and up."""
        rows = len(self.errors)
        fewest = _MISSES_IN_A_BAND / min(share, 1 - share)
        count = 2 ** int(np.log2(np.clip(rows / fewest, 1, _MOST_BANDS)))
        ends = [0]
        # Equal predictions stay together, so a band that they leave too small joins the next.
        for end in np.searchsorted(self.predictions, self.predictions[rows * np.arange(1, count) // count], "right"):
            if min(end - ends[-1], rows - end) >= fewest / 2:
                ends.append(end)
        bands = map(slice, ends, [*ends[1:], rows], strict=True)
        reaches = [_middle(self.errors[band], self.weights[band], share) for band in bands]
        return self.predictions[np.array(ends[1:], int) - 1], np.array(reaches)


def _middle(errors: np.ndarray, weights: np.ndarray, share: float) -> tuple[float, float]:
    """The limits that leave as much out below as above, unless ties allow less. They hold the prediction itself."""
    values, places = np.unique(errors, return_inverse=True)
    masses = np.bincount(places, weights)
    below = np.cumsum(masses) - masses
    outwardness = np.maximum(below, masses.sum() - below - masses)
    inside = values[outwardness <= _conformal_quantile(outwardness[places], weights, share, 2)]
    return min(inside[0], 0.0), max(inside[-1], 0.0)


@dataclass(frozen=True)
class ClassSets:
    """The likeliest class, and each other whose probability reaches a bar (Sadinle et al. 2019)."""

    doubts: np.ndarray  # of the true class
    weights: np.ndarray

    def members(self, probabilities: np.ndarray, predicted: np.ndarray, share: float) -> np.ndarray:
        """Rows x classes. A threshold may predict a class that is not the likeliest, and that one is held too."""
        held = doubts_of(probabilities) <= _conformal_quantile(self.doubts, self.weights, share, 1)
        held[np.arange(len(held)), predicted] = True
        return held

    def check(self, share: float) -> None:
        _check_rows(share, len(self.doubts), 1)


def doubts_of(probabilities: np.ndarray) -> np.ndarray:
    doubts = 1 - probabilities
    doubts[np.arange(len(doubts)), probabilities.argmax(axis=1)] = 0
    return doubts


def spelt_sets(held: np.ndarray, probabilities: np.ndarray, labels: Sequence[str]) -> list[str]:
    """Each row's classes, the likeliest first, with `|` between them."""
    names = np.array([label.replace("\\", "\\\\").replace("|", "\\|") for label in labels], object)
    order = np.argsort(np.where(held, -probabilities, np.inf), axis=1, kind="stable")
    return ["|".join(names[row[:size]]) for row, size in zip(order, held.sum(axis=1), strict=True)]


def _conformal_quantile(scores: np.ndarray, weights: np.ndarray, share: float, limits: int) -> float:
    """A little above the plain quantile, since a new row is one more, and each limit rests on a row of its own."""
    level = min(1.0, (share * (len(scores) + 1) + limits - 1) / len(scores))
    return float(np.quantile(scores, level, weights=weights, method="inverted_cdf"))


def _check_rows(share: float, rows: int, limits: int) -> None:
    if share > (most := 1 - limits / (rows + 1)):
        raise InputError(
            f"--interval {share:g} is more than the model's {rows:,} out-of-fold rows can vouch for. "
            f"Give at most {np.floor(most * 1e4) / 1e4:g}."
        )
