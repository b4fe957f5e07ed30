"""`--monotone`, by sweeping the column on the saved model. The truth rises and falls, so a free model would too."""

import pickle

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from support import for_task, train

from mlalgos.catalogue import MODELS
from schemas.errors import InputError

GRADES = ["low grade", "fair grade", "good grade", "top grade"]
SWEEPS = {
    "x": np.r_[-1e6, np.linspace(-3, 3, 40), 1e6],
    "grade": GRADES,
    "opened": pd.date_range("2019-12-01", periods=40, freq="23D"),
}


def wavy(task, rows=360):
    random = np.random.default_rng(0)
    x, z, grade, days = *random.normal(size=(2, rows)), random.integers(4, size=rows), random.integers(800, size=rows)
    amount = 0.5 * x + 2 * np.sin(3 * x) + x * z + z + 1.5 * (grade % 2) + np.sin(days / 58) + random.normal(size=rows)
    table = pd.DataFrame({"x": x.round(1), "z": z, "u": random.normal(size=rows), "grade": np.array(GRADES)[grade]})
    table = table.assign(
        opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), shop=random.choice([*"abc"], rows)
    )
    table.loc[::11, "x"], table.loc[::13, "z"] = np.nan, np.nan
    return table.assign(status=np.exp(amount / 3) if task == "regression" else np.where(amount > 1.5, "bad", "good"))


def steps(run, table, column):
    """For each of some rows, how the prediction moves from each value of the column to the next."""
    values, model = SWEEPS[column], pickle.loads(cloudpickle.dumps(run.model))
    rows = table.iloc[np.repeat(np.arange(40), len(values))].assign(**{column: np.tile(values, 40)})
    scored = model.predict(rows)
    return np.diff(scored.get("probability_bad", scored["prediction"]).to_numpy().reshape(40, -1))


def assert_monotone(task, **options):
    table, ways = wavy(task), {"x": "up", "grade": "down", "opened": "up"}
    run = train(table, monotone=ways, ordered={"grade": GRADES}, folds=2, **options)
    assert not [row.reason for row in run.rows.values() if row.status == "failed"]
    assert steps(run, table, "x").min() >= -1e-12 and steps(run, table, "opened").min() >= -1e-12
    assert steps(run, table, "grade").max() <= 1e-12
    return run


@pytest.mark.parametrize(
    ("name", "task"),
    [
        (name, task)
        for name, method in MODELS.items()
        for task in ("binary", "regression")
        if method.monotone and method.path(task == "binary")
    ],
)
def test_a_model_keeps_the_promise_that_its_entry_declares(name, task):
    few = {name: {"n_estimators": 10}} if "n_estimators" in MODELS[name].keys(task == "binary") else {}
    run = assert_monotone(task, models=name, params=few, representations="codes,dates")
    assert run.winner.model in (name, "baseline") and len(run.rows) == 3


def test_a_free_model_breaks_it():
    table = wavy("binary")
    assert steps(train(table, models="lightgbm", folds=2), table, "x").min() < -0.01


@pytest.mark.slow
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_the_winner_of_a_search_keeps_it_after_a_refit(task):
    run = assert_monotone(task, models=[], exhaustive=False, refit=True)
    skipped = {row.model: row.reason for row in run.rows.values() if row.status == "skipped"}
    assert skipped["gaussian_process"] == "gaussian_process cannot guarantee --monotone"
    assert run.leaderboard.beats_baseline and steps(run, wavy(task), "x").max() > 0


def test_crosses_and_rotations_keep_it():
    assert_monotone("binary", models="lightgbm", params={"lightgbm": {"crosses": 20, "rotations": 3}})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"city": "up"}}, "with an order, and 'city' is categorical. Give it one with --ordered"),
        ({"monotone": {"age": "up"}, "drop": "age"}, r"does not use \(dropped\)"),
        ({"monotone": {"agee": "up"}}, "Did you mean 'age'"),
        ({"monotone": {"age": "up"}, "models": "knn"}, "knn cannot guarantee --monotone"),
        ({"monotone": {"age": "up"}, "reducers": "pca"}, "--monotone after pca"),
        (
            {"monotone": {"age": "up"}, "models": "lightgbm", "params": {"lightgbm": {"linear_tree": True}}},
            "linear_tree",
        ),
    ],
)
def test_what_cannot_be_promised_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        train(for_task("binary"), **options)


def test_a_column_that_the_users_function_reads_is_refused():
    with pytest.raises(InputError, match="the function of --features reads it"):
        train(for_task("binary"), monotone={"age": "up"}, features=lambda rows: rows.assign(odd=rows["age"] % 2))


def test_many_classes_are_refused():
    with pytest.raises(InputError, match="needs a number or two classes"):
        train(for_task("multiclass"), monotone={"age": "up"})
