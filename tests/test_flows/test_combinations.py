"""Faults hide where features meet. Draw the options together, and train, retrain and predict with each draw."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import for_task, register

import foldwise
from tasks.metrics.definitions import METRICS
from tasks.reporting.report import build_report
from tasks.runtime.pool import LocalPool

ROWS, FIRST = 420, 300
WORDS = np.array(["late payer asked twice", "paid in full on time", "moved abroad last year", "new account opened"])
COLUMNS = {
    "blanks": lambda random: np.where(random.random(ROWS) < 0.3, np.nan, random.normal(size=ROWS).round(3)),
    "flag": lambda random: random.random(ROWS) < 0.5,
    "code": lambda random: np.char.add("k", random.integers(0, 45, ROWS).astype(str)),
    "born": lambda random: pd.Timestamp("1970-01-01") + pd.to_timedelta(random.integers(0, 9_000, ROWS), "D"),
    "weight_kg": lambda random: [f"{value:.1f} kg" for value in random.uniform(40, 120, ROWS)],
    "note": lambda random: [" ".join(random.choice(WORDS, 4)) for _ in range(ROWS)],
}


def table_of(task, kinds):
    random = np.random.default_rng(0)
    table = for_task(task, ROWS).assign(**{kind: COLUMNS[kind](random) for kind in kinds})
    table["exposure"] = random.uniform(0.1, 5, ROWS).round(2)
    return table.assign(customer=[f"c{row // 3}" for row in range(ROWS)], day=pd.date_range("2024-01-01", periods=ROWS))


def own_features(rows):
    return rows.assign(old_parisian=(rows["age"] > 50) & (rows["city"] == "Paris"), noise=rows["noise"].abs())


def one_of(draw, *choices):
    return draw(st.sampled_from(choices))


@st.composite
def runs(draw, task):
    """The kinds of column, the options of `run`, and those of `predict`."""
    time, group, test_size = draw(st.booleans()), draw(st.booleans()), one_of(draw, 0.3, 0.2, 0)
    linear = "ridge" if task == "regression" else "logistic"
    options = {
        "models": one_of(draw, linear, f"{linear},lightgbm", "tree"),
        "params": {"lightgbm": {"n_estimators": 20}},
        "time": "day" if time else None,
        "adapt": one_of(draw, None, True) if time else None,
        "group": "customer" if group else None,
        "weight": one_of(draw, None, "exposure"),
        "drop": [name for name, used in (("day", time), ("customer", group)) if not used],
        "split": one_of(draw, "kfold", "holdout", *([] if time else ["bootstrap"])),
        "test_size": test_size,
        "metric": one_of(draw, None, "own_metrics:misses", *METRICS[task]),
        "reducers": one_of(draw, "none", "pca", "filter"),
        "refit": one_of(draw, None, True, False),
        "features": one_of(draw, None, own_features),
    }
    options["max_predict_ms"] = one_of(draw, None, 5_000)
    unlabelled = task != "regression" and one_of(draw, False, False, True)
    options["models"] += ",self_training" if unlabelled else ""
    if task != "multiclass" and options["reducers"] == "none":
        options["monotone"] = one_of(draw, {}, {"income": "up" if task == "regression" else "down"})
    scoring = {"explain": one_of(draw, None, 2), "carry": one_of(draw, [], ["age"])}
    scoring["interval"] = one_of(draw, None, 0.8)
    if task != "regression":
        options["resamplers"] = one_of(draw, "none", "smote", "under", "weights")
    if task == "binary":
        options["threshold"] = one_of(draw, None, "0.3", "f1", "recall>=0.8")
        scoring["threshold"] = one_of(draw, None, "precision>=0.6")
    return sorted(draw(st.sets(st.sampled_from(sorted(COLUMNS)), max_size=3))), options, scoring


def without_drawing(name, step):
    """Drawing takes most of a small run, so its jobs are passed over. The page is still made."""

    class Idle(LocalPool):
        def run(self, jobs, deadline=0):
            return super().run(jobs, 0)

    if name != "report":
        return step
    return lambda evaluation, diagnosis, pool, *rest: build_report(evaluation, diagnosis, Idle(None, 1), *rest)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@settings(max_examples=5, phases=[Phase.generate])
@given(data=st.data())
def test_any_options_train_retrain_and_predict(task, data):
    kinds, options, scoring = data.draw(runs(task))
    table = table_of(task, kinds)
    if "self_training" in options["models"]:
        table["status"] = table["status"].mask(table.index % 7 == 0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first = register(folder, table.head(FIRST), stage=without_drawing, promote="always", **options)
        second = register(folder, table, stage=without_drawing, **options)
        scored, alone = (
            foldwise.predict(rows.drop(columns="status"), workspace=folder / "mlruns", **scoring)
            for rows in (table, table.iloc[[7]])
        )

    assert first.promoted and (first.task, first.positive) == (second.task, second.positive) and first.task == task
    assert not [row.reason for row in second.leaderboard if row.status == "failed"]
    assert second.refit == (
        options["test_size"] > 0 and (options["refit"] or options["refit"] is None and bool(options["time"]))
    )
    # The same question on sound data is decided by the scores alone.
    if options["test_size"]:
        assert "neither was trained on" in second.promotion or "baseline" in second.promotion
        assert "are needed" not in second.promotion
    else:
        assert not second.promoted and not second.test

    assert scored.attrs["version"] == (2 if second.promoted else 1)
    assert len(scored) == ROWS and scored["prediction"].notna().all()
    pd.testing.assert_frame_equal(alone, scored.iloc[[7]], check_dtype=False, check_categorical=False)
    if task == "regression":
        assert scored["prediction"].min() >= 0
    else:
        np.testing.assert_allclose(scored.filter(like="probability_").sum(axis=1), 1)
        assert set(scored["prediction"]) <= set(table["status"])
