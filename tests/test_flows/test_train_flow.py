"""The training flow as a user runs it, against real Prefect and MLflow."""

import io
import json
import shutil
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import codes, foldwise, foldwise_json, for_task, loans, sql

import foldwise as api

GRID = ["--models", "logistic,lightgbm", "--resamplers", "none,smote", "--reducers", "none,pca", "--exhaustive"]


def table():
    made = loans(500).assign(ref=[f"=K{n * 7919 % 1000}" for n in range(500)])
    made.loc[::25, "income"] = np.nan
    made["city"] = made["city"].replace("Paris", "None")
    return made


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with a user's own `tasks.py`, `flows/` and `schemas.py`, and a name that a URI must escape."""
    folder = tmp_path_factory.mktemp("run") / "a b%20é?#"
    (folder / "flows").mkdir(parents=True)
    for decoy in ("tasks.py", "flows/__init__.py", "schemas.py"):
        (folder / decoy).write_text("MINE = True\n")
    table().rename(columns={"noise": " noise "}).to_csv(folder / "loans.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def result(home):
    return foldwise_json("run", "loans.csv", "--target", "status", *GRID, cwd=home, env={"PYTHONPATH": str(home)})


def tracking(workspace):
    import mlflow

    from tasks.tracking.workspace import sqlite_uri

    return mlflow.MlflowClient(sqlite_uri(workspace / "mlflow.db"))


def artifact(workspace, run_id, name):
    [path] = workspace.glob(f"artifacts/*/{run_id}/artifacts/{name}")
    return path


def test_the_result_has_the_promised_keys(result):
    keys = (
        "run_id name task positive metric leaderboard winner threshold test findings model_uri version "
        "promoted skipped report"
    )
    assert set(keys.split()) <= set(result)
    assert {"model", "resampler", "reducer", "status", "reason", "mean", "folds", "tied", "run_id"} <= set(
        result["winner"]
    )
    assert (result["name"], result["task"], result["positive"], result["version"], result["promoted"]) == (
        "loans",
        "binary",
        "bad",
        1,
        True,
    )
    assert len(result["leaderboard"]) == 9
    assert codes(result["findings"], "ref") == ["identifier"]


def test_nothing_is_left_running_or_written_elsewhere(home, result):
    assert not [p for p in psutil.process_iter(["cmdline"]) if str(home) in " ".join(p.info["cmdline"] or [])]
    assert list(home.parent.iterdir()) == [home]


def plain_scores(frame, parts, model, scoring):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=False), StandardScaler())
    columns = make_column_transformer(
        (numbers, ["income", "age", "noise"]), (OneHotEncoder(), ["city"]), ("passthrough", ["blank"])
    )
    train = parts[parts["part"] == "train"]
    rows = frame.iloc[train["row"] - 1].assign(blank=lambda t: t["income"].isna() * 1.0)
    return cross_val_score(
        make_pipeline(columns, model), rows, rows["status"], cv=PredefinedSplit(train["fold"]), scoring=scoring
    )


def test_fold_scores_equal_plain_scikit_learns(home, result):
    parts = pd.read_parquet(artifact(home / "mlruns", result["run_id"], "split.parquet"))
    row = next(row for row in result["leaderboard"] if row["label"] == "logistic")
    np.testing.assert_allclose(row["folds"], plain_scores(table(), parts, LogisticRegression(), "roc_auc"), atol=1e-9)


def test_regression_fold_scores_equal_plain_scikit_learns(here):
    frame = for_task("regression").assign(status=lambda t: t["status"] + np.sin(t["age"]))
    result = api.run(frame, "status", models=["linear"], exhaustive=True)
    parts = pd.read_parquet(artifact(here / "mlruns", result.run_id, "split.parquet"))
    np.testing.assert_allclose(
        result.winner.folds, -plain_scores(frame, parts, LinearRegression(), "neg_root_mean_squared_error"), rtol=1e-5
    )
    assert artifact(here / "mlruns", result.winner.run_id, "plots/residuals.png").exists()
    assert "linear won" in result._repr_html_() and "<table" in result._repr_html_()


SPY = """
import hashlib, os
from sklearn.linear_model import LogisticRegression

class Spy(LogisticRegression):
    def fit(self, X, y):
        with open(os.environ["SPY_LOG"], "a") as log:
            print(hashlib.sha256(X.tobytes() + y.tobytes()).hexdigest(), file=log)
        return super().fit(X, y)
"""


@pytest.mark.slow
def test_no_test_row_or_validation_row_reaches_a_fitted_step(tmp_path):
    """What a model is fitted on has passed every fitted step, so it changes if any of them saw a changed row."""
    (tmp_path / "spy.py").write_text(SPY)

    def fitted_on(frame, name):
        frame.to_csv(tmp_path / "t.csv", index=False)
        grid = [
            "--models",
            "spy:Spy,lightgbm",
            "--resamplers",
            "smote",
            "--reducers",
            "pca",
            "--exhaustive",
            "--jobs",
            1,
        ]
        result = foldwise_json(
            "run",
            "t.csv",
            "--target",
            "status",
            *grid,
            "--workspace",
            name,
            cwd=tmp_path,
            env={"SPY_LOG": f"{name}.log"},
        )
        parts = pd.read_parquet(artifact(tmp_path / name, result["run_id"], "split.parquet"))
        return result, parts, (tmp_path / f"{name}.log").read_text().split()

    def spoilt(rows):
        changed = frame.copy()
        changed.loc[rows, ["income", "noise"]] = changed.loc[rows, ["income", "noise"]] * -50 + 7
        changed.loc[rows, "city"] = "Atlantis"
        return changed

    frame = table().assign(shop=[f"s{n % 60}" for n in range(500)])
    result, parts, seen = fitted_on(frame, "a")
    other, other_parts, other_seen = fitted_on(spoilt(parts["part"] == "test"), "b")
    assert other_parts.equals(parts) and other_seen == seen
    assert [(row["folds"], row["tied"]) for row in other["leaderboard"]] == [
        (row["folds"], row["tied"]) for row in result["leaderboard"]
    ]
    assert other["threshold"] == result["threshold"] and other["test"] != result["test"]
    _, _, third_seen = fitted_on(spoilt(parts["fold"] == 0), "c")
    assert third_seen[0] == seen[0] and not set(third_seen[1:]) & set(seen[1:])


def test_mlflow_has_a_parent_and_a_child_for_each_candidate(home, result):
    client = tracking(home / "mlruns")
    parent = client.get_run(result["run_id"])
    assert parent.data.metrics["test_roc_auc"] == result["test"]["roc_auc"]
    assert parent.inputs.dataset_inputs[0].dataset.digest == parent.data.params["data_digest"][:32]
    for name in (
        "report.html",
        "contract.toml",
        "findings.json",
        "plots/roc.png",
        "plots/roc.csv",
        "plots/precision_recall.png",
        "plots/confusion_matrix.png",
    ):
        assert artifact(home / "mlruns", result["run_id"], name).stat().st_size
    for row in result["leaderboard"]:
        child = client.get_run(row["run_id"])
        assert (child.info.status, child.data.tags["mlflow.parentRunId"]) == ("FINISHED", result["run_id"])
        assert [child.data.params[key] for key in ("model", "resampler", "reducer")] == [
            row["model"],
            row["resampler"],
            row["reducer"],
        ]
        assert child.data.metrics["cv_roc_auc"] == row["mean"] and "cv_recall" in child.data.metrics
        assert artifact(home / "mlruns", row["run_id"], "plots/roc.png").read_bytes().startswith(b"\x89PNG")


def test_prefect_has_each_stage_and_the_verdict(home, result):
    database = home / "mlruns/prefect/prefect.db"
    tasks = sql(database, "select name, state_type from task_run order by start_time")
    stages = "look-up ingest validate split audit preprocess train rank refit cautious evaluate ranges segments"
    assert [name.rpartition("-")[0] for name, _ in tasks] == [*stages.split(), "report", "publish"]
    assert {state for _, state in tasks} == {"COMPLETED"}
    links = sql(database, "select id, task_inputs from task_run order by start_time")
    assert all(before in inputs for (before, _), (_, inputs) in pairwise(links))
    [(flow_run, text)] = sql(database, "select flow_run_id, data from artifact")
    assert result["run_id"] in text
    assert tracking(home / "mlruns").get_run(result["run_id"]).data.tags["prefect.flow_run_id"] == flow_run


@pytest.fixture(scope="module")
def predicted(home, result):
    done = foldwise_json("predict", "loans.csv", "--name", "loans", "--out", "out.csv", cwd=home)
    assert (done["rows"], done["version"], codes(done["findings"])) == (500, 1, ["training_rows", "formula"])
    assert done["scores"]["roc_auc"] == pytest.approx(result["test"]["roc_auc"])
    return pd.read_csv(home / "out.csv")


def test_the_saved_model_is_the_one_that_was_tested(home, result, predicted):
    assert list(predicted) == ["ref", "prediction", "probability_good", "probability_bad"]
    assert predicted["ref"].tolist() == ("'" + table()["ref"]).tolist()
    test = pd.read_parquet(artifact(home / "mlruns", result["run_id"], "split.parquet"))["part"] == "test"
    assert roc_auc_score(table()["status"][test] == "bad", predicted["probability_bad"][test]) == pytest.approx(
        result["test"]["roc_auc"]
    )


@pytest.mark.parametrize("form", ["parquet", "european", "headerless"])
def test_another_format_gives_the_same_predictions(home, predicted, tmp_path, form):
    rows = table().drop(columns="status")
    if form == "parquet":
        rows.to_parquet(tmp_path / "new")
    else:
        rows.to_csv(
            tmp_path / "new", index=False, **({"sep": ";", "decimal": ","} if form == "european" else {"header": False})
        )
    scored = api.predict(tmp_path / "new", "loans", workspace=home / "mlruns")
    np.testing.assert_allclose(scored["probability_bad"], predicted["probability_bad"], atol=1e-12)
    assert scored["ref"].tolist() == rows["ref"].tolist()


def test_a_missing_column_leaves_no_output_and_the_input_is_never_overwritten(home, result):
    table().drop(columns="age").to_csv(home / "short.csv", index=False)
    assert (
        "lacks 'age'"
        in foldwise("predict", "short.csv", "--name", "loans", "--out", "no.csv", cwd=home, status=2).stderr
    )
    assert not list(home.glob("*no.csv"))
    assert "is the input file" in foldwise("predict", "loans.csv", "--out", "loans.csv", cwd=home, status=2).stderr


def test_drift_is_printed(home, result):
    table().assign(age=lambda t: t["age"] * 1000).to_csv(home / "shifted.csv", index=False)
    assert "! DRIFT: 'age' has shifted" in foldwise("predict", "shifted.csv", "--out", "s.csv", cwd=home).stdout


PLAIN_MLFLOW = """
import sys, mlflow, pandas, tasks
sys.modules.update(dict.fromkeys(["foldwise", "mlalgos", "prefect", "pandera"]))
model = mlflow.pyfunc.load_model(sys.argv[1])
assert len(model.predict(model.input_example)) == 1 and tasks.MINE
print(model.predict(pandas.read_csv("loans.csv")).to_csv(index=False))
"""


def test_plain_mlflow_scores_the_same_with_no_foldwise(home, predicted, tmp_path):
    [folder] = home.glob("mlruns/artifacts/*/models/*/artifacts")
    model = shutil.copytree(folder, tmp_path / "model")
    done = subprocess.run([sys.executable, "-c", PLAIN_MLFLOW, model], cwd=home, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.stdout)), predicted.drop(columns="ref"))


def test_the_python_calls_leave_a_users_modules_alone(home, result):
    code = """
import tasks, schemas, flows, foldwise, json, os
rows = [len(foldwise.predict("loans.csv", "loans")), foldwise.check("loans.csv").rows]
rows.append(len(foldwise.predict("loans.csv")))
assert foldwise.promote("loans", 1) == 1 and "MLFLOW_TRACKING_URI" not in os.environ
import tasks as again, schemas as also
print(json.dumps([*rows, again.MINE, also.MINE]))
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=home, capture_output=True, text=True)
    assert json.loads(done.stdout or "null") == [500, 500, 500, True, True], done.stderr


def test_an_unchanged_run_is_skipped_with_no_server(home, result):
    log = home / "mlruns/logs/prefect-run.log"
    before = log.stat().st_mtime_ns
    again = foldwise_json("run", "loans.csv", "--target", "status", *GRID, "--jobs", 1, cwd=home)
    assert again["skipped"] and (again["run_id"], again["leaderboard"]) == (result["run_id"], result["leaderboard"])
    assert log.stat().st_mtime_ns == before
