import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import FOLDWISE, QUICK, ROOT, alive, background, foldwise, free_port, listening, loans, sql, wait_for

pytestmark = pytest.mark.slow
PREFECT = Path(sys.executable).with_name("prefect")
RELATIVE = {"MLFLOW_TRACKING_URI": "sqlite:///mlruns/mlflow.db"}
DEPLOY = re.search(r"```python\n(from foldwise.deploy .*?)```", (ROOT / "docs/operations.md").read_text(), re.S)[1]


def replace(folder, table):
    table.to_csv(folder / "next.csv", index=False)
    (folder / "next.csv").replace(folder / "loans.csv")


@pytest.fixture
def home(tmp_path):
    replace(tmp_path, loans())
    (tmp_path / "tasks.py").write_text("raise ImportError('the user has a module of this name')")
    (tmp_path / "p.toml").write_text(
        'data = "loans.csv"\ntarget = "status"\nmodels = ["logistic"]\nexhaustive = true\n'
    )
    return tmp_path


def test_a_schedule_fires_skips_retrains_and_refuses_a_vanished_column(home):
    with background(FOLDWISE, "schedule", "p.toml", "--every", 4, cwd=home, env=RELATIVE) as schedule:

        def said(words):
            wait_for(lambda: words in schedule.log.read_text() or schedule.poll() is not None, 200)
            assert words in schedule.log.read_text()

        said("Trained version 1")
        said("Skipped: Nothing has changed since version 1")
        replace(home, pd.concat([loans(), loans(200, seed=1)]))
        said("Trained version 2")
        replace(home, loans().drop(columns="age"))
        said("Failed: InputError: The data breaks the contract: it lacks 'age'")
        children = schedule.children(recursive=True)
        schedule.send_signal(signal.SIGINT)
        assert schedule.wait(60) == 0
        wait_for(lambda: not alive(children), 20)
    runs = sql(
        home / "mlruns/prefect/prefect.db",
        "select start_time, end_time from flow_run where state_type in ('COMPLETED', 'FAILED') order by 1",
    )
    assert len(runs) >= 4 and all(before[1] <= after[0] for before, after in zip(runs, runs[1:], strict=False))
    assert "Traceback" not in schedule.log.read_text()
    assert list(home.rglob("mlflow.db")) == [home / "mlruns/mlflow.db"]


@pytest.mark.parametrize(
    ("cron", "message"),
    [("0 0 3 * * *", "Five fields"), ("", "Five fields"), ("0 25 * * *", "Five fields"), ("0 3 30 2 *", "never comes")],
)
def test_a_cron_expression_that_would_be_misread_or_never_fire_is_refused(home, cron, message):
    assert message in foldwise("schedule", "p.toml", "--cron", cron, cwd=home, status=2).stderr


def test_a_workers_run_refuses_a_relative_store(home, monkeypatch):
    from flows.schedule import run_pipeline

    monkeypatch.setenv(*next(iter(RELATIVE.items())))
    with pytest.raises(ValueError, match="absolute path"):
        run_pipeline.fn(str(home / "p.toml"))


def test_scoring_is_scheduled_by_cron_and_a_kill_leaves_no_process(home):
    foldwise("run", "loans.csv", "--target", "status", *QUICK, cwd=home)
    (home / "s.toml").write_text('data = "loans.csv"\nname = "loans"\nout = "scored.csv"\n')
    with background(
        FOLDWISE, "schedule", "s.toml", "--cron", "* * * * *", "--timezone", "Asia/Tokyo", cwd=home
    ) as schedule:
        wait_for((home / "scored.csv").exists, 200)
        children = schedule.children(recursive=True)
        schedule.kill()
        wait_for(lambda: not alive(children), 20)
    assert len(pd.read_csv(home / "scored.csv")) == 400
    assert "Asia/Tokyo" in sql(home / "mlruns/prefect/prefect.db", "select schedule from deployment_schedule")[0][0]


def test_the_flow_runs_on_a_users_own_server_and_work_pool(home):

    port = free_port()
    env = {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api", "PREFECT_HOME": str(home / "prefect")}
    assert "PREFECT_API_URL" in foldwise("run", "p.toml", cwd=home, env=env, status=1).stderr
    with background(PREFECT, "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui", cwd=home, env=env):
        wait_for(lambda: listening(port))
        foldwise("run", "p.toml", "--name", "direct", cwd=home, env=env)
        with background(PREFECT, "worker", "start", "--pool", "mine", "--type", "process", cwd=home, env=env) as worker:
            wait_for(lambda: "started" in worker.log.read_text())
            deploy = DEPLOY.replace("/data/pipeline.toml", str(home / "p.toml")).replace(
                "/data/mlruns", str(home / "mlruns")
            )
            for command in (
                [sys.executable, "-c", deploy],
                [PREFECT, "deployment", "run", "pipeline/nightly", "--watch", "--watch-timeout", "150"],
            ):
                done = subprocess.run(command, cwd=home, env=os.environ | env, capture_output=True, text=True)
                assert done.returncode == 0, done.stdout + done.stderr + worker.log.read_text()
    assert sql(home / "mlruns/mlflow.db", "select name from registered_model_aliases order by 1") == [
        ("direct",),
        ("loans",),
    ]
    assert not (home / "mlruns/prefect/prefect.db").exists()
