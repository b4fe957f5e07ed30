"""Which columns matter, and how. Fold models are asked about their own validation rows, never the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from schemas.errors import InputError, unknown
from tasks.model.ensemble import Ensemble
from tasks.model.explanation.background import ColumnMixer
from tasks.model.parsing.names import find_name
from tasks.reporting.chart import Chart, class_order, curve
from tasks.reporting.importance import importance_chart, measure_importance
from tasks.training.fold_fitter import FoldFitter
from tasks.validation.dataset import Dataset

_LEADING, _GRID, _ROWS = 3, 12, 100
_DRAWN_KINDS = ("numeric", "categorical", "datetime")


@dataclass(frozen=True)
class Explanation:
    charts: list[Chart]
    importance: pd.DataFrame  # column, importance, low and high
    leading: list[int]  # columns of the feature matrix, the most important first
    undrawn: list[str]  # of the columns that the user named


def effect_columns(wanted: Sequence[str], data: Dataset) -> list[str]:
    """The columns of `--effect-of`, as the table spells them."""
    names = []
    for given in wanted:
        if (name := find_name(given, data.roles)) is None:
            raise unknown("column for --effect-of:", given, data.roles)
        if data.roles[name] != "feature":
            raise InputError(f"--effect-of {name!r}: the model does not use it (its role is {data.roles[name]}).")
        if (kind := data.columns[name].kind) not in _DRAWN_KINDS:
            raise InputError(f"--effect-of {name!r}: a {kind} column has no values to draw an effect over.")
        names.append(name)
    return list(dict.fromkeys(names))


def explain(fitter: FoldFitter, ensembles: dict[int, Ensemble], predictions: int, named: Sequence[str]) -> Explanation:
    source, importance = fitter.featurizer, measure_importance(fitter, ensembles, predictions)
    drawable = {column.name for column in source.columns if column.kind in _DRAWN_KINDS}
    names = named or [name for name in importance.clear if name in drawable][:_LEADING]
    fold, ensemble = next(iter(ensembles.items()))
    rows = np.random.default_rng(fitter.seed).permutation(fitter.folds[fold].valid)[:_ROWS]
    effects = {name: _dependence(fitter, ensemble, rows, name) for name in names}
    return Explanation(
        [
            importance_chart(importance, "log_loss" if fitter.labels else "rmse"),
            *(replace(chart, main=bool(named)) for chart in effects.values() if chart),
        ],
        importance.table.rename(columns={"label": "column", "value": "importance"}),
        [source.sources.index(name) for name in importance.table["label"] if source.sources.count(name) == 1],
        [name for name in named if not effects[name]],
    )


def _dependence(fitter: FoldFitter, ensemble: Ensemble, rows: np.ndarray, name: str) -> Chart | None:
    source = fitter.featurizer
    column, described = source.sources.index(name), next(one for one in source.columns if one.name == name)
    levels = source.levels.get(column) or described.order
    step = len(fitter.rows.y) // 20_000 + 1
    known = pd.Series(fitter.features.values[:, column]).iloc[::step].dropna()
    if levels:
        counts = known[known >= 0].value_counts()
        grid = np.sort(counts[counts >= 5].index[:_GRID])
    else:
        grid = np.unique(known.quantile(np.linspace(0.02, 0.98, _GRID), "nearest").dropna())
    if len(grid) < 2:
        return None
    # Each value comes from a row that holds it, so that a date's parts and a level's words change with it.
    donors = [(known == value).idxmax() for value in grid]
    changed = [one.name == name for one in source.columns]
    own, theirs = np.tile(np.arange(len(rows)), len(grid)), len(rows) + np.repeat(np.arange(len(grid)), len(rows))
    picks = np.where(changed, theirs[:, None], own[:, None])
    features = ColumnMixer(source).mix(fitter.features.take(np.append(rows, donors)), picks)
    means = ensemble.values(features).reshape(len(grid), len(rows), -1).mean(axis=1)
    series = _moved_most(means, fitter.labels, 1 if levels else 4)
    answer = "Mean prediction"
    if fitter.labels:
        answer = "Mean probability" + (f" of {next(iter(series))}" if len(series) == 1 else "")
    if levels:
        [(label, values)] = series.items()
        data = pd.DataFrame({"series": label, "label": [levels[int(code)] for code in grid], "value": values})
        data = data if described.order else data.sort_values("value", ascending=False)
    else:
        x = 2000 + grid / 365.25 if described.kind == "datetime" else grid
        data = pd.concat([curve(label, x, values) for label, values in series.items()])
    return Chart(
        f"dependence_{column}",
        "bars" if levels else "lines",
        f"The effect of {name}",
        "Partial dependence: the same rows, with only this column changed.",
        data,
        answer if levels else f"{name} (year)" if described.kind == "datetime" else name,
        "" if levels else answer,
        classes=class_order(fitter.labels, fitter.rows.y),
        rows=f"{len(rows)} out-of-fold rows",
    )


def _moved_most(means: np.ndarray, labels: tuple[str, ...], most: int) -> dict[str, np.ndarray]:
    """By label: the prediction, the positive class, or those of many classes that the column moves most."""
    if not labels:
        return {"": means[:, 0]}
    codes = [1] if len(labels) == 2 else np.argsort(-np.ptp(means, axis=0))[:most].tolist()
    return {labels[code]: means[:, code] for code in codes}
