"""`--features`: the user's function in training, in a saved model and in a retraining."""

import sys
import uuid

import numpy as np
import pandas as pd
import pytest
from scoring_support import predict, pyfunc, records, save, served
from support import codes, loans, register, train

import foldwise
from schemas.errors import InputError
from schemas.settings import Settings
from tasks.operations.last_run import fingerprint

MODULE = """
import numpy as np
from NAME_limits import OLD

def add(rows):
    rows["xor"] = (rows["income"] > 50) ^ (rows["age"] > OLD)
    rows["income"] = np.log(rows["income"])
    rows["place"] = rows["city"] + "!"
    return rows

def broken(rows):
    return rows.assign(ratio=rows["income"] / rows["debt"])
"""


def crossed(rows=400, seed=0):
    """No linear model of the raw columns can predict this."""
    table = loans(rows, seed)
    bad = (table["income"] > 50) ^ (table["age"] > 45) ^ (table["noise"].abs() > 1.7)
    return table.assign(status=np.where(bad, "bad", "good"))


def with_xor(rows):
    return rows.assign(xor=(rows["income"] > 50) ^ (rows["age"] > 45))


@pytest.fixture
def module(tmp_path, monkeypatch):
    name = f"m{uuid.uuid4().hex[:8]}"
    (tmp_path / f"{name}.py").write_text(MODULE.replace("NAME", name))
    (tmp_path / f"{name}_limits.py").write_text("OLD = 45\n")
    monkeypatch.syspath_prepend(tmp_path)
    return name


def forget(module):
    del sys.modules[module], sys.modules[f"{module}_limits"]


def test_a_saved_model_scores_raw_rows_alike_everywhere_without_the_users_files(module, tmp_path):
    run = train(crossed(), features=f"{module}:add", drop=["age", "noise"])
    assert run.test.scores["roc_auc"] > 0.8
    assert run.model.inputs == ["income", "age", "city"]
    assert run.data.named("feature") == ["city", "income (changed)", "xor", "place"]
    saved, new = save(run, tmp_path / "model"), crossed(30, 1)[["income", "age", "city"]]
    for file in tmp_path.glob("*.py"):
        file.unlink()
    forget(module)

    expected = predict(saved, new, explain=1)[1]
    assert set(expected["reason_1"]) == {"xor"}
    assert expected["value_1"].tolist() == with_xor(new)["xor"].astype(str).tolist()
    shouted = new.assign(city=new["city"].str.upper())
    for rows in (pyfunc(saved).predict(shouted), served(saved, {"dataframe_records": records(new)})):
        np.testing.assert_allclose(rows["probability_bad"], expected["probability_bad"])
    assert predict(saved, new.iloc[[3]])[1]["probability_bad"].item() == pytest.approx(expected["probability_bad"][3])


@pytest.mark.parametrize(
    "column",
    [
        lambda rows: rows["income"] - rows["income"].mean(),
        lambda rows: rows["income"].rank(),
        lambda rows: rows["income"].shift(),
        lambda rows: rows.groupby("city")["income"].transform("max"),
        lambda rows: rows["income"].fillna(rows["income"].median()),
        lambda rows: rows["income"].clip(upper=rows["income"].quantile(0.999)),
        lambda rows: rows["noise"].duplicated(),
        lambda rows: rows["city"].astype("category").cat.codes,
        lambda rows: pd.qcut(rows["income"], 4, labels=False),
        lambda rows: np.random.default_rng().random(len(rows)),
        lambda rows: loans()["status"],
    ],
)
def test_a_column_that_depends_on_the_other_rows_is_refused(column):
    with pytest.raises(InputError, match="the other rows"):
        foldwise.check(loans(), "status", features=lambda rows: rows.assign(new=column(rows)))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rows: rows.assign(new=rows["status"] == "bad"), "reads the target 'status'"),
        (lambda rows: rows.assign(new=rows.status == "bad"), "reads the target 'status'"),
        (lambda rows: rows.assign(new=rows["income"] + (rows["copy"] == "BAD")), "reads 'copy', which is a copy"),
        (lambda rows: rows.assign(status=1), "the target's name"),
        (lambda rows: rows[rows["age"] > 30], "keep every row"),
        (lambda rows: rows["age"] * 2, "returned a Series"),
        (lambda rows: rows, "adds no column"),
        ("no_such_module:add", "Give MODULE:FUNCTION"),
    ],
)
def test_a_function_that_cannot_serve_is_refused_with_the_cause(function, message):
    table = loans()
    with pytest.raises(InputError, match=message):
        foldwise.check(table.assign(copy=table["status"].str.upper()), "status", features=function)


def test_an_error_names_the_users_file_and_line(module):
    with pytest.raises(InputError, match=rf"{module}\.py, line 12: KeyError: 'debt'"):
        foldwise.check(loans(), "status", features=f"{module}:broken")


def test_new_columns_are_typed_audited_and_open_to_options():
    def add(rows):
        return rows.sort_values("income").assign(
            band=lambda rows: pd.cut(rows["age"], [0, 30, 50, 99]),
            due=lambda rows: rows["day"] + pd.Timedelta(days=30),
            decade=lambda rows: rows["age"] // 10,
            active=lambda rows: np.where(rows["flag"], rows["income"], 0),
            one=1,
            unwanted=lambda rows: rows["age"] * 2,
        )

    table = loans().assign(day=pd.date_range("2024-01-01", periods=400), flag=np.arange(400) % 3 == 0)
    run = train(table, features=add, types={"decade": "categorical"}, drop="unwanted", time="due")
    kinds = {name: run.data.columns[name].kind for name in ("band", "due", "decade")}
    assert kinds == {"band": "categorical", "due": "datetime", "decade": "categorical"}
    assert (run.data.roles["one"], run.data.roles["unwanted"]) == ("constant", "dropped")
    np.testing.assert_array_equal(run.data.frame["active"], table["income"] * table["flag"])
    assert run.refitted and len(run.model.predict(table.drop(columns="status"))) == 400


def test_a_column_that_seldom_matters_is_still_needed():
    table = loans(3_000).assign(bonus=np.arange(3_000) == 1_234).astype({"bonus": float})
    run = train(table, features=lambda rows: rows.assign(pay=rows["income"] + rows.get("bonus", 0)), drop="bonus")
    assert "bonus" in run.model.inputs


def test_scoring_watches_new_columns_and_spares_the_function_bad_rows(tmp_path):
    def add(rows):
        return rows.assign(gap=rows["income"] - rows["age"].astype(int))

    (contract := tmp_path / "contract.toml").write_text('[columns.age]\ntype = "numeric"\n')
    run = train(loans(), features=add, contract=contract)
    saved, new = save(run, tmp_path / "model"), loans(300, 1).drop(columns="status")
    together = new.assign(income=np.sort(new["income"]), age=np.sort(new["age"]))
    assert [(found.code, found.column) for found in predict(saved, together)[0].findings] == [("drift", "gap")]
    rows = predict(saved, new.head(3).assign(age=["30", "old", "40"]), bad_rows="set_aside", explain=9)[1]
    assert rows["prediction"].notna().tolist() == [True, False, True]
    with pytest.raises(InputError, match=r"test_user_features\.py, line \d+: IntCastingNaNError"):
        predict(saved, new.head(3).assign(age=[30, None, 40]))


def test_editing_a_module_that_the_function_imports_is_a_change(module, tmp_path):
    settings = Settings.of({"data": "loans.csv", "target": "status", "features": f"{module}:add"})
    before = fingerprint(settings, "data")
    forget(module)
    assert fingerprint(settings, "data") == before
    (tmp_path / f"{module}_limits.py").write_text("OLD = 100\n")
    forget(module)
    assert fingerprint(settings, "data") != before


@pytest.mark.slow
def test_versions_with_and_without_features_meet_on_equal_terms(tmp_path):
    table = crossed(600)
    first = register(tmp_path, table.head(400), promote="always")
    second = register(tmp_path, table, features=lambda rows: with_xor(rows), drop="age")
    third = register(tmp_path, table.assign(age=np.nan), features=with_xor, drop="age")
    assert first.promoted and second.promoted and "neither was trained on" in second.promotion
    assert not third.promoted and "broken_column" in codes(third.findings, "age")


def test_an_estimator_takes_a_function():
    table = crossed()
    model = foldwise.Classifier(models="logistic", exhaustive=True, jobs=1, features=with_xor)
    model.fit(table.drop(columns="status"), table["status"])
    new = crossed(200, 1)
    assert model.score(new.drop(columns="status"), new["status"]) > 0.85
