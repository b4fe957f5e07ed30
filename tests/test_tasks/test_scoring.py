import numpy as np
import pandas as pd
import pytest
from support import codes, loans, train

from schemas.errors import InputError
from tasks.runtime.output import write_rows


def dated(rows=400, seed=0):
    table = loans(rows, seed)
    return table.assign(
        day=pd.date_range("2024-01-01", periods=rows, freq="h").floor("D").strftime("%d/%m/%Y"),
        zip=np.where(table["status"] == "bad", "007", ["010", "007"] * (rows // 2)),
    )


@pytest.fixture(scope="module")
def model():
    return train(dated(), models="logistic,lightgbm,svm", exhaustive=False, folds=3).model


def findings(model, table):
    scorer = model.scorer()
    assert scorer.score(table).notna().all(axis=None)
    return scorer.findings()


def test_the_order_of_columns_and_extra_ones_do_not_matter(model):
    table = dated(50, 1)
    other = table.iloc[:, ::-1].drop(columns="status").assign(extra=1).rename(columns={"income": "INCOME"})
    pd.testing.assert_frame_equal(model.predict(other), model.predict(table))


def test_a_row_alone_is_scored_as_in_the_batch_under_the_training_order_of_dates(model):
    table = dated(400, 1)
    alone = pd.concat([model.predict(table[row : row + 1]) for row in range(0, 400, 25)])
    pd.testing.assert_frame_equal(alone, model.predict(table)[::25], atol=1e-10, rtol=0)


def test_codes_that_pandas_made_numbers_are_still_known(model):
    table = dated(50, 1)
    pd.testing.assert_frame_equal(model.predict(table.astype({"zip": float})), model.predict(table))


def test_dates_in_the_other_order_are_refused(model):
    with pytest.raises(InputError, match="--date-order mdy"):
        model.predict(dated(2).assign(day="01/31/2024"))


def test_new_levels_and_new_blanks_are_scored_and_counted(model):
    table = dated(200, 1).astype({"age": float})
    table.loc[:2, "city"], table.loc[:1, "age"] = "Rome", np.nan
    found = {finding.code: finding for finding in findings(model, table)}
    assert "3 rows: 'Rome'" in found["unseen_category"].message
    assert (found["new_blanks"].column, "2 rows" in found["new_blanks"].message) == ("age", True)


def test_a_needed_column_is_named(model):
    with pytest.raises(InputError, match="lacks 'age'"):
        model.predict(dated().drop(columns="age"))


@pytest.mark.parametrize("rows", [10, 2000])
@pytest.mark.parametrize("change", [lambda cells: cells * 1000, lambda cells: cells * np.nan])
def test_an_empty_or_rescaled_column_is_drift(model, change, rows):
    found = findings(model, dated(rows, 1).assign(income=lambda t: change(t["income"])))
    assert [finding.column for finding in found if finding.code == "drift"] == ["income"]


def test_a_shift_of_a_standard_deviation_or_of_levels_is_drift(model):
    found = findings(model, dated(2000, 1).assign(income=lambda t: t["income"] + 10, city="Paris"))
    assert [finding.column for finding in found if finding.code == "drift"] == ["income", "city"]


@pytest.mark.parametrize("rows", [2, 30, 100_000])
def test_an_ordinary_file_raises_no_alarm(model, rows):
    assert findings(model, dated(rows, 2)) == []


def test_a_typo_is_a_finding_but_a_column_of_words_is_a_breach(model):
    table = dated(50).astype({"age": object})
    table.loc[3, "age"] = "4o"
    assert "bad_value" in codes(findings(model, table))
    with pytest.raises(InputError, match="'age' must be a number"):
        model.predict(table.assign(age="old"))


def test_formulas_get_an_apostrophe_in_csv_and_none_in_parquet(tmp_path):
    frame = pd.DataFrame({"=name": ["=cmd()", "@x", "+cmd", "-2+3", "-1.5", "+1", "-", "a=b"]})
    assert write_rows(tmp_path / "o.csv", [frame]) == 4
    assert (tmp_path / "o.csv").read_text().split() == [
        "'=name",
        "'=cmd()",
        "'@x",
        "'+cmd",
        "'-2+3",
        "-1.5",
        "+1",
        "-",
        "a=b",
    ]
    write_rows(tmp_path / "o.parquet", [frame])
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "o.parquet"), frame)


def test_output_is_whole_or_absent(tmp_path):
    def chunks():
        yield loans(5)
        raise InputError("half-way")

    (tmp_path / "o.csv").write_text("before")
    with pytest.raises(InputError):
        write_rows(tmp_path / "o.csv", chunks())
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("o.csv", "before")]
