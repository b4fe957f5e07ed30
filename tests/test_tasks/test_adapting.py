"""Under --time: a change of rule that only the newest rows show, a slow drift, and a steady stream."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import codes, register, train

ROWS, MONTHS = 500, 6
SEARCH = {"time": "day", "exhaustive": False, "positive": 1, "folds": 3}


def month(number, turn, rows=ROWS):
    """`turn` is the angle between this month's rule and the first."""
    random = np.random.default_rng(number)
    X = random.normal(size=(rows, 3)).round(3)
    days = pd.to_timedelta(random.integers(28, size=rows), "D")
    score = 2 * (X[:, 0] * np.cos(turn) + X[:, 1] * np.sin(turn)) + random.logistic(size=rows)
    day = pd.Timestamp("2024-01-01") + pd.DateOffset(months=number) + days
    return pd.DataFrame(X).add_prefix("x").assign(day=day, status=(score > 0.5).astype(int))


def stream(turns):
    return pd.concat([month(number, turn) for number, turn in enumerate(turns)], ignore_index=True)


CHANGED = stream([0] * (MONTHS - 1) + [2])


def next_auc(run, turn, **columns):
    coming = month(MONTHS, turn, 4_000).assign(**columns)
    return roc_auc_score(coming["status"], run.model.predict(coming)["probability_1"])


@pytest.mark.parametrize("by_month", [False, True])
def test_a_month_after_a_change_the_model_is_as_good_as_one_of_that_month_alone(by_month):
    table = CHANGED.assign(day=CHANGED["day"].dt.month) if by_month else CHANGED
    run, last, coming = train(table, **SEARCH), CHANGED.tail(ROWS), month(MONTHS, 2, 4_000)
    alone = LogisticRegression().fit(last.filter(like="x"), last["status"]).decision_function(coming.filter(like="x"))
    assert next_auc(run, 2) > roc_auc_score(coming["status"], alone) - 0.03
    assert run.test.scores["roc_auc"] > 0.75 and "rule_changed" in codes(run.data.findings)
    assert table["day"].iloc[run.split.train].max() <= table["day"].iloc[run.split.test].min()


def test_the_test_rows_that_follow_a_change_have_no_part_in_any_choice():
    run, scrambled = train(CHANGED, refit=False, **SEARCH), CHANGED.copy()
    rows = CHANGED.index[run.split.test]
    scrambled.loc[rows, "status"] = np.random.default_rng(0).permutation(CHANGED.loc[rows, "status"])
    other = train(scrambled, refit=False, **SEARCH)
    pd.testing.assert_frame_equal(other.model.predict(CHANGED), run.model.predict(CHANGED))


def test_a_steady_stream_keeps_its_split_and_all_its_rows():
    adapting, plain = (train(stream([0] * MONTHS), adapt=adapt, **SEARCH) for adapt in (None, False))
    assert adapting.test.scores == plain.test.scores
    assert {row.status for row in adapting.rows.values() if "recency" in row.params} == {"raced_out"}


def test_recent_rows_win_under_a_slow_drift():
    table = stream(0.4 * np.arange(MONTHS))
    adapting, plain = (train(table, adapt=adapt, **SEARCH) for adapt in (None, False))
    assert next_auc(adapting, 0.4 * MONTHS) > next_auc(plain, 0.4 * MONTHS) + 0.05


def test_rows_that_only_got_harder_are_no_change():
    table = stream([0] * MONTHS)
    table.loc[table.index[-ROWS::3], "status"] = np.arange(-(-ROWS // 3)) % 2
    assert train(table, **SEARCH).split.change is None


@pytest.mark.slow
def test_the_adapted_model_replaces_the_champion(tmp_path):
    register(tmp_path, CHANGED.head(-ROWS), **SEARCH)
    assert register(tmp_path, CHANGED, require="roc_auc>=0.75", **SEARCH).promoted
