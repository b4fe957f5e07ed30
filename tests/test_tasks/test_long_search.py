"""What a search does with time to spare, with Ctrl-C, and with a bound on the time to score."""

import logging
import pickle
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import loans, register, stages, train

from mlalgos.catalogue import MODELS
from schemas.errors import InputError
from tasks.evaluation.evaluation import assemble
from tasks.evaluation.leaderboard import rank
from tasks.metrics.blending import Blender
from tasks.metrics.out_of_fold import OutOfFold
from tasks.metrics.stacking import stack
from tasks.runtime.progress import LOG
from tasks.training import rounds
from tasks.training.model_size import model_counts, scoring_ms

SEARCH = {"exhaustive": False, "folds": 3}


def test_a_search_that_gains_no_more_ends_and_says_so_and_keeps_few_losers(monkeypatch):
    monkeypatch.setattr(rounds, "_KEPT_TUNED", 5)
    run = train(loans(), models="logistic,tree", time_limit=3_600, **SEARCH)
    assert "candidates lowered the squared error by less than 0.2%. More time is unlikely" in " ".join(run.verdict)
    assert run.fit_counts["computed"] > 40 and sum(trial.tuned for trial in run.search.trials) <= 5 + 4 + 7


def test_a_perfect_model_ends_the_search():
    table = loans().assign(status=lambda rows: np.where((rows["age"] > 45) & (rows["city"] == "Paris"), "a", "b"))
    run = train(table, time_limit=3_600, models="logistic,tree", **SEARCH)
    assert "a model makes no error" in " ".join(run.verdict)


def test_with_time_the_leader_takes_smaller_steps_and_is_bagged(monkeypatch):
    monkeypatch.setattr(rounds, "_PATIENCE", 1)
    run = train(loans(300), models="lightgbm", time_limit=3_600, params={"lightgbm": {"num_leaves": 3}}, **SEARCH)
    rates = [row.params.get("learning_rate", 1) for row in run.rows.values()]
    assert min(rates) < 0.03 and {row.params["num_leaves"] for row in run.rows.values() if row.params} == {3}
    [(trial, _)], [member] = run.leaderboard.winner.members.items(), run.predictor.members
    assert len(member.pipelines) == len(trial.bags) > 2 and len({one.rows for one in member.pipelines}) > 2
    assert all(bag.fit.class_counts.sum() > trial.fits[0].class_counts.sum() for bag in trial.bags)


@pytest.mark.parametrize("stated", [{}, {"tolerance": 0}])
def test_a_process_that_shares_the_blend_is_distilled_further_unless_told_not_to(stated, monkeypatch):
    monkeypatch.setattr(rounds, "_PLANNED_ROUNDS", 0)
    table = loans(800).assign(risk=lambda rows: np.sin(rows["age"] / 6) + rows["noise"] + rows["income"] / 20)
    table["risk"] += np.random.default_rng(1).normal(0, 2, len(table))
    params = {"gaussian_process": {"steps": 10} | stated}
    run = train(table.drop(columns="status"), "risk", models="gaussian_process,ridge", params=params, **SEARCH)
    member = next(one for one in run.predictor.members if hasattr(one.pipelines[0].estimator, "points_"))
    process = member.pipelines[0].estimator
    assert member.weight < 1
    assert process.tolerance == stated.get("tolerance", round(min(0.004 / member.weight**2, 0.06), 3))
    assert (len(process.points_) < 600) == (not stated)


def test_a_setting_that_the_user_fixed_is_not_made_slower(monkeypatch):
    monkeypatch.setattr(rounds, "_PATIENCE", 1)
    run = train(loans(200), models="lightgbm", time_limit=3_600, params={"lightgbm": {"learning_rate": 0.3}}, **SEARCH)
    assert {row.params["learning_rate"] for row in run.rows.values() if row.model == "lightgbm"} == {0.3}


@contextmanager
def ctrl_c_at(announcement):
    class Interrupt(logging.Handler):
        seen = 0

        def emit(self, record):
            self.seen += str(record.msg).startswith("Training")
            if self.seen == announcement:
                self.seen += 1
                raise KeyboardInterrupt

    LOG.addHandler(handler := Interrupt())
    try:
        yield
    finally:
        LOG.removeHandler(handler)


def test_ctrl_c_registers_the_best_so_far_and_leaves_production_alone(tmp_path):
    options = {"models": "logistic,tree", "time_limit": 3_600, "force": False, "promote": "always", **SEARCH}
    with ctrl_c_at(12):
        result = register(tmp_path, loans(), **options)
    assert result.interrupted and result.test["roc_auc"] > 0.7 and "stopped by Ctrl-C" in " ".join(result.verdict)
    assert result.version == 1 and not result.promoted
    with ctrl_c_at(12):
        again = register(tmp_path, loans(), **options)
    assert not again.skipped and again.fits["reused"] >= 12


@pytest.mark.parametrize("options", [{"time_limit": None}, {"time_limit": 3_600, "scheduled": True}])
def test_ctrl_c_stops_any_other_run(tmp_path, options):
    with ctrl_c_at(6), pytest.raises(KeyboardInterrupt):
        register(tmp_path, loans(), models="logistic,tree", **options, **SEARCH)


@pytest.fixture(scope="module")
def regions():
    """Where `side` is positive the target is a line, and elsewhere a checkerboard."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(5_000, 9))).add_prefix("x").rename(columns={"x8": "side"})
    line, board = table.iloc[:, :8].sum(axis=1), 3 * np.sign(table["x0"]) * (table["x1"] > 0.5)
    table["status"] = np.where(table["side"] > 0, line, board) + random.normal(0, 0.3, len(table))
    with stages(table, models="ridge,tree", folds=3) as run:
        yield run


def test_stacking_learns_where_each_member_is_right_and_the_saved_model_does_so_too(regions):
    settings = regions.settings.model_copy(update={"exhaustive": False})
    errors = {}
    for stacks in (False, True):
        winner = rank(regions.search.trials, regions.scorer, regions.fitter, settings, stacks).winner
        pipelines = {trial: [regions.runner.pipeline(trial.candidate, 0, trial.fits[0])] for trial in winner.members}
        model = replace(
            regions.model, predictor=pickle.loads(pickle.dumps(assemble(winner, regions.training, pipelines)))
        )
        test = regions.data.frame.iloc[regions.split.test]
        errors[stacks] = np.std((found := model.predict(test)["prediction"]) - test["status"])
        assert model.predict(test.head(1))["prediction"].iloc[0] == pytest.approx(found.iloc[0], rel=1e-9)
    assert errors[True] < 0.9 * errors[False] and "stacked" in winner.row.reason


def with_errors(run, *spreads):
    own, random = run.leaderboard.winner.predictions, np.random.default_rng(0)
    return [OutOfFold(run.scorer, own.folds, own.y + random.normal(0, one, len(own.y))) for one in spreads]


def test_stacking_is_dropped_where_it_has_nothing_to_add(regions):
    members = with_errors(regions, 0.05, 0.05)
    assert stack(Blender(members).crossed(), members, regions.fitter.features.values, []) is None


def test_a_slow_member_must_pay_for_its_time(regions):
    quick, noisy, other = with_errors(regions, 1, 1, 1)
    twin = OutOfFold(regions.scorer, quick.folds, quick.raw + 0.03 * (noisy.raw - quick.y))
    for members, kept in (([quick, other], True), ([quick, twin], False)):
        (blender := Blender(members)).leave_out_slow([1, 500])
        assert (blender.weights()[1] > 0) == kept


def test_a_bound_on_scoring_limits_the_members_and_their_models(regions):
    assert np.count_nonzero(Blender(with_errors(regions, 1, 1, 1), [0.45] * 3).weights()) == 2
    trial = regions.search.trials[-1]
    trial = replace(trial, bags=(None,) * 8, fits={0: replace(trial.fits[0], scoring_ms=3)})
    assert scoring_ms(model_counts({trial: 1.0}, 5, most_ms=10)) == 9


def test_a_candidate_that_scores_too_slowly_cannot_win(monkeypatch):
    monkeypatch.setitem(MODELS, "knn", replace(MODELS["knn"], classifier="slow_models.SlowToScore", defaults={}))
    run = train(loans(), models="knn,tree", max_predict_ms=200, folds=2)
    assert run.winner.label == "tree" and "too slow for --max-predict-ms" in run.rows["knn"].reason
    assert f"scores 1,000 rows in {run.winner.predict_ms:.3g} ms" in run.verdict[-1]
    with pytest.raises(InputError, match="No candidate is quick enough"):
        train(loans(), models="knn", max_predict_ms=200, folds=2)
