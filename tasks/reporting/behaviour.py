"""How the winner behaves: curves and counts, on out-of-fold rows unless a chart says otherwise."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from tasks.evaluation.leaderboard import Entry
from tasks.metrics.definitions import Predictions, Scored, class_rates
from tasks.model.decision import sweep
from tasks.reporting.chart import Chart, curve, joined

_SLIDER_STEPS = 1_000
_SHOWN_CLASSES = 26
_DOTS = 2_000


def _one_against_rest(
    predictions: Predictions, labels: tuple[str, ...], name: str
) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """For each curve: its name, and the positives and negatives above each threshold.

    Every candidate gets a curve for each class, and scikit-learn's `roc_curve` takes two to three times as long.
    """
    sizes = np.bincount(predictions.y, minlength=len(labels))
    classes = [1] if len(labels) == 2 else [int(code) for code in np.argsort(-sizes, kind="stable")[:_SHOWN_CLASSES]]
    return [
        (name if len(labels) == 2 else labels[code], *sweep(predictions.ranking[:, code], predictions.y == code)[1:])
        for code in classes
        if 0 < sizes[code] < sizes.sum()
    ]


def _roc(predictions: Predictions, labels: tuple[str, ...], name: str) -> list[pd.DataFrame]:
    curves = []
    for series, hits, alarms in _one_against_rest(predictions, labels, name):
        x, y = np.append(0, alarms / alarms[-1]), np.append(0, hits / hits[-1])
        curves.append(curve(f"{series} ({np.trapezoid(y, x):.3f})", x, y))
    return curves


def _roc_chart(name: str, title: str, note: str, curves: list[pd.DataFrame], **options: Any) -> Chart:
    options |= {"diagonal": True, "legend": True}
    return Chart(name, "lines", title, note, joined(curves), "False-positive rate", "Recall", options, main=True)


def candidate_chart(entry: Entry, labels: tuple[str, ...]) -> Chart:
    assert entry.predictions is not None
    if labels:
        return _roc_chart("roc", f"ROC of {entry.row.label}, out of fold", "", _roc(entry.predictions, labels, "AUC"))
    return _residuals(entry.predictions, f"Residuals of {entry.row.label}, out of fold")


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
    return [fit, _residuals(seen, "Residuals")]


def classification_charts(
    leaders: list[Entry], seen: Scored, test: Scored | None, labels: tuple[str, ...]
) -> list[Chart]:
    binary, rates, name = len(labels) == 2, class_rates(seen), leaders[0].row.label
    rivals = [(e.predictions, e.row.label) for e in leaders[: 4 if binary else 1] if e.predictions]
    how = "Out-of-fold rows" + ("" if binary else ", each class against the rest")
    how += "; the rarest are thin grey lines" * (len(labels) > 8)
    on_roc = {"point": (rates["false_positive_rate"][1], rates["recall"][1])} if binary else {}
    on_precision = {"point": (rates["recall"][1], rates["precision"][1]), "level": seen.y.mean()} if binary else {}
    sweeps = _one_against_rest(seen, labels, name)
    roc = [part for predictions, label in rivals for part in _roc(predictions, labels, label)]
    precision = joined([curve(series, hits / hits[-1], hits / (hits + alarms)) for series, hits, alarms in sweeps])
    gains = joined(
        [
            curve(series, np.append(0, (hits + alarms) / len(seen.y)), np.append(0, hits / hits[-1]))
            for series, hits, alarms in sweeps
        ]
    )
    lift = gains[gains["x"] >= 0.01].assign(y=lambda part: part["y"] / part["x"])
    taken = "Share of rows taken, likeliest first"
    return [
        _roc_chart(
            "roc", "ROC curves", f"{how}, with the area in brackets. Nearer the top left is better.", roc, **on_roc
        ),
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


def _confusion(predictions: Scored, labels: tuple[str, ...], rows: str) -> Chart:
    counts = confusion_matrix(predictions.y, predictions.labels, labels=np.arange(len(labels)))
    data = pd.DataFrame(counts, pd.Index(labels, name="actual"), labels)
    note = f"Counts of {rows} rows. A darker cell holds more of its actual class."
    return Chart(
        "confusion_matrix", "matrix", f"Confusion matrix, {rows} rows", note, data, "Predicted", "Actual", main=True
    )


def _calibration(seen: Scored) -> Chart:
    binary = seen.values.shape[1] == 2
    said = seen.values[:, 1] if binary else seen.values.max(axis=1)
    happened = seen.y if binary else seen.values.argmax(axis=1) == seen.y
    # Bins of equal rows would all sit near 0 for a rare class, and bins of equal width would be nearly empty there.
    bins = ((said / (said.max() or 1) + said.argsort().argsort() / len(said)) * 4.999).astype(int)
    means = (
        pd.DataFrame({"x": said, "y": happened}).groupby(bins).agg(x=("x", "mean"), y=("y", "mean"), rows=("y", "size"))
    )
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


def slider_counts(seen: Scored) -> dict[str, list[int]]:
    """The rows of each class at or above each of the slider's thresholds."""
    thresholds = np.arange(_SLIDER_STEPS + 1) / _SLIDER_STEPS
    scores = {"hits": np.sort(seen.values[seen.y == 1, 1]), "alarms": np.sort(seen.values[seen.y == 0, 1])}
    return {name: (len(ordered) - np.searchsorted(ordered, thresholds)).tolist() for name, ordered in scores.items()}


def class_table(predictions: Scored, labels: tuple[str, ...]) -> list[dict[str, Any]]:
    rates, sizes = class_rates(predictions), np.bincount(predictions.y, minlength=len(labels))
    return [
        {"label": label, "rows": int(sizes[code])} | {name: float(values[code]) for name, values in rates.items()}
        for code, label in enumerate(labels)
    ]
