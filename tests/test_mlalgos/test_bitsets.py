import numpy as np
import pytest

from mlalgos.trees.bitsets import BitsetTrees
from mlalgos.trees.boosting import LightGBMClassifier, LightGBMRegressor


def rows(count, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 6)).round(2)
    X[:, 0], X[:, 1] = random.integers(0, 5, count), random.integers(0, 90, count)
    signal = X[:, 0] % 2 + np.sin(X[:, 1] * 7) + X[:, 2] * X[:, 3] + X[:, 4] + random.normal(size=count)
    X[random.random(count) < 0.2, 2] = np.nan
    return X, signal


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    "settings", [{}, {"num_leaves": 2}, {"num_leaves": 256, "min_child_samples": 2}, {"min_child_samples": 9_999}]
)
def test_bitsets_give_lightgbms_own_scores_to_the_last_digit(dtype, classes, settings):
    X, y = rows(3_000, 0)
    y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y) if classes else y
    kind = LightGBMClassifier if classes else LightGBMRegressor
    trees = kind(n_estimators=40, categorical=(0, 1), **settings).fit(X.astype(dtype), y).trees_
    new, random = rows(4_500, 1)[0], np.random.default_rng(2)
    odd = random.random(new.shape) < 0.1
    new[odd] = random.choice([np.nan, 0, -1, 1.5, 500, 1e15, -np.inf], odd.sum())
    for some in (new.astype(dtype), new[:1].astype(dtype)):
        np.testing.assert_array_equal(BitsetTrees(trees.text)(some), trees.booster.predict(some, raw_score=True))
