"""One row, one answer: whatever the file's format, the batch or the interface."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scoring_support import post, predict, pyfunc, save
from support import codes, train

import foldwise
from schemas.errors import InputError


def parcels(rows, seed):
    """Three decimals and four digits, since `2.125` and `4,500` can each be read in two ways."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "weight": random.integers(8, 72, rows) / 8,
            "income": random.integers(900, 9_000, rows),
            "span": random.integers(10, 400, rows) / 4,
            "sent": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 360, rows), "D"),
            "paid": random.random(rows) < 0.5,
            "garage": random.choice(["None", "Single", "Double"], rows),
            "region": random.choice(["NA", "EU", "AS"], rows),
            "zip": random.choice(["00700", "90210", "01234"], rows),
        }
    )
    fee = 3 * table["weight"] + table["income"] / 300 + table["span"] / 5 + table["sent"].dt.month + 4 * table["paid"]
    levels = (table["garage"] == "None") * 5 + (table["region"] == "NA") * 6 + (table["zip"] == "00700") * 7
    return table.assign(status=(fee + levels + random.normal(size=rows)).round(2))


def with_units(table, decimal="."):
    return table.assign(span=[f"{span} km".replace(".", decimal) for span in table["span"]])


def as_csv(table, decimal, grouped, dates):
    text = with_units(table, decimal).assign(sent=table["sent"].dt.strftime(dates))
    if grouped:
        text["income"] = [f"{income:,}".replace(",", "." if decimal == "," else ",") for income in table["income"]]
    return text.to_csv(index=False, sep=";" if decimal == "," else ",", decimal=decimal).encode()


def as_excel(table):
    with_units(table).to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


# Each format's bytes, the decimal mark that settles any doubt, and the type under which the server takes it.
FORMATS = {
    "english.csv": (lambda table: as_csv(table, ".", False, "%Y-%m-%d"), ".", "text/csv"),
    "english_grouped.csv": (lambda table: as_csv(table, ".", True, "%d %b %Y"), ".", "text/csv"),
    "german.csv": (lambda table: as_csv(table, ",", True, "%d.%m.%Y"), ",", "text/csv"),
    "flags.csv": (lambda table: as_csv(table.astype({"paid": int}), ",", False, "%d/%m/%Y"), ",", "text/csv"),
    "rows.xlsx": (as_excel, None, None),
    "rows.json": (
        lambda t: with_units(t).to_json(orient="records", date_format="iso").encode(),
        None,
        "application/json",
    ),
    "rows.parquet": (lambda table: with_units(table).to_parquet(), None, "application/vnd.apache.parquet"),
}


@pytest.fixture(scope="module", params=["german.csv", "rows.parquet"])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one_answer")
    (folder / request.param).write_bytes(FORMATS[request.param][0](parcels(300, 0)))
    saved = save(train(folder / request.param, models="ridge", folds=2), folder / "model")
    assert saved.model.inputs == list(parcels(1, 0))[:-1]
    return saved, foldwise.load(saved.folder), pyfunc(saved), folder


def interfaces(trained, table, name):
    """Each way to score the table in that format, as a function of the options."""
    saved, loaded, plain, folder = trained
    write, decimal, content_type = FORMATS[name]
    (path := folder / f"new_{name}").write_bytes(body := write(table))

    def command(options):
        predict(saved, path, out=folder / "out.csv", **options)
        return pd.read_csv(folder / "out.csv")

    def server(options):
        wrapped = b'{"dataframe_records": %s}' % body if name.endswith(".json") else body
        answer = post(saved, wrapped, content_type, **options)
        if answer.status_code == 400:
            raise InputError(answer.json()["message"])
        return pd.DataFrame(answer.json()["predictions"])

    def frame():
        if name.endswith(".csv"):
            return pd.read_csv(path, sep=";" if decimal == "," else ",", dtype=str, keep_default_na=False)
        return pd.DataFrame(json.loads(body)) if name.endswith(".json") else with_units(table)

    return [
        command,
        lambda options: loaded.predict(path, **options),
        lambda options: loaded.predict(frame(), **options),
        lambda options: plain.predict(frame(), options),
        *([server] if content_type else []),
    ]


@pytest.mark.parametrize(("seed", "name"), list(enumerate(FORMATS, 1)))
def test_a_row_has_one_answer_or_a_refusal_that_an_option_lifts(trained, seed, name):
    table, row = parcels(8, seed).drop(columns="status"), seed % 8
    table.loc[row, "weight"], table.loc[row, "income"] = 2.125, 4_500
    with warnings.catch_warnings(action="ignore"):
        expected = trained[1].predict(table)["prediction"]
        for rows in (table, table[row : row + 1]):
            for score in interfaces(trained, rows, name):
                try:
                    answer = score({})
                except ValueError as refusal:
                    assert name.endswith(".csv") and ("--decimal" in str(refusal) or "--date-order" in str(refusal))
                    answer = score({"decimal": FORMATS[name][1], "date_order": "dmy"})
                np.testing.assert_allclose(answer["prediction"], expected[rows.index], rtol=1e-9)


def test_the_answers_that_agree_are_also_right(trained):
    result, _ = predict(trained[0], with_units(parcels(200, 1)))
    assert result.scores["rmse"] < 1.3 and not result.findings


@pytest.mark.parametrize("name", ["english.csv", "german.csv", "rows.xlsx", "rows.json", "rows.parquet"])
def test_a_blank_row_keeps_its_place(trained, name):
    table, (saved, *_, folder) = parcels(5, 1), trained
    whole = with_units(table).assign(sent=table["sent"].dt.strftime("%Y-%m-%d")).astype(object)
    gapped, path = whole.where(whole.index.to_series() != 2, None, axis=0), folder / f"gap_{name}"
    if name.endswith(".csv"):
        gapped.to_csv(path, index=False, sep=";" if name == "german.csv" else ",")
    elif name.endswith(".json"):
        path.write_text(json.dumps([row if row["zip"] else {} for row in gapped.to_dict("records")]))
    else:
        (gapped.to_excel if name.endswith(".xlsx") else gapped.to_parquet)(path, index=False)
    rows = predict(saved, path, decimal=".")[1]["prediction"]
    assert len(rows) == 5
    np.testing.assert_allclose(rows.drop(2), predict(saved, table)[1]["prediction"].drop(2))


def test_no_rows_give_no_predictions_through_every_interface(trained):
    saved, loaded, plain, folder = trained
    none, options = parcels(3, 1)[:0], {"explain": 1, "top": 3}
    for name, reader in (("none.csv", pd.read_csv), ("none.parquet", pd.read_parquet)):
        result, _ = predict(saved, none.to_csv(index=False).encode(), out=folder / name)
        assert (result.rows, result.scores, list(reader(folder / name))) == (0, {}, ["prediction"])
    for answer in (loaded.predict(none, **options), plain.predict(none, options), loaded.explain(none)):
        assert answer.empty and len(answer.columns) > 4
    assert post(saved, {"dataframe_records": []}).json()["predictions"] == []


def test_a_doubtful_target_costs_the_scores_and_not_the_predictions(tmp_path):
    table = parcels(100, 0)[["weight", "status"]]
    saved = save(train(table.assign(status=table["status"] * 20), models="ridge", folds=2), tmp_path / "model")
    result, rows = predict(saved, b"weight;status\n2,5;1,250\n3;1,750\n")
    assert (len(rows), result.scores) == (2, {}) and "--decimal" in result.findings[-1].message
    assert "missing_target" in codes(result.findings)
    assert predict(saved, b"weight;status\n2,5;1,250\n3;1,750\n", decimal=",")[0].scores
