"""`--metric MODULE:FUNCTION`, against the built-in metrics that the functions repeat."""

import sys

import numpy as np
import pytest
from support import for_task, train

from schemas.errors import InputError
from schemas.settings import Settings
from tasks.operations.gates import check_gate_names, run_gates
from tasks.training.candidates import own_versions

MODULE = """
import numpy as np

def miss(y_true, y_pred, sample_weight=None):
    return np.average(abs(y_true - y_pred), weights=sample_weight)

def brier(y_true, y_prob):
    return np.mean((y_true - y_prob) ** 2)

def right(y_true, y_pred):
    assert set(y_true) <= {"low", "mid", "top"}
    return np.mean(y_true == y_pred)

def bias(y_true, y_pred):
    return abs(np.mean(y_pred - y_true))

def declared(y_true, y_pred):
    return bias(y_true, y_pred)

declared.greater_is_better = False

def broken(y_true, y_pred):
    return y_true.nothing
"""


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    (file := tmp_path / "my_scores.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield file
    sys.modules.pop("my_scores", None)


@pytest.mark.parametrize(
    ("task", "function", "name", "same", "options"),
    [
        ("regression", "miss", "miss", "mae", {"models": "ridge", "weight": "w"}),
        ("binary", "brier", "own_brier", "brier", {}),
        ("multiclass", "right", "right", "accuracy", {}),
    ],
)
def test_it_ranks_and_is_tested_like_the_built_in_one(task, function, name, same, options):
    table = for_task(task).assign(w=np.arange(240) % 7 + 0.5)
    ours, theirs = (train(table, metric=metric, folds=2, **options) for metric in (f"my_scores:{function}", same))
    assert list(ours.rows) == list(theirs.rows) and ours.leaderboard.beats_baseline
    assert (ours.winner.mean, *ours.winner.interval) == pytest.approx((theirs.winner.mean, *theirs.winner.interval))
    assert ours.test.scores[name] == pytest.approx(theirs.test.scores[same])
    check_gate_names([f"{name}<1000"], task, f"my_scores:{function}")
    assert run_gates([f"{name}<1000"], task, ours.test.scores)[0].passed


def test_a_declared_direction_is_followed():
    assert train(for_task("regression"), models="ridge", metric="my_scores:declared", folds=2).scorer.metric.sign == -1


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("bias", {}, "bias.greater_is_better = True"),
        ("broken", {}, "my_scores.py, line 23: AttributeError"),
        ("absent", {}, "Cannot use the metric"),
        ("declared", {"weight": "age"}, "needs an argument named sample_weight"),
    ],
)
def test_an_unusable_function_is_refused(function, options, message):
    with pytest.raises(InputError, match=message):
        train(for_task("regression"), models="ridge", metric=f"my_scores:{function}", **options)


def test_an_edit_to_it_makes_a_new_run(module):
    settings = Settings.of({"data": for_task("binary"), "target": "status", "metric": "my_scores:miss"})
    before = own_versions(settings)
    module.write_text(MODULE + "\nLIMIT = 2\n")
    assert own_versions(settings) != before


def test_mape_is_refused_where_the_target_is_zero():
    table = for_task("regression")
    with pytest.raises(InputError, match="mape cannot be computed: the target is 0"):
        train(table.assign(status=table["status"].where(table.index > 0, 0)), models="ridge", metric="mape")
