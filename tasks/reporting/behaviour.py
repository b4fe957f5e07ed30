"""How the winner behaves: curves and counts, on out-of-fold rows unless a chart says otherwise."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from mlalgos.numerics.weights import weights_of
from schemas.errors import counted
from tasks.evaluation.leaderboard import Entry
from tasks.metrics.definitions import Predictions, Scored, class_rates
from tasks.metrics.out_of_fold import OutOfFold
from tasks.model.decision import sweep
from tasks.reporting.chart import Chart, class_order, curve, joined
from tasks.reporting.pairs import Pair

# Finer near zero, where a rare class has its threshold and an ROC curve is steep.
_GRID = np.append(np.arange(1_000) / 10_000, np.arange(100, 1_001) / 1_000)
_SHOWN_CLASSES = 26
_DOTS = 2_000


def rows_of(predictions: OutOfFold) -> str:
    """Which rows its scores are of."""
    done, planned = len(predictions.folds), len(predictions.scorer.folds)
    folds = counted(planned, "fold") if done == planned else f"only {done} of {planned} folds"
    return f"{predictions.distinct_rows:,} out-of-fold rows, {folds}"


def _curved_classes(y: np.ndarray, labels: tuple[str, ...], name: str) -> dict[str, int]:
    """By the name of each curve, the class that it sets against the rest."""
    sizes = np.bincount(y, minlength=len(labels))
    codes = [1] if len(labels) == 2 else np.argsort(-sizes, kind="stable")[:_SHOWN_CLASSES].tolist()
    return {name if len(labels) == 2 else labels[code]: code for code in codes if 0 < sizes[code] < sizes.sum()}


def _roc(predictions: OutOfFold, labels: tuple[str, ...], name: str) -> list[pd.DataFrame]:
    """The mean of the folds' curves, so that its area is the cross-validated roc_auc.

    Every candidate gets a curve for each class, and scikit-learn's `roc_curve` takes two to three times as long.
    """
    curves, whole = [], [slice(None)]
    for series, code in _curved_classes(predictions.y, labels, name).items():
        truth, recalls, areas = predictions.y == code, [], []
        spans = [span for span in predictions.spans.values() if 0 < truth[span].mean() < 1]
        for span in whole if predictions.scorer.pooled or not spans else spans:
            _, hits, alarms = sweep(predictions.ranking[span, code], truth[span], weights_of(predictions.weights, span))
            x, y = np.append(0, alarms / alarms[-1]), np.append(0, hits / hits[-1])
            recalls.append(np.interp(_GRID, x, y))
            areas.append(np.trapezoid(y, x))
        mean = curve(series, np.append(0, _GRID), np.append(0, np.mean(recalls, axis=0)))
        curves.append(mean.assign(area=np.mean(areas)))
    return curves


def _roc_chart(
    title: str, note: str, shown: dict[str, OutOfFold], labels: tuple[str, ...], name: str = "roc", **options: Any
) -> Chart:
    """`shown` holds candidates on the same folds; only one, where there are many classes."""
    first = next(iter(shown.values()))
    curves = [part for label, own in shown.items() for part in _roc(own, labels, label)]
    return Chart(
        name,
        "lines",
        title,
        note,
        joined(curves or [curve("", [], [])]),
        "False-positive rate",
        "Recall",
        options | {"diagonal": True, "legend": bool(curves)},
        main=True,
        rows=f"{rows_of(first)}; roc_auc in brackets",
        classes=class_order(labels, first.scorer.rows.y) if len(labels) > 2 else (),
    )


def candidate_chart(entry: Entry, labels: tuple[str, ...]) -> Chart:
    assert entry.predictions is not None
    if labels:
        return _roc_chart(f"ROC of {entry.row.label}", "", {entry.row.label: entry.predictions}, labels)
    return replace(_residuals(entry.predictions, f"Residuals of {entry.row.label}"), rows=rows_of(entry.predictions))


def pair_chart(pair: Pair, labels: tuple[str, ...]) -> Chart:
    """For two classes."""
    note = f"The same {rows_of(pair.predictions)}, with roc_auc in brackets."
    return _roc_chart(f"ROC with and without {pair.effect.method}", note, pair.sides, labels, f"pair_{pair.key}")


def _residuals(predictions: Predictions, title: str) -> Chart:
    rows = slice(None, None, len(predictions.y) // _DOTS + 1)
    data = pd.DataFrame({"series": "", "x": predictions.values[rows], "y": (predictions.y - predictions.values)[rows]})
    note = "An even band around zero is good. A fan or a bend shows where the model is unsure or biased."
    return Chart(
        "residuals", "points", title, note, data, "Predicted", "Actual minus predicted", {"level": 0}, main=True
    )


def regression_charts(seen: Scored) -> list[Chart]:
    rows = slice(None, None, len(seen.y) // _DOTS + 1)
    data = pd.DataFrame({"series": "", "x": seen.y[rows], "y": seen.values[rows]})
    note = "Out-of-fold rows. Points on the dotted line are predicted exactly."
    fit = Chart(
        "predicted_actual",
        "points",
        "Predicted against actual",
        note,
        data,
        "Actual",
        "Predicted",
        {"diagonal": True},
        main=True,
    )
    return [replace(chart, rows=f"{len(seen.y):,} out-of-fold rows") for chart in (fit, _residuals(seen, "Residuals"))]


def classification_charts(
    leaders: list[Entry], seen: Scored, test: Scored | None, labels: tuple[str, ...]
) -> list[Chart]:
    binary, rates, name = len(labels) == 2, class_rates(seen), leaders[0].row.label
    rivals = {e.row.label: e.predictions for e in leaders[: 4 if binary else 1] if e.predictions}
    how = "Out-of-fold rows" + ("" if binary else ", each class against the rest")
    how += "; the rarest are thin grey lines" * (len(labels) > 8)
    on_roc = {"point": (rates["false_positive_rate"][1], rates["recall"][1])} if binary else {}
    on_precision = (
        {"point": (rates["recall"][1], rates["precision"][1]), "level": np.average(seen.y, weights=seen.weights)}
        if binary
        else {}
    )
    sweeps = [
        (series, *sweep(seen.ranking[:, code], seen.y == code, seen.weights)[1:])
        for series, code in _curved_classes(seen.y, labels, name).items()
    ]
    note = f"{how}. The mean of the folds' curves, with roc_auc in brackets. Nearer the top left is better."
    roc = _roc_chart("ROC curves", note, rivals, labels, "roc", **on_roc)
    precision = joined([curve(series, hits / hits[-1], hits / (hits + alarms)) for series, hits, alarms in sweeps])
    gains = joined(
        [
            curve(series, np.append(0, (hits + alarms) / (hits + alarms)[-1]), np.append(0, hits / hits[-1]))
            for series, hits, alarms in sweeps
        ]
    )
    lift = gains[gains["x"] >= 0.01].assign(y=lambda part: part["y"] / part["x"])
    taken = "Share of rows taken, likeliest first"
    charts = [
        roc,
        Chart(
            "precision_recall",
            "lines",
            "Precision against recall",
            f"{how}. What finding more costs in false alarms.",
            precision,
            "Recall",
            "Precision",
            on_precision,
            main=True,
        ),
        _confusion(test or seen, labels, "test" if test else "out-of-fold"),
        _calibration(seen),
        Chart(
            "gains",
            "lines",
            "Gains",
            f"{how}. How much of a class the likeliest rows hold.",
            gains,
            taken,
            "Share of the class found",
            {"diagonal": True},
        ),
        Chart(
            "lift",
            "lines",
            "Lift",
            f"{how}. How many times richer those rows are than a random pick.",
            lift,
            taken,
            "Lift",
            {"level": 1},
        ),
    ]
    return [
        replace(chart, rows=chart.rows or f"{len(seen.y):,} out-of-fold rows", classes=roc.classes) for chart in charts
    ]


def _row_counts(predictions: Scored) -> np.ndarray:
    """How many rows each stands for: its weight, scaled so that they add up to the rows."""
    weights = np.ones(len(predictions.y)) if predictions.weights is None else predictions.weights
    return weights / weights.mean()


def _confusion(predictions: Scored, labels: tuple[str, ...], rows: str) -> Chart:
    codes, weights = np.arange(len(labels)), _row_counts(predictions)
    counts = confusion_matrix(predictions.y, predictions.labels, labels=codes, sample_weight=weights)
    data = pd.DataFrame(counts.round().astype(int), pd.Index(labels, name="actual"), labels)
    weighted = "" if predictions.weights is None else ", by their weight"
    note = f"Counts of {rows} rows{weighted}. A darker cell holds more of its actual class."
    title, shown = f"Confusion matrix, {rows} rows", f"{len(predictions.y):,} {rows} rows"
    return Chart("confusion_matrix", "matrix", title, note, data, "Predicted", "Actual", main=True, rows=shown)


def _calibration(seen: Scored) -> Chart:
    binary = seen.values.shape[1] == 2
    said = seen.values[:, 1] if binary else seen.values.max(axis=1)
    happened = seen.y if binary else seen.values.argmax(axis=1) == seen.y
    # Bins of equal rows would all sit near 0 for a rare class, and bins of equal width would be nearly empty there.
    bins = ((said / (said.max() or 1) + said.argsort().argsort() / len(said)) * 4.999).astype(int)
    weights = _row_counts(seen)
    sums = (
        pd.DataFrame({"x": said * weights, "y": happened * weights, "weight": weights, "rows": 1}).groupby(bins).sum()
    )
    means = sums[["x", "y"]].div(sums["weight"], axis=0).assign(rows=sums["rows"])
    means = means[means["rows"] >= min(10, means["rows"].max())]
    note = "Out-of-fold rows. On the dotted line, a stated 70% comes true 70% of the time."
    return Chart(
        "calibration",
        "lines",
        "Calibration",
        note,
        means.assign(series=""),
        "Stated probability",
        "Share that came true",
        {"diagonal": True},
        main=True,
    )


def slider_counts(seen: Scored) -> dict[str, list[float]]:
    """The rows of each class at or above each threshold that the page offers, and at the model's own."""
    weights, counts, start = _row_counts(seen), {}, []
    steps = np.searchsorted(_GRID, seen.values[:, 1], "right") - 1
    for name, own in (("hits", seen.y == 1), ("alarms", seen.y == 0)):
        counts[name] = np.bincount(steps[own], weights[own], len(_GRID))[::-1].cumsum()[::-1].round(2).tolist()
        start.append(round(float(weights[own & (seen.labels == 1)].sum()), 2))
    return counts | {"thresholds": _GRID.tolist(), "start": start}


def class_table(predictions: Scored, labels: tuple[str, ...]) -> list[dict[str, Any]]:
    rates, sizes = class_rates(predictions), np.bincount(predictions.y, minlength=len(labels))
    return [
        {"label": label, "rows": int(sizes[code])} | {name: float(values[code]) for name, values in rates.items()}
        for code, label in enumerate(labels)
    ]
