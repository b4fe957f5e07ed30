"""Generated tables, and the two ways in which tests run Foldwise: as a command, or its stages as plain functions."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil

ROOT = Path(__file__).parent.parent
FOLDWISE = str(Path(sys.executable).with_name("foldwise"))
QUICK = ["--models", "logistic", "--exhaustive"]


def loans(rows=400, seed=0, rate=0.3):
    """Two numbers and a category that bear on `status`, and one number that does not."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": random.normal(50, 10, rows).round(2),
            "age": random.integers(20, 70, rows),
            "noise": random.normal(size=rows).round(4),
            "city": random.choice(["Paris", "Zürich", "São Paulo"], rows),
        }
    )
    risk = (
        (50 - table["income"]) / 6 + (table["age"] - 45) / 20 + (table["city"] == "Paris") + random.logistic(size=rows)
    )
    return table.assign(status=np.where(risk > np.quantile(risk, 1 - rate), "bad", "good"))


def for_task(task, rows=240):
    table = loans(rows)
    amount = table["income"] + table["age"] / 2 + 5 * (table["city"] == "Paris") + table["noise"]
    if task == "binary":
        return table
    return table.assign(
        status=amount if task == "regression" else pd.qcut(amount, 3, ["low", "mid", "top"]).astype(str)
    )


def read(source, **options):
    from schemas.settings import TableSettings
    from tasks.ingestion.table import read_table

    return read_table(TableSettings.of({"data": source, **options}))


def codes(findings, column=None):
    found = [finding if isinstance(finding, dict) else vars(finding) for finding in findings]
    return [finding["code"] for finding in found if column in (None, finding["column"])]


@contextmanager
def stages(data, target="status", **options):
    """The engine's result, with real workers that are still up, but with no Prefect and no MLflow."""
    from schemas.settings import Settings
    from tasks import engine
    from tasks.training.deadlines import Deadlines

    usual = {"exhaustive": True, "models": "logistic", "jobs": 1}
    settings = Settings.of(usual | {"data": data, "target": target} | options)
    deadlines = Deadlines.after(settings.time_limit)
    training = engine.prepare(engine.read_dataset(settings), settings, deadlines)
    with tempfile.TemporaryDirectory() as folder, engine.workers(training.fitter, settings, Path(folder)) as runner:
        evaluation = engine.train(training, runner, settings, deadlines)
        yield SimpleNamespace(
            **vars(evaluation),
            **vars(training),
            evaluation=evaluation,
            predictor=evaluation.model.predictor,
            rows={entry.row.label: entry.row for entry in evaluation.leaderboard.entries},
            winner=evaluation.leaderboard.winner.row,
            runner=runner,
            settings=settings,
        )


def train(data, target="status", **options):
    with stages(data, target, **options) as run:
        return run


def foldwise(*words, cwd, status=0, env=None, **options):
    done = subprocess.run(
        [FOLDWISE, *map(str, words)],
        cwd=cwd,
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=300,
        **options,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def foldwise_json(*words, **options):
    done = foldwise(*words, "--json", **options)
    assert done.stderr == ""
    return json.loads(done.stdout)


@contextmanager
def background(*command, cwd, env=None):
    """A process whose output goes to `process.log`, and which is ended with all its children."""
    descriptor, log = tempfile.mkstemp(".log", dir=cwd)
    process = psutil.Popen(
        list(map(str, command)),
        cwd=cwd,
        stdout=descriptor,
        stderr=descriptor,
        env=os.environ | (env or {}),
        start_new_session=True,
        # A shell's background jobs ignore Ctrl-C, and their children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(descriptor)
    process.log = Path(log)
    try:
        yield process
    finally:
        for one in alive([*process.children(recursive=True), process] if process.poll() is None else []):
            one.kill()
        process.wait()


def alive(processes):
    def running(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(running, processes))


def wait_for(condition, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the wait timed out"
        time.sleep(pause)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def sql(database, query):
    import sqlite3

    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        return connection.execute(query).fetchall()


def register(folder, data, target="status", scheduled=False, stage=None, **options):
    """Every step of the training flow in this process, with a real workspace in `folder` but no Prefect server."""
    from flows.train import train_steps
    from schemas.settings import Settings
    from tasks.engine import directly
    from tasks.operations.context import look_up

    usual = {"exhaustive": True, "models": "logistic", "folds": 3, "jobs": 1, "name": "loans", "force": True}
    settings = Settings.of(usual | {"data": data, "target": target, "workspace": folder / "mlruns"} | options)
    return train_steps(look_up(settings, scheduled, None, None), {}, stage or directly)
