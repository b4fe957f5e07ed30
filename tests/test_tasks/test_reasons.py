"""Reasons for each row, against effects that are known because the data was made with them."""

import numpy as np
import pandas as pd
import pytest
from scoring_support import predict, pyfunc, records, save, served
from support import codes, for_task, loans, train

from schemas.errors import InputError
from tasks.model.explanation import explainer, surrogate


@pytest.fixture(autouse=True)
def fewer_examples(monkeypatch):
    monkeypatch.setattr(surrogate, "_EXAMPLES", 8_000)


def effects(model, table):
    scorer = model.scorer()
    return scorer.explain(table, scorer.score(table))


def test_a_linear_models_effects_are_its_terms():
    table = loans(500).assign(status=lambda t: 2 * t["income"] - t["age"] + 30 * (t["city"] == "Paris"))
    found = effects(train(table, models="linear", test_size=0).model, table)
    terms = {"income": 2 * table["income"], "age": -table["age"], "noise": 0.0, "city": 30 * (table["city"] == "Paris")}
    expected = pd.DataFrame(terms) - pd.DataFrame(terms).mean()
    pd.testing.assert_frame_equal(found, expected.assign(base=table["status"].mean()), atol=1e-3)


def curved(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(-1, 1, (rows, 5)), columns=["bend", "step", "left", "right", "noise"])
    shop = random.integers(0, 60, rows)
    product = 2 * table["left"] * table["right"]  # of independent columns about zero: half is each one's
    terms = {
        "bend": 3 * (table["bend"] ** 2 - 1 / 3),
        "step": np.sign(table["step"]),
        "left": product,
        "right": product,
        "noise": 0 * product,
        "shop": np.where(shop % 2, 0.8, -0.8),
    }
    terms = pd.DataFrame(terms)
    return table.assign(shop=[f"shop {number}" for number in shop], status=terms.sum(axis=1)), terms


def test_curves_steps_products_and_many_levels_are_recovered():
    run = train(curved(2_000, 0)[0], models="lightgbm", folds=2)
    table, terms = curved(200, 1)
    found = effects(run.model, table)
    np.testing.assert_allclose(found.sum(axis=1), run.model.predict(table)["prediction"], atol=1e-9)
    assert (
        found[list(terms)] - terms
    ).abs().mean().max() < 0.2  # a real effect averages 0.5 to 1, and the model errs too
    assert found["noise"].abs().mean() < 0.06
    alone = pd.concat([effects(run.model, table[row : row + 1]) for row in (0, 7, 199)])
    pd.testing.assert_frame_equal(alone, found.loc[alone.index], atol=1e-6)


@pytest.mark.parametrize("model", ["logistic", "lightgbm"])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_effects_add_up_to_the_probability_of_the_positive_or_the_predicted_class(task, model):
    fitted, table = train(for_task(task), models=model).model, loans(60, seed=1)
    found, rows = effects(fitted, table), fitted.predict(table)
    wanted = rows["probability_bad"] if task == "binary" else rows.filter(like="probability").max(axis=1)
    np.testing.assert_allclose(found.sum(axis=1), wanted, atol=1e-9)
    assert found["income"].abs().mean() > 2 * found["noise"].abs().mean()  # on 240 rows, trees do use the noise


def test_text_and_dates_are_one_reason_each():
    random = np.random.default_rng(0)
    words = np.array([f"word{letter}{other}" for letter in "abcdef" for other in "abcdef"])
    angry, days = (
        random.random(500) < 0.5,
        pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 200, 500), "D"),
    )
    notes = [" ".join([*random.choice(words, 5), "awful" if cross else "lovely"]) for cross in angry]
    table = pd.DataFrame({"note": notes, "day": days, "base": random.normal(size=500)})
    model = train(
        table.assign(status=10.0 * angry + 4.5 * (days.day_of_week > 4) + table["base"] / 9), models="tree", folds=2
    ).model
    found = effects(model, table)
    assert list(found) == ["note", "day", "base (input)", "base"]
    assert np.corrcoef(found["note"], angry)[0, 1] > 0.98
    assert np.corrcoef(found["day"], days.day_of_week > 4)[0, 1] > 0.9


def test_of_very_many_columns_the_influential_ones_are_explained(monkeypatch):
    monkeypatch.setattr(explainer, "_MOST_COLUMNS", 3)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 12))).add_prefix("x")
    found = effects(train(table.assign(status=table["x2"] - table["x11"]), models="linear").model, table)
    assert found["x11"].corr(table["x11"]) < -0.999 and (found == 0).all().sum() == 9


def test_the_background_keeps_each_columns_values_and_their_ties_but_not_the_rows():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 8))).add_prefix("x")
    table["x1"] = table["x0"] + table["x1"] / 5
    kept = train(
        table.assign(status=table["x2"] + table["x3"] ** 2), models="linear", test_size=0
    ).model.background.values
    np.testing.assert_array_equal(np.sort(kept, axis=0), np.sort(table, axis=0))
    assert np.corrcoef(kept[:, 0], kept[:, 1])[0, 1] > 0.6
    assert not set(map(tuple, kept)) & set(map(tuple, table.to_numpy()))


def test_reasons_that_the_approximation_cannot_give_are_said_to_be_rough(monkeypatch):
    monkeypatch.setattr(surrogate, "_EXAMPLES", 30)
    table = curved(300, 0)[0]
    scorer = train(table, models="knn", folds=2).model.scorer()
    scorer.explain(table, scorer.score(table))
    assert "rough_reasons" in codes(scorer.findings())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save(train(loans()), tmp_path_factory.mktemp("reasons") / "model")


def test_every_interface_gives_the_strongest_reasons_first_with_their_cells(saved, tmp_path):
    table = loans(30, seed=1)
    rows, found = predict(saved, table, explain=2)[1], effects(saved.model, table).drop(columns="base")
    assert list(rows)[3:] == ["reason_1", "value_1", "effect_1", "reason_2", "value_2", "effect_2"]
    for row in table.index:
        for rank, name in enumerate(found.loc[row].abs().nlargest(2).index, 1):
            told = rows.loc[row, [f"reason_{rank}", f"value_{rank}", f"effect_{rank}"]]
            assert told.tolist() == [name, table.loc[row, name], found.loc[row, name]]
    pd.testing.assert_frame_equal(pyfunc(saved).predict(table, {"explain": 2}), rows)
    pd.testing.assert_frame_equal(served(saved, {"inputs": records(table), "params": {"explain": 2}}), rows)
    top = predict(saved, table, explain=2, top=4)[1]
    pd.testing.assert_frame_equal(top.drop(columns="row"), rows.loc[top.index])
    for name, reader in (("o.csv", pd.read_csv), ("o.parquet", pd.read_parquet)):
        predict(saved, table, explain=99, out=tmp_path / name)
        assert (written := reader(tmp_path / name))["reason_1"].equals(rows["reason_1"])
        assert list(written)[-1] == "effect_4"


def test_a_row_that_is_set_aside_has_no_reasons(saved):
    rows = predict(saved, loans(3).assign(age=["30", "old", "41"]), explain=1, bad_rows="set_aside")[1]
    assert rows.isna().sum(axis=1).tolist() == [0, 6, 0]
    assert predict(saved, loans(1).assign(age="old"), explain=1, bad_rows="set_aside")[1].isna().all(axis=None)
    with pytest.raises(InputError, match="'explain'"):
        predict(saved, loans(3), explain=0)
