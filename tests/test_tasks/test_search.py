import time

import numpy as np
import pandas as pd
import pytest
from support import loans, stages, train

from tasks.training.budget import Clock
from tasks.training.candidates import Candidate, Step
from tasks.training.portfolio import opening_field
from tasks.training.runner import Trial


@pytest.fixture(scope="module")
def searched():
    return train(loans(500, rate=0.1), models=[], exhaustive=False, folds=3, repeats=2)


def test_the_search_answers_for_smote_and_pca_and_races(searched):
    assert {effect.method for effect in searched.standings.effects} == {"smote", "pca"}
    assert "SMOTE" in " ".join(searched.verdict) and "PCA" in " ".join(searched.verdict)
    assert {"finished", "raced_out"} == {row.status for row in searched.rows.values()}


def test_one_worker_and_two_give_the_same_result(searched):
    other = train(loans(500, rate=0.1), models=[], exhaustive=False, folds=3, repeats=2, jobs=2)
    assert [(row.label, row.folds, row.tied) for row in other.rows.values()] == [
        (row.label, row.folds, row.tied) for row in searched.rows.values()
    ]
    pd.testing.assert_frame_equal(
        other.model.predict(loans(seed=5)), searched.model.predict(loans(seed=5)), check_exact=True
    )


def test_a_very_wide_table_is_filtered_for_all_but_the_owed():
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 1_001))).add_prefix("x")
    with stages(numbers.assign(status=["a", "b"] * 30), folds=2) as run:
        owed, optional = opening_field(run.bench, run.settings.model_copy(update={"models": [], "exhaustive": False}))
    assert {candidate.reducer.name for candidate in owed} == {"none", "pca"}
    assert {candidate.reducer.name for candidate in optional} == {"filter", "pca"}


def test_the_clock_admits_a_candidate_only_if_the_useful_ones_can_still_finish(searched):
    clock, trial = Clock(searched.runner, time.monotonic() + 100), Trial(Candidate(Step("logistic")), "", 0.01)
    assert clock.admits(trial, lambda: 10, range(5))
    assert not clock.admits(trial, lambda: clock.total, range(5))
