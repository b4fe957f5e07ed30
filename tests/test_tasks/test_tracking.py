"""The workspace and MLflow's store. tests/older holds databases that the releases in their names made."""

import ast
import lzma
import os
import tarfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import mlflow
import pytest
from mlflow.exceptions import MlflowException
from support import ROOT, loans, sql, train

import foldwise
from schemas.errors import InputError, RunError, TrackingAway
from schemas.model_info import ModelInfo
from tasks.tracking import client, registry
from tasks.tracking.champions import make_champion
from tasks.tracking.client_reader import ClientReader
from tasks.tracking.mlflow_internals import schema_revisions
from tasks.tracking.runs import Child, parent_run
from tasks.tracking.saving import register
from tasks.tracking.sql import TESTED_REVISIONS, SqlReader, revision
from tasks.tracking.workspace import Workspace

FLOW = {"prefect.flow_run_id": "f", "prefect.run_count": "1"}
LIVE_RUNS = "select name, status from runs where lifecycle_stage = 'active' order by name"


@pytest.fixture(scope="module")
def model():
    return train(loans(200)).model


@pytest.fixture
def released(here):
    """A released workspace, at another path than the one where it was made."""
    with tarfile.open(ROOT / "tests/released/format-1.tar.xz") as stored:
        stored.extractall(here, filter="data")
    return here / "mlruns"


@pytest.fixture
def outdated(released):
    (released / "mlflow.db").write_bytes(lzma.decompress((ROOT / "tests/older/mlflow-3.4.0.db.xz").read_bytes()))
    return released


def publish(workspace, model, tags=FLOW, name="m"):
    with parent_run(workspace, name, tags) as run:
        run.add_children([Child("child", "ok")])
        decision = run.decision_in_force() or {"beaten": registry.champion_version(workspace, name)}
        version, _ = register(run, model, ModelInfo(kind="explore"), {})
        run.log({"seed": 0}, {"score": 1}, {})
        run.keep_decision(decision)
        make_champion(workspace, name, version, "It is new.")
    return version, decision["beaten"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if "__pycache__" not in path.parts}


def test_sql_and_the_client_give_the_same_answers(here, model):
    workspace, name = Workspace.open(here / "w"), 'l\'été "1"'
    for flow in "abc":
        publish(workspace, model, {"prefect.flow_run_id": flow}, name)
    store = client.connect(workspace)
    store.set_model_version_tag(name, "1", "why", "first")
    store.delete_model_version(name, "2")
    direct, asked = SqlReader(workspace.database), ClientReader(workspace)
    assert [(one.number, one.tags.get("why")) for one in direct.versions(name)] == [(1, "first"), (3, None)]
    for question, *arguments in [
        ("versions", name),
        ("versions", "other"),
        ("aliased", name, "champion"),
        ("aliased", "other", "champion"),
        ("location", name, 1),
        ("location", name, 2),
        ("model_names",),
        ("recent_experiments", 8),
    ]:
        assert getattr(direct, question)(*arguments) == getattr(asked, question)(*arguments), question


def test_the_installed_schema_is_one_that_the_sql_was_tested_on():
    assert schema_revisions()[0] in TESTED_REVISIONS.values()


def test_an_older_mlflows_database_is_backed_up_and_migrated_before_training(outdated, model):
    old = revision(outdated / "mlflow.db")
    registry.check_store(workspace := Workspace.open(outdated), "loans")
    assert revision(workspace.database) == schema_revisions()[0] != old
    (backup,) = workspace.backups.iterdir()
    assert revision(backup) == old and sql(backup, "select value from metrics") == [(0.911,)]
    assert sql(workspace.database, "select value from metrics") == [(0.911,)]
    assert registry.versions(workspace, "loans")[0].tags == {"kept": "yes"}
    assert foldwise.predict("loans.csv").attrs["version"] == 1
    assert publish(workspace, model) == (1, None)


def test_a_migration_that_fails_halfway_leaves_the_database_as_it_was(outdated, monkeypatch):
    def halfway(uri):
        sql(uri.removeprefix("sqlite:///"), "drop table metrics")
        raise OSError("no room")

    monkeypatch.setattr(client, "upgrade_schema", halfway)
    with pytest.raises(RunError, match="unchanged: no room"):
        registry.check_store(Workspace.open(outdated), "loans")
    assert sql(outdated / "mlflow.db", "select value from metrics") == [(0.911,)]


def test_a_later_mlflows_database_is_refused_before_training(released):
    sql(released / "mlflow.db", "update alembic_version set version_num = 'later'")
    with pytest.raises(InputError, match="later release of MLflow"):
        registry.check_store(Workspace.open(released), "loans")


def test_predicting_from_a_moved_workspace_writes_nothing(released):
    before = contents(released)
    assert len(foldwise.predict("loans.csv")) == 200
    assert contents(released) == before


def test_a_read_only_workspace_refuses_changes_in_words(released, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    before = contents(released)
    with pytest.raises(InputError, match="read-only"):
        foldwise.promote("loans", 1)
    assert ClientReader(Workspace.existing(released)).aliased("loans", "champion") == 1
    assert contents(released) == before


def test_the_users_project_files_stay_out_of_the_model(here, model):
    (here / "pyproject.toml").write_text('[project]\nname = "mine"\nversion = "1"\n')
    (here / "uv.lock").write_text("version = 1\n")
    (here / ".python-version").write_text("3.9\n")
    publish(workspace := Workspace.open(here / "w"), model)
    saved = {path.name for path in registry.find_model(workspace, "m").folder.iterdir()}
    assert "requirements.txt" in saved and not saved & {"pyproject.toml", "uv.lock", ".python-version"}


@pytest.mark.parametrize(
    ("call", "resent"),
    [
        ("create_model_version", False),
        ("set_registered_model_alias", False),
        ("set_terminated", False),
        ("create_run", True),
        ("create_model_version", True),
    ],
)
def test_a_publish_whose_answer_is_lost_leaves_one_run_and_one_version(here, model, monkeypatch, call, resent):
    """The store does the work. Then the stage is tried again, or the client itself sends the request again."""
    publish(workspace := Workspace.open(here / "w"), model, {})
    real, lost = getattr(mlflow.MlflowClient, call), []

    def unanswered(store, *arguments, **keywords):
        answer = real(store, *arguments, **keywords)
        if lost or (call == "set_terminated" and len(arguments) > 1):
            return answer
        lost.append(call)
        if resent:
            return real(store, *arguments, **keywords)
        raise MlflowException("timed out")

    monkeypatch.setattr(mlflow.MlflowClient, call, unanswered)
    outcome = None
    with suppress(TrackingAway):
        outcome = publish(workspace, model)
    assert lost and (outcome or publish(workspace, model)) == (2, 1)
    assert [version.number for version in registry.versions(workspace, "m")] == [1, 2]
    assert sql(workspace.database, LIVE_RUNS) == [("child", "FINISHED")] * 2 + [("m", "FINISHED")] * 2


def test_a_flow_run_that_is_started_again_may_have_other_data_and_gets_its_own_version(here, model):
    workspace = Workspace.open(here / "w")
    assert [publish(workspace, model, FLOW | {"prefect.run_count": count})[0] for count in "12"] == [1, 2]


def test_models_go_to_the_registry_that_the_variable_names(here, model, monkeypatch):
    client.connect(shared := Workspace.open(here / "shared"))
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", shared.tracking_uri)
    publish(workspace := Workspace.open(here / "w"), model)
    assert SqlReader(workspace.database).model_names() == [] and SqlReader(shared.database).model_names() == ["m"]
    assert len(registry.find_model(Workspace.existing(here / "elsewhere"), "m").model.predict(loans(5))) == 5


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("part", ["MLflow", "The artifact store"])
def test_a_refused_login_is_a_message_before_training(here, monkeypatch, status, part):
    class Refusing(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            refused = part == "MLflow" or self.command == "PUT"
            self.send_response(status if refused else 200)
            self.end_headers()
            experiment = '"experiment_id": "1", "lifecycle_stage": "active", "artifact_location": "mlflow-artifacts:/1"'
            self.wfile.write(b"No." if refused else f'{{"experiment": {{{experiment}}}}}'.encode())

        do_GET = do_POST = do_PUT = answer

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:s3cret@127.0.0.1:{server.server_port}")
        with pytest.raises(RunError, match=f"^{part}.* refused the login") as error:
            registry.check_store(Workspace.open(here / "w"), "m")
        server.shutdown()
    assert "s3cret" not in str(error.value) and not isinstance(error.value, TrackingAway)


def test_internal_modules_are_imported_in_one_file_for_each_library():
    internal = (
        *(f"mlflow.{name}" for name in ("store", "server", "utils", "db", "tracking", "pyfunc.scoring_server")),
        *(f"prefect.{name}" for name in ("server", "_", "events.worker", "logging.handlers", "utilities")),
    )

    def imports(path: Path):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from (f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names)

    sources = [path for package in ("foldwise", "flows", "tasks") for path in (ROOT / package).rglob("*.py")]
    users = {path.name for path in sources if any(name.startswith(internal) for name in imports(path))}
    assert users == {"mlflow_internals.py", "prefect_internals.py"}
