import numpy as np
import pandas as pd
import pytest
from support import codes, for_task, loans, train

import foldwise
from schemas.errors import InputError

RANDOM = np.random.default_rng(1)


def used(result):
    return [column.name for column in result.columns if column.used]


@pytest.fixture(scope="module")
def plain():
    return train(loans())


@pytest.mark.parametrize("labels", [(True, False), (1, 0), (1, -1), (2.0, 1.0), (1.0, 2.0), ("a", "b")])
def test_any_spelling_of_the_target_gives_the_same_metrics_and_its_own_labels(tmp_path, plain, labels):
    table = loans()
    table.assign(status=np.where(table["status"] == "bad", *labels)).to_csv(tmp_path / "t.csv", index=False)
    run = train(tmp_path / "t.csv")
    assert run.test.scores == pytest.approx(plain.test.scores)
    scored = run.model.predict(table)
    assert (
        scored["prediction"].tolist() == np.where(plain.model.predict(table)["prediction"] == "bad", *labels).tolist()
    )
    assert scored["prediction"].dtype == pd.read_csv(tmp_path / "t.csv")["status"].dtype
    assert f"probability_{labels[0]}" in scored


def test_joined_targets_make_one_label():
    run = train(loans(), ["status", "city"])
    assert "bad/Paris" in run.data.target.labels
    assert run.data.target.task == "multiclass"


def test_blank_and_infinite_targets_are_set_aside_and_counted():
    table = for_task("regression")
    table.loc[:2, "status"] = [np.nan, np.inf, -np.inf]
    run = train(table, models="linear")
    assert len(run.data.y) == len(table) - 3
    assert "3 rows" in next(finding.message for finding in run.data.findings if finding.code == "missing_target")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (loans().assign(status="good"), "only one class.*At least 2"),
        (loans(6), "at least 10"),
        (loans(50).assign(status=["bad"] + ["good"] * 49), "2 rows each"),
        (loans(3000).assign(status=[f"c{n % 1001}" for n in range(3000)]), "limit is 1,000"),
    ],
)
def test_a_target_that_cannot_be_learnt_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        train(table)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("n", np.arange(400)),
        ("n", RANDOM.permutation(400) * 10 + 5000),
        ("n", np.cumsum(RANDOM.integers(1, 50, 400))),
        ("CustomerID", RANDOM.choice(10**7, 400, replace=False)),
        ("ref", [f"K-{n:x}" for n in RANDOM.choice(10**7, 400, replace=False)]),
        ("index", np.arange(400) % 50),
    ],
)
def test_an_identifier_is_left_out_and_changes_nothing(plain, name, cells):
    run = train(loans().assign(**{name: cells}))
    assert codes(run.data.findings, name) == ["identifier"]
    assert run.winner.folds == plain.winner.folds


@pytest.mark.parametrize("cells", [RANDOM.choice(10**6, 400, replace=False), np.arange(400) % 24])
def test_a_measurement_is_used_though_its_values_differ_or_cycle(cells):
    assert "cents" in used(foldwise.check(loans().assign(cents=cells), "status"))


@pytest.mark.parametrize(
    ("task", "copy"),
    [
        ("binary", lambda y: y),
        ("binary", lambda y: (y == "bad") * 7),
        ("multiclass", lambda y: y.str[:1]),
        ("regression", lambda y: np.log(y)),
    ],
)
def test_a_copy_of_the_target_is_used_only_if_kept(task, copy):
    table = for_task(task).assign(outcome=lambda t: copy(t["status"]))
    result = foldwise.check(table, "status")
    assert codes(result.findings, "outcome") == ["leak"]
    assert "outcome" not in used(result)
    assert "outcome" in used(foldwise.check(table, "status", keep="outcome"))


def test_a_near_perfect_column_is_used_and_pointed_out():
    result = foldwise.check("example:hypothyroid")
    assert codes(result.findings, "FTI") == ["suspicious"]
    assert "FTI" in used(result)
    assert "imbalance" in codes(result.findings)


def test_a_target_that_is_a_product_of_columns_is_pointed_out():
    table = loans().assign(status=lambda t: (t["income"] * t["age"]).round(1))
    assert "suspicious" in codes(foldwise.check(table, "status").findings)


def test_leaks_are_judged_without_the_test_rows(plain):
    table = loans()
    table["outcome"] = table["status"]
    table.loc[plain.split.test, "outcome"] = "good"
    from tasks.validation.leaks import audit_leaks

    run = train(table, keep="outcome")
    assert audit_leaks(run.data, plain.split.train, plain.settings).roles["outcome"] == "leak"


def test_tripled_rows_score_like_the_clean_file():
    table = loans().assign(n=np.arange(400))
    run = train(pd.concat([table] * 3), models="random_forest")
    assert {"duplicates", "identifier"} <= set(codes(run.data.findings))
    assert run.winner.folds == train(table, models="random_forest").winner.folds


def test_uneven_copies_never_straddle_a_split():
    table = loans(300).assign(status=RANDOM.choice(["a", "b"], 300)).sample(1200, replace=True, random_state=0)
    run = train(table, models="random_forest")
    assert len(run.data.y) == 1200
    assert not set(run.data.frame["noise"].iloc[run.split.train]) & set(run.data.frame["noise"].iloc[run.split.test])
    assert run.rows["random_forest"].mean < 0.62


@pytest.mark.parametrize("kind", ["mass", "few values"])
def test_natural_repeats_keep_the_folds_even_and_lose_no_row(kind):
    table = loans(1000)
    if kind == "mass":
        table.loc[:299] = table.loc[[0] * 300].to_numpy()
    else:
        table = table.assign(income=table["income"] > 50, age=table["age"] > 40).drop(columns="noise")
    run = train(table)
    sizes = [len(fold.valid) for fold in run.split.folds]
    assert len(run.split.train) + len(run.split.test) == 1000
    assert max(sizes) - min(sizes) <= 2


def contract(folder, text):
    (folder / "c.toml").write_text(text)
    return folder / "c.toml"


RULES = """
[columns]
age = {type = "numeric", min = 18, max = 99}
city = {type = "categorical", allowed = ["Paris", "Zürich", "São Paulo"], nullable = false}
noise = {type = "numeric", unique = true}
"""


def breaking(rows=60):
    table = loans(rows)
    table.loc[4, "age"], table.loc[7, "city"], table.loc[8, "city"], table.loc[10, "noise"] = (
        150,
        "Rome",
        None,
        table.loc[9, "noise"],
    )
    return table


def test_a_breach_stops_the_run_and_names_column_row_and_value(tmp_path):
    with pytest.raises(InputError) as error:
        train(breaking(), contract=contract(tmp_path, RULES))
    for words in (
        "'age' must be at most 99",
        "row 5: 150",
        "row 8: 'Rome'",
        "row 9: blank",
        "must be unique",
        "row 11",
    ):
        assert words in str(error.value)


def test_bad_rows_can_be_set_aside(tmp_path):
    run = train(breaking(), contract=contract(tmp_path, RULES), bad_rows="set_aside")
    assert run.data.set_aside["source_row"].tolist() == [5, 8, 9, 11]
    assert len(run.data.y) == 56
    assert run.model.predict(breaking())["prediction"].isna().to_numpy().nonzero()[0].tolist() == [4, 7, 8, 10]


def test_a_breach_in_every_row_is_told_briefly(tmp_path):
    with pytest.raises(InputError, match="fails in 200,000 rows") as error:
        train(loans(200_000), contract=contract(tmp_path, '[columns]\nage = {type = "numeric", max = 0}'))
    assert len(str(error.value)) < 400


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[columns]\nage = {type = "numeric", mni = 1}', "Did you mean 'min'"),
        ('[columns]\nheight = {type = "numeric"}', "lacks 'height'"),
        ('[columns]\ncity = {type = "numeric"}', "must be a number"),
        ("format = 99", "Upgrade Foldwise"),
    ],
)
def test_a_wrong_contract_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        train(loans(), contract=contract(tmp_path, text))
