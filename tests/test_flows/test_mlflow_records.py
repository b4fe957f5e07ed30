"""What a run leaves in MLflow, read back through MLflow's own client."""

import io
import tarfile
from dataclasses import replace

import mlflow
import pandas as pd
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from report_support import with_partial_scores
from support import ROOT, loans, register, sql

from tasks.reporting.markdown import summary_markdown
from tasks.tracking.champions import make_champion, promote
from tasks.tracking.cross_links import CrossLinks
from tasks.tracking.registry import model_names
from tasks.tracking.workspace import Workspace

STOPPED = "logistic + smote"


def stopping_smote(name, step):
    def search(*arguments):
        found = step(*arguments)
        return replace(found, trials=with_partial_scores(found.trials, STOPPED))

    return search if name == "train" else step


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("records")


@pytest.fixture(scope="module")
def result(home):
    return register(home, loans(600, rate=0.15), stage=stopping_smote, resamplers="none,smote", segment="city")


@pytest.fixture(scope="module")
def client(home, result):
    return mlflow.MlflowClient(uri := Workspace(home / "mlruns").tracking_uri, uri)


def child(client, result, label):
    return client.get_run(next(row.run_id for row in result.leaderboard if row.label == label))


def artifact(home, run_id, name):
    return next(home.glob(f"mlruns/artifacts/*/{run_id}/artifacts/{name}")).read_bytes()


def test_a_partial_score_is_nowhere_among_the_full_ones(home, client, result):
    stopped = child(client, result, STOPPED).data
    assert not [key for key in stopped.metrics if key.startswith(("cv_", "fold_"))]
    assert {"partial_roc_auc", "partial_recall"} < stopped.metrics.keys() and stopped.metrics["folds"] == 1
    assert "only 1 of 3 folds" in stopped.tags["scored_on"] and "promising" in stopped.tags["reason"]
    table = pd.read_csv(io.BytesIO(artifact(home, result.run_id, "leaderboard.csv")), index_col="label")
    assert table["partial_mean"].dropna().index.tolist() == [STOPPED] == table.index[table["mean"].isna()].tolist()
    page = artifact(home, result.run_id, "report.html").decode()
    for text in (page[page.index('id="leaderboard"') :], summary_markdown(result, "").partition("| candidate")[2]):
        full, _, partial = text.partition("stopped early")
        assert STOPPED not in full and STOPPED in partial


def test_both_sides_of_a_pair_have_its_metrics_and_its_curves(home, client, result):
    plain, resampled = (child(client, result, label) for label in ("logistic", STOPPED))
    assert "on 1 of 3 folds)" in " ".join(result.verdict)
    assert plain.data.metrics["pair_smote_roc_auc"] == result.winner.folds[0]
    assert resampled.data.metrics["pair_smote_recall"] == resampled.data.metrics["partial_recall"]
    assert resampled.data.params["used.smote.ratio"] == "1.0"
    for run in (plain, resampled):
        assert all(artifact(home, run.info.run_id, name) for name in ("roc.png", "pair_smote.png"))


def test_a_candidates_duration_is_that_of_its_fits(client, result):
    info, fitting = child(client, result, "logistic").info, 3 * result.winner.fit_seconds
    assert fitting - 2e-3 <= (info.end_time - info.start_time) / 1000 < fitting + 1


def test_the_tables_hold_every_column_and_every_segment(home, result):
    importance = pd.read_parquet(io.BytesIO(artifact(home, result.run_id, "importance.parquet")))
    assert list(importance) == ["column", "importance", "low", "high"] and len(importance) == 4
    assert importance["column"][0] == "income"
    segments = pd.read_csv(io.BytesIO(artifact(home, result.run_id, "segments.csv"))).query("metric == 'roc_auc'")
    assert segments["score"].tolist() == pytest.approx([one.scores["roc_auc"] for one in result.segments])


def test_a_version_has_its_scores_and_does_not_claim_to_be_champion_for_ever(home, client, result):
    second = register(home, loans(300), promote="never")
    assert "<b>not promoted</b> The champion stayed version 1" in artifact(home, second.run_id, "report.html").decode()
    promote(Workspace(home / "mlruns"), "loans", 2)
    version, run = client.get_model_version("loans", "1"), client.get_run(result.run_id)
    scores = {metric.key: metric.value for metric in client.get_logged_model(version.source.rpartition("/")[2]).metrics}
    assert scores["test_roc_auc"] == run.data.metrics["test_roc_auc"] == result.test["roc_auc"]
    assert run.info.run_name == f"v1: logistic, test roc_auc {result.test['roc_auc']:.3f}"
    said = " ".join([version.description, *version.tags.values(), *run.data.tags.values()])
    assert "was made champion" in said and "is now" not in said


def test_a_released_run_stops_saying_that_it_is_the_champion(tmp_path):
    with tarfile.open(ROOT / "tests/released/format-1.tar.xz") as stored:
        stored.extractall(tmp_path, filter="data")
    workspace, claims = (
        Workspace.open(tmp_path / "mlruns"),
        "select key from tags where value like '%is now the champ%'",
    )
    assert sql(workspace.database, claims)
    for name in model_names(workspace):
        make_champion(workspace, name, 1, "By hand.")
    assert not sql(workspace.database, claims)


def test_a_link_goes_to_the_workspaces_own_server_or_says_that_it_is_down(tmp_path):
    workspace, app = Workspace.open(tmp_path), FastAPI()
    app.get("/api/artifacts/1")(lambda: "http://127.0.0.1:5000/#/experiments/1/runs/a")
    browser = TestClient(CrossLinks(app, workspace, "mlflow"), "http://127.0.0.1:4321")
    with workspace.announcing("mlflow", 5678):
        assert browser.get("/api/artifacts/1").json() == "http://127.0.0.1:5678/#/experiments/1/runs/a"
    link = browser.get("/api/artifacts/1").json()
    assert link.startswith("http://127.0.0.1:4321/") and "foldwise ui" in browser.get(link).text
