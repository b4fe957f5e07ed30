"""`--interval`: ranges and sets of classes, judged on fresh rows of known distributions."""

import numpy as np
import pandas as pd
import pytest
from scoring_support import predict, pyfunc, records, save, served
from support import for_task, train

from schemas.errors import InputError
from tasks.model.ranges import spelt_sets


def demand(rows, seed):
    """Errors are skewed upwards, and four times as large in one shop, which the prediction itself does not show."""
    random = np.random.default_rng(seed)
    size, shop = random.uniform(0, 10, rows), random.choice(["calm", "wild"], rows)
    error = (random.exponential(size=rows) - 1) * np.where(shop == "wild", 4, 1)
    return pd.DataFrame({"size": size, "shop": shop, "status": 20 + 3 * size + error})


def ranges(model, rows, share):
    scored = model.predict(rows, {"interval": share})
    return scored.assign(held=rows["status"].between(scored["lower"], scored["upper"]))


@pytest.fixture(scope="module")
def run():
    return train(demand(3_000, 0), models="ridge")


@pytest.mark.parametrize("share", [0.5, 0.9, 0.99])
def test_a_range_holds_as_often_as_asked(run, share):
    held = ranges(run.model, demand(10_000, 1), share)["held"].mean()
    assert held == pytest.approx(share, abs=0.08 * np.sqrt(share * (1 - share)))


def test_a_range_follows_the_size_and_the_skew_of_the_errors(run):
    new = demand(10_000, 1)
    scored = ranges(run.model, new, 0.9)
    by_shop = scored.groupby(new["shop"]).mean()
    widths = by_shop["upper"] - by_shop["lower"]
    assert 3 < widths["wild"] / widths["calm"] < 5 and by_shop["held"].min() > 0.86
    assert (by_shop["upper"] - by_shop["prediction"] > 1.5 * (by_shop["prediction"] - by_shop["lower"])).all()


def test_the_verdict_gives_the_coverage_of_the_test_rows(run):
    scored = ranges(run.model, run.data.frame.iloc[run.split.test], 0.9)
    assert run.coverage.held == pytest.approx(scored["held"].mean())
    assert run.coverage.size == pytest.approx((scored["upper"] - scored["lower"]).mean())
    assert f"held the true value on {scored['held'].mean():.0%} of the test rows" in " ".join(run.verdict)


def test_a_count_has_no_range_below_zero():
    size = np.random.default_rng(0).uniform(0, 3, 400)
    table = pd.DataFrame({"size": size, "status": np.random.default_rng(1).poisson(size**2)})
    assert ranges(train(table, models="ridge", task="regression").model, table, 0.95)["lower"].min() == 0


def test_a_refit_keeps_its_ranges_though_later_rows_bring_new_levels():
    table = demand(2_000, 0).assign(day=np.arange(2_000))
    table.loc[1_900:, "shop"] = "brand new"  # sorts first, and so shifts the other levels' codes
    run, new = train(table, models="ridge", time="day"), demand(4_000, 1)
    assert run.refitted and ranges(run.model, new, 0.9).groupby(new["shop"])["held"].mean().min() > 0.84


def test_weights_say_which_rows_the_share_is_of():
    table = demand(2_000, 0)
    table["worth"] = np.where(table["shop"] == "wild", 20, 1)
    model, new = train(table, models="ridge", weight="worth", drop="shop").model, demand(4_000, 1)
    assert ranges(model, new[new["shop"] == "wild"], 0.9)["held"].mean() > 0.85


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_set_holds_the_true_class_as_often_as_asked(task):
    table = for_task(task, 6_000).drop(columns="age")
    model, new = train(table.head(2_000)).model, table.tail(4_000)
    for share in (0.9, 0.98):
        scored = model.predict(new, {"interval": share})
        sets = scored["classes"].str.split("|")
        held = np.mean([truth in classes for truth, classes in zip(new["status"], sets, strict=True)])
        assert held == pytest.approx(share, abs=0.08 * np.sqrt(share * (1 - share)))
        assert all(label in classes for label, classes in zip(scored["prediction"], sets, strict=True))


def test_a_bar_inside_a_label_is_escaped():
    assert spelt_sets(np.array([[True, True, False]]), np.array([[0.3, 0.6, 0.1]]), ["a|b", "c", "d"]) == ["c|a\\|b"]


def test_a_share_beyond_the_rows_is_refused():
    table = demand(100, 0)
    with pytest.raises(InputError, match=r"80 out-of-fold rows.*at most 0\.975"):
        ranges(train(table, models="ridge").model, table, 0.99)


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_a_blend_gives_one_range_in_every_interface_and_batch(task, tmp_path):
    models = "knn,ridge" if task == "regression" else "knn,logistic"
    saved = save(train(for_task(task, 300), models=models, exhaustive=False, repeats=1), tmp_path / "model")
    new, names = for_task(task, 20).drop(columns="status"), ["lower", "upper"] if task == "regression" else ["classes"]
    expected = predict(saved, new, interval=0.95)[1][names]
    for rows in (
        pyfunc(saved).predict(new, params={"interval": 0.95}),
        served(saved, {"dataframe_records": records(new)}, interval="0.95"),
        predict(saved, new.head(1), interval=0.95)[1],
    ):
        pd.testing.assert_frame_equal(rows[names], expected.head(len(rows)))
    aside = predict(saved, new.head(2).assign(age=["30", "old"]), interval=0.95, bad_rows="set_aside")[1]
    assert aside[names[0]].isna().tolist() == [False, True]
