"""The charts of a fitted model or reducer, which its entry in the catalogue asks for by name."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from tasks.model.pipeline import Pipeline
from tasks.preprocessing.sampling import sample_rows
from tasks.reporting.chart import Chart, Passage, class_order, curve, joined
from tasks.reporting.tree_rules import branches, rules_text
from tasks.training.fold_fitter import FoldFitter

Items = Iterator[Chart | Passage]
_SHOWN = 12
_DRAWN_DEPTH, _WRITTEN_DEPTH = 3, 6


def model_charts_of(fitter: FoldFitter, label: str, pipeline: Pipeline) -> list[Chart | Passage]:
    return [item for name in pipeline.charts for item in _CHARTS[name](fitter, label, pipeline)]


def _tree(fitter: FoldFitter, label: str, pipeline: Pipeline) -> Items:
    data = pd.DataFrame(vars(branch) | {"rows": branch.rows} for branch in branches(fitter, pipeline, _DRAWN_DEPTH))
    answer = "the commonest class" if fitter.labels else "the mean target"
    note = (
        f"Its top levels, of {pipeline.estimator.get_n_leaves():,} leaves, read from the left. "
        f"A box gives a condition, and {answer} of the training rows that meet it and those before it."
    )
    order, title = class_order(fitter.labels, fitter.rows.y), f"Diagram of {label}"
    yield Chart("tree", "tree", title, note, data, options={"wide": True}, main=True, classes=order)
    yield Passage(f"The rules of {label}", rules_text(branches(fitter, pipeline, _WRITTEN_DEPTH), _WRITTEN_DEPTH))


def _coefficient_intervals(fitter: FoldFitter, label: str, pipeline: Pipeline) -> Items:
    return _coefficients(fitter, label, pipeline, pipeline.estimator.coef_margin_)


def _coefficients(fitter: FoldFitter, label: str, pipeline: Pipeline, margin: np.ndarray | None = None) -> Items:
    weights = np.atleast_2d(pipeline.estimator.coef_) * pipeline.scale
    if weights.shape[1] != len(pipeline.names):
        return
    note = "For a rise of one standard deviation, or for holding a level."
    classes = [fitter.labels[code] for code in pipeline.estimator.classes_] if fitter.labels else []
    if len(weights) > 2:
        strongest = np.abs(weights).argmax(axis=0)
        values = weights[strongest, np.arange(weights.shape[1])]
        data = pd.DataFrame({"label": pipeline.names, "value": values, "series": [classes[at] for at in strongest]})
        data["label"] += " → " + data["series"]
        note += " Each is for the class that it moves most: right makes that class likelier, and left less likely."
    else:
        data = pd.DataFrame({"label": pipeline.names, "value": weights[-1]})
        note += f" Right makes {classes[-1]} likelier." if classes else " Right raises the prediction."
    if margin is not None:
        data = data.assign(low=data["value"] - margin, high=data["value"] + margin)
        note += " Lines are 95% confidence intervals."
    data = data.loc[data["value"].abs().nlargest(_SHOWN).index]
    yield Chart(
        f"coefficients_{label}",
        "bars",
        f"Coefficients of {label}",
        note,
        data,
        "Coefficient",
        main=margin is not None,
        classes=class_order(fitter.labels, fitter.rows.y),
    )


def _sample(fitter: FoldFitter, pipeline: Pipeline) -> tuple[np.ndarray, np.ndarray]:
    rows = sample_rows(fitter.rows.y, 0, 2_000, fitter.seed)
    return pipeline.encode(fitter.features.take(rows), {}), fitter.rows.y[rows]


def _fitted_line(fitter: FoldFitter, label: str, pipeline: Pipeline) -> Items:
    model, encoder = pipeline.estimator, pipeline.dense_encoder
    if encoder is None or pipeline.ordinal_encoder is None or not len(encoder.numeric) or encoder.encoding != "scaled":
        return
    X, y = _sample(fitter, pipeline)
    column = int(np.abs(model.coef_[: len(encoder.numeric)]).argmax())
    grid = np.tile(model.centre_, (40, 1))
    grid[:, column] = np.linspace(X[:, column].min(), X[:, column].max(), len(grid))
    offset = np.append(pipeline.ordinal_encoder.offsets, np.zeros(X.shape[1]))[encoder.numeric[column]]
    line, dots = (
        np.nan_to_num(part[:, column] * encoder.scale[column]) + encoder.mean[column] + offset for part in (grid, X)
    )
    fitted, band = model.predict(grid), model.band(grid)
    partial = y - model.predict(X) + np.interp(X[:, column], grid[:, column], fitted)
    note = (
        "With its 95% confidence band, the other columns at their means. Dots are rows, "
        "less the other columns' effects."
    )
    data = curve("", line, fitted, low=fitted - band, high=fitted + band)
    yield Chart(
        "fitted_line",
        "lines",
        f"The fitted line of {label}",
        note,
        data,
        pipeline.names[column],
        "Target",
        {"dots": (dots, partial)},
    )


def _centred_sample(fitter: FoldFitter, pipeline: Pipeline) -> tuple[np.ndarray, np.ndarray]:
    X, y = _sample(fitter, pipeline)
    return X - X.mean(axis=0), (y - y.mean()) / pipeline.scale


def _chose_its_strength(model: Any) -> bool:
    return "alphas" in model.get_params()


def _lasso_path(fitter: FoldFitter, label: str, pipeline: Pipeline) -> Items:
    from sklearn.linear_model import enet_path

    if _chose_its_strength(model := pipeline.estimator):
        X, y = _centred_sample(fitter, pipeline)
        strengths, weights, _ = enet_path(X, y, l1_ratio=model.l1_ratio, alphas=model.alphas_, tol=1e-3)
        yield _path_chart(label, pipeline, strengths, weights)


def _ridge_path(fitter: FoldFitter, label: str, pipeline: Pipeline) -> Items:
    if _chose_its_strength(pipeline.estimator) and len(pipeline.names) <= 1_000:
        X, y = _centred_sample(fitter, pipeline)
        strengths, (values, vectors) = np.logspace(-2, 6, 30), np.linalg.eigh(X.T @ X)
        shrunk = (vectors.T @ (X.T @ y))[:, None] / (values[:, None] + strengths * len(y) / len(fitter.rows.y))
        yield _path_chart(label, pipeline, strengths, vectors @ shrunk)


def _path_chart(label: str, pipeline: Pipeline, strengths: np.ndarray, weights: np.ndarray) -> Chart:
    model = pipeline.estimator
    leading = np.argsort(-np.abs(model.coef_))[:6]
    data = joined([curve(pipeline.names[column], strengths, weights[column] * pipeline.scale) for column in leading])
    note = f"The largest coefficients as the penalty grows. The strength {model.alpha_:.3g} was chosen."
    return Chart(
        f"path_{label}",
        "lines",
        f"Regularisation path of {label}",
        note,
        data,
        "Strength",
        "Coefficient",
        {"log_x": True},
    )


def _boundaries(fitter: FoldFitter, label: str, pipeline: Pipeline) -> Items:
    model = pipeline.estimator

    def worded(hypothesis: np.ndarray) -> str:
        terms = model.describe(hypothesis, pipeline.ordinal_encoder.levels if pipeline.ordinal_encoder else None)
        return (
            " and ".join(f"{name} is {term}" for name, term in zip(pipeline.names, terms, strict=True) if term != "?")
            or "anything"
        )

    lines = [f"S: {worded(model.specific_)}", *(f"G: {worded(hypothesis)}" for hypothesis in model.general_[:20])]
    if not model.consistent_:
        lines.append("No hypothesis is consistent with the rows: even S covers a negative one.")
    if len(model.general_) > 20 or model.truncated_:
        lines.append("G has more members than are shown.")
    yield Passage(f"The boundaries of {label}", "\n".join(lines))


def _variance(fitter: FoldFitter, label: str, pipeline: Pipeline) -> Items:
    yield variance_chart(pipeline.reducer.explained_variance_ratio_)


def variance_chart(shares: np.ndarray) -> Chart:
    data = curve("", np.arange(1, len(shares) + 1), shares.cumsum())
    return Chart(
        "variance",
        "lines",
        "PCA's explained variance",
        "A steep start means that a few directions hold most of the spread.",
        data,
        "Components",
        "Share of the variance",
    )


def loss_chart(label: str, losses: list[float]) -> Chart:
    note = "On the first fold: the loss on its early-stopping rows, or on its training rows for a model that uses none."
    return Chart(
        f"loss_{label}",
        "lines",
        f"Loss curve of {label}",
        note,
        curve("", np.arange(1, len(losses) + 1), losses),
        "Step",
        "Loss",
    )


_CHARTS: dict[str, Callable[[FoldFitter, str, Pipeline], Items]] = {
    "tree": _tree,
    "coefficients": _coefficients,
    "coefficient_intervals": _coefficient_intervals,
    "fitted_line": _fitted_line,
    "ridge_path": _ridge_path,
    "lasso_path": _lasso_path,
    "boundaries": _boundaries,
    "variance": _variance,
}
