import numpy as np
import pandas as pd
import pytest
from support import loans, stages, train

from schemas.errors import InputError


def test_self_training_wins_where_labels_are_few_and_classes_lie_apart():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=4_000)
    table = pd.DataFrame(random.normal(size=(4_000, 60)) + 0.5 * truth[:, None]).add_prefix("x")
    known = table.assign(status=np.where(table.index < 40, np.array(["a", "b"])[truth], None))[:2_000]
    errors = {}
    for name in ("lda", "logistic", "self_training"):
        run = train(known, models=name, test_size=0, positive="b")
        errors[name] = np.mean((run.model.predict(table[2_000:])["probability_b"] > 0.5) != truth[2_000:])
    assert errors["self_training"] < 0.75 * min(errors["lda"], errors["logistic"])
    assert len(run.leaderboard.winner.predictions.y) == 40


def test_it_joins_the_search_only_where_many_targets_are_blank():
    from tasks.training.portfolio import initial_candidates

    for labelled, tried in ((100, True), (380, False)):
        with stages(loans().assign(status=lambda rows, n=labelled: rows["status"].where(rows.index < n))) as run:
            optional = initial_candidates(run.fitter, run.settings.model_copy(update={"models": []}))[1]
        assert any(candidate.model.name == "self_training" for candidate in optional) == tried
    with pytest.raises(InputError, match="needs rows whose target is blank"):
        train(loans(), models="self_training")


@pytest.mark.parametrize("option", ["group", "time"])
def test_a_fit_sees_no_unlabelled_row_of_an_unseen_group_or_of_its_future(option):
    table = loans(600).assign(key=lambda rows: rows.index // 6, marker=lambda rows: rows.index // 6 + 0.5)
    table["status"] = table["status"].where(table.index % 2 == 0)
    with stages(table, models="self_training", keep=["marker"], refit=False, **{option: "key"}) as run:
        marker = run.fitter.featurizer.names.index("marker")
        for fold in run.fitter.folds:
            seen = set(run.fitter.unlabelled.beside(fold.train).values[:, marker])
            assert seen == set(run.fitter.features.values[fold.train, marker])
