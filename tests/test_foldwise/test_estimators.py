import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import for_task, loans

import foldwise
from foldwise import progress

QUICK = {"exhaustive": True, "folds": 3, "jobs": 1}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([foldwise.Classifier(models="lda", **QUICK), foldwise.Regressor(models="ridge", **QUICK)])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_a_frame_keeps_its_categories_and_blanks_and_its_identifier_is_left_out():
    table = loans(400).assign(id=range(400))
    table.loc[::7, "income"] = np.nan
    with pytest.warns(UserWarning, match="'id' is taken for an identifier"):
        model = foldwise.Classifier(models="logistic", **QUICK).fit(
            table.drop(columns="status"), table["status"] == "good"
        )
    new = loans(300, seed=1).assign(id=0)
    assert model.score(new.drop(columns="status"), new["status"] == "good") > 0.72
    assert model.predict(new.drop(columns="status")).dtype == bool and "logistic won" in repr(model.result_)


def test_it_works_in_a_pipeline_under_cross_validation():
    table = for_task("regression")
    model = make_pipeline(StandardScaler(), foldwise.Regressor(models="ridge", **QUICK))
    assert cross_val_score(model, table[["income", "age"]], table["status"], cv=2).min() > 0.9


def test_a_floor_is_for_the_positive_class_that_is_named():
    table = loans(600)
    X, y = table.drop(columns="status"), table["status"]
    model = foldwise.Classifier(models="logistic", positive="good", threshold="recall>=0.99", **QUICK).fit(X, y)
    assert (model.predict(X)[y == "good"] == "good").mean() >= 0.98


def test_a_pickle_predicts_beside_a_users_own_tasks_module_with_no_server_library(tmp_path):
    table = loans()
    model = foldwise.Classifier(models="logistic", **QUICK).fit(X := table.drop(columns="status"), table["status"])
    (tmp_path / "model.pkl").write_bytes(pickle.dumps((model, X, table["status"])))
    (tmp_path / "tasks.py").write_text("MINE = True")
    code = """
import pickle, sys, tasks
model, X, y = pickle.load(open("model.pkl", "rb"))
before = model.predict_proba(X)
again = pickle.loads(pickle.dumps(model.fit(X, y)))
assert (again.predict_proba(X) == before).all() and tasks.MINE and not {"prefect", "mlflow"} & sys.modules.keys()
print(before[:, 0].sum())
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == "" and float(done.stdout) == pytest.approx(model.predict_proba(X)[:, 0].sum())
    assert {path.name for path in tmp_path.iterdir()} <= {"model.pkl", "tasks.py", "__pycache__"}


def test_a_notebook_shows_progress_and_is_left_clean(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", pd)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_PAUSE_SECONDS", 0)
    table = for_task("regression")
    foldwise.Regressor(models="ridge", **QUICK).fit(table.drop(columns="status"), table["status"])
    shown = capsys.readouterr().out
    assert "%  Training ridge" in shown and shown.endswith(" \r") and "\n" not in shown
