"""The walk-through of docs/operations.md, with its own files and commands."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import pytest
import yaml
from operations_support import SECRET, batches, holding, month, receiver
from support import FOLDWISE, ROOT, alive, background, foldwise, foldwise_json, wait_for

pytestmark = pytest.mark.slow
PAGE = (ROOT / "docs/operations.md").read_text()
BROKEN, CHANGE, RETRAINED = 3, 6, 8


def sample(language, start):
    return re.search(rf"```{language}\n({re.escape(start)}.*?)```", PAGE, re.S)[1]


def deliver(path, table):
    path.parent.mkdir(exist_ok=True)
    table.to_csv(draft := path.with_name(".draft"), index=False)
    os.utime(draft, (1e9, 1e9))
    draft.replace(path)


def loans_of(*numbers):
    return pd.concat(month(number, 400, changed=number >= CHANGE) for number in numbers)


@pytest.fixture
def home(tmp_path):
    (tmp_path / "train.toml").write_text(
        sample("toml", "# train.toml") + 'models = "logistic"\nexhaustive = true\njobs = 1'
    )
    (tmp_path / "score.toml").write_text(sample("toml", "# score.toml"))
    (tmp_path / "new").mkdir()
    (tmp_path / "outcomes").mkdir()
    deliver(tmp_path / "loans.csv", loans_of(-1, 0))
    return tmp_path


def test_a_year_with_late_outcomes_a_broken_extract_a_real_change_and_a_kill(home):
    with receiver() as (url, notices), ExitStack() as stack:

        def schedule(pipeline, seconds):
            command = FOLDWISE, "schedule", pipeline, "--every", seconds
            return stack.enter_context(background(*command, cwd=home, env={"ALERTS": url}))

        def until(process, words):
            wait_for(lambda: words in process.log.read_text() or process.poll() is not None, 400)
            assert words in process.log.read_text()

        scoring = schedule("score.toml", 2)  # first, so that Prefect's server is its own and outlives the kill
        until(scoring, "Serving")
        training = schedule("train.toml", 15)
        until(training, "Trained version 1. It is now the champion")
        for number in range(1, 13):
            if number == BROKEN:
                deliver(home / "loans.csv", loans_of(1, 2).assign(income=lambda rows: rows["income"] * 100))
            if number == CHANGE - 1:
                until(training, "Trained version 2. The champion stays version 1")
            if number == RETRAINED:
                deliver(home / "loans.csv", loans_of(CHANGE, CHANGE + 1))
                fits = set(home.glob("mlruns/fits/*"))
                wait_for(lambda: set(home.glob("mlruns/fits/*")) - fits, 400, 0.01)  # noqa: B023
                children = training.children(recursive=True)
                training.kill()
                wait_for(lambda: not alive(children), 30)  # noqa: B023
                until(training := schedule("train.toml", 15), "It replaces version 1 as champion")
            if number > 1:
                deliver(home / f"outcomes/{number - 1:02}.csv", loans_of(number - 1)[["loan_id", "status"]])
            deliver(home / f"new/{number:02}.csv", loans_of(number).drop(columns="status"))
            until(scoring, f"rows of {number:02}.csv")
        until(scoring, "outcomes of 11.csv")

    history = foldwise_json("history", "loans", cwd=home)
    assert [change["version"] for change in history["changes"]] == [1, history["champion"]]
    assert "the data looks broken" in history["versions"][1]["promotion"]
    assert [batch["version"] for batch in history["batches"]] == [1] * 7 + [history["champion"]] * 5
    assert [batch["number"] for batch in history["batches"] if batch["degraded"]] == [CHANGE, CHANGE + 1]
    *recovered, waiting = history["batches"][RETRAINED - 1 :]
    assert all(batch["scores"]["roc_auc"] > 0.75 for batch in recovered) and waiting["scores"] == {}
    assert len(list(home.glob("scored/*.csv"))) == 12 and all(batch.logged for batch in batches(home))
    told = [f"{notice['title']} {notice['message']}" for notice in notices]
    for words, times in (("broken_column:", 1), ("degraded:", 2), ("killed during a run", 1), ("is the champion", 2)):
        assert sum(words in notice for notice in told) == times, told
    assert not holding(home, SECRET)
    loading = subprocess.run([sys.executable, "-c", sample("python", "import mlflow")], cwd=home, capture_output=True)
    assert loading.returncode == 0 and b"probability_bad" in loading.stdout, loading.stderr


def test_the_example_workflow_passes_a_good_model_and_stops_at_a_changed_holdout(home):
    steps = yaml.safe_load((ROOT / "docs/examples/model-gate.yml").read_text())["jobs"]["gate"]["steps"]
    train, check, export = (
        shlex.split(step["run"])[1:] for step in steps if step.get("run", "").startswith("foldwise")
    )
    deliver(home / "holdout.csv", loans_of(1))
    with receiver() as (url, notices):
        for words in (train, check, export):
            foldwise(*words, cwd=home, env={"ALERTS": url})
    assert len(notices) == 1 and not holding(home, SECRET)
    assert (home / steps[-1]["with"]["path"]).exists()
    deliver(home / "holdout.csv", loans_of(CHANGE))
    foldwise(*check, cwd=home, status=3)
