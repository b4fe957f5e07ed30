import json
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request

import numpy as np
import pandas as pd
import pytest
from support import FOLDWISE, alive, background, foldwise, foldwise_json, free_port, loans, sql, wait_for

import foldwise as api


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["rnu"], "Did you mean 'run'"),
        (["run", "--modles", "x"], "Did you mean '--models'"),
        (["run", "--models", "lightgmb"], "Did you mean 'lightgbm'"),
        (["run", "--resamplers", "smot"], "Did you mean 'smote'"),
        (["run", "--folds", "many"], "'folds'"),
        (["run", "example:iri"], "Did you mean 'iris'"),
        (["run", "nothing.csv", "--target", "y"], "no file nothing.csv"),
        (["predict", "example:iris", "--out", "o.csv"], "no workspace"),
        (["schedule", "p.toml"], "--cron"),
    ],
)
def test_a_wrong_call_gets_one_message_and_leaves_nothing(tmp_path, words, message):
    done = foldwise(*words, cwd=tmp_path, status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""
    assert not list(tmp_path.iterdir())


def test_an_unknown_keyword_is_refused_in_python():
    with pytest.raises(api.InputError, match="Did you mean 'folds'"):
        api.run("example:iris", fold=3)


def test_list_gives_every_family(tmp_path):
    listed = foldwise_json("list", cwd=tmp_path)
    assert list(listed) == ["models", "resamplers", "reducers", "clusterers", "representations"]
    assert "smote" in foldwise("list", cwd=tmp_path).stdout


def test_help_and_check_import_no_more_than_they_need():
    code = """
import sys, foldwise
assert "pandas" not in sys.modules
foldwise.check("example:iris")
assert not {"prefect", "mlflow", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    loans().to_csv(folder / "my loans.csv", index=False, sep=";")
    foldwise("init", "my loans.csv", "--target", "status", cwd=folder)
    text = (folder / "contract.toml").read_text()
    (folder / "contract.toml").write_text(text.replace("[columns.age]\n", "[columns.age]\nmax = 120\n"))
    foldwise("run", "pipeline.toml", "--models", "logistic", "--exhaustive", "--name", "loans", cwd=folder)
    return folder


@pytest.mark.slow
def test_init_never_overwrites_and_its_commented_lines_are_real_settings(home, tmp_path):
    from schemas.pipeline_file import merge
    from schemas.settings import Settings

    assert "--force" in foldwise("init", "my loans.csv", "--target", "status", cwd=home, status=2).stderr
    (tmp_path / "p.toml").write_text(re.sub(r"(?m)^# (\w+ = |\[)", r"\1", (home / "pipeline.toml").read_text()))
    assert merge(Settings, tmp_path / "p.toml", {}).params == {"lightgbm": {"num_leaves": [15, 63]}}


def test_the_contract_accepts_next_months_file_and_stops_a_breach(home):
    options = {"name": "loans", "workspace": home / "mlruns"}
    assert (
        len(
            api.predict(
                loans(900, seed=9).assign(city="Rome", income=lambda t: t["income"].where(t["age"] > 22))[:4], **options
            )
        )
        == 4
    )
    with pytest.raises(api.InputError, match="'age' must be at most 120.*row 1: 150"):
        api.predict(loans(5).assign(age=150), **options)


def fetch(url, body=None, kind="application/json"):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": kind}), timeout=100) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_http_scoring_equals_predict_and_a_bad_request_names_the_column(home):
    rows = loans(20, seed=3).drop(columns="status")
    rows.loc[2, "income"], rows.loc[3, "city"] = np.nan, None
    expected = api.predict(rows, "loans", workspace=home / "mlruns")
    with background(FOLDWISE, "serve", "--name", "loans", "--port", port := free_port(), cwd=home) as server:
        wait_for(lambda: "Serving" in server.log.read_text())

        def post(frame):
            return fetch(
                f"http://127.0.0.1:{port}/invocations",
                f'{{"dataframe_records": {frame.to_json(orient="records")}}}'.encode(),
            )

        for status, body in (
            post(rows),
            fetch(f"http://127.0.0.1:{port}/invocations", rows.to_csv(index=False).encode(), "text/csv"),
        ):
            assert status == 200, body
            pd.testing.assert_frame_equal(pd.DataFrame(json.loads(body)["predictions"]), expected)
        for bad in (rows.drop(columns="age"), rows.assign(age=["old", *rows["age"][1:]]), rows.assign(age=500)):
            status, body = post(bad)
            assert status == 400 and "'age'" in json.loads(body)["message"].rpartition("Error: ")[2]
        assert {connection.laddr.ip for connection in server.net_connections()} == {"127.0.0.1"}


@pytest.mark.slow
def test_the_uis_are_on_loopback_serve_runs_and_stop_on_ctrl_c(home):
    with background(
        FOLDWISE, "ui", "--port", mlflow := free_port(), "--prefect-port", prefect := free_port(), cwd=home
    ) as ui:
        wait_for(lambda: "Ctrl-C" in ui.log.read_text() or ui.poll())
        assert f"http://127.0.0.1:{mlflow}/#/experiments/1/runs?workflowType=machine_learning" in ui.log.read_text()
        assert "loans" in fetch(f"http://127.0.0.1:{mlflow}/api/2.0/mlflow/experiments/get?experiment_id=1")[1]
        assert fetch(f"http://127.0.0.1:{prefect}/api/flow_runs/filter", b"{}")[0] == 401
        servers = ui.children(recursive=True)
        assert {c.laddr.ip for server in servers for c in server.net_connections()} == {"127.0.0.1"}
        (home / "mlruns/logs/prefect-run.log").unlink()
        foldwise("run", "pipeline.toml", "--models", "lda", "--exhaustive", "--name", "other", cwd=home)
        assert not (home / "mlruns/logs/prefect-run.log").exists()
        assert sql(home / "mlruns/prefect/prefect.db", "select state_type from flow_run where name = 'other'") == [
            ("COMPLETED",)
        ]
        ui.send_signal(signal.SIGINT)
        assert ui.wait(30) == 0 and not alive(servers)
