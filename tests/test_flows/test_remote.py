"""A Dask cluster, and MLflow on PostgreSQL: all on loopback, started and stopped by the tests."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import sqlalchemy
from support import (
    FOLDWISE,
    QUICK,
    background,
    foldwise,
    foldwise_json,
    free_port,
    listening,
    loans,
    read,
    sql,
    wait_for,
)

from schemas.errors import InputError

pytestmark = pytest.mark.slow
BIN = Path(sys.executable).parent
INITDB = next(iter([*filter(None, [shutil.which("initdb")]), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]), None)


def test_a_dask_cluster_gives_the_local_leaderboard_even_when_a_worker_is_killed(tmp_path):

    loans(3000).to_csv(tmp_path / "loans.csv", index=False)
    run = [
        "run",
        "loans.csv",
        "--target",
        "status",
        "--models",
        "logistic,lightgbm,random_forest,mlp",
        "--resamplers",
        "none,smote",
        "--exhaustive",
    ]
    local = foldwise_json(*run, "--workspace", "local", cwd=tmp_path)
    address, loopback = (
        f"tcp://127.0.0.1:{(port := free_port())}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with ExitStack() as stack:
        (away := tmp_path / "elsewhere").mkdir()
        stack.enter_context(background(BIN / "dask", "scheduler", "--port", port, *loopback, cwd=away))
        workers = [
            stack.enter_context(background(BIN / "dask", "worker", address, "--nthreads", 1, *loopback, cwd=away))
            for _ in range(2)
        ]
        wait_for(lambda: all("Registered to" in worker.log.read_text() for worker in workers))
        whole = foldwise_json(*run, "--dask", address, "--workspace", "whole", cwd=tmp_path)
        with background(FOLDWISE, *run, "--dask", address, "--workspace", "hurt", "--json", cwd=tmp_path) as job:
            wait_for(lambda: len(list(tmp_path.glob("hurt/fits/*/*"))) >= 20, pause=0.01)
            for process in [workers[0], *workers[0].children()]:
                process.kill()
            assert job.poll() is None and job.wait(200) == 0, job.log.read_text()
    for result in (whole, json.loads(job.log.read_text())):
        assert [(row["label"], row["folds"]) for row in result["leaderboard"]] == [
            (row["label"], row["folds"]) for row in local["leaderboard"]
        ]
        assert result["test"] == local["test"]


@pytest.fixture
def postgres():
    if INITDB is None:
        pytest.skip("PostgreSQL is not installed")
    # It refuses to run as root, and another user cannot enter pytest's folders.
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text("hunter2secret")
        if owner:
            shutil.chown(folder, "postgres")
        subprocess.run(
            [INITDB, "-D", "data", "-U", "me@corp.com", "-A", "password", "--pwfile", "password", "-E", "UTF8"],
            cwd=folder,
            check=True,
            capture_output=True,
            **owner,
        )
        port, control = free_port(), Path(INITDB).resolve().with_name("pg_ctl")

        def switch(action):
            options = f"-p {port} -h 127.0.0.1 -k {folder} -F"
            subprocess.run(
                [control, action, "-w", "-D", "data", "-l", "log", "-o", options],
                cwd=folder,
                check=True,
                capture_output=True,
                **owner,
            )

        switch("start")
        yield f"postgresql+psycopg2://me@corp.com:hunter2secret@127.0.0.1:{port}/postgres", switch
        switch("stop")


def test_a_remote_mlflow_on_postgresql_trains_promotes_and_predicts(tmp_path, postgres):
    port, (url, _) = free_port(), postgres
    env = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}
    server = [
        "server",
        "--backend-store-uri",
        url,
        "--artifacts-destination",
        tmp_path / "store",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--workers",
        1,
    ]
    loans().to_csv(tmp_path / "loans.csv", index=False)
    with background(BIN / "mlflow", *server, cwd=tmp_path, env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}):
        wait_for(lambda: listening(port))
        run = ["run", "loans.csv", "--target", "status", "--exhaustive", "--models"]
        first, second, third = (
            foldwise_json(*run, model, cwd=tmp_path, env=env) for model in ("logistic", "find_s", "find_s")
        )
        assert (first["promoted"], second["promoted"], third["skipped"]) == (True, False, True)
        foldwise("promote", "loans", 2, cwd=tmp_path, env=env)
        assert (
            foldwise_json("predict", "loans.csv", "--out", "o.csv", "--workspace", "none", cwd=tmp_path, env=env)[
                "version"
            ]
            == 2
        )
    assert not (tmp_path / "mlruns/mlflow.db").exists()
    assert list((tmp_path / "store").rglob("report.html"))


def test_postgresql_is_only_read(postgres):
    url = postgres[0]
    loans(30).to_sql("t", url, index=False)
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
        connection.exec_driver_sql("create sequence s")
    for query in (
        "drop table t",
        "with gone as (delete from t returning *) select * from gone",
        "select nextval('s')",
        "select * from t; commit; drop table t; commit",
    ):
        with pytest.raises(InputError):
            read(url, query=query)
    left = read(url, query="select count(*) n, (select is_called::int from s) used, $$;$$ sign from t;").frame
    assert (left["n"][0], left["used"][0]) == (30, 0)


def test_a_database_that_is_briefly_away_is_retried_and_its_password_is_stored_nowhere(tmp_path, postgres):

    url, switch = postgres
    loans().to_sql("loans", url, index=False)
    run = ["run", url, "--query", "select * from loans", "--target", "status", *QUICK, "--name", "loans"]
    switch("stop")
    with background(FOLDWISE, *run, cwd=tmp_path) as job:
        database = tmp_path / "mlruns/prefect/prefect.db"
        wait_for(lambda: database.exists() and sql(database, "select 1 from task_run_state where name like '%Retry%'"))
        switch("start")
        assert job.wait(200) == 0, job.log.read_text()
    failed = foldwise(*run, "--query", "select nonsense", "--force", cwd=tmp_path, status=2)
    assert "nonsense" in failed.stderr and "hunter2" not in failed.stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []
