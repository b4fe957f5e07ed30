import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.svm import SVR

from mlalgos import GaussianProcessClassifier, GaussianProcessRegressor
from mlalgos.kernels.embedding import Embedding
from mlalgos.kernels.matern import gradients, matern


def loss(objective, points, Y, noise):
    """By the textbook, in float64. Leaving one out is done by refitting."""
    kernel, rows = matern(points, points) + noise * np.eye(len(Y)), np.arange(len(Y))
    if objective == "evidence":
        return (np.linalg.slogdet(kernel)[1] + len(Y) * np.log((Y * np.linalg.solve(kernel, Y)).sum())) / 2
    errors = [
        Y[row] - kernel[row, rest] @ np.linalg.solve(kernel[np.ix_(rest, rest)], Y[rest])
        for row in rows
        for rest in [rows != row]
    ]
    return len(Y) * np.log(np.square(errors).sum()) / 2


@pytest.mark.parametrize("objective", ["evidence", "leave_one_out"])
def test_the_gradient_is_that_of_the_objective(objective):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(30, 3)), random.normal(size=(30, 2))
    embedding = Embedding(X, warp=1, mix=1)
    start, direction = random.normal(0, 0.2, (2, len(embedding.weights)))
    batch = embedding.prepare(X)

    def at(step, noise=0.3):
        embedding.weights = start + step * direction
        return loss(objective, embedding(*batch), Y, noise)

    along, in_noise = (at(1e-5) - at(-1e-5)) / 2e-5, (at(0, 0.3001) - at(0, 0.2999)) / 2e-4
    by_point, by_noise, _ = gradients(embedding(*batch), Y, 0.3, objective)
    assert embedding.gradient(*batch, by_point) @ direction == pytest.approx(along, rel=0.01)
    assert by_noise == pytest.approx(in_noise, rel=0.01)


def test_it_finds_a_slanted_curve_among_idle_columns():
    X = np.random.default_rng(0).normal(size=(900, 15))
    y = np.sin(2 * (X[:, 0] - X[:, 1]))
    models = GaussianProcessRegressor(), SVR()
    learned, fixed = (r2_score(y[400:], model.fit(X[:400], y[:400]).predict(X[400:])) for model in models)
    assert learned > 0.8 > 0.3 > fixed


@pytest.mark.parametrize("link", ["identity", "logit"])
def test_a_sample_keeps_a_rare_class(link):
    X = np.random.default_rng(0).normal(size=(3_000, 3))
    y = np.where(X[:, 0] > 2, "rare", "common")
    y[0] = "lone"
    model = GaussianProcessClassifier(steps=5, max_rows=200, local=False, link=link).fit(X, y)
    assert len(model.points_) == 200
    assert roc_auc_score(y == "rare", model.predict_proba(X)[:, 2]) > 0.98


def test_a_few_rows_repeated_many_times_can_be_fitted():
    X = np.repeat([[0.0, 1], [1, 0], [1, 1]], 700, axis=0)
    np.testing.assert_allclose(GaussianProcessRegressor(steps=30).fit(X, X[:, 0]).predict(X), X[:, 0], atol=0.02)


def test_regions_learn_from_the_rows_that_a_sample_leaves_out():
    X = np.random.default_rng(0).uniform(-2, 2, (4_000, 2))
    y = np.sin(7 * X[:, 0]) * np.sin(7 * X[:, 1])
    local, sampled = (
        GaussianProcessRegressor(steps=15, max_rows=200, local=local).fit(X[500:], y[500:]) for local in (True, False)
    )
    assert r2_score(y[:500], local.predict(X[:500])) > 0.98 > 0.8 > r2_score(y[:500], sampled.predict(X[:500]))
    np.testing.assert_allclose(local.predict(X[:1]), local.predict(X)[:1], rtol=1e-9)


def test_regions_take_fewer_distinct_rows_than_there_are_regions():
    X = np.repeat([[0.0, 1], [1, 0]], 1_000, axis=0)
    assert GaussianProcessClassifier(steps=3, max_rows=100).fit(X, X[:, 0]).score(X, X[:, 0]) == 1


@pytest.mark.parametrize(("noise", "fewer"), [(1.0, True), (0.0, False)])
def test_a_process_keeps_fewer_rows_only_within_its_tolerance(noise, fewer):
    random = np.random.default_rng(0)
    X = random.normal(size=(3_200, 4))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + random.normal(0, noise, len(X))
    distilled, whole = (GaussianProcessRegressor(tolerance=share).fit(X[:1_200], y[:1_200]) for share in (0.03, 0))
    assert len(whole.points_) == 1_200
    assert (len(distilled.points_) <= 300) == fewer
    errors = [np.square(model.predict(X[1_200:]) - y[1_200:]).mean() for model in (distilled, whole)]
    assert errors[0] <= 1.03 * errors[1]
