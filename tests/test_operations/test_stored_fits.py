from support import loans, register


def test_only_the_winners_models_are_kept_and_a_rerun_may_still_choose_another(here, monkeypatch):
    monkeypatch.setattr("tasks.training.store._QUICK_SECONDS", 1e9)  # however busy the machine is
    options = {"models": "logistic,extra_trees", "promote": "always"}
    first = register(here, loans(), **options)
    assert first.winner.model == "logistic"
    assert max(path.stat().st_size for path in here.glob("mlruns/fits/*/*")) < 50_000  # less than any forest
    second = register(here, loans(), **options | {"models": "extra_trees"})
    [before] = [row for row in first.leaderboard if row.model == "extra_trees"]
    assert second.winner.folds == before.folds and second.fits["reused"] >= 3 and second.promoted
