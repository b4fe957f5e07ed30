"""Which columns matter, and how. Fold models are asked about their own validation rows, never the test rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlalgos.base import standardised
from schemas.limits import RARE_SHARE
from tasks.evaluation.testing import scored_by
from tasks.metrics.definitions import Metric
from tasks.model.encoding.features import Features
from tasks.model.ensemble import Ensemble
from tasks.model.explanation.background import ColumnMixer
from tasks.preprocessing.sampling import sample_rows
from tasks.reporting.chart import Chart, curve
from tasks.training.fold_fitter import FoldFitter

_MOST_COLUMNS, _SHOWN, _LEADING = 40, 15, 3
_GRID = 9


@dataclass(frozen=True)
class Explanation:
    charts: list[Chart]
    leading: list[int]  # columns of the feature matrix, the most important first


def explain(fitter: FoldFitter, ensembles: dict[int, Ensemble], metric: Metric, rows_each: int) -> Explanation:
    random, source = np.random.default_rng(fitter.seed), fitter.featurizer
    names = _promising(fitter)
    losses, samples = [], []
    for fold, ensemble in ensembles.items():
        rows = _sample(fitter, fitter.folds[fold].valid, rows_each)
        samples.append(features := fitter.features.take(rows))
        versions = [features, *(_shuffled(fitter, features, name, random.permutation(len(rows))) for name in names)]
        scored = scored_by(ensemble, Features.stack(versions), np.tile(fitter.rows.y[rows], len(versions)))
        scores = np.array(
            [metric.score(scored, slice(i * len(rows), (i + 1) * len(rows))) for i in range(len(versions))]
        )
        losses.append(metric.sign * (scores[0] - scores[1:]))
    importance = pd.Series(np.nan_to_num(losses).mean(axis=0), names).sort_values(ascending=False)
    note = (
        f"How much worse {metric.name} gets when a column is shuffled, on {sum(map(len, samples)):,} out-of-fold rows."
    )
    if len(names) < len(source.columns):
        note += f" The {len(names)} columns most correlated with the target were tried."
    data = pd.DataFrame({"label": importance.index, "value": importance.to_numpy()}).head(_SHOWN)
    charts = [
        Chart("importance", "bars", "Permutation importance", note, data, f"Worsening of {metric.name}", main=True)
    ]
    leading = [source.sources.index(name) for name in importance.index if source.sources.count(name) == 1]
    ensemble = next(iter(ensembles.values()))
    few = samples[0].take(random.permutation(len(samples[0]))[:100])
    charts += [chart for column in leading[:_LEADING] if (chart := _dependence(fitter, ensemble, few, column))]
    return Explanation(charts, leading)


def _promising(fitter: FoldFitter) -> list[str]:
    source = fitter.featurizer
    if len(source.columns) <= _MOST_COLUMNS:
        return [column.name for column in source.columns]
    rows = sample_rows(fitter.rows.y, fitter.rows.classes, 3_000, fitter.seed)
    y = fitter.rows.y[rows]
    targets = (y[:, None] == np.unique(y)) if fitter.rows.classes else y[:, None]
    strength = np.abs(standardised(fitter.features.values[rows]).T @ standardised(targets.astype(float))).max(axis=1)
    ranked = [*source.texts, *(source.sources[column] for column in np.argsort(-strength))]
    return list(dict.fromkeys(ranked))[:_MOST_COLUMNS]


def _sample(fitter: FoldFitter, rows: np.ndarray, most: int) -> np.ndarray:
    """With a rare class kept whole, as far as half the sample allows."""
    rows = np.random.default_rng(fitter.seed).permutation(rows)
    if fitter.rows.classes == 2:
        rare = fitter.rows.y[rows] == np.bincount(fitter.rows.y).argmin()
        rows = np.concatenate([rows[rare][: most // 2], rows[~rare]]) if rare.mean() < RARE_SHARE else rows
    return rows[:most]


def _shuffled(fitter: FoldFitter, features: Features, name: str, order: np.ndarray) -> Features:
    shuffled = [column.name == name for column in fitter.featurizer.columns]
    return ColumnMixer(fitter.featurizer).mix(
        features, np.where(shuffled, order[:, None], np.arange(len(order))[:, None])
    )


def _dependence(fitter: FoldFitter, ensemble: Ensemble, features: Features, column: int) -> Chart | None:
    name, levels = fitter.featurizer.names[column], fitter.featurizer.levels.get(column)
    known = pd.Series(fitter.features.values[:20_000, column]).dropna()
    if levels:
        counts = known[known >= 0].value_counts()
        grid = counts[counts >= 5].index[:_GRID].to_numpy()
    else:
        grid = np.unique(known.quantile(np.linspace(0.02, 0.98, _GRID + 3), "nearest").dropna())
    if len(grid) < 2:
        return None
    stacked = Features.stack([features] * len(grid))
    stacked.values[:, column] = np.repeat(grid, len(features))
    means = ensemble.values(stacked).reshape(len(grid), len(features), -1).mean(axis=1)
    labels = fitter.labels
    # Of many classes, those that the column moves most.
    shown = (
        [0]
        if not labels
        else [1]
        if len(labels) == 2
        else np.argsort(-np.ptp(means, axis=0))[: 1 if levels else 4].tolist()
    )
    answer = (
        "Mean prediction"
        if not labels
        else f"Mean probability of {labels[shown[0]]}"
        if len(shown) == 1
        else "Mean probability"
    )
    title, note = f"The effect of {name}", "Partial dependence: the same rows, with only this column changed."
    if levels:
        data = pd.DataFrame({"label": [levels[int(code)] for code in grid], "value": means[:, shown[0]]})
        return Chart(f"dependence_{column}", "bars", title, note, data.sort_values("value", ascending=False), answer)
    data = pd.concat([curve(labels[code] if labels else "", grid, means[:, code]) for code in shown])
    return Chart(f"dependence_{column}", "lines", title, note, data, name, answer)
