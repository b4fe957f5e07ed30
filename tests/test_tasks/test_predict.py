"""Scoring through the host: the truth, whole files in chunks, the list to work from, and the server."""

import tarfile
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scoring_support import ask, post, predict, pyfunc, records, save, served
from sklearn import metrics as sk
from support import ROOT, codes, for_task, loans, train

from schemas.errors import InputError
from tasks.operations import scoring
from tasks.tracking.saved_model import SavedModel


def customers(rows=400, seed=0):
    return loans(rows, seed).assign(ref=[f"r{seed}-{row}" for row in range(rows)], branch=np.arange(rows) % 40)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save(train(customers(), group="branch", drop="noise"), tmp_path_factory.mktemp("binary") / "model")


@pytest.fixture(scope="module")
def by_task(saved, tmp_path_factory):
    models = {"regression": "ridge", "multiclass": "logistic"}
    folder = tmp_path_factory.mktemp("tasks")
    return {task: save(train(for_task(task), models=model), folder / task) for task, model in models.items()}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ROOT / "tests/released/format-1.tar.xz") as stored:
        stored.extractall(folder, filter="data")
    [model] = folder.glob("mlruns/artifacts/*/models/*/artifacts")
    return SavedModel("loans", 1, model), folder


@pytest.fixture
def small_chunks(monkeypatch):
    whole = scoring.read_chunks

    def chunks(settings, reading):
        for chunk in whole(settings, reading):
            yield from (chunk.iloc[start : start + 50] for start in range(0, len(chunk), 50))

    monkeypatch.setattr(scoring, "read_chunks", chunks)


def test_a_spelling_of_a_blank_is_no_truth(by_task):
    table = loans(60, seed=4).assign(status=lambda t: t["income"] + t["age"] / 2)
    spoilt = table.assign(status=table["status"].mask(table.index < 20, -999))
    result, _ = predict(by_task["regression"], spoilt, missing="-999")
    assert result.scores == pytest.approx(predict(by_task["regression"], table[20:])[0].scores)


def test_an_unknown_label_counts_as_wrong(saved):
    table = customers(100, seed=1)
    table.loc[:29, "status"], table.loc[30:34, "status"] = "fraud", "NA"
    result, rows = predict(saved, table)
    labelled = table["status"] != "NA"
    assert result.scores["accuracy"] == pytest.approx((rows["prediction"] == table["status"])[labelled].mean())
    assert result.scores["roc_auc"] == pytest.approx(
        sk.roc_auc_score(table["status"][35:] == "bad", rows["probability_bad"][35:])
    )
    [finding] = [finding for finding in result.findings if finding.code == "unknown_label"]
    assert "30 rows: 'fraud'" in finding.message


def test_only_unknown_labels_score_nothing_right(by_task):
    result, _ = predict(by_task["multiclass"], loans(20, seed=1))
    assert result.scores["accuracy"] == 0 and "log_loss" not in result.scores


def with_words(rows):
    table = customers(400, seed=1).astype({"age": str})
    table.loc[rows, "age"] = "old"
    return table


def test_the_share_of_unreadable_cells_is_taken_of_the_whole_file(saved, small_chunks, tmp_path):
    result, rows = predict(saved, with_words(range(20)))
    assert "bad_value" in codes(result.findings) and rows["prediction"].notna().all()
    with pytest.raises(InputError, match="'age' must be a number, which fails in 160 rows"):
        predict(saved, with_words(range(240, 400)), out=tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_rows_are_set_aside_from_the_first_chunk_on_where_the_last_tips_the_share(saved, small_chunks, tmp_path):
    broken = [3, *range(310, 400)]
    result, _ = predict(saved, with_words(broken), bad_rows="set_aside", out=tmp_path / "out.csv")
    rows = pd.read_csv(tmp_path / "out.csv")
    assert (result.rows, len(rows), rows.index[rows["prediction"].isna()].tolist()) == (400, 400, broken)
    assert "bad_rows" in codes(result.findings) and "bad_value" not in codes(result.findings)


def test_identifiers_the_group_and_named_columns_are_carried(saved):
    table = customers(30, seed=1).assign(prediction="theirs")
    _, rows = predict(saved, table, carry=["Noise", "prediction", "ref"])
    assert list(rows)[:5] == ["ref", "branch", "noise", "prediction (input)", "prediction"]
    assert rows["noise"].tolist() == table["noise"].tolist()
    assert list(predict(saved, table.drop(columns=["branch", "ref"]))[1])[0] == "prediction"
    with pytest.raises(InputError, match="--carry: 'nois'. Did you mean 'noise'"):
        predict(saved, table, carry="nois")


def test_a_formula_in_a_name_level_label_or_identifier_is_guarded_in_csv_alone(tmp_path):
    def hostile(seed):
        table = customers(200, seed).replace({"Paris": "=cmd()", "bad": "@bad"}).rename(columns={"age": "+age"})
        return table.assign(ref="=" + table["ref"]).drop(columns="branch")

    model, table = save(train(hostile(0), folds=2), tmp_path / "model"), hostile(1)
    result, _ = predict(model, table, explain=4, out=tmp_path / "out.csv")
    cells = set(pd.read_csv(tmp_path / "out.csv", dtype=str).to_numpy().ravel())
    assert {"'=cmd()", "'@bad", "'+age", "'=r1-0"} <= cells and not [cell for cell in cells if cell[0] in "=@+"]
    assert "formula" in codes(result.findings)
    predict(model, table, explain=4, out=tmp_path / "out.parquet")
    for rows in (pd.read_parquet(tmp_path / "out.parquet"), predict(model, table, explain=4)[1]):
        assert {"=cmd()", "@bad", "+age", "=r1-0"} <= set(rows.to_numpy().ravel())


def test_a_batch_of_one_level_is_scored_as_among_the_others(saved):
    table = customers(60, seed=1)
    paris = table["city"] == "Paris"
    alone, among = predict(saved, table[paris])[1], predict(saved, table)[1][paris]
    pd.testing.assert_frame_equal(alone.set_axis(among.index), among)


def test_a_forecast_comes_back_with_its_dates():
    table = for_task("regression").assign(day=pd.date_range("2024-01-01", periods=240))
    assert train(table, models="ridge", time="day").model.predict(table)["day"].equals(table["day"])


def test_the_top_rows_are_those_of_the_whole_file_through_every_interface(saved, small_chunks):
    table = customers(400, seed=1)
    every = predict(saved, table)[1].sort_values("probability_bad", ascending=False, kind="stable")
    result, top = predict(saved, table, top=7, carry="noise")
    assert (result.rows, result.scores) == (7, predict(saved, table)[0].scores)
    assert (top["ref"].tolist(), top["row"].tolist()) == (every["ref"][:7].tolist(), (every.index[:7] + 1).tolist())
    params = {"top": 7, "carry": ["noise"]}
    for other in (
        served(saved, {"dataframe_records": records(table), "params": params}),
        pyfunc(saved).predict(table, params),
    ):
        pd.testing.assert_frame_equal(other.set_axis(top.index), top, check_dtype=False)


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_the_top_of_other_tasks_is_the_largest_number_or_the_surest_class(by_task, task):
    heights = predict(by_task[task], loans(50))[1].select_dtypes("number").max(axis=1)
    assert predict(by_task[task], loans(50), top=5)[1].index.tolist() == heights.nlargest(5).index.tolist()
    assert len(predict(by_task[task], loans(50), top=99)[1]) == 50


def test_the_memory_of_a_top_list_does_not_grow_with_the_file(saved, monkeypatch):
    table = customers(2_000, seed=1).drop(columns="status")

    def peak(chunks):
        parts = (table.set_axis(table.index + 2_000 * number).copy() for number in range(chunks))
        monkeypatch.setattr(scoring, "read_chunks", lambda *_: parts)
        tracemalloc.start()
        predict(saved, table, top=10)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(3) * 1.5 > peak(20)


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 0.2},
        {"threshold": "f1"},
        {"threshold": "recall>=0.9"},
        {"threshold": "precision>=0.8"},
        {"threshold": "specificity>=0.95"},
        {"cost_miss": 5},
    ],
    ids=str,
)
def test_a_threshold_at_scoring_decides_as_a_run_with_it_would(saved, options):
    table = customers(600, seed=1)
    retrained = train(customers(), group="branch", drop="noise", **options).model.predict(table)["prediction"]
    assert predict(saved, table, **options)[1]["prediction"].tolist() == retrained.tolist()
    assert retrained.tolist() != predict(saved, table)[1]["prediction"].tolist()


def test_the_cost_rule_uses_the_costs_of_the_run_or_asks_for_them(saved):
    model, table = train(loans(), threshold=0.5, cost_miss=4).model, loans(200, seed=1)
    rows = model.predict(table, {"threshold": "cost"})
    assert (rows["prediction"] == "bad").equals(rows["probability_bad"] >= 0.2)
    with pytest.raises(InputError, match="needs --cost-miss"):
        predict(saved, table, threshold="cost")


def test_other_tasks_take_a_cost_matrix_or_refuse_a_threshold(by_task):
    costly = {"top": {"low": 1e9, "mid": 1e9}}
    usual, careful = (predict(by_task["multiclass"], loans(200), cost_matrix=costs)[1] for costs in ({}, costly))
    assert (careful["prediction"] == "top").sum() > (usual["prediction"] == "top").sum()
    for model in by_task.values():
        with pytest.raises(InputError, match="threshold"):
            predict(model, loans(5), threshold=0.3)


def test_a_released_model_is_served_and_listed_and_asks_for_retraining_for_the_rest(released):
    old, folder = released
    then = pd.read_csv(folder / "then.csv")
    rows = served(old, (folder / "loans.csv").read_bytes())
    pd.testing.assert_frame_equal(rows, then[list(rows)])
    top = predict(old, folder / "loans.csv", top=3, carry="city")[1]
    assert top["probability_bad"].tolist() == pytest.approx(then["probability_bad"].nlargest(3).tolist())
    for lacking in ({"threshold": "f1"}, {"explain": 2}, {"interval": 0.9}):
        with pytest.raises(InputError, match="earlier release, and needs retraining"):
            predict(old, folder / "loans.csv", **lacking)


def test_the_server_takes_each_form_of_mlflows_protocol_and_names_its_version(saved):
    table = loans(6, seed=1).drop(columns="status")
    expected = predict(saved, table)[1]
    for body in (
        [{"dataframe_records": records(table)}],
        [{"dataframe_split": table.to_dict("split")}],
        [{"instances": records(table)}],
        [{"inputs": table.to_dict("list")}],
        [table.to_csv(index=False).encode("cp1252"), "text/csv; charset=windows-1252"],
        [table.to_parquet(), "application/vnd.apache.parquet"],
    ):
        pd.testing.assert_frame_equal(served(saved, *body), expected)
    answer = post(saved, {"inputs": records(table.assign(city="Rome"))[0]}).json()
    assert (answer["name"], answer["version"], codes(answer["findings"])) == ("loans", 3, ["unseen_category"])
    assert [ask(saved, "GET", path).status_code for path in ("/ping", "/health", "/version")] == [200] * 3


def test_the_server_takes_options_from_the_address(saved):
    body = "income;age;city;a;b\n1.250;-1;Paris;x;y\n"
    rows = served(saved, body, decimal=",", missing="-1", carry=["a", "b"], threshold="0")
    expected = predict(saved, pd.DataFrame({"income": [1250], "age": [np.nan], "city": ["Paris"]}))[1]
    assert rows.iloc[0].tolist()[:3] == ["x", "y", "bad"]
    assert rows["probability_bad"].equals(expected["probability_bad"])


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        (["{", "application/json"], 400, "not valid JSON"),
        ([{"rows": []}], 400, "exactly one of"),
        ([{"inputs": [[1, 2]]}], 400, ""),
        ([{"inputs": [{"age": 3}], "params": 3}], 400, "params must be an object"),
        ([{"inputs": [{"age": 3}], "params": {"out": "x.csv"}}], 400, "Unknown option 'out'"),
        ([{"inputs": [{"age": 3}], "params": {"top": 0}}], 400, "'top'"),
        (["age,city\n30,Paris\n"], 400, "lacks 'income'"),
        (["income,age,city\n" + "50,30,Paris\n" * 9 + "50,3o,Paris\n"], 400, "row 10: '3o'"),
        (["a,b", "text/plain"], 415, "Content-Type"),
    ],
)
def test_the_server_names_what_is_wrong_with_a_request(saved, request_, status, words):
    answer = post(saved, *request_)
    assert (answer.status_code, words in answer.json()["message"]) == (status, True), answer.text
