import os
import signal
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import codes, for_task, loans, train

from mlalgos.trees.boosting import _REGROW_ROWS
from schemas.errors import InputError, RunError
from tasks.training.candidates import Candidate, Step
from tasks.training.store import FitStore


class Faulty(ClassifierMixin, BaseEstimator):
    def __init__(self, fault="raise"):
        self.fault = fault

    def fit(self, X, y):
        if self.fault == "hang":
            time.sleep(600)
        if self.fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        raise ValueError("no good")

    def predict(self, X):
        raise NotImplementedError


def test_a_candidate_that_raises_hangs_or_dies_is_a_row_and_the_rest_finish():
    run = train(
        loans(),
        models=[Faulty(), "logistic"],
        params={"Faulty": {"fault": ["raise", "hang", "die"]}},
        fit_limit=3,
        jobs=2,
    )
    rows = {row.params.get("fault"): row for row in run.rows.values()}
    assert (rows["raise"].status, rows["raise"].reason) == ("failed", "ValueError: no good")
    assert (rows["hang"].status, rows["hang"].reason) == ("timed_out", "one fit took more than 3 s")
    assert rows["die"].status == "failed" and "memory" in rows["die"].reason
    assert run.winner.model == "logistic"


def test_a_run_fails_only_if_no_candidate_finished():
    with pytest.raises(RunError, match="no good"):
        train(loans(), models=[Faulty()])


def test_an_estimator_joins_by_import_path_or_as_an_object():
    run = train(loans(), models=["logistic", "sklearn.naive_bayes.GaussianNB", LogisticRegression(max_iter=500)])
    assert run.rows["GaussianNB"].status == "finished"
    assert run.rows["LogisticRegression"].folds == run.rows["logistic"].folds


def test_a_senseless_combination_is_skipped_with_its_reason():
    params = {"erm": {"loss": "hinge", "solver": "newton"}}
    run = train(loans(), models="logistic,ridge,knn,erm", resamplers="none,weights", params=params)
    assert run.rows["ridge"].reason == "ridge is for regression"
    assert "takes no row weights" in run.rows["knn + weights"].reason
    assert "newton needs a smooth loss, which hinge is not" in run.rows["erm"].reason
    with pytest.raises(InputError, match="ridge is for regression"):
        train(loans(), models="ridge")


def test_an_unknown_hyper_parameter_is_refused_with_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'num_leaves'"):
        train(loans(), models="lightgbm", params={"lightgbm": {"num_leafs": 3}})


@pytest.mark.parametrize("rare", [1, 2, 5])
def test_a_tiny_class_survives_smote(rare):
    table = for_task("multiclass")
    table.loc[: rare - 1, "status"] = "tiny"
    run = train(table, models="logistic,lightgbm,qda", resamplers="smote")
    assert {row.status for row in run.rows.values()} == {"finished"}
    assert "probability_tiny" in run.model.predict(table)
    assert "rare_class" in codes(run.data.findings)


def test_three_positives_are_scored_on_pooled_rows():
    run = train(loans(100, rate=0.03), resamplers="smote")
    assert len(run.winner.folds) == 1
    assert run.rows["baseline"].mean == 0.5


def test_noise_with_few_positives_does_not_beat_the_baseline():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 8))).add_prefix("x").assign(status=np.arange(600) < 30)
    run = train(table, models="logistic,knn,tree", resamplers="all")
    assert np.mean([row.mean for row in run.rows.values() if row.mean]) == pytest.approx(0.5, abs=0.08)
    assert run.verdict[0].startswith("Nothing beats the baseline")


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_wild_columns_give_finite_predictions(task):
    table = for_task(task, 60)
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 80))).add_prefix("w")
    table = pd.concat([table, wide], axis=1).assign(
        twice=table["income"] * 2, same=1, huge=table["noise"] * 1e300, nearly_empty=np.nan
    )
    table.loc[0, ["noise", "nearly_empty"]], table.loc[1, "noise"] = [np.inf, 1], -np.inf
    run = train(table, models="all", folds=2)
    assert {label: row.reason for label, row in run.rows.items() if row.status != "finished"} == {}
    assert np.isfinite(run.model.predict(table).select_dtypes("number")).all(axis=None)


def stop_rows(run, fold):
    train_rows = run.split.folds[fold].train
    batch = run.fitter.batches.hold_out(train_rows[:, None], train_rows)
    return batch.X[:, 0], batch.X_stop[:, 0]


def every_split(run):
    """The two sides of the test split, of each fold and of each fold's early stopping, as positions in the table."""
    inner = [(fold.train, fold.valid) for fold in run.split.folds] + [
        stop_rows(run, fold) for fold in range(len(run.split.folds))
    ]
    return [(run.split.train, run.split.test), *((run.split.train[a], run.split.train[b]) for a, b in inner)]


def test_no_group_is_on_both_sides_of_any_split():
    table = loans(900).assign(shop=np.random.default_rng(0).integers(60, size=900))
    run = train(table, group="shop", models="lightgbm")
    for before, after in every_split(run):
        assert len(after) and not set(table["shop"][before]) & set(table["shop"][after])
    assert "shop" not in run.model.inputs


def test_no_split_trains_on_the_future_and_the_saved_model_saw_the_latest_rows():
    table = loans(900).assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(200, size=900), "D")
    )
    run = train(table, time="day", models="lightgbm", exhaustive=False)
    for before, after in every_split(run):
        assert table["day"][before].max() < table["day"][after].min()
    assert run.fitted.refits.keys() == run.leaderboard.winner.members.keys()


@pytest.mark.parametrize(
    ("options", "scores"),
    [({"split": "holdout"}, 1), ({"split": "loo"}, 1), ({"split": "bootstrap", "folds": 7}, 7), ({"repeats": 2}, 10)],
)
def test_each_split_scheme_gives_a_sound_score(options, scores):
    run = train(loans(150), **options)
    assert len(run.rows["logistic"].folds) == scores
    assert 0.7 < run.rows["logistic"].mean < 0.97
    assert run.rows["baseline"].mean == 0.5


@pytest.mark.parametrize("way", ["ovr", "ovo"])
def test_a_binary_learner_takes_many_classes(way):
    run = train(for_task("multiclass"), models="logistic,linear_svm,find_s", multiclass=way)
    assert {row.status for row in run.rows.values()} == {"finished"}
    assert run.test.scores["accuracy"] > 0.7


def test_naive_bayes_filters_spam():
    random = np.random.default_rng(0)
    spam = random.random(400) < 0.3
    common = [f"word{n}" for n in range(200)]
    text = [
        " ".join(
            [
                *random.choice(common, 8),
                *random.choice(["prize", "cash", "winner"] if bad else ["meeting", "lunch", "notes"], 2),
            ]
        )
        for bad in spam
    ]
    run = train(pd.DataFrame({"message": text, "status": spam}), models="naive_bayes")
    assert run.data.columns["message"].kind == "text"
    assert run.test.scores["accuracy"] > 0.95


def test_dates_and_ordered_levels_become_numbers():
    days = pd.Series(pd.date_range("2023-01-01", periods=400))
    size = np.random.default_rng(0).choice(["S", "M", "L"], 400)
    table = pd.DataFrame(
        {"day": days, "size": size, "status": 5 * days.dt.day_of_week + pd.Series(size).map({"S": 0, "M": 1.5, "L": 3})}
    )
    run = train(table, models="linear", ordered={"size": "S,M,L"})
    assert run.test.scores["rmse"] < 1e-3
    assert run.fitter.featurizer.levels == {}


def test_many_levels_are_target_encoded_without_leaking():
    random = np.random.default_rng(0)
    shop, effect = random.integers(400, size=6000), random.normal(0, 2, 400)
    table = pd.DataFrame(
        {
            "shop": [f"s{n}" for n in shop],
            "x": random.normal(size=6000),
            "status": effect[shop] + random.logistic(size=6000) > 0,
        }
    )
    assert train(table).test.scores["roc_auc"] > 0.8
    noise = train(table.assign(status=random.random(6000) < 0.5))
    pipeline, batch, _ = noise.fitter.fit_rows(Candidate(Step("logistic")), noise.split.folds[0].train)
    assert roc_auc_score(batch.y, batch.X[:, pipeline.names.index("shop (mean target)")]) == pytest.approx(
        0.5, abs=0.03
    )


@pytest.mark.parametrize("resampler", ["smote", "under", "weights"])
def test_probabilities_keep_the_true_rate_after_resampling(resampler):
    run = train(loans(12_000, rate=0.05), resamplers=resampler)
    assert run.winner.resampler == resampler
    assert run.model.predict(loans(20_000, seed=1, rate=0.05))["probability_bad"].mean() == pytest.approx(
        0.05, rel=0.15
    )


def test_boosting_keeps_the_true_rate_where_only_its_fold_models_are_grown_again():
    run = train(loans(30_000, rate=0.12), models="lightgbm", resamplers="under")
    [trial] = run.leaderboard.winner.members
    assert trial.fits[0].class_counts.sum() < _REGROW_ROWS <= run.fitted.refits[trial].class_counts.sum()
    shares = run.model.predict(loans(20_000, seed=1, rate=0.12))["probability_bad"]
    assert shares.mean() == pytest.approx(0.12, rel=0.08)


def test_the_store_of_fits_keeps_its_bound_and_survives_damage(tmp_path):
    store = FitStore(tmp_path, "key")
    for number in range(5):
        store.put(str(number), SimpleNamespace(seconds=number, time_limited=False), os.urandom(1000))
        os.utime(tmp_path / "key" / str(number), (number, number))
    store.trim(2500)
    assert [getattr(store.get(str(number)), "seconds", None) for number in range(5)] == [None, None, None, 3, 4]
    (tmp_path / "key" / "4").write_bytes(b"\x80")
    assert store.get("4") is None


@pytest.mark.parametrize("weight", [None, "age"])
def test_a_table_of_categories_alone_trains(weight):
    run = train(loans()[["city", "age", "status"]], models="logistic,tree", weight=weight, drop=[] if weight else "age")
    assert {row.status for row in run.rows.values()} == {"finished"}
