import numpy as np
import pytest
from sklearn.metrics import r2_score

from mlalgos.neural.periodic_layers import PeriodicLayers
from mlalgos.neural.periodic_network import PeriodicNetworkClassifier, PeriodicNetworkRegressor


@pytest.mark.parametrize("numbers", [0, 2])
def test_the_gradient_is_that_of_the_outputs(numbers):
    random = np.random.default_rng(0)
    X = np.hstack([random.normal(size=(20, numbers)), random.integers(2, size=(20, 2))])
    layers, pull = PeriodicLayers(X, (5, 4), np.zeros(3), 0.4, random), random.normal(size=(3, 20))
    layers.weights, direction = random.normal(size=(2, len(layers.weights)))
    masks = {(size, 20): random.integers(2, size=(size, 20)) * 2.0 for size in (5, 4)}

    def at(step):
        return layers.forward(X.T, layers.weights + step * direction, masks.get)

    along = ((at(1e-6)[0] - at(-1e-6)[0]) * pull).sum() / 2e-6
    assert layers.gradient(at(0)[1], pull) @ direction == pytest.approx(along, rel=1e-5)


def test_it_follows_a_square_wave():
    X = np.random.default_rng(0).normal(size=(3_000, 3))
    y = np.sign(np.sin(5 * X[:, 0]))
    model = PeriodicNetworkRegressor(steps=500).fit(X[:2_000], y[:2_000], X_val=X[2_000:2_400], y_val=y[2_000:2_400])
    assert r2_score(y[2_400:], model.predict(X[2_400:])) > 0.85


def test_weights_move_the_shares():
    X, y = np.zeros((400, 1)), np.array(["a", "b", "c", "c"] * 100)
    model = PeriodicNetworkClassifier().fit(X, y, np.where(y == "a", 5, 1))
    np.testing.assert_allclose(model.predict_proba(X[:1]), [[5 / 8, 1 / 8, 2 / 8]], atol=0.03)
