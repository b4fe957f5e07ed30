import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from support import train

from mlalgos.trees.boosting import LightGBMClassifier, LightGBMRegressor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 3))
COUNTS = RANDOM.poisson(np.exp(1 + X[:, 0])).astype(float)
ALIKE = {"n_estimators": 15, "learning_rate": 0.2, "colsample_bytree": 1.0, "subsample": 1.0, "reg_lambda": 1.0}


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "poisson"},
        {"objective": "quantile", "alpha": 0.9},
        {"objective": "tweedie", "tweedie_variance_power": 1.2},
        {"min_split_gain": 30.0, "min_child_weight": 40.0},
        {"monotone_constraints": [-1, 1, 0]},
    ],
)
def test_a_parameter_gives_what_it_gives_in_lightgbm(params):
    theirs = lightgbm.LGBMRegressor(**ALIKE, **params, verbose=-1, n_jobs=1).fit(X, COUNTS)
    ours = clone(LightGBMRegressor(**ALIKE, **params)).fit(X, COUNTS)
    np.testing.assert_allclose(ours.predict(X), theirs.booster_.predict(X, num_threads=1), rtol=1e-6)


def test_an_alias_wins_over_the_default_of_the_same_parameter():
    aliased = LightGBMRegressor(eta=0.5, max_leaves=3, min_data=50, num_trees=4).fit(X, COUNTS)
    named = LightGBMRegressor(0.5, 4, num_leaves=3, min_child_samples=50).fit(X, COUNTS)
    np.testing.assert_allclose(aliased.predict(X), named.predict(X))
    with pytest.raises(ValueError, match="num_leafs"):
        LightGBMRegressor(num_leafs=3).fit(X, COUNTS)


@pytest.mark.parametrize(
    "params",
    [
        *({"boosting_type": kind} for kind in ("dart", "goss", "rf")),
        {"objective": "multiclassova"},
        {"class_weight": "balanced", "n_jobs": -1, "early_stopping_rounds": 2},
    ],
)
def test_other_kinds_of_boosting_give_shares_of_the_classes(params):
    X, y = make_classification(400, 5, n_informative=3, n_classes=3, class_sep=2, random_state=0)
    model = LightGBMClassifier(0.3, **params).fit(X[:200], y[:200], X_val=X[200:300], y_val=y[200:300])
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.score(X[300:], y[300:]) > 0.8


def test_a_run_takes_an_objective_that_needs_the_targets_own_units():
    table = pd.DataFrame(X).add_prefix("x").assign(status=COUNTS)
    run = train(table, models="lightgbm", task="regression", folds=2, params={"lightgbm": {"objective": "poisson"}})
    predictions = run.model.predict(table)["prediction"]
    assert run.winner.model == "lightgbm" and predictions.min() > 0
    assert predictions.mean() == pytest.approx(COUNTS.mean(), rel=0.1)
