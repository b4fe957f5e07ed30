"""scikit-learn's own checks, on every estimator that is found in the package."""

import inspect
import pkgutil
from importlib import import_module

import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import check_estimator

import mlalgos
from mlalgos.linear.models import logistic
from mlalgos.neighbours.knn import NeighboursClassifier
from mlalgos.trees.forests import HistogramBoostingClassifier, RandomForestClassifier


def weights_differ_from_copies(reason):
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


ESTIMATORS = [
    kind
    for module in pkgutil.walk_packages(mlalgos.__path__, "mlalgos.")
    if not module.name.endswith(".base")
    for name, kind in inspect.getmembers(import_module(module.name), inspect.isclass)
    if issubclass(kind, BaseEstimator) and kind.__module__ == module.name and not name.startswith("_")
]
# By the start of a class's name: settings that keep the checks quick, and checks that do not apply.
QUICK = {
    "AutoEncoder": {"epochs": 5},
    "ERM": {"max_iter": 30},
    "ExtraTrees": {"n_estimators": 3},
    "GaussianProcess": {"steps": 2},
    "HistogramBoosting": {"max_iter": 4, "learning_rate": 0.5, "min_samples_leaf": 2},
    "LightGBM": {"n_estimators": 5, "learning_rate": 0.5, "min_child_samples": 2},
    "Network": {"hidden": (8,), "epochs": 5, "learning_rate": 0.05},
    "PeriodicNetwork": {"hidden": (8,), "steps": 1},
    "Perceptron": {"epochs": 2},
    "RandomForest": {"n_estimators": 3},
}
EXEMPT = {
    "CatBoost": weights_differ_from_copies("each tree draws rows at random"),
    "CollaborativeFiltering": {"check_regressors_train": "the check's columns are measurements, not users and items"},
    "HistogramBoosting": weights_differ_from_copies("a leaf's least size counts rows"),
    "KernelRidge": weights_differ_from_copies("the kernel's width comes from the unweighted rows"),
    "LightGBM": weights_differ_from_copies("each tree draws rows at random"),
    "Network": weights_differ_from_copies("each step draws rows at random"),
    "Perceptron": weights_differ_from_copies("it takes one step a row, in a random order"),
    "PeriodicNetwork": weights_differ_from_copies("each step draws rows at random"),
    "RandomForest": weights_differ_from_copies("each tree draws rows at random"),
    "SupportVector": weights_differ_from_copies("the kernel's width comes from the unweighted rows"),
}


def for_kind(table, kind):
    return next((value for start, value in table.items() if kind.__name__.startswith(start)), {})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_estimator_passes_scikit_learns_checks(kind):
    if kind.__name__.startswith("CatBoost"):
        pytest.importorskip("catboost")
    estimator = kind(**for_kind(QUICK, kind))
    results = check_estimator(estimator, expected_failed_checks=for_kind(EXEMPT, kind), on_fail=None)
    assert {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"} == {}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        logistic(seconds=1e-9),
        NeighboursClassifier(500),
        RandomForestClassifier(2, bootstrap=False, max_samples=10),
        HistogramBoostingClassifier(max_iter=101, early_stopping=True),
    ],
)
def test_settings_that_a_fit_cannot_follow_survive_it_and_a_clone(estimator):
    X, y = make_classification(40, 4, random_state=0)
    stated = repr(vars(estimator))
    assert len(estimator.fit(X, y).predict(X)) == 40
    assert repr(vars(clone(estimator))) == stated
