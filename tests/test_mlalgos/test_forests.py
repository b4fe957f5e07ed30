import numpy as np
import pytest
from sklearn import ensemble

from mlalgos.trees import forests

KINDS = ["RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier", "ExtraTreesRegressor"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("more", [{}, {"min_samples_leaf": 0.01}, {"min_impurity_decrease": 0.01}])
def test_trees_grown_on_their_own_rows_are_those_of_scikit_learn(kind, more):
    X = np.random.default_rng(0).normal(size=(1_000, 6)).astype(np.float32)
    X[::9, 1] = np.nan
    y, answer = X[:, 0] + X[:, 2], "predict"
    if kind.endswith("Classifier"):
        # Most samples lack the first class.
        y, answer = np.where(np.arange(1_000) == 7, "a", np.where(y > 0, "b", "c")), "predict_proba"
    params = {"n_estimators": 8, "bootstrap": True, "max_samples": 200, "min_samples_leaf": 3, "random_state": 4} | more
    ours, theirs = (getattr(module, kind)(**params).fit(X, y) for module in (forests, ensemble))
    assert ours.get_params() == theirs.get_params()
    np.testing.assert_allclose(getattr(ours, answer)(X), getattr(theirs, answer)(X), atol=1e-9)
