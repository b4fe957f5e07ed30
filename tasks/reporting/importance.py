"""Permutation importance, with its uncertainty. Fold models are asked about their own validation rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlalgos.base import standardised
from tasks.model.ensemble import Ensemble
from tasks.model.explanation.background import ColumnMixer
from tasks.preprocessing.sampling import sample_rows
from tasks.reporting.chart import Chart
from tasks.training.fold_fitter import FoldFitter

MOST_COLUMNS = 60
_SHOWN = 15
_MOST_REPEATS = 5
_FEWEST_DONORS = 20
_CELLS_AT_ONCE = 2_000_000
_Z = 1.96


@dataclass(frozen=True)
class Importance:
    table: pd.DataFrame  # label, value, low and high, the most important first; blank for a column not tried
    rows: int
    repeats: int
    ordered: int  # how many of the leading columns are each clearly above the next

    @property
    def clear(self) -> list[str]:
        """The columns whose importance cannot be put down to chance."""
        return self.table["label"][self.table["low"] > 0].tolist()


def measure_importance(fitter: FoldFitter, ensembles: dict[int, Ensemble], predictions: int) -> Importance:
    """With about so many predictions for each column. New rows tell more than repeats, so they come first."""
    random, names = np.random.default_rng(fitter.seed), _promising(fitter)
    samples = {fold: _sample(fitter, fold, predictions // len(ensembles), random) for fold in ensembles}
    distinct = np.concatenate([rows for rows, _ in samples.values()])
    repeats = int(np.clip(predictions // len(distinct), 1, _MOST_REPEATS))
    # A draw is a row, with another whose cells it is given.
    rows, weights = (
        np.concatenate([np.tile(part, repeats) for part in each]) for each in zip(*samples.values(), strict=True)
    )
    given = {fold: _donors(fitter, fold, repeats * len(samples[fold][0]), random) for fold in ensembles}
    losses = np.hstack([_losses(fitter, ensembles[fold], samples[fold][0], given[fold], names) for fold in ensembles])
    if fitter.rows.weights is not None:
        weights = weights * fitter.rows.weights[rows]
    weights = weights / weights.sum()
    units = pd.factorize(fitter.rows.units[np.concatenate([rows, *given.values()])])[0]
    if not fitter.labels:
        # Each draw's part in the RMSE, by the delta method.
        rmse = np.sqrt(losses @ weights)[:, None] + 1e-300
        losses = (losses / rmse + rmse) / 2
    rises = losses[1:] - losses[0]

    def margin(values: np.ndarray) -> float:
        """Of their mean. Draws that share a row or a group, on either side, are not independent."""
        parts = weights * (values - values @ weights)
        sums, alone = np.bincount(units, np.tile(parts, 2)), parts @ parts
        return _Z * float(np.sqrt(max(sums @ sums - alone, alone)))

    order = np.argsort(-(rises @ weights), kind="stable")
    rises = rises[order]
    means, margins = rises @ weights, np.array([margin(rise) for rise in rises])
    bounds = {"value": means, "low": means - margins, "high": means + margins}
    tried = pd.DataFrame(bounds, [names[place] for place in order])
    untried = [column.name for column in fitter.featurizer.columns if column.name not in tried.index]
    told = [gap @ weights > margin(gap) for gap in rises[:-1] - rises[1:]]
    table = tried.reindex([*tried.index, *untried]).reset_index(names="label")
    return Importance(table, len(np.unique(rows)), repeats, told.index(False) if False in told else len(names))


def importance_chart(found: Importance, metric: str) -> Chart:
    tried, clear = int(found.table["value"].count()), len(found.clear)
    rows = f"{found.rows:,} out-of-fold rows" + (f", {found.repeats} shuffles each" if found.repeats > 1 else "")
    note = f"How much worse {metric} gets when a column is shuffled, with 95% intervals, on {rows}. "
    if not clear:
        note += "No column clearly matters, and their order cannot be told."
    elif found.ordered >= min(tried, _SHOWN):
        note += "The order is clear."
    else:
        leading = {0: "", 1: " after the first"}.get(found.ordered, f" after the first {found.ordered}")
        note += f"The order{leading} cannot be told where the intervals overlap."
    if 0 < clear < min(tried, _SHOWN):
        note += " A grey bar may be chance."
    if tried < len(found.table):
        note += f" The {tried} columns most correlated with the target were tried."
    options = {"most": min(tried, _SHOWN), "grey_if_unclear": True}
    title, axis = "Permutation importance", f"Worsening of {metric}"
    return Chart("importance", "bars", title, note, found.table, axis, options=options, main=True, rows=rows)


def _promising(fitter: FoldFitter) -> list[str]:
    source = fitter.featurizer
    if len(source.columns) <= MOST_COLUMNS:
        return [column.name for column in source.columns]
    rows = sample_rows(fitter.rows.y, fitter.rows.classes, 3_000, fitter.seed)
    y = fitter.rows.y[rows]
    targets = (y[:, None] == np.unique(y)) if fitter.rows.classes else y[:, None]
    strength = np.abs(standardised(fitter.features.values[rows]).T @ standardised(targets.astype(float))).max(axis=1)
    ranked = [*source.texts, *(source.sources[column] for column in np.argsort(-strength))]
    return list(dict.fromkeys(ranked))[:MOST_COLUMNS]


def _sample(fitter: FoldFitter, fold: int, most: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and how many each stands for. A rare class holds most of the loss, so it gets up to half the sample."""
    rows, most = random.permutation(fitter.folds[fold].valid), max(most, 2)
    strata = [rows[fitter.rows.y[rows] == code] for code in (0, 1)] if fitter.rows.classes == 2 else [rows[:0], rows]
    rare, common = sorted(strata, key=len)
    few = rare[: most // 2]
    many = common[: most - len(few)]
    weights = np.repeat([len(rare) / max(len(few), 1), len(common) / len(many)], [len(few), len(many)])
    return np.concatenate([few, many]), weights


def _donors(fitter: FoldFitter, fold: int, count: int, random: np.random.Generator) -> np.ndarray:
    valid = fitter.folds[fold].valid
    pool = random.permutation(valid if len(valid) >= _FEWEST_DONORS else len(fitter.rows.y))
    return random.permutation(np.resize(pool, count))


def _losses(
    fitter: FoldFitter, ensemble: Ensemble, rows: np.ndarray, donors: np.ndarray, names: list[str]
) -> np.ndarray:
    """Each draw's loss as the row is, and then with each column's cell taken from its donor.

    Log loss and squared error move with every row, where a rank or a count often stands still.
    """
    count, repeats = len(rows), len(donors) // len(rows)
    features, mixer = fitter.features.take(np.concatenate([rows, donors])), ColumnMixer(fitter.featurizer)
    every = np.array([column.name for column in fitter.featurizer.columns])
    own, others = np.tile(np.arange(count), repeats)[:, None], count + np.arange(len(donors))[:, None]
    losses = [np.tile(_loss(ensemble.values(features.take(slice(count))), fitter.rows.y[rows]), repeats)]
    step = max(1, _CELLS_AT_ONCE // (len(donors) * max(fitter.dense_width, len(every))))
    for start in range(0, len(names), step):
        picks = np.vstack([np.where(every == name, others, own) for name in names[start : start + step]])
        y = np.tile(fitter.rows.y[rows], len(picks) // count)
        losses.append(_loss(ensemble.values(mixer.mix(features, picks)), y).reshape(-1, len(donors)))
    return np.vstack(losses)


def _loss(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(values[np.arange(len(y)), y], 1e-7)) if values.ndim == 2 else (values - y) ** 2
