import json

import numpy as np
import pandas as pd
import pytest
from operations_support import batches, holding, month, outcomes, score
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from support import codes, foldwise, foldwise_json, for_task, register

import foldwise as api
from schemas.errors import InputError
from tasks.tracking.batches import BatchStore
from tasks.tracking.client import connect
from tasks.tracking.workspace import Workspace

TRUTH = ["loan_id", "status"]


def auc(table, scored):
    return pytest.approx(roc_auc_score(table["status"] == "bad", scored["probability_bad"]))


def test_outcomes_come_in_parts_late_and_corrected(home):
    first, second = month(1), month(2)
    scored = score(home, first.drop(columns="status"))[1]
    score(home, second.drop(columns="status"))
    assert [(batch.scores, batch.awaits_outcomes) for batch in batches(home)] == [({}, True)] * 2

    part = outcomes(home, pd.concat([first[:200], month(9)[:7]])[TRUTH].sample(frac=1, random_state=0))
    assert (part.matched, part.unmatched, codes(part.findings)) == (200, 7, ["unmatched"])
    assert part.scores["roc_auc"] == auc(first[:200], scored[:200])
    assert outcomes(home, first[200:][TRUTH]).scores["roc_auc"] == auc(first, scored)

    first.loc[:9, "status"] = "bad"
    blank = first[10:20].assign(status=None)  # takes nothing back
    assert outcomes(home, pd.concat([first[:10].assign(status="good"), first[:10], blank])[TRUTH]).matched == 20
    done, waiting = batches(home)
    assert done.scores["roc_auc"] == auc(first, scored) and not done.awaits_outcomes and waiting.scores == {}


def test_each_batch_is_scored_by_the_version_that_predicted_it(home):
    table = month(1)
    scored = [score(home, table.drop(columns="status"), version=version)[1] for version in (1, 2)]
    result = outcomes(home, table[TRUTH])
    assert result.matched == 300
    assert [(batch.version, batch.score) for batch in result.batches] == [
        (1, auc(table, scored[0])),
        (2, auc(table, scored[1])),
    ]


def test_a_key_that_is_scored_each_month_takes_no_outcome_until_its_batch_is_named(home):
    january, february = month(1), month(2).assign(loan_id=month(1)["loan_id"])
    for table in (january, february):
        score(home, table.drop(columns="status"))
    unclear = outcomes(home, january[TRUTH])
    assert (unclear.matched, codes(unclear.findings)) == (0, ["ambiguous_key"])
    assert "--batch" in unclear.findings[0].message
    assert outcomes(home, january[TRUTH], batch=1).matched == 300
    assert [batch.matched for batch in batches(home)] == [300, 0]


def test_two_columns_make_a_key_and_the_file_may_name_its_columns_otherwise(home):
    tables = [month(n).assign(loan_id=range(300), period=f"2024-0{n}-01") for n in (1, 2)]
    for table in tables:
        result, scored = score(home, table.drop(columns="status"), key=["loan_id", "period"], track=None)
    assert list(scored)[:2] == ["loan_id", "period"] and result.batch == 2
    truth = pd.DataFrame(
        {"n": np.arange(300.0), "when": pd.Timestamp("2024-02-01"), "went": table["status"].str.upper()}
    )
    with pytest.raises(InputError, match="'loan_id', 'period'.*--key"):
        outcomes(home, truth)
    with pytest.raises(InputError, match="'status'.*--target"):
        outcomes(home, truth, key=["n", "when"])
    result = outcomes(home, truth, key=["n", "when"], target="went")
    assert [(batch.number, batch.score) for batch in result.batches] == [(2, auc(table, scored))]


def test_a_key_that_lost_its_zeros_is_found_but_never_in_place_of_an_exact_one(home):
    table = month(1, 40).assign(loan_id=["7", *(f"{n:04}" for n in range(1, 40))])
    score(home, table.drop(columns="status"))
    assert outcomes(home, pd.DataFrame({"loan_id": [7, 8], "status": "bad"})).matched == 2
    store = BatchStore(Workspace.existing(home / "mlruns"), "loans")
    assert np.flatnonzero(np.isfinite(store.outcomes(store.all()[0]).to_numpy())).tolist() == [0, 8]


def test_rows_without_a_key_of_their_own_are_reported_and_take_no_outcome(home):
    table = month(1, 50)
    table.loc[:2, "loan_id"] = ["same", "same", None]
    assert (
        "3 rows"
        in next(
            one for one in score(home, table.drop(columns="status"))[0].findings if one.code == "repeated_key"
        ).message
    )
    assert outcomes(home, table[TRUTH]).matched == 47 and not batches(home)[0].awaits_outcomes
    assert "no_key" in codes(score(home, table.drop(columns=TRUTH))[0].findings)


def test_a_batch_holds_keys_and_predictions_and_no_other_cell(home):
    table = month(1).drop(columns="status").assign(city="Ouagadougou")
    scored = score(home, table, top=5)[1]
    store = BatchStore(Workspace.existing(home / "mlruns"), "loans")
    [batch] = store.all()
    assert store.rows(batch).column_names == ["key_0", "prediction", "probability_good", "probability_bad"]
    assert (len(scored), batch.rows, batch.drift, batch.format) == (5, 300, ["city"], 1)
    assert not holding(home / "mlruns", "Ouagadougou")


def test_a_refused_table_leaves_no_batch_and_an_untracked_one_writes_nothing(home):
    score(home, month(1), track=None)
    assert not (home / "mlruns/batches").exists()
    with pytest.raises(InputError, match="lacks 'age'"):
        score(home, month(1).drop(columns="age"))
    with pytest.raises(InputError, match="loan_id"):
        score(home, month(1), key="loanid2")
    assert not list(home.glob("mlruns/batches/*/*"))
    with pytest.raises(InputError, match="--track"):
        outcomes(home, month(1))


def test_a_batch_from_a_later_release_is_refused(home):
    score(home, month(1))
    [path] = home.glob("mlruns/batches/*/*/batch.json")
    path.write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="later release"):
        batches(home)


def test_a_changed_rule_is_degraded_with_outcomes_and_where_predict_meets_the_target(home):
    assert "degraded" not in codes(score(home, month(1))[0].findings)
    assert "degraded" in codes(score(home, month(2, changed=True), track=False)[0].findings)
    assert "degraded" not in codes(score(home, month(2, changed=True)[:15], track=False)[0].findings)
    score(home, month(3).drop(columns="status"))
    result = outcomes(home, month(3, changed=True)[TRUTH], fail_on="degraded")
    assert codes(result.findings) == ["degraded"] and not result.gates[0].passed
    assert [(batch.matched, batch.degraded) for batch in batches(home)] == [(300, False), (300, True)]


def test_numbers_are_matched_and_a_larger_error_is_degraded(here):
    register(here, for_task("regression", 400), models="ridge")
    table = for_task("regression", 500)[400:].assign(n=range(100))
    scored = score(here, table.drop(columns="status"), key="n")[1]
    result = outcomes(here, table[["n", "status"]])
    assert result.scores["rmse"] == pytest.approx(root_mean_squared_error(table["status"], scored["prediction"]))
    assert codes(outcomes(here, table.assign(status=table["status"] + 5)).findings) == ["degraded"]


def test_batches_become_mlflow_runs_once_and_follow_corrections(home):
    for number in (1, 2):
        score(home, month(number).drop(columns="status"))
    outcomes(home, month(1)[TRUTH])
    corrected = outcomes(home, month(1, changed=True)[TRUTH])
    client = connect(Workspace.existing(home / "mlruns"))
    runs = client.search_runs([client.get_experiment_by_name("loans/batches").experiment_id], order_by=["start_time"])
    assert [run.info.run_id for run in runs] == [batch.run_id for batch in batches(home)]
    assert (
        runs[0].data.metrics["live_roc_auc"] == corrected.scores["roc_auc"] and runs[0].data.tags["degraded"] == "True"
    )
    assert runs[1].data.metrics == {"rows": 300, "drifted_columns": 0, "outcomes": 0}


def test_the_commands_track_match_and_gate(home):
    table = month(1, changed=True).assign(income=lambda rows: rows["income"] + 30)
    table.drop(columns="status").to_csv("new.csv", index=False)
    table[TRUTH].to_csv("truth.csv", index=False, sep=";")
    words = ["predict", "new.csv", "--out", "scored.csv", "--track", "--key", "loan_id", "--fail-on"]
    assert "Did you mean 'drift'" in foldwise(*words, "drfit", cwd=home, status=2).stderr
    assert "--fail-on drift fails" in foldwise(*words, "drift", cwd=home, status=3).stdout
    assert len(pd.read_csv("scored.csv")) == 300
    result = foldwise_json("outcomes", "truth.csv", "--name", "loans", "--fail-on", "degraded", cwd=home, status=3)
    assert (result["matched"], result["unmatched"], codes(result["findings"])) == (300, 0, ["degraded"])
    assert result["scores"]["roc_auc"] == auc(table, pd.read_csv("scored.csv"))


def test_python_and_a_pipeline_file_do_the_same(home):
    assert api.load("loans").predict(month(1).drop(columns="status"), track=True).attrs["batch"] == 1
    month(1, changed=True)[TRUTH].to_csv("truth.csv", index=False)
    (home / "score.toml").write_text('data = "new"\nout = "scored.csv"\noutcomes = "truth.csv"\nfail-on = "degraded"\n')
    with pytest.warns(UserWarning, match="against 0.* in its test"):
        result = api.outcomes("score.toml")
    assert result.matched == 300 and not result.gates[0].passed
