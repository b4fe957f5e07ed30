import itertools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.svm import LinearSVC
from support import loans, stages, train

import mlalgos
from mlalgos.bayes.discriminant import LinearDiscriminant
from mlalgos.erm.losses import CLASSIFICATION, REGRESSION
from mlalgos.erm.solvers import SOLVERS
from mlalgos.kernels.machines import KernelRidgeRegressor, SupportVectorClassifier
from mlalgos.linear.models import LeastSquares, logistic
from mlalgos.linear.perceptron import Perceptron
from mlalgos.neural.mlp import NetworkClassifier
from mlalgos.trees.boosting import LightGBMClassifier
from mlalgos.trees.forests import ExtraTreesRegressor


def test_own_estimators_need_neither_prefect_nor_mlflow():
    code = "from mlalgos import *; import sys; assert not {'prefect', 'mlflow', 'tasks'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_reaches_scikit_learns_optimum(solver):
    X, y = make_classification(200, 6, n_redundant=0, random_state=0)
    ours = mlalgos.ERMClassifier("logistic", solver=solver, alpha=0.01).fit(X, y)
    theirs = LogisticRegression(C=1 / (0.01 * 200), tol=1e-10).fit(X, y)
    np.testing.assert_allclose(
        np.append(ours.coef_, ours.intercept_), np.append(theirs.coef_, theirs.intercept_), atol=3e-3
    )
    assert ours.loss_curve_[-1] < ours.loss_curve_[0]
    X, y = make_regression(200, 6, noise=5, random_state=0)
    ours = mlalgos.ERMRegressor("squared", solver=solver, alpha=0.01).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), Ridge(0.01 * 200).fit(X, y).predict(X), atol=0.05)


@pytest.mark.parametrize("solver", [name for name, solver in SOLVERS.items() if solver.takes_l1])
def test_an_elastic_net_penalty_reaches_scikit_learns_optimum(solver):
    X, y = make_regression(200, 8, n_informative=3, noise=1, random_state=0)
    ours = mlalgos.ERMRegressor(penalty="elastic_net", solver=solver, alpha=0.5).fit(X, y)
    np.testing.assert_allclose(ours.coef_[0], ElasticNet(0.5, tol=1e-10).fit(X, y).coef_, atol=0.02)


def test_the_crammer_singer_loss_agrees_with_liblinear():
    X, y = make_classification(300, 5, n_informative=4, n_redundant=0, n_classes=3, class_sep=2, random_state=0)
    theirs = LinearSVC(multi_class="crammer_singer", C=1 / (0.01 * 300), intercept_scaling=10, max_iter=50_000).fit(
        X, y
    )
    assert (mlalgos.ERMClassifier("crammer_singer", alpha=0.01).fit(X, y).predict(X) == theirs.predict(X)).mean() > 0.97


@pytest.mark.parametrize(("loss", "solver"), list(itertools.product([*CLASSIFICATION, *REGRESSION], SOLVERS)))
def test_every_loss_works_with_every_solver_or_is_refused_by_name(loss, solver):
    X = np.random.default_rng(0).normal(size=(150, 3))
    kind, y = (
        (mlalgos.ERMClassifier, X.argmax(axis=1))
        if loss in CLASSIFICATION
        else (mlalgos.ERMRegressor, X @ [1, -2, 0.5])
    )
    model = kind(loss, solver=solver, max_iter=150)
    if model.refusal():
        with pytest.raises(ValueError, match=f"{solver}.*{loss}"):
            model.fit(X, y)
    else:
        assert model.fit(X, y).score(X, y) > 0.9


def test_enjoy_sport():
    days = pd.DataFrame(
        row.split()
        for row in (
            "Sunny Warm Normal Strong Warm Same",
            "Sunny Warm High Strong Warm Same",
            "Rainy Cold High Strong Warm Change",
            "Sunny Warm High Strong Cool Change",
        )
    ).astype("category")
    levels = {column: list(days[column].cat.categories) for column in days}
    X, y = days.apply(lambda cells: cells.cat.codes).to_numpy(), np.array([1, 1, 0, 1])
    space = mlalgos.CandidateElimination(categorical=range(6)).fit(X, y)
    assert space.describe(space.specific_, levels) == ("Sunny", "Warm", "?", "Strong", "?", "?")
    general = {space.describe(hypothesis, levels) for hypothesis in space.general_}
    assert general == {("Sunny", *"?????"), ("?", "Warm", *"????")}
    between = [
        h
        for h in itertools.product(*({term, "?"} for term in space.describe(space.specific_, levels)))
        if any(all(g in ("?", t) for g, t in zip(one, h, strict=True)) for one in general)
    ]
    assert len(between) == 6
    np.testing.assert_array_equal(mlalgos.FindS(range(6)).fit(X, y).specific_, space.specific_)


def test_concept_learners_find_intervals_and_say_when_nothing_fits():
    X = np.random.default_rng(0).random((300, 2))
    inside = ((X > 0.3) & (X < 0.7)).all(axis=1)
    space = mlalgos.CandidateElimination(max_general=5).fit(X, inside)
    assert space.consistent_ and len(space.general_) <= 5 and (space.predict(X) == inside).all()
    assert not mlalgos.CandidateElimination().fit(X, ~inside).consistent_
    assert train(loans(), models="find_s").rows["find_s"].reason == "no conjunction is consistent with the rows"


def test_the_perceptron_cannot_fit_xor_and_the_network_can():
    X, y = np.tile([[-1.0, -1], [-1, 1], [1, -1], [1, 1]], (10, 1)), np.tile([0, 1, 1, 0], 10)
    assert Perceptron().fit(X, y).score(X, y) <= 0.75
    assert NetworkClassifier().fit(X, y).score(X, y) == 1


def test_qda_errs_on_about_six_crabs_in_a_hundred():
    runs = [train("example:crabs", ["sp", "sex"], models="qda", test_size=0.5, seed=seed) for seed in range(20)]
    assert len(runs[0].data.target.labels) == 4
    assert 1 - np.mean([run.test.scores["accuracy"] for run in runs]) == pytest.approx(0.06, abs=0.015)


def test_a_tree_on_iris_is_accurate_and_first_parts_setosa_on_a_petal():
    runs = [train("example:iris", "species", models="tree", seed=seed) for seed in range(20)]
    assert np.mean([run.test.scores["accuracy"] for run in runs]) == pytest.approx(0.96, abs=0.02)
    [pipeline] = runs[0].predictor.members[0].pipelines
    tree = pipeline.estimator.tree_
    assert pipeline.names[tree.feature[0]].startswith("petal")
    assert tree.value[tree.children_left[0], 0].tolist() == [1, 0, 0]


def test_collaborative_filtering_beats_the_user_and_item_means():
    random = np.random.default_rng(0)
    user, item = np.divmod(random.choice(400 * 150, 24_000, replace=False), 150)
    rating = (
        3
        + (random.normal(size=(400, 3))[user] * random.normal(size=(150, 3))[item]).sum(axis=1) / 2
        + random.normal(0, 0.3, 24_000)
    )
    table = pd.DataFrame({"user": user, "item": item, "rating": rating})
    run = train(
        table,
        "rating",
        models="collaborative_filtering",
        params={"collaborative_filtering": {"user": "user", "item": "item"}},
    )
    seen, new = table.iloc[run.split.train], table.iloc[run.split.test]
    for key in ("user", "item"):
        assert run.test.scores["rmse"] < 0.7 * root_mean_squared_error(
            new["rating"], new[key].map(seen.groupby(key)["rating"].mean())
        )


def test_least_squares_intervals_match_the_textbook():
    from scipy import stats

    x, noise = np.random.default_rng(0).normal(size=(2, 40))
    line = stats.linregress(x, 2 * x + noise)
    assert LeastSquares().fit(x[:, None], 2 * x + noise).coef_margin_[0] == pytest.approx(
        stats.t.ppf(0.975, 38) * line.stderr
    )


@pytest.mark.parametrize("kernel", ["rbf", "polynomial"])
@pytest.mark.parametrize("exact_rows", [100, 6_000])
def test_kernel_machines_fit_a_ring_exactly_or_approximately(kernel, exact_rows):
    X = np.random.default_rng(0).normal(size=(600, 2))
    radius = (X**2).sum(axis=1)
    assert SupportVectorClassifier(10, kernel, exact_rows=exact_rows).fit(X, radius > 1.4).score(X, radius > 1.4) > 0.95
    assert KernelRidgeRegressor(0.01, kernel, exact_rows=exact_rows).fit(X, radius).score(X, radius) > 0.95


@pytest.mark.parametrize(
    ("kind", "name", "params"),
    [
        ("models", "logistic", {"penalty": ["none", "l1", "l2", "elastic_net"]}),
        (
            "models",
            "knn",
            {"metric": ["minkowski", "cosine", "jaccard", "hamming"], "weights": ["uniform", "distance"]},
        ),
        ("models", "tree", {"criterion": ["gini", "entropy"]}),
        ("models", "linear_svm", {"C": [1, 1000], "multi_class": ["ovr", "crammer_singer"]}),
        ("reducers", "filter", {"by": ["correlation", "mutual_information"]}),
        ("reducers", "embedded", {"by": ["trees", "lasso"]}),
        ("resamplers", "smote", {"ratio": [0.6, 1.0]}),
        ("resamplers", "over", {"counts": {"bad": 500}}),
    ],
)
def test_listed_hyper_parameters_are_each_compared(kind, name, params):
    with stages(loans(), params={name: params}, folds=2, **{kind: name}) as run:
        rows = [row for row in run.rows.values() if row.model != "baseline"]
    assert len(rows) == np.prod([len(values) for values in params.values()])
    assert all(row.mean > 0.62 for row in rows)


@pytest.mark.parametrize("direction", ["forward", "backward", "floating"])
def test_wrapper_selection_finds_the_columns_that_matter(direction):
    X = np.random.default_rng(0).normal(size=(500, 12))
    selector = mlalgos.WrapperSelector(direction).fit(X[:, :11], X[:, 2] - X[:, 7] + 0.1 * X[:, 11])
    assert selector.get_support(indices=True).tolist() == [2, 7]


def test_crosses_find_two_columns_that_say_nothing_alone():
    random = np.random.default_rng(0)
    X = random.normal(size=(3_000, 40)).astype(np.float32)
    y = random.random(3_000) < 0.3
    X[:, 31] = X[:, 17] + np.where(y, 0.02, -0.02) + random.normal(0, 0.01, 3_000)
    X[:, :12] += 0.3 * y[:, None]
    models = (LightGBMClassifier(n_estimators=40, crosses=crosses).fit(X[:2_000], y[:2_000]) for crosses in (0, 5))
    plain, crossed = (model.score(X[2_000:], y[2_000:]) for model in models)
    assert crossed > 0.95 > 0.8 > plain


def test_lda_ignores_the_rounding_of_a_column_that_is_the_sum_of_others():
    X, y = make_classification(400, 4, n_redundant=0, random_state=0)
    wider = np.column_stack([X, X[:, 0] - X[:, 1]])
    model = LinearDiscriminant().fit(wider.astype(np.float32).astype(float), y)
    np.testing.assert_allclose(model.predict_proba(wider), LinearDiscriminant().fit(X, y).predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_lightgbm_answers_many_rows_as_it_does_a_few(classes):
    X, y = make_classification(300, 6, n_informative=4, n_classes=classes, random_state=0)
    model = LightGBMClassifier(n_estimators=40).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X)[:5], model.predict_proba(X[:5]), rtol=1e-12)
    assert model.score(X, y) > 0.85


def test_a_logistic_model_is_time_limited_only_where_time_cuts_it_short():
    X, y = make_classification(300, 30, n_informative=20, random_state=0)
    X *= np.logspace(-2, 2, 30)
    with pytest.warns(ConvergenceWarning):
        assert logistic(seconds=1e-9).fit(X, y).time_limited_
    assert not logistic(seconds=1e-9).fit(X[:, :2], y).time_limited_


def test_a_forest_is_stored_small_and_whole_even_after_a_second_fit():
    X, y = make_regression(300, 5, random_state=0)
    forest = ExtraTreesRegressor(10, random_state=0).fit(X, y)
    assert len(stored := pickle.dumps(forest)) < len(pickle.dumps(forest.estimators_)) / 3
    opened = pickle.loads(stored)
    assert (opened.predict(X + 1) == forest.predict(X + 1)).all()
    assert pickle.loads(pickle.dumps(opened.fit(X, -y))).predict(X) == pytest.approx(-y)
