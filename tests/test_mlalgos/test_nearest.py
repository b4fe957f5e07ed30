import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor

from mlalgos.neighbours.knn import NeighboursRegressor
from mlalgos.neighbours.nearest import nearest


@pytest.mark.parametrize(("known", "count"), [(1, 1), (7, 7), (40, 15), (1_001, 5)])
def test_the_nearest_rows_come_in_order_even_far_from_zero(known, count):
    random = np.random.default_rng(0)
    A, B = (random.normal(size=(rows, 20)) + 1e4 for rows in (300, known))
    apart = cdist(A, B)
    found = np.take_along_axis(apart, nearest(A, B, count), axis=1)
    np.testing.assert_allclose(found, np.sort(apart)[:, :count], rtol=1e-5)


def test_a_tie_is_settled_alike_in_any_batch():
    random = np.random.default_rng(0)
    A, B = (random.integers(2, size=(rows, 20)) / np.float32(3) for rows in (150, 2_000))
    np.testing.assert_array_equal(nearest(A, B, 9), np.vstack([nearest(row[None], B, 9) for row in A]))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_wide_rows_get_the_answers_of_scikit_learn(weights):
    X = np.random.default_rng(0).normal(size=(600, 30)).astype(np.float32)
    ours, theirs = (
        kind(weights=weights).fit(X[:500], X[:500, 0]).predict(X[450:])
        for kind in (NeighboursRegressor, KNeighborsRegressor)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
