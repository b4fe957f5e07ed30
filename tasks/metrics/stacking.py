"""Stacking (Wolpert 1992): small trees learn where each of a blend's members is to be believed."""

from concurrent.futures import ThreadPoolExecutor
from math import inf

import numpy as np
from joblib import cpu_count

from mlalgos.catalogue import MODELS
from mlalgos.catalogue.method import Shape
from mlalgos.numerics.weights import weights_of
from mlalgos.portfolio import STACKING_MODEL, STACKING_SETTINGS
from tasks.metrics.blending import MOST_MEMBERS, Blender
from tasks.metrics.bootstrap import Comparison
from tasks.metrics.out_of_fold import OutOfFold, OutOfFoldScorer
from tasks.model.pipeline import Pipeline
from tasks.model.stacker import Stacker, stacked_columns

_FEWEST_ROWS, _MOST_CLASSES, _MOST_NUMBERS = 3_000, 7, 30


def stacking_seconds(scorer: OutOfFoldScorer, width: int) -> float:
    """Of one core. Infinite where the rows are too few to show a gain, or a row is in several folds."""
    rows, classes = sum(len(fold.valid) for fold in scorer.folds), scorer.rows.classes
    if not _FEWEST_ROWS <= rows <= len(scorer.rows.y) or classes > _MOST_CLASSES:
        return inf
    outputs = classes if classes > 2 else 1
    columns = (MOST_MEMBERS + 1) * outputs + min(width, _MOST_NUMBERS)
    return len(scorer.folds) * outputs * (0.15 + 1.1e-6 * rows * columns)


def stack(
    blend: OutOfFold, members: list[OutOfFold], values: np.ndarray, numeric: list[int]
) -> tuple[OutOfFold, Stacker] | None:
    """The stacked predictions, each fold's by trees that were fitted on the others; None unless they clearly gain.

    `values` are the training rows' features, of which the `numeric` ones are shown too, if they are few.
    """
    scorer, y = blend.scorer, blend.y
    shown = numeric if len(numeric) <= _MOST_NUMBERS else []
    X = stacked_columns(blend.raw, [member.values for member in members], values[np.ix_(blend.rows, shown)])

    def fitted(without: slice) -> Pipeline:
        rows = np.delete(np.arange(len(y)), without)
        shape = Shape(len(rows), X.shape[1], scorer.rows.classes, seed=scorer.seed)
        trees = Pipeline(MODELS[STACKING_MODEL].build(shape, STACKING_SETTINGS), shape.classes)
        if not shape.classes:
            trees.centre, trees.scale = float(y.mean()), float(y.std())
        target = y[rows] if shape.classes else (y[rows] - trees.centre) / trees.scale
        trees.estimator.fit(X[rows], target, weights_of(blend.weights, rows))
        return trees

    if any(np.ptp(np.delete(y, span)) == 0 for span in blend.spans.values()):
        return None
    with ThreadPoolExecutor(cpu_count()) as threads:
        final, *by_fold = threads.map(fitted, [slice(0), *blend.spans.values()])
    answers = [trees.answer(X[span]) for trees, span in zip(by_fold, blend.spans.values(), strict=True)]
    answers = scorer.bounded(np.concatenate(answers))
    share = float(Blender([blend, OutOfFold(scorer, blend.folds, answers)]).weights()[1])
    stacked = OutOfFold(scorer, blend.folds, (1 - share) * blend.raw + share * answers)
    if stacked.mean is None or blend.mean is None or Comparison(scorer).gain(stacked, blend)[1][0] <= 0:
        return None
    return stacked, Stacker(final, shown, share)
