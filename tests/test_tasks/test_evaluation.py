import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from support import for_task, loans, train

from schemas.errors import InputError
from tasks.metrics.blending import Blender
from tasks.metrics.bootstrap import Bootstrap, Comparison
from tasks.metrics.definitions import METRICS, Scored, all_scores, defined
from tasks.metrics.out_of_fold import OutOfFold
from tasks.model.calibration import calibrate
from tasks.model.decision import choose_rule


def from_counts(tp, fp, fn, tn):
    y, labels = np.repeat([1, 0, 1, 0], [tp, fp, fn, tn]), np.repeat([1, 1, 0, 0], [tp, fp, fn, tn])
    return all_scores("binary", Scored(y, np.eye(2)[labels], np.eye(2)[labels], labels))


def test_the_small_confusion_matrix():
    scores = from_counts(1, 1, 8, 90)
    assert [scores[name] for name in ("accuracy", "precision", "recall", "f1")] == pytest.approx(
        [0.91, 0.5, 1 / 9, 2 / 11]
    )


def test_the_screening_example():
    scores = from_counts(190, 210, 10, 3590)
    names = ("recall", "specificity", "precision", "negative_predictive_value", "false_positive_rate")
    assert [scores[name] for name in names] == pytest.approx([0.95, 0.945, 0.475, 0.997, 0.055], abs=5e-4)


def test_a_metric_that_cannot_be_computed_is_absent():
    assert {"precision", "matthews_corrcoef"}.isdisjoint(defined(from_counts(0, 0, 5, 5)))
    assert "roc_auc" not in defined(from_counts(0, 2, 0, 5))


def guesses(classes, rows=500):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=rows)
    shares = (random.random((rows, classes)) + 0.4 * np.eye(classes)[y] + 0.1).round(1)
    shares /= shares.sum(axis=1, keepdims=True)
    shares = shares.round(12)
    return Scored(y, shares, shares, shares.argmax(axis=1))


@pytest.mark.parametrize("classes", [2, 4])
def test_classification_metrics_equal_scikit_learns(classes):
    y, _, shares, labels, _ = scored = guesses(classes)
    binary = classes == 2
    average, end = ("binary", "") if binary else ("macro", "_macro")
    expected = {
        "roc_auc": sk.roc_auc_score(y, shares[:, 1] if binary else shares, multi_class="ovr"),
        "average_precision": sk.average_precision_score(y, shares[:, 1] if binary else shares),
        "log_loss": sk.log_loss(y, shares),
        "brier": sk.brier_score_loss(y, shares),
        "accuracy": sk.accuracy_score(y, labels),
        "balanced_accuracy": sk.balanced_accuracy_score(y, labels),
        "matthews_corrcoef": sk.matthews_corrcoef(y, labels),
    } | {name + end: getattr(sk, f"{name}_score")(y, labels, average=average) for name in ("precision", "recall", "f1")}
    scores = all_scores("binary" if binary else "multiclass", scored)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_regression_metrics_equal_scikit_learns():
    y, values = np.random.default_rng(0).random((2, 100)) * 10
    expected = [sk.root_mean_squared_error, sk.mean_absolute_error, sk.root_mean_squared_log_error, sk.r2_score]
    expected += [sk.mean_absolute_percentage_error, sk.median_absolute_error]
    assert list(all_scores("regression", Scored(y, values, values, values)).values()) == pytest.approx(
        [f(y, values) for f in expected]
    )


def test_an_interval_matches_the_binomial_one_and_widens_for_groups():
    scored, accuracy = guesses(2, 4000), METRICS["binary"]["accuracy"]
    score = accuracy.score(scored)
    low, high = Bootstrap(np.arange(4000), 0).intervals([accuracy], scored, {"accuracy": score})["accuracy"]
    assert high - low == pytest.approx(2 * 1.96 * (score * (1 - score) / 4000) ** 0.5, rel=0.15)
    copies = scored.take(np.repeat(np.arange(4000), 4))
    grouped = Bootstrap(np.arange(16000) // 4, 0).intervals([accuracy], copies, {"accuracy": score})["accuracy"]
    assert grouped == pytest.approx((low, high))


def test_the_interval_of_an_auc_on_few_positives_covers_the_truth():
    auc, y, covered = METRICS["binary"]["roc_auc"], (np.arange(400) < 20).astype(int), 0
    truth = stats.norm.cdf(2.5 / 2**0.5)
    for seed in range(100):
        shares = stats.norm.cdf(np.random.default_rng(seed).normal(2.5 * y - 1))
        scored = Scored(y, both := np.column_stack([1 - shares, shares]), both, y)
        low, high = Bootstrap(np.arange(400), seed).intervals([auc], scored, {"roc_auc": auc.score(scored)})["roc_auc"]
        covered += low <= truth <= high
    assert covered >= 88


def test_calibration_is_platt_scaling_fitted_without_each_section():
    random = np.random.default_rng(0)
    logit = random.normal(size=5000)
    y, sections = (random.logistic(size=5000) < 2 * logit - 2).astype(int), np.arange(5000) % 5
    _, crossed = calibrate(1 / (1 + np.exp(np.column_stack([logit, -logit]))), y, sections)
    platt = LogisticRegression(C=np.inf).fit(logit[sections > 0, None], y[sections > 0])
    np.testing.assert_allclose(crossed[sections == 0], platt.predict_proba(logit[sections == 0, None]), atol=0.003)


def test_the_biases_of_many_classes_move_freely_only_after_resampling():
    random = np.random.default_rng(0)
    y, sections = random.choice(5, 200, p=[0.8, 0.05, 0.05, 0.05, 0.05]), np.arange(200) % 5
    even = np.full((200, 5), 0.2)
    free, held = (calibrate(even, y, sections, resampled)[0](even)[0, 0] for resampled in (True, False))
    assert free == pytest.approx((y == 0).mean(), abs=0.01)
    assert held < free - 0.05


@pytest.mark.parametrize("name", ["recall", "precision", "specificity"])
def test_a_floor_is_met_and_no_more(name):
    run = train(loans(3000), threshold=f"{name}>=0.85")
    assert run.winner.metrics[name] == pytest.approx(0.85, abs=0.025)


def default_decisions(share, strength):
    """The default rule on calibrated probabilities: its threshold, and its scores."""
    random = np.random.default_rng(0)
    y = (random.random(40_000) < share).astype(int)
    p = expit(strength * random.normal(strength * (y - 0.5)) + np.log(share / (1 - share)))
    shares = np.column_stack([1 - p, p])
    decision = choose_rule(None, None, None, {}, ("a", "b")).fit(shares, y)
    return decision.threshold, all_scores("binary", Scored(y, shares, shares, decision(shares)))


def test_the_default_threshold_has_no_cliff():
    runs = [train(loans(1500, rate=rate).drop(columns="income")) for rate in (0.19, 0.22)]
    assert runs[0].scorer.rule == runs[1].scorer.rule
    recalls = [run.winner.metrics["recall"] for run in runs]
    assert min(recalls) > 0.25 and np.ptp(recalls) < 0.1


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2, 0.35, 0.5])
def test_the_default_threshold_finds_a_rare_class_and_treats_both_classes_alike(share):
    threshold, scores = default_decisions(share, 1.5)
    assert min(scores["recall"], scores["precision"]) > 0.15
    assert scores["recall"] == pytest.approx(scores["precision"], abs=0.1)
    assert default_decisions(1 - share, 1.5)[0] == pytest.approx(1 - threshold, abs=0.02)


def test_a_floor_of_zero_holds_in_the_folds_the_test_and_the_saved_model():
    table = loans().assign(status=lambda t: np.maximum(t["income"] - 55 + t["noise"], 0))
    run = train(table, models="ridge")
    predicted = run.model.predict(table.assign(income=table["income"] - 20))["prediction"]
    assert predicted.min() == run.leaderboard.winner.predictions.values.min() == run.test.scored.values.min() == 0
    signed = train(table.assign(status=table["status"] - 0.5), models="ridge")
    assert signed.model.predict(table)["prediction"].min() < -1


def test_the_threshold_f1_gives_the_best_f1():
    run = train(loans(1000, rate=0.1), threshold="f1")
    oof = run.leaderboard.winner.predictions
    precision, recall, _ = sk.precision_recall_curve(oof.y, oof.values[:, 1])
    assert sk.f1_score(oof.y, run.predictor.decision(oof.values)) == pytest.approx(
        (2 * precision * recall / (precision + recall + 1e-12)).max()
    )


def test_costs_give_bayes_rule():
    y = np.array([0, 1])
    assert choose_rule(None, 9, 1, {}, ("a", "b")).fit(np.eye(2), y).threshold == pytest.approx(0.1)
    decide = choose_rule(None, None, None, {"c": {"a": 10, "b": 10}}, ("a", "b", "c")).fit(np.eye(3), y)
    assert decide(np.array([[0.6, 0.2, 0.2], [0.98, 0.01, 0.01]])).tolist() == [2, 0]
    with pytest.raises(InputError, match="recall>=0.9"):
        choose_rule("best", None, None, {}, ("a", "b"))


def test_a_twin_is_tied_a_clearly_worse_model_is_not_and_the_winner_is_corrected():
    run = train(loans(1500), models="logistic,lda,knn", params={"knn": {"n_neighbors": 1}})
    assert {label: row.tied for label, row in run.rows.items()} == {
        "logistic": True,
        "lda": True,
        "knn": False,
        "baseline": False,
    }
    assert run.winner.interval[0] < run.leaderboard.corrected < run.winner.mean < run.winner.interval[1]


def test_the_best_of_many_guesses_is_corrected_back_to_chance():
    run, random = train(loans(600)), np.random.default_rng(0)
    own = run.leaderboard.winner.predictions
    field = [OutOfFold(run.scorer, own.folds, random.dirichlet([1, 1], len(own.y))) for _ in range(60)]
    best, *rest = sorted(field, key=lambda guess: -guess.merit)
    assert best.mean > 0.55
    assert Comparison(run.scorer).corrected(best, rest) == pytest.approx(0.5, abs=0.025)
    assert Comparison(run.scorer).corrected(own, field) == pytest.approx(own.mean)


def test_the_simplest_tied_model_can_be_chosen():
    options = {"models": "logistic,linear_svm", "params": {"logistic": {"C": 1e-3}}}
    assert train(loans(300), **options).winner.model == "linear_svm"
    assert train(loans(300), **options, choose="simplest").winner.model == "logistic"


def test_a_blend_shares_its_weight_among_a_few_near_equals_and_leaves_out_the_bad():
    run, random = train(for_task("regression"), models="ridge"), np.random.default_rng(0)
    own = run.leaderboard.winner.predictions
    errors = [*(random.normal(size=len(own.y)) + 0.1 * random.normal(size=(12, len(own.y)))), 30]
    weights = Blender([OutOfFold(run.scorer, own.folds, own.y + error) for error in errors]).weights()
    assert np.count_nonzero(weights) == 7 and weights.max() <= 0.25 and weights[-1] == 0
