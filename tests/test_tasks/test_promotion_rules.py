"""Each rule of promotion. A challenge takes every step but the report and the saving, so champions are shared."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import codes, loans, register, train

from schemas.errors import InputError
from tasks.model.decision import Decision
from tasks.operations.describing import model_info
from tasks.operations.gates import run_gates
from tasks.operations.head_to_head import HeadToHead
from tasks.operations.promotion import decide

BASE = loans(600).assign(branch="main")
OVERFIT = {"models": "random_forest", "params": {"random_forest": {"n_estimators": 20, "min_samples_leaf": 1}}}


def challenge(folder, table, **options):
    def publish(context, review, evaluation, report, tags):
        settings, data = context.settings, evaluation.training.data
        gates = run_gates(settings.require, data.target.task, evaluation.test.scores)
        promotion = decide(evaluation, model_info(evaluation, settings), gates, context.workspace, review, settings)
        return SimpleNamespace(
            **vars(promotion), reason=promotion.reason, data=data, review=review, evaluation=evaluation
        )

    steps = {"report": lambda *_: None, "publish": publish}
    return register(folder, table, stage=steps.get, **options)


def champion_of(table, **options):
    @pytest.fixture(scope="module")
    def fixture(tmp_path_factory):
        folder = tmp_path_factory.mktemp("champion")
        assert (result := register(folder, table, **options)).promoted
        return SimpleNamespace(folder=folder, test=result.test)

    return fixture


def dated(rows):
    return loans(900).assign(day=pd.date_range("2024-01-01", periods=900)).head(rows)


def counts(most):
    table = loans(600)
    return table.assign(status=pd.qcut(table["income"] + table["noise"], most, labels=False))


def churn(rate):
    return loans(600, rate=rate)


plain = champion_of(BASE)
forest = champion_of(BASE, **OVERFIT)
timed = champion_of(dated(800), time="day", **OVERFIT)
counted = champion_of(counts(20), models="lda")
even = champion_of(churn(0.49), threshold="recall>=0.85")


def test_a_trial_without_a_good_column_does_not_replace_the_champion(plain):
    found = challenge(plain.folder, BASE, drop="income")
    assert not found.promoted and found.evidence["champion"] == pytest.approx(plain.test["roc_auc"])


def test_a_worse_challenger_is_refused_on_a_grown_and_resorted_file(plain):
    grown = pd.concat([BASE, loans(300, seed=1).assign(income=lambda t: t["income"] + 15, branch="main")])
    grown = grown.sample(frac=1, random_state=0)[grown.columns[::-1]]
    found = challenge(plain.folder, grown, models="knn", params={"knn": {"n_neighbors": 1}})
    assert not found.promoted and found.evidence["rows"] == 180
    assert codes(found.data.findings, "income") == ["drift"]
    split = found.evaluation.training.split
    assert found.review.rows.trained[split.train].sum() == 480 and found.review.rows.tested[split.test].sum() == 120


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda t: t.drop(columns="noise"), "'noise' has gone missing"),
        (lambda t: t.assign(noise=np.nan), "'noise' has gone blank"),
        (lambda t: t.assign(age=0), "'age' has gone constant"),
        (lambda t: t.assign(city="Paris"), "'city' has gone constant"),
        (lambda t: t.assign(city=t["city"].str[:2]), "'city' has other levels"),
        (lambda t: t.assign(income=t["income"] * 1000), "factor of about 1,000"),
        (lambda t: t.assign(income=t["income"] / 2.2), "factor of about 0.45"),
        (lambda t: pd.concat([t, loans(200, seed=1).assign(income=0)]), "constant in the 200 new rows"),
        (lambda t: pd.concat([t, loans(200, seed=1).assign(age=np.nan)]), "blank in the 200 new rows"),
    ],
)
def test_a_broken_extract_is_never_promoted(forest, change, fault):
    found = challenge(forest.folder, change(BASE))
    assert not found.promoted and fault in found.reason and "broken_column" in codes(found.data.findings)


def test_a_new_month_is_not_broken_and_a_better_model_of_it_wins(forest):
    found = challenge(forest.folder, loans(1_000, seed=3).assign(income=lambda t: t["income"] * 1.05))
    assert found.promoted and found.evidence["rows"] == 200 and not found.review.broken


@pytest.mark.parametrize("scheduled", [False, True])
def test_a_column_that_is_gone_is_given_up_by_dropping_it(forest, scheduled):
    found = challenge(forest.folder, BASE.drop(columns="noise"), drop="noise", scheduled=scheduled)
    assert found.promoted and found.evidence["rows"] >= 110
    with pytest.raises(InputError, match="Unknown column for --drop"):
        challenge(forest.folder, BASE, drop="never there")


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda t: t.assign(branch=np.resize(["main", "new", "old"], len(t))), {}),
        (lambda t: t.assign(added=np.random.default_rng(5).normal(size=len(t))), {}),
        (lambda t: t.assign(noise=np.nan), {"drop": "noise"}),
        (lambda t: t.round(1), {}),
        (lambda t: t.assign(noise=t["noise"].map("{:.2g}".format).astype(float)), {}),
        (lambda t: t.astype({"income": "float32", "noise": "float32"}), {}),
        (lambda t: t.assign(age=t["age"] + 1), {}),
        (lambda t: t.assign(city=t["city"].str.upper()).sample(frac=1, random_state=1), {"seed": 1}),
    ],
)
def test_the_champion_is_never_scored_on_its_own_training_rows(forest, change, options):
    truth = challenge(forest.folder, BASE).review.rows.trained
    table = change(BASE)
    rows = (found := challenge(forest.folder, table, **options)).review.rows
    assert rows.trained[truth[table.index]].all() and rows.tested.sum() >= 110
    assert found.evidence["champion"] < forest.test["roc_auc"] + 0.08


def test_where_rows_cannot_be_recognised_there_is_no_fair_comparison(forest):
    table = BASE.assign(income=BASE["income"].round(-1), age=BASE["age"].round(-1), noise=BASE["noise"].round())
    assert "cannot be told from new ones" in challenge(forest.folder, table).reason


@pytest.mark.parametrize("test_size", [0, 0.005, 0.03])
def test_fewer_than_20_rows_are_no_comparison(forest, test_size):
    found = challenge(forest.folder, loans(600, seed=2), test_size=test_size)
    assert not found.promoted and "no fair comparison" in found.reason and "20 are needed" in found.reason


@pytest.mark.parametrize(
    ("options", "what"),
    [
        ({"threshold": 0.99}, "the decision rule"),
        ({"cost_miss": 5}, "the decision rule"),
        ({"positive": "good"}, "the positive class was 'bad'"),
        ({"group": "age"}, "--group was not set"),
        ({"time": "noise"}, "--time was not set"),
        ({"target": "city"}, "baseline|the target"),
    ],
)
def test_an_answer_to_another_question_does_not_replace_the_champion(plain, options, what):
    found = challenge(plain.folder, BASE, **options)
    assert not found.promoted and any(part in found.reason for part in what.split("|"))
    assert challenge(plain.folder, BASE, **options, promote="always").promoted


def test_a_persons_word_decides_unless_a_requirement_fails(plain):
    assert challenge(plain.folder, BASE).promoted and not challenge(plain.folder, BASE, promote="never").promoted
    assert not challenge(plain.folder, BASE, promote="always", require="log_loss<0.01").promoted
    with pytest.raises(InputError, match="Unknown metric"):
        challenge(plain.folder, BASE, require="rmse<1")
    with pytest.raises(InputError, match="in quotes"):
        challenge(plain.folder, BASE, require="roc_auc")


def test_an_equal_score_with_worse_decisions_is_worse():
    run = train(loans(1_000))
    theirs = run.test.scored
    for threshold, worse in ((0.99, True), (run.predictor.decision.threshold + 0.005, False)):
        contest = HeadToHead(theirs._replace(labels=Decision(threshold)(theirs.values)), theirs, np.arange(200))
        assert bool(contest.worse_decisions(run.scorer.rule, 0)) == worse
        by_cost = replace(run.scorer.rule, kind="cost", costs=np.array([[0, 1], [5, 0]]))
        assert bool(contest.worse_decisions(by_cost, 0)) == worse


def test_a_retraining_keeps_the_positive_class_when_it_becomes_the_majority(even):
    found = challenge(even.folder, churn(0.51), threshold="recall>=0.85")
    assert found.data.target.positive == "bad" and found.evidence["rows"] >= 100
    assert found.evaluation.test.scores["recall"] > 0.75


def test_a_retraining_keeps_the_task_when_a_count_gains_a_value(counted):
    found = challenge(counted.folder, counts(21), models="lda")
    assert found.data.target.task == "multiclass" and found.evidence["rows"] == 120
    stated = challenge(counted.folder, counts(21), models="ridge", task="regression")
    assert "the task was multiclass and is regression" in stated.reason


def test_a_refitted_champion_answers_for_its_test_rows_as_it_did_when_tested(timed):
    same = challenge(timed.folder, dated(800), time="day")
    assert same.evidence["champion"] == pytest.approx(timed.test["roc_auc"]) and same.evidence["rows"] == 160
    grown = challenge(timed.folder, dated(900), time="day")
    assert grown.evidence["rows"] == 180 and grown.evidence["champion"] < 0.92


def test_the_saved_model_learns_from_the_newest_rows_under_time():
    table = dated(900)
    table.loc[720:, "city"], table.loc[720:, "status"] = "Oslo", "bad"
    table.loc[720::2, ["city", "status"]] = ["Lima", "good"]
    rows = table.tail(100)
    tested, refitted = train(table, time="day", refit=False), train(table, time="day")
    assert refitted.refitted and refitted.test.scores == tested.test.scores and "fitted again" in refitted.verdict[-1]
    hits = [(run.model.predict(rows)["prediction"] == rows["status"]).mean() for run in (tested, refitted)]
    assert hits[0] < 0.65 and hits[1] > 0.8
    assert train(loans(), refit=True).refitted and not train(loans()).refitted


@pytest.mark.parametrize(("most_rows", "options"), [(300, {}), (350, {"refit": True})])
def test_a_failed_refit_is_told(most_rows, options):
    from sklearn.linear_model import LogisticRegression

    class Small(LogisticRegression):
        def fit(self, X, y):
            if len(X) > most_rows:
                raise MemoryError("too many rows")
            return super().fit(X, y)

    run = train(loans(400), models=[Small()], **options)
    assert codes(run.findings) == ["refit_failed"] and "too many rows" in run.findings[0].message and not run.refitted
