"""One model's life: each test goes on from the last."""

import shutil

import pandas as pd
import pytest
from support import codes, foldwise, foldwise_json, loans, sql

from tasks.tracking.registry import champion_version, find_model
from tasks.tracking.workspace import Workspace


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("life")


def run(home, table, *options):
    table.to_csv(home / "loans.csv", index=False)
    return foldwise_json("run", "loans.csv", "--target", "status", "--exhaustive", *options, cwd=home)


def champion(home):
    return champion_version(Workspace.existing(home / "mlruns"), "loans")


def test_an_added_model_computes_only_its_own_fits(home):
    first = run(home, loans(600), "--models", "find_s")
    second = run(home, loans(600), "--models", "find_s,logistic")
    assert (first["fits"], second["fits"]) == ({"computed": 11, "reused": 0}, {"computed": 6, "reused": 10})
    assert second["promoted"] and "on 120 rows that neither was trained on" in second["promotion"]


def test_a_worse_challenger_is_refused_on_a_grown_and_resorted_file(home):
    grown = pd.concat([loans(600), loans(300, seed=1).assign(income=lambda t: t["income"] + 15)]).sample(
        frac=1, random_state=0
    )
    result = run(home, grown[grown.columns[::-1]], "--models", "knn", "--params", "knn.n_neighbors=1")
    assert (result["version"], result["promoted"], champion(home)) == (3, False, 2)
    assert "on 180 rows that neither" in result["promotion"]
    assert codes(result["findings"], "income") == ["drift"]
    old, new = (find_model(Workspace.existing(home / "mlruns"), "loans", version).keys for version in (2, 3))
    assert set(old["test"]) <= set(new["test"]) and set(old["train"]) <= set(new["train"])


def test_with_no_fair_comparison_the_champion_stays_and_the_way_to_promote_is_told(home):
    loans(600).to_csv(home / "loans.csv", index=False)
    shown = foldwise(
        "run", "loans.csv", "--target", "status", "--models", "logistic", "--exhaustive", "--test-size", 0, cwd=home
    )
    assert "fair comparison" in shown.stdout and "foldwise promote loans 4" in shown.stdout
    assert champion(home) == 2 and shown.stderr == ""


def test_dropping_a_column_retires_the_champion_and_promote_rolls_back(home):
    result = run(home, loans(600), "--models", "logistic", "--drop", "income")
    assert result["promoted"] and "the columns used changed" in result["promotion"]
    assert "in place of version 5" in foldwise("promote", "loans", 2, cwd=home).stdout
    assert "no version 99" in foldwise("promote", "loans", 99, cwd=home, status=2).stderr
    assert champion(home) == 2


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_copied_or_moved_workspace_works_and_never_writes_to_its_old_place(home, tmp_path, carry):
    def old_files():
        return {path: path.stat().st_mtime_ns for path in (home / "mlruns").rglob("*")}

    carry(home / "mlruns", tmp_path / "mlruns")
    before = old_files()
    result = run(tmp_path, loans(600), "--models", "logistic", "--margin", 0.01, "--force")
    assert not result["promoted"] and "margin of 0.01" in result["promotion"]
    assert foldwise_json("predict", "loans.csv", "--out", "o.csv", cwd=tmp_path)["version"] == 2
    assert old_files() == before
    places = sql(
        tmp_path / "mlruns/mlflow.db", "select artifact_uri from runs union select storage_location from model_versions"
    )
    assert all(place.startswith(tmp_path.as_uri()) for (place,) in places)
