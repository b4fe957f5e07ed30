"""A fitted tree's branches, with their conditions in the words of the user's table."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import floor, inf

import numpy as np
import pandas as pd

from schemas.figures import number
from tasks.model.pipeline import Pipeline
from tasks.training.fold_fitter import FoldFitter

_NAMED_LEVELS = 5


@dataclass(frozen=True)
class Branch:
    depth: int
    condition: str
    share: float  # of the rows that the tree was fitted on
    label: str  # the likeliest class; empty for a number
    answer: str
    is_leaf: bool

    @property
    def rows(self) -> str:
        return f"{self.share:.{0 if self.share >= 0.1 else 1}%} of rows".replace("0.0%", "under 0.1%")


def branches(fitter: FoldFitter, pipeline: Pipeline, most_depth: int) -> list[Branch]:
    """Each is followed by those that grow from it."""
    tree = pipeline.estimator.tree_

    def walk(node: int, depth: int, condition: str) -> Iterator[Branch]:
        is_leaf = tree.children_left[node] < 0
        share = tree.n_node_samples[node] / tree.n_node_samples[0]
        yield Branch(depth, condition, share, *_answer(fitter, pipeline, tree.value[node, 0]), is_leaf)
        if not is_leaf and depth < most_depth:
            low, high = _conditions(fitter, pipeline, node)
            yield from walk(tree.children_left[node], depth + 1, low)
            yield from walk(tree.children_right[node], depth + 1, high)

    return list(walk(0, 0, "all rows"))


def rules_text(found: list[Branch], most_depth: int) -> str:
    def line(branch: Branch) -> str:
        text = "    " * max(branch.depth - 1, 0) + branch.condition
        if branch.is_leaf or branch.depth == most_depth:
            return f"{text} → {branch.answer}; {branch.rows}" + ("" if branch.is_leaf else ", split further")
        return text

    return "\n".join(map(line, found[1:] or found))


def _answer(fitter: FoldFitter, pipeline: Pipeline, values: np.ndarray) -> tuple[str, str]:
    if fitter.labels:
        label = fitter.labels[pipeline.estimator.classes_[values.argmax()]]
        return label, f"{values.max() / values.sum():.0%} {label}"
    mean = values[0] * pipeline.scale + pipeline.centre
    return "", number(mean if pipeline.log_ceiling is None else np.expm1(mean))


def _conditions(fitter: FoldFitter, pipeline: Pipeline, node: int) -> tuple[str, str]:
    """For the rows that go left, and those that go right."""
    tree, dense, ordinal = pipeline.estimator.tree_, pipeline.dense_encoder, pipeline.ordinal_encoder
    assert dense is not None and ordinal is not None
    feature, cut = tree.feature[node], tree.threshold[node]
    if 0 <= (hot := feature - len(dense.numeric) - len(dense.flagged)) < len(dense.hot_columns):
        column = dense.hot_columns[hot]
        name, level = ordinal.names[column], ordinal.levels[column][dense.hot_codes[hot]]
        return f"{name} is not {level}", f"{name} is {level}"
    name = pipeline.names[feature]
    if feature >= len(dense.numeric):
        return f"{name} ≤ {cut:.3g}", f"{name} > {cut:.3g}"
    if (column := dense.numeric[feature]) >= len(fitter.featurizer.names):
        encoded = [(origin, means) for origin, every in ordinal.means.items() for means in every.T]
        origin, means = encoded[column - len(fitter.featurizer.names)]
        return _levels_parted(fitter, origin, means, cut)
    if cut == inf:
        return f"{name} is not blank", f"{name} is blank"
    cells = fitter.features.values[:, column]
    low, high = _cut(fitter, column, cells, cut + ordinal.offsets[column])
    if not np.isnan(cells).any():
        return low, high
    return (f"{low} or blank", high) if tree.missing_go_to_left[node] else (low, f"{high} or blank")


def _levels_parted(fitter: FoldFitter, column: int, means: np.ndarray, cut: float) -> tuple[str, str]:
    """A column of many levels is cut by their mean target. The side with fewer of them is spelt out."""
    name, levels = fitter.featurizer.names[column], np.array(["(blank)", *fitter.featurizer.levels[column]])
    above, has_rows = means[: len(levels)] > cut, means[: len(levels)] != 0
    fewer_above = (above & has_rows).sum() <= (~above & has_rows).sum()
    named = levels[(above == fewer_above) & has_rows].tolist()
    if not named:
        return f"{name} has a lower mean target", f"{name} has a higher mean target"
    words = ", ".join(named[:_NAMED_LEVELS]) + (
        f" and {len(named) - _NAMED_LEVELS} more" if named[_NAMED_LEVELS:] else ""
    )
    inside, outside = f"{name} is one of {words}", f"{name} is none of {words}"
    return (outside, inside) if fewer_above else (inside, outside)


def _cut(fitter: FoldFitter, column: int, cells: np.ndarray, cut: float) -> tuple[str, str]:
    source = fitter.featurizer
    name, origin = source.names[column], source.sources[column]
    described = next(one for one in source.columns if one.name == origin)
    if described.order:
        return f"{name} is at most {described.order[int(cut)]}", f"{name} is at least {described.order[int(cut) + 1]}"
    if described.kind == "datetime" and column == source.sources.index(origin):
        moment = (pd.Timestamp("2000-01-01") + pd.to_timedelta(cut, "D")).floor("min")
        shown = f"{moment:%Y-%m-%d %H:%M}" if np.nanmax(cells % 1) else f"{moment:%Y-%m-%d}"
        return f"{origin} is up to {shown}", f"{origin} is after {shown}"
    shown = f"{floor(cut)}" if not np.nanmax(cells % 1) else f"{cut:.{max(5, len(str(int(cut))) + 2)}g}"
    return f"{name} ≤ {shown}", f"{name} > {shown}"
