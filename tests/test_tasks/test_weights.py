"""Row weights, against scikit-learn and against that many copies of each row."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import codes, for_task, loans, register, train

from schemas.errors import InputError
from schemas.figures import number
from tasks.metrics.bootstrap import Bootstrap
from tasks.metrics.definitions import METRICS, Scored, all_scores
from tasks.model.calibration import calibrate
from tasks.model.decision import choose_rule
from tasks.preprocessing.sampling import weighted_draw

COUNTS = np.random.default_rng(1).integers(1, 5, 300)
COPIES = np.repeat(np.arange(300), COUNTS)


def guesses(task):
    random = np.random.default_rng(0)
    if task == "regression":
        y = random.gamma(3, size=300)
        return Scored(y, values := y + random.normal(size=300), values, values)
    classes = 2 if task == "binary" else 3
    y = random.integers(classes, size=300)
    shares = random.dirichlet(np.ones(classes), 300) * 0.7 + 0.3 * np.eye(classes)[y]
    return Scored(y, shares, shares, shares.argmax(axis=1))


@pytest.mark.parametrize("task", METRICS)
def test_every_score_and_interval_is_that_of_the_copies(task):
    plain, every = guesses(task), list(METRICS[task].values())
    weighted, copied = plain._replace(weights=COUNTS), plain.take(COPIES)
    scores = all_scores(task, copied)
    assert all_scores(task, weighted) == pytest.approx(scores) != all_scores(task, plain)
    ours = Bootstrap(np.arange(300), 0).intervals(every, weighted, scores)
    for name, interval in Bootstrap(COPIES, 0).intervals(every, copied, scores).items():
        assert ours[name] == pytest.approx(interval)


@pytest.mark.parametrize("rule", ["f1", "f1_macro", "recall>=0.8", "precision>=0.9", "specificity>=0.7"])
def test_a_threshold_is_that_of_the_copies(rule):
    (y, shares, *_), rule = guesses("binary"), choose_rule(rule, None, None, {}, ("no", "yes"))
    assert rule.fit(shares, y, COUNTS).threshold == pytest.approx(rule.fit(shares[COPIES], y[COPIES]).threshold)


def test_a_calibration_is_that_of_the_copies():
    (y, shares, *_), sections = guesses("multiclass"), np.arange(300) % 5
    weighted = calibrate(shares, y, sections, weights=COUNTS)[1]
    np.testing.assert_allclose(weighted[COPIES], calibrate(shares[COPIES], y[COPIES], sections[COPIES])[1], atol=1e-6)


def test_a_fit_is_that_of_scikit_learn_on_the_copies():
    table = loans(300).drop(columns="city")
    run = train(table.assign(copies=COUNTS), weight="copies", test_size=0, folds=2)
    X, bad = table.drop(columns="status"), table["status"] == "bad"
    theirs = make_pipeline(StandardScaler(), LogisticRegression()).fit(X.iloc[COPIES], bad.iloc[COPIES])
    [pipeline] = run.predictor.members[0].pipelines
    np.testing.assert_allclose(pipeline.predict(run.fitter.features), theirs.predict_proba(X), atol=1e-4)
    assert run.model.inputs == list(X)


def test_a_model_that_takes_no_weights_is_fitted_on_the_copies():
    table = for_task("regression", 300).drop(columns="city")
    run = train(table.assign(copies=COUNTS), models=[KNeighborsRegressor()], weight="copies", test_size=0, folds=2)
    X = table.drop(columns="status")
    theirs = make_pipeline(StandardScaler(), KNeighborsRegressor()).fit(X.iloc[COPIES], table["status"].iloc[COPIES])
    np.testing.assert_allclose(run.model.predict(X)["prediction"], theirs.predict(X), rtol=1e-5)
    assert "weighted resample" in run.winner.reason


def test_a_draw_keeps_a_class_of_next_to_no_weight():
    y = np.arange(100) % 2
    assert set(y[weighted_draw(y, 2, np.where(y, 1e-9, 2), None, 0)]) == {0, 1}


def two_rules(rows=600):
    """The heavy rows are fewer, and follow the opposite rule."""
    random = np.random.default_rng(0)
    x, heavy = random.normal(size=rows), random.random(rows) < 0.3
    bad = np.where(heavy, x, -x) + 0.2 * random.logistic(size=rows) > 0.3
    limit = np.where(heavy, 3e4, 1e3) * random.uniform(0.8, 1.2, rows)
    return pd.DataFrame({"x": x, "z": random.normal(size=rows), "limit": limit, "status": np.where(bad, "bad", "good")})


@pytest.mark.parametrize(
    "options",
    [
        {"models": "lightgbm"},
        {"models": "lightgbm", "resamplers": "smote"},
        {"models": "lda", "reducers": "pca"},
        {"resamplers": "weights"},
        {"resamplers": "under"},
        {"models": "logistic,tree", "exhaustive": False},
    ],
)
def test_the_heavy_rows_decide_the_model_and_its_scores(options):
    table = two_rules()
    run = train(table, weight="limit", folds=2, positive="bad", **options)
    test = table.iloc[run.split.test]
    shares, bad = run.model.predict(test.drop(columns="limit"))["probability_bad"], test["status"] == "bad"
    assert run.test.scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(bad, shares, sample_weight=test["limit"]))
    assert run.test.unweighted.scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(bad, shares))
    assert min(run.test.scores["roc_auc"], run.winner.mean) > 0.75 > 0.5 > run.test.unweighted.scores["roc_auc"]


def test_a_threshold_chosen_when_scoring_is_the_one_that_a_run_would_choose():
    table = two_rules()
    usual, floored = (train(table, weight="limit", folds=2, threshold=rule) for rule in (None, "recall>=0.9"))
    pd.testing.assert_frame_equal(
        usual.model.predict(table, {"threshold": "recall>=0.9"}), floored.model.predict(table)
    )


@pytest.mark.slow
def test_the_champion_is_judged_by_the_same_weights(tmp_path):
    first, again = (register(tmp_path, two_rules(), weight="limit") for _ in range(2))
    score = number(first.test["roc_auc"])
    assert f"roc_auc {score} against {score}" in again.promotion
    assert "--weight was 'limit'" in register(tmp_path, two_rules().drop(columns="limit")).promotion


def test_the_unit_of_the_weights_changes_nothing():
    table = loans(300)
    counts, shares = (train(table.assign(w=w), weight="w", folds=2) for w in (COUNTS, COUNTS / 7_000))
    assert counts.test.scores == shares.test.scores


def test_a_row_of_no_weight_is_as_good_as_absent():
    table = loans(300).assign(w=COUNTS - 1)
    with_them, without = (train(rows, weight="w", folds=2) for rows in (table, table[table["w"] > 0]))
    assert with_them.test.scores == without.test.scores and "zero_weight" in codes(with_them.data.findings)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.r_[1, 2, -3, np.nan, COUNTS[4:]], r"in 2 rows: row 3 \(-3\), row 4 \(blank\)"),
        (np.zeros(300), "Every weight in 'w' is 0"),
        (["a", "b"] * 150, "needs numbers, but 'w' holds"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        train(loans(300).assign(w=weights), weight="w")
