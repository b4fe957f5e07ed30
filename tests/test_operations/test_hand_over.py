import shutil
import threading

import mlflow
import pandas as pd
import pytest
from operations_support import month, outcomes, score
from starlette.testclient import TestClient
from support import foldwise, register

import foldwise as api
from tasks.operations.following import ChampionFollower
from tasks.operations.serving import scoring_app
from tasks.tracking.client import connect
from tasks.tracking.registry import find_model
from tasks.tracking.workspace import Workspace


def stored_bytes(home):
    return sum(
        path.stat().st_size
        for part in ("artifacts", "reports")
        for path in (home / "mlruns" / part).rglob("*")
        if path.is_file()
    )


def test_an_export_is_typed_stands_alone_and_has_a_card(home):
    table = month(1)
    table.loc[0, "age"] = None
    expected = score(home, table)[1]
    assert "Wrote version 1" in foldwise("export", "loans", "out", cwd=home).stdout
    shutil.rmtree(home / "mlruns")
    model = mlflow.pyfunc.load_model("out")
    assert {spec.name: spec.type.name for spec in model.metadata.signature.inputs} == {
        "income": "double",
        "age": "long",
        "noise": "double",
        "city": "string",
    }
    for scored in (model.predict(table), api.load(home / "out").predict(table)):
        assert scored["probability_bad"].tolist() == pytest.approx(expected["probability_bad"].tolist())
    assert len(model.predict(month(2))) == 300 and len(model.predict(model.input_example)) == 1
    card = (home / "out/MODEL_CARD.md").read_text()
    assert all(words in card for words in ("1,000 rows", "| roc_auc | 0.", "## Limits", "In use", "scikit-learn=="))
    assert not list((home / "out").rglob("rows.npz"))


def test_an_export_replaces_nothing(home):
    (home / "out").mkdir()
    assert api.export("loans", "out", version=2, typed=False).version == 2
    assert len(mlflow.pyfunc.load_model("out").predict(month(1).astype(str))) == 300
    with pytest.raises(api.InputError, match="would be overwritten"):
        api.export("loans", "out")


def test_prune_spares_what_is_needed_and_says_what_it_freed(home):
    for _ in range(3):
        register(home, month(0, 200), promote="always")
    score(home, month(1).drop(columns="status"), version=1)
    connect(Workspace.existing(home / "mlruns")).set_registered_model_alias("loans", "audit", "3")
    before, dry = stored_bytes(home), api.prune(keep=0, dry_run=True)
    assert stored_bytes(home) == before and [one.version for one in dry.removed] == [2]
    assert {one.version: one.reason for one in dry.kept} == {
        1: "its batch 1 awaits outcomes",
        3: "it has the alias 'audit'",
        4: "it was the champion before",
        5: "it is the champion",
    }
    assert api.prune(keep=9).removed == []
    outcomes(home, month(1))
    result = api.prune("loans", keep=1)
    assert [one.version for one in result.removed] == [1, 2] and result.freed == before - stored_bytes(home) > 0
    history = api.history()
    assert [one.version for one in history.versions] == [3, 4, 5] and history.batches[0].scores
    assert [one.version for one in history.changes] == [1, 3, 4, 5]
    assert score(home, month(2), version=4)[0].rows == 300


def test_pruning_a_copy_of_a_workspace_leaves_the_original_whole(home, trained):
    before = stored_bytes(trained)
    assert "Removed 1 version, which freed" in foldwise("prune", "--keep", 0, cwd=home).stdout
    assert stored_bytes(trained) == before > stored_bytes(home)
    assert register(home, month(0, 200)).version == 3


def test_a_server_takes_up_a_new_champion_between_requests_and_keeps_one_that_works(home):
    workspace, said, answers = Workspace.existing(home / "mlruns"), [], []
    follower = ChampionFollower(workspace, find_model(workspace, "loans"), said.append)
    client, body = TestClient(scoring_app(follower)), month(1, 3).to_csv(index=False)

    def ask():
        answers.append(client.post("/invocations", content=body, headers={"content-type": "text/csv"}))

    ask()
    api.promote("loans", 2)
    (loading := threading.Thread(target=follower.refresh)).start()
    while loading.is_alive():
        ask()
    ask()
    assert {answer.status_code for answer in answers} == {200}
    served = pd.Series([answer.json()["version"] for answer in answers])
    assert served.is_monotonic_increasing and (served.iloc[0], served.iloc[-1]) == (1, 2)
    api.promote("loans", 1)
    (find_model(workspace, "loans").folder / "data/foldwise/model.pkl").write_bytes(b"damaged")
    follower.refresh()
    follower.refresh()
    assert follower().version == 2 and [line.split(",")[0] for line in said] == [
        "Now serving version 2 of loans.",
        "Still serving version 2",
    ]
