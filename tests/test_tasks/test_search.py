import time
from contextlib import closing
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from support import loans, stages, train

from mlalgos import portfolio
from mlalgos.catalogue import MODELS
from mlalgos.catalogue.method import Method
from tasks.evaluation.leaderboard import rank
from tasks.evaluation.verdict import write_verdict
from tasks.preprocessing.split_plan import split_rows
from tasks.runtime.pool import LocalPool
from tasks.training.budget import TimeBudget
from tasks.training.candidates import Candidate, Step
from tasks.training.fit_runner import FitRunner
from tasks.training.portfolio import initial_candidates
from tasks.training.race import Race
from tasks.training.search import Search
from tasks.training.store import FitStore
from tasks.training.trials import Trial, contenders


def opening(run):
    return initial_candidates(run.fitter, run.settings.model_copy(update={"models": [], "exhaustive": False}))


@pytest.fixture(scope="module")
def searched():
    return train(loans(500, rate=0.1), models=[], exhaustive=False, folds=3, repeats=2)


def test_the_search_answers_for_smote_and_pca_and_races(searched):
    assert {effect.method for effect in searched.leaderboard.effects} == {"smote", "pca"}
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


def test_the_search_does_not_see_the_test_rows(searched):
    table, test = loans(500, rate=0.1), searched.split.test
    table.loc[test, ["income", "noise"]] = np.random.default_rng(1).normal(500, 99, (len(test), 2))
    table.loc[test, "city"] = "Rome"
    other = train(table, models=[], exhaustive=False, folds=3, repeats=2)
    np.testing.assert_array_equal(other.split.test, test)
    assert [(row.label, row.folds) for row in other.rows.values()] == [
        (row.label, row.folds) for row in searched.rows.values()
    ]
    pd.testing.assert_frame_equal(other.model.predict(loans(seed=5)), searched.model.predict(loans(seed=5)))
    assert other.test.scores["roc_auc"] != searched.test.scores["roc_auc"]


def test_an_entry_and_a_row_put_a_model_in_the_default_search(monkeypatch):
    entry = Method("gaussian_bayes", "", classifier="sklearn.naive_bayes.GaussianNB")
    monkeypatch.setitem(MODELS, entry.name, entry)
    monkeypatch.setattr(portfolio, "PORTFOLIO", (*portfolio.PORTFOLIO, portfolio.Row(entry.name, 25, 25, None)))
    assert train(loans(120), models=[], exhaustive=False, folds=2).rows[entry.name].status == "finished"


def test_a_very_wide_table_is_filtered_for_all_but_the_required():
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 1_001))).add_prefix("x")
    with stages(numbers.assign(status=["a", "b"] * 30), folds=2) as run:
        required, optional, _ = opening(run)
    assert {candidate.reducer.name for candidate in required} == {"none", "pca"}
    assert {candidate.reducer.name for candidate in optional} == {"filter"}


def test_the_clock_admits_a_candidate_only_if_the_useful_ones_can_still_finish(searched):
    clock, trial = (
        TimeBudget(Race(searched.runner), time.monotonic() + 100),
        Trial(Candidate(Step("logistic")), "", 0.01),
    )
    assert clock.admits(trial, lambda: 10, range(5))
    assert not clock.admits(trial, lambda: clock.total, range(5))


def test_a_candidate_that_proves_too_slow_gives_way():
    with stages(loans(), folds=5) as run:
        settings = run.settings.model_copy(update={"exhaustive": False})
        race = Race(run.runner)
        search = Search(race, TimeBudget(race, time.monotonic() + 100), run.scorer, settings, run.split)
        search.budget.price = lambda trial, folds: 1e9 if trial.fits and trial.label == "tree" else 0
        search._screen([], [Candidate(Step("tree")), Candidate(Step("lda"))])
        search.close()
    trials = {trial.label: trial for trial in race.trials.values()}
    assert trials["tree"].status == "raced_out" and "time limit" in trials["tree"].reason
    assert len(trials["tree"].fits) < 3 and trials["lda"].status == "finished"


def test_a_tuned_twin_joins_the_blend_only_if_it_beats_the_untuned(searched):
    field = {t: searched.scorer.of(t) for t in searched.search.trials if t.status == "finished"}
    beaten = {
        twin
        for twin, other in permutations(field, 2)
        if twin.tuned and not other.tuned and twin.candidate.method is other.candidate.method
        if field[twin].merit <= field[other].merit
    }
    [blend] = (entry for entry in searched.leaderboard.entries if entry.row.label == "blend")
    assert beaten and contenders(field).keys() == field.keys() - beaten and not beaten & blend.members.keys()


def test_a_network_leads_where_the_classes_are_many():
    table = loans(300)
    with stages(table.assign(status=pd.qcut(table["income"], 10, list("abcdefghij")).astype(str)), folds=2) as run:
        required, optional, _ = opening(run)
    assert {candidate.model.name for candidate in required} == {"logistic", "periodic_network"}
    assert "lightgbm" in {candidate.model.name for candidate in optional}


@pytest.mark.parametrize("model", ["lightgbm", "periodic_network"])
def test_a_time_limited_fit_serves_only_a_run_that_is_as_short_of_time(tmp_path, model):
    def fit(fitter, seconds):
        fitter.fit_seconds = seconds
        with closing(LocalPool(fitter, 1)) as pool:
            race = Race(FitRunner(fitter, pool, FitStore(tmp_path, fitter.key), None))
            race.run([(trial := race.enter(Candidate(Step(model))), 0)])
        predictions = fitter.predict(race.runner.pipeline(trial.candidate, 0, trial.fits[0]), fitter.folds[0].valid)
        np.testing.assert_allclose(predictions, trial.fits[0].predictions)
        return trial.fits[0].remark, race.counts["reused"]

    with stages(loans()) as run:
        found = [fit(run.fitter, seconds) for seconds in (1e-9, 1e-9, None, 1e-9)]
    time_limited = "stopped early for the time limit"
    assert found == [(time_limited, 0), (time_limited, 1), (None, 0), (None, 1)]


def test_a_time_limit_samples_the_validation_rows_of_a_large_table():
    with stages(loans(60_000), folds=2, test_size=0) as run:
        for limit, scored in ((None, 30_000), (5, 20_000)):
            settings = run.settings.model_copy(update={"exhaustive": False, "time_limit": limit})
            fold = split_rows(run.data, settings, None).folds[0]
            assert (len(fold.valid), len(fold.train)) == pytest.approx((scored, 30_000), abs=2)


def test_the_verdict_names_a_far_better_candidate_that_did_not_finish():
    table = loans(1_500)
    table["status"] = np.where((table["income"] > 50) ^ (table["noise"] > 0), "bad", "good")
    with stages(table, models="logistic,lightgbm") as run:
        trials = [
            replace(trial, fits={0: trial.fits[0]}, status="raced_out") if trial.label == "lightgbm" else trial
            for trial in run.search.trials
        ]
    verdict = write_verdict(
        rank(trials, run.scorer, run.fitter, run.settings), run.test, (), run.data.target, run.scorer
    )
    assert "lightgbm was far ahead" in " ".join(verdict) and "far ahead" not in " ".join(run.verdict)
