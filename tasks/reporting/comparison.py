"""Charts that compare the candidates: cost against score, the effect of each method, and over-fitting."""

import pandas as pd

from mlalgos.catalogue import BASELINE_MODEL
from schemas.results import Row
from tasks.evaluation.leaderboard import Leaderboard
from tasks.reporting.chart import Chart
from tasks.reporting.standing import full_scores

_SHOWN = 8


def field_charts(leaderboard: Leaderboard, metric: str) -> list[Chart]:
    rows = [row for row in full_scores([entry.row for entry in leaderboard.entries]) if row.model != BASELINE_MODEL]
    charts = []
    if len(rows) > 1:
        families = list(dict.fromkeys(row.model for row in rows))
        for key, title, unit in (
            ("fit_seconds", "fit", "Seconds for one fit"),
            ("predict_ms", "predict", "Milliseconds for 1,000 rows"),
        ):
            data = pd.DataFrame({"series": row.model, "x": max(getattr(row, key), 1e-4), "y": row.mean} for row in rows)
            options = {"log_x": True, "order": families}
            charts.append(
                Chart(
                    f"{title}_time",
                    "points",
                    f"Score against {title} time",
                    "Each point is a candidate that finished its folds.",
                    data,
                    unit,
                    metric,
                    options,
                )
            )
    if effects := leaderboard.effects[:20]:
        data = pd.DataFrame(
            {"label": f"{e.method} on {e.model}", "value": e.gain, "low": e.interval[0], "high": e.interval[1]}
            for e in effects
        )
        note = "The same rows, with and without; a representation is set against the best candidate that lacks it. "
        note += "A line that crosses zero shows no clear effect."
        charts.append(Chart("effects", "bars", "What helped?", note, data, f"Gain in {metric} (right is better)"))
    return charts


def overfit_charts(rows: list[Row], metric: str) -> list[Chart]:
    scored = [
        row for row in rows if row.status == "finished" and row.train_score is not None and row.model != BASELINE_MODEL
    ]
    pairs = {row.label: (row.mean, row.train_score) for row in scored[:_SHOWN] if row.mean is not None}
    data = pd.DataFrame.from_dict(pairs, orient="index", columns=["validation rows", "training rows"])
    note = (
        "A wide gap means that the model memorises: more rows or a simpler model may help. "
        "Poor scores on both call for better columns."
    )
    return [Chart("overfit", "gaps", "Training against validation score", note, data, metric)] if len(data) else []
