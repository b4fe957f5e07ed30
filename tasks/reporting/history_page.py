"""A model's history as one page."""

from datetime import datetime

import numpy as np
import pandas as pd

from schemas.monitoring import Batch, HistoryResult
from tasks.reporting.chart import Chart
from tasks.reporting.drawing import draw
from tasks.reporting.history_text import local_time, standing
from tasks.reporting.page import render

_DRIFTED_COLUMNS, _DRIFTED_BATCHES = 15, 36


def history_page(result: HistoryResult) -> str:
    charts = [chart for chart in (_live_scores(result), _test_scores(result)) if chart]
    recent = result.batches[-_DRIFTED_BATCHES:]
    drifted = pd.Series([name for batch in recent for name in batch.drift], dtype="str").value_counts()
    return render(
        "history.html",
        result=result,
        standing=standing(result),
        drawn=[draw(None, chart) for chart in charts],
        recent=recent,
        drifted=list(drifted.index[:_DRIFTED_COLUMNS]),
        local_time=local_time,
    )


def _live_scores(result: HistoryResult) -> Chart | None:
    scored = [batch for batch in result.batches if batch.score is not None]
    if not scored:
        return None
    scored = [batch for batch in scored if batch.metric == scored[-1].metric]
    data = pd.DataFrame(
        {
            "x": [batch.number for batch in scored],
            "label": [_tick(batch, result.batches) for batch in scored],
            "series": [f"version {batch.version}" for batch in scored],
            "y": [batch.score for batch in scored],
            "low": [batch.interval[0] if batch.interval else np.nan for batch in scored],
            "high": [batch.interval[1] if batch.interval else np.nan for batch in scored],
            "level": np.array([batch.tested for batch in scored], float),
            "marked": [batch.degraded for batch in scored],
        }
    )
    note = "Each batch's score with its 95% interval, beside what the version that scored it reached in its test."
    options = {"wide": True, "point": "live score", "level": "tested score", "marked": "degraded"}
    return Chart("live_scores", "timeline", "Live scores", note, data, "batch", str(scored[-1].metric), options)


def _tick(batch: Batch, batches: list[Batch]) -> str:
    days = (datetime.fromisoformat(batches[-1].time) - datetime.fromisoformat(batches[0].time)).days
    time = local_time(batch.time)
    return f"{batch.number}\n{time[:10] if days else time[11:]}"


def _test_scores(result: HistoryResult) -> Chart | None:
    metric = next((version.metric for version in reversed(result.versions) if version.metric), "")
    tested = [version for version in result.versions if metric in version.test]
    if len(tested) < 2:
        return None
    champions = {
        result.champion,
        *(change.version for change in result.changes),
        *(one.before for one in result.changes),
    }
    data = pd.DataFrame(
        {
            "x": [version.version for version in tested],
            "label": [str(version.version) for version in tested],
            "series": "",
            "y": [version.test[metric] for version in tested],
            "marked": [version.version not in champions for version in tested],
        }
    )
    note = "Each version has test rows of its own, so a lower score may mean harder rows and not a worse model."
    options = {"wide": True, "point": "made champion", "marked": "passed over"}
    return Chart("test_scores", "timeline", "Test scores", note, data, "version", metric, options)
