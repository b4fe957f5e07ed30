"""Which crosses of columns tell of the target what the columns do not tell one by one."""

from itertools import combinations, islice

import numpy as np

from tasks.model.encoding.features import Featurizer
from tasks.model.encoding.targets import Targets
from tasks.model.representations.levels import FEW_LEVELS, Cross, Levels, groups_of

_MOST_PAIRS, _MOST_TRIPLES = 150, 90
_BEAM, _DEEPEST, _BEAM_COLUMNS = 4, 6, 30
_MOST_BANDS = 64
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
    """Whether a code of many levels, or a cross of categories, clearly bears on the target. A whole number counts as a
    code where its values have effects that their neighbours do not share: trees follow a smooth effect unaided."""
    levels = Levels(source, values)
    codes, target = levels.transform(values), _strongest_direction(targets.values)
    categories = []
    for index, column in enumerate(levels.columns[: levels.exact]):
        own, residuals = codes[:, index].astype(np.intp), target
        if own.max() > FEW_LEVELS:
            residuals = target if column in source.levels else target - _trend(own, target)
            if evidence(targets.means_elsewhere(own, residuals), residuals * targets.weights) > _CLEAR_EVIDENCE:
                return True
        if column in source.levels or 2 < own.max() <= FEW_LEVELS:
            categories.append(index)
    # Among mostly measurements, a few small whole numbers are counts and grades.
    if len(source.levels) < 2 and len(categories) < max(2, 0.75 * values.shape[1]):
        return False
    residuals = additive_residuals(codes, targets)
    guesses = _tried(codes[:, categories], targets, residuals).values()
    return any(evidence(guess, residuals * targets.weights) > 2 * _CLEAR_EVIDENCE for guess in guesses)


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
