"""Champion and challenger from the command line. tests/test_tasks/test_promotion_rules.py has each rule's cases."""

import shutil

import pandas as pd
import pytest
from support import QUICK, codes, foldwise, foldwise_json, loans, register, sql

from tasks.tracking.champions import champion_changes
from tasks.tracking.registry import champion_version
from tasks.tracking.workspace import Workspace

RUN = ["run", "loans.csv", "--target", "status", "--folds", 3, *QUICK]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    loans(600).to_csv(folder / "loans.csv", index=False)
    assert register(folder, folder / "loans.csv").promoted
    return folder


@pytest.fixture
def home(first, tmp_path):
    return shutil.copytree(first, tmp_path / "home")


def champion(home):
    return champion_version(Workspace.existing(home / "mlruns"), "loans")


def test_an_added_model_computes_only_its_own_fits(home):
    second = register(home, home / "loans.csv", models="find_s,logistic")
    assert second.fits == {"computed": 3, "reused": 7}
    assert second.promoted and "on 120 rows that neither was trained on" in second.promotion


def test_a_losing_trial_is_told_how_to_be_used_and_promoted_and_each_change_is_recorded(home):
    shown = foldwise(*RUN, "--drop", "income", cwd=home).stdout
    assert "The champion stays version 1" in shown and champion(home) == 1
    assert "foldwise promote loans 2" in shown and "--name loans --version 2" in shown

    scored = foldwise_json("predict", "loans.csv", "--out", "o.csv", cwd=home)
    [message] = (finding["message"] for finding in scored["findings"] if finding["code"] == "passed_over")
    assert scored["version"] == 1 and "version 2 was passed over" in message and "roc_auc" in message

    assert "in place of version 1" in foldwise("promote", "loans", 2, "--reason", "income is late", cwd=home).stdout
    assert "no version 99" in foldwise("promote", "loans", 99, cwd=home, status=2).stderr
    changes = champion_changes(Workspace.existing(home / "mlruns"), "loans")
    assert [(change.before, change.version, change.reason) for change in changes] == [
        (None, 1, "It was made champion."),
        (1, 2, "Promoted by hand: income is late"),
    ]


@pytest.mark.slow
def test_a_failed_requirement_exits_with_3_also_when_the_run_is_skipped(home):
    for skipped in (False, True):
        result = foldwise_json(*RUN, "--require", "roc_auc>=0.99", "--require", "recall>0.1", cwd=home, status=3)
        assert [gate["passed"] for gate in result["gates"]] == [False, True]
        assert (result["version"], result["promoted"], result["skipped"], champion(home)) == (2, False, skipped, 1)


def test_a_first_version_that_beats_no_baseline_is_used_only_by_its_number(tmp_path):
    (table := loans().assign(status=loans(seed=1)["status"])).to_csv(tmp_path / "loans.csv", index=False)
    assert "does not clearly beat the baseline" in register(tmp_path, table).promotion
    assert "--version 1" in foldwise("predict", "loans.csv", "--out", "o.csv", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("damage", ["pickle", "folder"])
def test_a_champion_that_no_longer_loads_is_replaced(home, damage):
    [pickle] = home.glob("mlruns/artifacts/**/model.pkl")
    pickle.write_bytes(b"damaged") if damage == "pickle" else shutil.rmtree(pickle.parents[2])
    refused = foldwise("predict", "loans.csv", "--out", "o.csv", cwd=home, status=1 if damage == "pickle" else 2)
    assert ("does not load" if damage == "pickle" else "files are gone") in refused.stderr
    result = register(home, loans(600))
    assert result.promoted and champion(home) == 2
    assert ("no longer loads" if damage == "pickle" else "files are gone") in result.promotion


def test_a_model_that_does_not_load_back_is_never_champion(home):
    from sklearn.linear_model import LogisticRegression

    class Forgetful(LogisticRegression):
        def __setstate__(self, state):
            super().__setstate__(state)
            # Foldwise itself is not there where a model is deployed.
            __import__("tasks.engine")

    result = register(home, loans(600), models=[Forgetful()], promote="always")
    assert "does not load back" in result.promotion and champion(home) == 1


def test_predict_scores_only_the_rows_that_the_model_was_not_trained_on(home):
    import foldwise as package

    tested = register(home, loans(600)).test
    for table in (loans(600), loans(600).sample(frac=1, random_state=0).assign(added=1)):
        found = package.predict(table, workspace=home / "mlruns").attrs
        assert codes(found["findings"]) == ["training_rows"] and "480 rows" in found["findings"][0]["message"]
        assert found["scores"] == pytest.approx(tested)
    fresh = package.predict(loans(600, seed=1), workspace=home / "mlruns").attrs
    assert fresh["scores"] and not fresh["findings"]


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_copied_or_moved_workspace_works_and_never_writes_to_its_old_place(home, tmp_path, carry):
    def old_files():
        return {path: path.stat().st_mtime_ns for path in (home / "mlruns").rglob("*")}

    Workspace.open(home / "mlruns")
    carry(home, there := tmp_path / "there")
    before = old_files()
    result = register(there, pd.read_csv(there / "loans.csv"), margin=0.01)
    assert not result.promoted and "margin of 0.01" in result.promotion
    assert foldwise_json("predict", "loans.csv", "--out", "o.csv", cwd=there)["version"] == 1
    assert old_files() == before
    places = sql(
        there / "mlruns/mlflow.db", "select artifact_uri from runs union select storage_location from model_versions"
    )
    assert all(place.startswith(there.as_uri()) for (place,) in places)
