"""Which crosses of columns tell of the target what the columns do not tell one by one."""

from itertools import combinations, islice

import numpy as np

from tasks.model.encoding.features import Featurizer
from tasks.model.encoding.targets import Targets
from tasks.model.representations.levels import FEW_LEVELS, Cross, Levels, groups_of

_MOST_PAIRS, _MOST_TRIPLES = 150, 90
_BEAM, _DEEPEST, _BEAM_COLUMNS = 4, 6, 30
_MANY_LEVELS, _NEARLY = 100, 0.85
_MOST_BANDS, _ROUGH_SHARE, _LEAST_VARIANCE = 64, 0.3, 0.01
_LEAST_EVIDENCE, _CLEAR_EVIDENCE = 3.0, 4.0


def evidence(guesses: np.ndarray, residuals: np.ndarray) -> float:
    """By how many standard errors the guesses agree with the residuals."""
    products = guesses * residuals
    return float(products.sum() / np.sqrt(products @ products + 1e-12))


def additive_residuals(codes: np.ndarray, targets: Targets) -> np.ndarray:
    """What the columns' own effects leave of the target; with many classes, along the direction where that is most."""
    residuals = targets.values.copy()
    for column in codes.T.astype(np.intp):
        for output in residuals.T:
            guess = targets.means_elsewhere(column, output)
            output -= guess * np.clip(guess @ output / (guess @ guess + 1e-12), 0, 1)
    return _strongest_direction(residuals)


def codes_tell(source: Featurizer, values: np.ndarray, targets: Targets) -> bool:
    """Whether a code or a cross bears on the target that has too many levels for trees to find its effect."""
    levels = Levels(source, values)
    codes, target = levels.transform(values), _strongest_direction(targets.values)
    categories = []
    for index, column in enumerate(levels.columns[: levels.exact]):
        own = codes[:, index].astype(np.intp)
        if column not in source.levels and own.max() > FEW_LEVELS:
            if _is_rough(own, target, targets):
                return True
        elif own.max() > _MANY_LEVELS and _evidence_of(own, target, targets) > _CLEAR_EVIDENCE:
            return True
        elif column in source.levels or own.max() > 2:
            categories.append(index)
    # Among mostly measurements, a few small whole numbers are counts and grades.
    if len(source.levels) < 2 and len(categories) < max(2, 0.75 * values.shape[1]):
        return False
    residuals, codes = additive_residuals(codes, targets), codes[:, categories]
    guesses = _tried(codes, targets, residuals)
    worth = {cross: evidence(guess, residuals * targets.weights) for cross, guess in guesses.items()}
    if max(worth.values(), default=0) < 2 * _CLEAR_EVIDENCE:
        return False
    nearly_best = (cross for cross in worth if worth[cross] > _NEARLY * max(worth.values()))
    return all(groups_of(codes, cross).max() > _MANY_LEVELS for cross in nearly_best)


def _evidence_of(groups: np.ndarray, residuals: np.ndarray, targets: Targets) -> float:
    return evidence(targets.means_elsewhere(groups, residuals), residuals * targets.weights)


def _is_rough(codes: np.ndarray, target: np.ndarray, targets: Targets) -> bool:
    """Whether much of a whole number's effect is one that neighbouring values do not share, as with an identifier."""
    rest = target - _trend(codes, target)
    whole, apart = (targets.means_elsewhere(codes, one) @ one for one in (target, rest))
    large = apart > max(_ROUGH_SHARE * whole, _LEAST_VARIANCE * target @ target)
    return bool(large) and _evidence_of(codes, rest, targets) > _CLEAR_EVIDENCE


def _trend(codes: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A line through the means of bands that have about equally many rows, and each value whole."""
    counts, bands = np.bincount(codes), min(_MOST_BANDS, int(codes.max()) // 4)
    band = np.unique((np.cumsum(counts) - counts // 2)[codes] * bands // len(codes), return_inverse=True)[1]
    rows = np.bincount(band)
    return np.interp(codes, np.bincount(band, codes) / rows, np.bincount(band, target) / rows)


def _strongest_direction(values: np.ndarray) -> np.ndarray:
    return values @ np.linalg.eigh(values.T @ values)[1][:, -1]


def choose_crosses(codes: np.ndarray, targets: Targets, residuals: np.ndarray, most: int) -> list[Cross]:
    """The most telling first, each marked down for its likeness to those before it."""
    guesses = _tried(codes, targets, residuals)
    worth = {cross: evidence(guess, residuals * targets.weights) for cross, guess in guesses.items()}
    crosses = [cross for cross in guesses if worth[cross] > _LEAST_EVIDENCE]
    chosen: list[Cross] = []
    if crosses:
        likeness = np.corrcoef([guesses[cross] for cross in crosses], dtype=np.float32).reshape(len(crosses), -1) ** 2
        strength, nearest = np.array([worth[cross] for cross in crosses]), np.zeros(len(crosses))
        while len(chosen) < most and nearest.min() < 0.98:
            best = int(np.argmax(strength * (0.98 - nearest)))
            chosen.append(crosses[best])
            nearest = np.maximum(nearest, likeness[best])
    # Among columns of many levels, a cross's few rows prove little alone, but many such crosses add up.
    many = set(np.flatnonzero(codes.max(axis=0) > FEW_LEVELS).tolist())
    rest = [cross for cross in guesses if len(cross) <= 3 and many.issuperset(cross) and cross not in chosen]
    return [*chosen, *rest][:most]


def _tried(codes: np.ndarray, targets: Targets, residuals: np.ndarray) -> dict[Cross, np.ndarray]:
    """Each cross's guess at the residuals: the pairs and triples of the first columns, and then the best crosses with
    one more column each time. That finds a customer who is known only by age, job, income and town together."""
    columns = range(min(codes.shape[1], _BEAM_COLUMNS))
    guesses: dict[Cross, np.ndarray] = {}
    worth: dict[Cross, float] = {}

    def attempt(cross: Cross) -> None:
        if cross not in guesses:
            guesses[cross] = targets.means_elsewhere(groups_of(codes, cross), residuals).astype(np.float32)
            worth[cross] = evidence(guesses[cross], residuals * targets.weights)

    for size, most in ((2, _MOST_PAIRS), (3, _MOST_TRIPLES)):
        for cross in islice(sorted(combinations(columns, size), key=lambda cross: cross[::-1]), most):
            attempt(cross)
    for size in range(2, _DEEPEST):
        for cross in sorted((c for c in worth if len(c) == size), key=lambda c: -worth[c])[:_BEAM]:
            for column in columns:
                attempt(tuple(sorted({*cross, column})))
    return guesses
