"""Kills, crowds and full disks, with real processes."""

import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import FOLDWISE, QUICK, alive, background, foldwise, foldwise_json, loans, sql, wait_for

from tasks.tracking.registry import champion_version
from tasks.tracking.workspace import Workspace

pytestmark = pytest.mark.slow
RUN = ["run", "loans.csv", "--target", "status", "--models", "logistic,lightgbm,random_forest", "--exhaustive"]
# Loaded through sitecustomize, this holds the real command still at one point, so that the signal lands there.
HOLD = """
import logging, os, pathlib, sys, time

class Hold(logging.Handler):
    seen = 0
    def emit(self, record):
        self.seen += record.msg.startswith(os.environ["HOLD"])
        if self.seen == (6 if os.environ["HOLD"] == "Training" else 1):
            hold()

def hold():
    pathlib.Path("held").touch()
    time.sleep(600)

def on_open(event, arguments):
    if event == "open" and str(arguments[0]).endswith(os.environ["HOLD"]) and "w" in str(arguments[1]):
        hold()

logging.getLogger("foldwise.progress").addHandler(Hold())
sys.addaudithook(on_open)
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calm")
    loans().to_csv(folder / "loans.csv", index=False)
    return foldwise_json(*RUN, cwd=folder)


@pytest.mark.parametrize(
    ("stage", "blow"),
    [
        *(
            (stage, signal.SIGKILL)
            for stage in (
                "Reading",
                "Checking",
                "Splitting",
                "Preparing",
                "Training",
                "Weighing",
                "Drawing",
                "model.pkl",
                ".html",
            )
        ),
        ("Training", signal.SIGINT),
        ("Training", signal.SIGTERM),
        ("model.pkl", signal.SIGTERM),
    ],
)
def test_a_run_stopped_at_any_stage_resumes_to_the_same_result(tmp_path, undisturbed, stage, blow):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "sitecustomize.py").write_text(HOLD)
    with background(FOLDWISE, *RUN, cwd=tmp_path, env={"HOLD": stage, "PYTHONPATH": str(tmp_path)}) as run:
        wait_for((tmp_path / "held").exists)
        children = run.children(recursive=True)
        run.send_signal(blow)
        assert run.wait(60) != 0 and "Traceback" not in run.log.read_text()
        wait_for(lambda: not alive(children), 10)
    assert children and champion_version(Workspace(tmp_path / "mlruns"), "loans") is None
    finished = len(list(tmp_path.glob("mlruns/fits/*/[!.]*")))
    resumed = foldwise_json(*RUN, cwd=tmp_path)
    assert resumed["fits"] == {"reused": finished, "computed": undisturbed["fits"]["computed"] - finished}
    assert [row["folds"] for row in resumed["leaderboard"]] == [row["folds"] for row in undisturbed["leaderboard"]]
    assert resumed["test"] == undisturbed["test"] and resumed["promoted"]
    assert sql(tmp_path / "mlruns/mlflow.db", "select * from runs where status = 'RUNNING'") == []


def test_four_runs_start_at_once_on_a_new_workspace_and_a_new_cache(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)

    def run(number):
        options = ["--name", "ab"[number % 2], "--folds", 3 + number]
        return foldwise_json(
            "run",
            "loans.csv",
            "--target",
            "status",
            *QUICK,
            *options,
            cwd=tmp_path,
            env={"XDG_CACHE_HOME": str(tmp_path / "cache")},
        )

    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(run, range(4)))
    assert sorted((result["name"], result["version"]) for result in results) == [("a", 1), ("a", 2), ("b", 1), ("b", 2)]
    assert sql(tmp_path / "mlruns/mlflow.db", "select distinct status from runs") == [("FINISHED",)]


def test_a_disk_that_takes_no_more_gives_a_clear_error_and_harms_nothing(tmp_path):
    loans(30_000).to_csv(tmp_path / "loans.csv", index=False)
    foldwise("run", "loans.csv", "--target", "status", *QUICK, cwd=tmp_path)

    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))

    # Each fit of so many trees is past the limit, while the databases stay under it.
    job = 'data = "loans.csv"\ntarget = "status"\nparams.extra_trees.n_estimators = 500\n'
    (tmp_path / "large.toml").write_text(job)
    words = ["run", "large.toml", "--models", "extra_trees", "--exhaustive"]
    done = foldwise(*words, cwd=tmp_path, status=1, preexec_fn=limited)
    assert "The disk is full" in done.stderr
    assert not list(tmp_path.glob("mlruns/fits/*/.*"))
    assert foldwise_json("predict", "loans.csv", "--out", "o.csv", cwd=tmp_path)["version"] == 1


def test_a_time_limit_too_short_for_the_search_still_gives_a_model(tmp_path):
    loans(20_000).to_csv(tmp_path / "loans.csv", index=False)
    result = foldwise_json("run", "loans.csv", "--target", "status", "--time-limit", 1, cwd=tmp_path)
    assert result["test"]["roc_auc"] > 0.8
    assert sql(tmp_path / "mlruns/mlflow.db", "select value from params where key = 'plan'") == [("clock",)]


def test_an_experiment_in_the_bin_is_refused_before_any_fit(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    command = ["run", "loans.csv", "--target", "status", *QUICK]
    foldwise_json(*command, cwd=tmp_path)
    sql(tmp_path / "mlruns/mlflow.db", "update experiments set lifecycle_stage = 'deleted'")
    fits = set(tmp_path.glob("mlruns/fits/*"))
    assert "bin" in foldwise(*command, "--seed", 1, cwd=tmp_path, status=2).stderr
    assert set(tmp_path.glob("mlruns/fits/*")) == fits


@pytest.mark.parametrize("caller", ["command", "python"])
def test_ctrl_c_in_a_long_search_offers_the_best_so_far(tmp_path, caller):
    loans(3_000).to_csv(tmp_path / "loans.csv", index=False)
    command = {
        "command": [FOLDWISE, "run", "loans.csv", "--target", "status", "--time-limit", 3_600],
        "python": [
            sys.executable,
            "-c",
            "import foldwise as f; print(f.run('loans.csv', 'status', time_limit=3_600).verdict)",
        ],
    }[caller]
    with background(*command, cwd=tmp_path) as run:
        wait_for(lambda: len(list(tmp_path.glob("mlruns/fits/*/*"))) > 15)
        os.killpg(run.pid, signal.SIGINT)  # as a terminal does
        assert run.wait(120) == (130 if caller == "command" else 0), run.log.read_text()
    assert "this is the best so far" in " ".join(run.log.read_text().split())
    assert champion_version(Workspace(tmp_path / "mlruns"), "loans") is None
    assert foldwise_json("predict", "loans.csv", "--version", 1, "--out", "o.csv", cwd=tmp_path)["rows"] == 3_000
