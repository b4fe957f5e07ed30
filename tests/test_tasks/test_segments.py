from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import codes, for_task, loans, train

from schemas.errors import InputError
from tasks.evaluation.bands import banded
from tasks.evaluation.segments import gap_sentence, score_segments
from tasks.metrics.definitions import METRICS, Scored


def with_lost_region(task, rows=3_000):
    """In the north, the target has nothing to do with the other columns."""
    table, random = for_task(task, rows), np.random.default_rng(1)
    table["region"] = random.choice(["north", "south", "east", "west"], rows)
    north = table["region"] == "north"
    table.loc[north, "status"] = random.permutation(table.loc[north, "status"].to_numpy())
    return table


def test_a_dropped_column_is_scored_by_value_and_a_number_by_band():
    table = with_lost_region("binary")
    run = train(table, segment=["Region", "age"], drop="region")
    rows = table.iloc[run.split.test].assign(p=run.test.scored.values[:, 1], alarm=run.test.scored.labels)
    regions = [segment for segment in run.segments if segment.column == "region"]
    for segment, (value, part) in zip(regions, rows.groupby("region"), strict=True):
        bad = part["status"] == "bad"
        expected = {"roc_auc": roc_auc_score(bad, part["p"]), "alarm_rate": part["alarm"].mean()}
        expected |= {"mean_predicted": part["p"].mean(), "mean_actual": bad.mean()}
        assert (segment.value, segment.rows) == (value, len(part))
        for name, score in expected.items():
            assert segment.scores[name] == pytest.approx(score)
            assert segment.intervals[name][0] < score < segment.intervals[name][1]
    ages = [segment for segment in run.segments if segment.column == "age"]
    assert len(ages) == 4 and ages[0].value.startswith("20 to ") and sum(age.rows for age in ages) == len(rows)
    by_region, by_age = run.verdict[-2:]
    assert (
        "(north) to" in by_region
        and "that is clear" in by_region.split(";")[0]
        and "within chance" in by_age.split(";")[0]
    )


@pytest.mark.parametrize(
    ("task", "model"), [("binary", "logistic"), ("multiclass", "logistic"), ("regression", "ridge")]
)
def test_a_weak_segment_is_named_unasked(task, model):
    run = train(with_lost_region(task), models=model, folds=3, test_size=0, segment="city")
    assert "'region' is 'north'" in run.findings[0].message and "out-of-fold rows" in run.verdict[-1]


@pytest.mark.parametrize("seed", range(4))
def test_an_even_model_has_no_weak_segment_among_many_columns(seed):
    others = pd.DataFrame(np.random.default_rng(seed).normal(size=(3_000, 25))).add_prefix("x")
    assert codes(train(loans(3_000, seed).join(others), folds=3).findings) == []


def test_bands_name_blanks_dates_and_rare_levels():
    assert list(banded(pd.Series([1, 2, np.nan, 1]))) == ["1", "2", "(blank)", "1"]
    assert list(banded(pd.Series([np.nan] * 2))) == ["(blank)"] * 2
    assert banded(pd.Series(pd.date_range("2024-01-01", periods=40)))[0] == "2024-01-01 to 2024-01-10"
    levels = banded(pd.Series([*"aabb", *map(str, range(30))], dtype="category"))
    assert levels[0] == "a" and (levels == "(other values)").sum() == 12


def test_an_unknown_segment_is_refused():
    with pytest.raises(InputError, match="--segment"):
        train(loans(), segment="sex")


@pytest.mark.parametrize("weight", [1.0, 10.0])
@pytest.mark.parametrize(("missed", "told"), [(3, None), (5, "within chance"), (40, "clear")])
def test_a_recall_of_none_is_only_as_sure_as_its_positive_rows_allow(missed, told, weight):
    """The first 200 rows raise no alarm. In the other 200, half of the 40 positive rows do."""
    rows = np.arange(400)
    y, alarms = ((rows < missed) | (rows >= 360)).astype(int), (rows >= 380).astype(int)
    shares = np.column_stack([0.9 - 0.8 * alarms, 0.1 + 0.8 * alarms])
    scorer = SimpleNamespace(metric=METRICS["binary"]["recall"], task="binary", seed=0)
    cells = pd.Series(np.where(rows < 200, "a", "b"), dtype="category", name="side")
    segments = score_segments(cells, rows, Scored(y, shares, shares, alarms, np.where(y, weight, 1.0)), rows, scorer)
    assert segments[0].intervals["recall"] == pytest.approx((0, min(1, 3 / missed)))
    assert segments[0].intervals["alarm_rate"] == pytest.approx((0, 3 / 200))
    *recall, alarm_rate = gap_sentence(segments, "recall", "test").split(";")
    assert [part.rpartition("that is ")[2] for part in recall] == ([told] if told else [])
    assert alarm_rate.endswith("that is clear.")
