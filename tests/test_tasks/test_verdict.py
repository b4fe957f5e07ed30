"""What the verdict claims: on noise, on near-copies, and where groups or time were not named."""

import numpy as np
import pandas as pd
import pytest
from support import codes, for_task, loans, train

from schemas.figures import number
from schemas.settings import Settings
from tasks.evaluation.cautious import cautious_scores
from tasks.evaluation.leaderboard import rank
from tasks.ingestion.table import read_table
from tasks.metrics.definitions import METRICS
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.validation.dataset import build_dataset

TREES = {"models": "lightgbm", "folds": 3, "params": {"lightgbm": {"n_estimators": 40, "learning_rate": 0.2}}}


def claims(run):
    """The metrics under which these same fits would be said to beat the baseline."""
    own = run.scorer
    scorers = [OutOfFoldScorer(own.task, own.rows, own.folds, m, own.rule, 0) for m in METRICS[own.task].values()]
    return {s.metric.name for s in scorers if rank(run.search.trials, s, run.fitter, run.settings).beats_baseline}


@pytest.mark.parametrize(("task", "threshold"), [("binary", "0.3"), ("multiclass", None)])
def test_every_metric_tells_signal_from_noise(task, threshold):
    table, options = for_task(task, 600), {"models": "logistic,knn", "folds": 3, "threshold": threshold}
    assert claims(train(table, **options)) == set(METRICS[task])
    assert not claims(train(table.assign(status=np.random.default_rng(0).permutation(table["status"])), **options))


def test_guessing_the_median_of_skewed_noise_does_not_beat_the_baseline():
    noise = np.random.default_rng(0).lognormal(0, 1.2, 800)
    run = train(loans(800).assign(status=noise), models="svm", metric="mae")
    assert run.rows["svm"].mean < 0.9 * run.rows["baseline"].mean
    assert not claims(run)
    assert "Nothing beats the baseline" in run.verdict[0]
    signal = loans(800).assign(status=lambda t: noise + t["age"])
    assert claims(train(signal, models="ridge")) == set(METRICS["regression"])


@pytest.mark.parametrize("metric", ["specificity", "recall", "precision", "matthews_corrcoef", "f1", "accuracy"])
def test_a_model_with_signal_wins_under_a_metric_of_decisions(metric):
    run = train(loans(600), metric=metric)
    assert run.winner.model == "logistic" and not run.rows["baseline"].tied
    assert "clearly beats the baseline" in run.verdict[1]


def customers(jitter, count=300, seed=0):
    """Five rows for each customer, whose target owes little to the columns."""
    random, who = np.random.default_rng(seed), np.repeat(np.arange(count), 5)
    X = random.normal(size=(count, 6))
    y = X[:, 0] + 2 * random.logistic(size=count) > 0
    table = pd.DataFrame(X[who] + jitter * random.normal(size=(len(who), 6))).add_prefix("x")
    return table.assign(status=y[who]), who


def dataset(table):
    settings = Settings.of({"data": table, "target": "status"})
    return build_dataset(read_table(settings, settings.target), settings)


def test_near_copies_do_not_flatter_the_score():
    run = train(customers(0.03)[0], **TREES)
    assert max(run.winner.mean, run.test.scores["roc_auc"]) < 0.7
    assert "near_copies" in codes(run.data.findings)


@pytest.mark.parametrize(
    ("jitter", "count", "extra"),
    [
        (0.02, 40, None),
        (0.02, 4_000, None),
        (0.1, 400, None),
        (0.02, 300, lambda who: np.array(list("abc"))[who % 3]),
        (0.02, 300, lambda who: np.random.default_rng(0).normal(size=len(who))),
        (0, 300, lambda who: np.arange(len(who)) % 5),
    ],
    ids=["few", "many", "loose", "a category", "a column that varies", "equal but for a counter"],
)
def test_near_copies_share_a_unit_and_keep_their_keys(jitter, count, extra):
    table, who = customers(jitter, count)
    data = dataset(table.assign(extra=extra(who)) if extra else table)
    assert (pd.Series(data.units).groupby(who).nunique() == 1).mean() > 0.97
    assert len(set(data.units)) == pytest.approx(count, rel=0.1)
    assert len(set(data.keys)) == len(table)


def natural(kind, random):
    if kind == "a curve":
        return np.column_stack([x := random.normal(size=1500), x**2, np.sin(x)])
    if kind == "a few tight clusters":
        return 50 * random.normal(size=(8, 4))[random.integers(8, size=1500)] + random.normal(size=(1500, 4))
    if kind == "a noisy grid":
        return random.integers(4, size=(1500, 4)) + 0.01 * random.normal(size=(1500, 4))
    if kind == "long tails":
        return random.lognormal(0, 3, (1500, 4))
    return np.column_stack([random.integers(3, size=(1500, 5)), random.lognormal(0, 2, 1500)])


@pytest.mark.parametrize("kind", ["a curve", "a few tight clusters", "a noisy grid", "long tails", "few values"])
def test_rows_that_lie_close_by_nature_are_split_like_any_other(kind):
    X = natural(kind, np.random.default_rng(0))
    data = dataset(pd.DataFrame(X).add_prefix("x").assign(status=X[:, 0] > np.median(X[:, 0])))
    assert len(set(data.units)) == len(X)


def test_close_rows_with_unrelated_targets_are_split_like_any_other():
    table = customers(0.02)[0].assign(status=np.random.default_rng(0).random(1500) < 0.5)
    assert len(set(dataset(table).units)) == 1500


def test_under_time_earlier_near_copies_stay_in_training():
    table, who = customers(0.02)
    run = train(table.assign(month=np.arange(len(who)) % 5), time="month")
    assert len(run.split.train) + len(run.split.test) == len(table)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (lambda who: np.char.add("c", who.astype(str)), {}),
        (lambda who: np.random.default_rng(0).random(300)[who], {}),
        (lambda who: who, {"drop": "the shop"}),
    ],
    ids=["text", "a measurement", "dropped"],
)
def test_a_hidden_group_gets_both_figures_and_its_flag(cells, options):
    table, who = customers(0.3)
    run = train(table.assign(**{"the shop": cells(who)}), **TREES, **options)
    [cautious] = run.evaluation.cautious
    assert (cautious.column, cautious.kind) == ("the shop", "group")
    named = train(table.assign(**{"the shop": cells(who)}), group="the shop", **TREES)
    assert cautious.score == pytest.approx(named.winner.mean, abs=0.07) and not named.evaluation.cautious
    assert codes(run.findings, "the shop") == ["hidden_group"]
    line = next(line for line in run.verdict if "--group 'the shop'" in line)
    assert number(run.winner.mean) in line and number(cautious.score) in line
    assert cautious_scores(run.training, run.leaderboard) == (cautious,)


def dated(turn, rows=2_000):
    """Over two years, the signal turns from one column to another. The file is in no order."""
    random = np.random.default_rng(0)
    X, age = random.normal(size=(rows, 3)), random.random(rows)
    signal = 3 * (X[:, 0] * np.cos(turn * age**2) + X[:, 1] * np.sin(turn * age**2))
    when = pd.Timestamp("2022-01-01") + pd.to_timedelta((730 * age).round(), "D")
    return pd.DataFrame(X).add_prefix("x").assign(when=when, status=signal + random.logistic(size=rows) > 0)


@pytest.mark.parametrize(
    "spell",
    [
        lambda when: when,
        lambda when: when.dt.strftime("%Y%m%d").astype(int),
        lambda when: when.dt.year * 100 + when.dt.month,
    ],
    ids=["a date", "yyyymmdd", "yyyymm"],
)
def test_a_hidden_time_gets_the_score_on_later_rows(spell):
    table = dated(2.2).assign(when=lambda t: spell(t["when"]))
    run, named = train(table, **TREES), train(dated(2.2), time="when", **TREES)
    [cautious] = run.evaluation.cautious
    assert (cautious.column, cautious.kind) == ("when", "time")
    assert cautious.score == pytest.approx(named.test.scores["roc_auc"], abs=0.1)
    assert "hidden_time" in codes(run.findings) and any("--time when" in line for line in run.verdict)
    assert not named.evaluation.cautious


def test_a_date_and_an_identifier_that_change_nothing_raise_no_warning():
    run = train(dated(0).assign(customer_id=np.arange(2_000) // 5), **TREES)
    assert run.leaderboard.beats_baseline and not run.evaluation.cautious and not run.findings


def test_a_trend_that_the_winner_follows_raises_no_warning():
    table = dated(0).assign(status=lambda t: t["x0"] + t["x2"] / 2 + (t["when"] - t["when"].min()).dt.days / 100)
    assert not train(table.drop(columns="x2"), models="ridge").evaluation.cautious
