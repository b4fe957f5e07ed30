"""Charts of the data itself."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mlalgos.catalogue import RESAMPLERS
from tasks.metrics.definitions import Scored
from tasks.model.encoding.dense import DenseEncoder
from tasks.model.encoding.ordinal import OrdinalEncoder
from tasks.model.encoding.targets import Targets
from tasks.preprocessing.sampling import sample_rows
from tasks.reporting.chart import Chart, by_class, class_order
from tasks.training.fold_fitter import FoldFitter
from tasks.training.trials import TrialResult

_DOTS = 1_200
_GREYS = ("#566173", "#9aa4b2", "#cfd5de")  # the colours belong to the classes


def balance_chart(fitter: FoldFitter, trials: list[TrialResult]) -> Chart:
    counts = {"as it is": np.bincount(fitter.rows.y[fitter.folds[0].train], minlength=fitter.rows.classes)}
    for trial in trials:
        name = trial.candidate.resampler.name
        if trial.candidate.is_resampled and not RESAMPLERS[name].weighs_rows and 0 in trial.fits and len(counts) < 3:
            counts.setdefault(f"after {name}", trial.fits[0].class_counts)
    order = np.argsort(-counts["as it is"], kind="stable")
    most = 18 // len(counts)
    shown = order if len(order) <= most else np.append(order[: most // 2], order[-most // 2 :])
    data = pd.DataFrame(
        {"label": "" if index else fitter.labels[code], "series": name, "value": sizes[code]}
        for code in shown
        for index, (name, sizes) in enumerate(counts.items())
    )
    note = "The first fold's training rows." + (
        " The largest and the smallest classes." if len(shown) < len(order) else ""
    )
    return Chart("balance", "bars", "Class balance", note, data, "Rows", options={"palette": _GREYS})


def row_charts(fitter: FoldFitter, rows: np.ndarray, seen: Scored, leading: list[int]) -> list[Chart]:
    """The two leading columns, and a map. Both show a sample of out-of-fold rows."""
    from sklearn.decomposition import PCA

    picks = sample_rows(seen.y, fitter.rows.classes, _DOTS, fitter.seed)
    features, y, charts = fitter.features.take(rows[picks]), seen.y[picks], []
    order = class_order(fitter.labels, fitter.rows.y)
    if fitter.labels:
        series, wrong = by_class(fitter.labels, y, order), seen.labels[picks] != y
        marks = "Crosses mark the winner's errors."
    else:
        errors = np.abs(seen.values[picks] - y)
        order = ("low target", "high target", "middle target")
        series = np.array(order)[[0, 2, 1]][np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y)]
        wrong, marks = errors > np.quantile(errors, 0.95), "Crosses mark the winner's largest 5% of errors."
    numeric = [column for column in leading if column not in fitter.featurizer.levels][:2]
    if len(numeric) == 2:
        data = pd.DataFrame(
            {"series": series, "x": features.values[:, numeric[0]], "y": features.values[:, numeric[1]]}
        )
        names = [fitter.featurizer.names[column] for column in numeric]
        charts.append(
            Chart("leading", "points", "The two leading numeric columns", f"{len(y):,} rows.", data, names[0], names[1])
        )
    ordinal = OrdinalEncoder()
    codes = ordinal.fit_transform(fitter.featurizer, features, Targets.none(len(y)))
    dense = DenseEncoder("ranked", ordinal, codes).transform(codes)
    if min(dense.shape) >= 2:
        x, z = PCA(2, random_state=0).fit_transform(dense).T
        data = pd.DataFrame({"series": series, "x": x, "y": z, "marked": wrong})
        charts.append(
            Chart(
                "map",
                "points",
                "A map of the rows",
                f"Like rows lie together. {marks}",
                data,
                "First principal component",
                "Second principal component",
            )
        )
    return [replace(chart, classes=order) for chart in charts]
