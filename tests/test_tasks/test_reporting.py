"""What the report says, without drawing it."""

import numpy as np
import pandas as pd
import pytest
from report_support import with_partial_scores
from sklearn.metrics import roc_auc_score
from support import for_task, loans, stages, train

from schemas.errors import InputError
from tasks.evaluation.evaluation import assemble
from tasks.evaluation.leaderboard import rank
from tasks.reporting.behaviour import candidate_chart
from tasks.reporting.explanation import effect_columns, explain
from tasks.reporting.importance import measure_importance
from tasks.reporting.model_charts import model_charts_of
from tasks.reporting.pairs import spoken_pairs
from tasks.reporting.tree_rules import branches
from tasks.training.candidates import Candidate, Step
from tasks.training.naming import name_candidates


def fold_models(run):
    winner = run.leaderboard.winner
    return {fold: assemble(winner, run.training, pipelines) for fold, pipelines in enumerate(run.fitted.by_fold)}


def test_namesakes_are_named_by_what_sets_them_apart():
    def named(*settings):
        return name_candidates([Candidate(Step("lightgbm", one)) for one in settings])

    assert named({"num_leaves": 9}) == ["lightgbm"]
    assert named({}, {"extra_trees": True}, {"extra_trees": True, "rotations": 6}) == [
        "lightgbm",
        "lightgbm (extra_trees)",
        "lightgbm (rotations=6)",
    ]
    grid = named(*({"a": a, "b": b, "same": 0} for a in (1, 2) for b in (0.5, 3)))
    assert grid == [f"lightgbm (a={a}, b={b})" for a in (1, 2) for b in (0.5, 3)]
    assert len(set(named({"a": 1.0000001}, {"a": 1.0000002}))) == 2


@pytest.fixture(scope="module")
def raced():
    run = train(loans(600, rate=0.15), resamplers="none,smote", folds=4)
    return run, rank(with_partial_scores(run.search.trials, "logistic + smote"), run.scorer, run.fitter, run.settings)


def test_a_candidate_that_stopped_early_is_never_tied_and_has_every_metric(raced):
    run, leaderboard = raced
    stopped = leaderboard.entries[-1].row
    assert stopped.label == "logistic + smote" and run.rows[stopped.label].tied and not stopped.tied
    assert {"recall", "precision"} < stopped.metrics.keys()


def test_a_pair_is_scored_on_the_rows_that_both_have(raced):
    run, leaderboard = raced
    [pair] = spoken_pairs(leaderboard)
    truth = run.scorer.rows.y[run.scorer.folds[0].valid]
    for trial in run.search.trials:
        if trial.label != "baseline":
            expected = roc_auc_score(truth, trial.fits[0].predictions[:, 1])
            assert pair.metrics[trial.label]["roc_auc"] == pytest.approx(expected)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_the_area_of_a_roc_curve_is_the_logged_metric(task):
    run = train(for_task(task).assign(income=lambda t: t["income"].round(-1)))
    curves = candidate_chart(run.leaderboard.winner, run.fitter.labels).data.groupby("series")
    assert curves["area"].first().mean() == pytest.approx(run.winner.metrics["roc_auc"])
    assert np.mean([np.trapezoid(one["y"], one["x"]) for _, one in curves]) == pytest.approx(
        run.winner.metrics["roc_auc"], abs=0.002
    )


def test_importance_has_intervals_that_hold_on_new_rows_and_says_how_far_the_order_goes():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(3_000, 4)), columns=["strong", "twin", "other twin", "noise"])
    run = train(table.assign(status=table @ [3, 1, 1, 0] + random.normal(size=3_000)), models="linear")
    found = measure_importance(run.fitter, fold_models(run), 2_000)
    bars = found.table.set_index("label")
    fresh = pd.DataFrame(random.normal(size=(40_000, 4)), columns=table.columns)
    y = fresh @ [3, 1, 1, 0] + random.normal(size=len(fresh))

    def rmse(rows):
        features = run.fitter.featurizer.transform(rows)
        return np.sqrt(np.mean([(model.values(features) - y) ** 2 for model in fold_models(run).values()]))

    for name in ("strong", "twin", "other twin"):
        shuffled = fresh.assign(**{name: random.permutation(fresh[name])})
        assert bars["low"][name] < rmse(shuffled) - rmse(fresh) < bars["high"][name]
    assert found.ordered == 1 and set(found.clear) == {"strong", "twin", "other twin"}


def test_importance_counts_a_rare_class_by_its_true_share():
    run = train(loans(6_000, rate=0.05))
    sampled, whole = (
        measure_importance(run.fitter, fold_models(run), rows).table.set_index("label").loc["income"]
        for rows in (600, 15_000)
    )
    assert sampled["low"] < whole["value"] < sampled["high"]


def test_the_effects_of_named_columns_are_drawn_and_other_names_refused():
    days = np.random.default_rng(0).integers(0, 900, 400)
    run = train(loans().assign(opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")), drop="age")
    named = effect_columns(["Noise", "opened", "city"], run.data)
    _, noise, opened, city = explain(run.fitter, fold_models(run), 100, named).charts
    assert noise.title == "The effect of noise" and opened.data["x"].between(2020, 2022.5).all()
    assert city.data["label"].iloc[0] == "Paris"
    for name, message in (("incme", "income"), ("age", "does not use it")):
        with pytest.raises(InputError, match=message):
            effect_columns([name], run.data)


def first_split(cells, bad):
    table = pd.DataFrame({"x": cells, "noise": loans(len(bad))["noise"], "status": np.where(bad, "bad", "good")})
    with stages(table, models="tree", keep="x") as run:
        [pipeline] = run.fitted.pictured.values()
        return {branch.label: branch.condition for branch in branches(run.fitter, pipeline, 1)[1:]}


def test_a_trees_conditions_are_in_the_users_words():
    steps = np.arange(800) % 40
    plans = np.array(["month", "year", "two years", "none yet"])[steps % 4]
    assert first_split(plans, plans == "month") == {"bad": "x is month", "good": "x is not month"}
    amounts = np.where(steps == 39, np.nan, steps + 1e6)
    assert first_split(amounts, steps > 29) == {"bad": "x > 1000029 or blank", "good": "x ≤ 1000029"}
    dates = pd.Timestamp("2021-01-01") + pd.to_timedelta(steps * 45, "D")
    assert first_split(dates, steps > 19)["bad"] == "x is after 2023-05-28"
    assert first_split([f"shop {n}x" for n in steps], steps < 3)["bad"] == "x is one of shop 0x, shop 1x, shop 2x"


def test_coefficients_of_many_classes_keep_their_sign():
    run = train(for_task("multiclass"))
    [(trial, pipeline)] = run.fitted.pictured.items()
    [chart] = model_charts_of(run.fitter, trial.label, pipeline)
    for row in chart.data[chart.data["label"].str.match("income|age")].itertuples():
        assert np.sign(row.value) == {"top": 1, "low": -1}[row.series]
    assert (chart.data["value"] < 0).any()
