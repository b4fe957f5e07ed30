from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from support import read

from schemas.settings import ExploreSettings
from tasks.exploration.comparing import compare_clusterers
from tasks.exploration.exploration import audit_without_target, discover, to_points
from tasks.exploration.rules import find_rules
from tasks.runtime.pool import LocalPool


def explore(points, **options):
    frame = points if isinstance(points, pd.DataFrame) else pd.DataFrame(points).add_prefix("x")
    settings, table = ExploreSettings.of({"data": frame, **options}), read(frame)
    audit = audit_without_target(table, settings)
    point_set = to_points(audit, 0)
    with closing(LocalPool(point_set.sample, 1)) as pool:
        return discover(table, audit, point_set, compare_clusterers(point_set.sample, pool, settings), settings)


def test_blobs_are_found_and_a_far_outlier_ranks_first():
    points, truth = make_blobs(500, 3, centers=4, random_state=1)
    points[123] = [500, -300, 0]
    found = explore(points)
    assert adjusted_rand_score(truth, found.assignments["cluster"]) > 0.9
    assert found.assignments["outlier_score"].idxmax() == 123
    assert (found.unusual[0].row, found.unusual[0].reasons[0]) == (124, "x0 is very high (1 row in 500)")


@pytest.mark.parametrize(
    "made",
    [make_moons(400, noise=0.06, random_state=0), make_circles(400, noise=0.05, factor=0.4, random_state=0)],
    ids=["moons", "rings"],
)
def test_curved_shapes_are_found(made):
    assert adjusted_rand_score(made[1], explore(made[0]).assignments["cluster"]) > 0.9


@pytest.mark.parametrize("columns", [2, 6])
def test_uniform_noise_has_no_clusters_even_with_a_category_and_a_count(columns):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((400, columns))).add_prefix("x")
    found = explore(
        frame if columns == 2 else frame.assign(kind=random.choice(["a", "b"], 400), n=random.integers(3, size=400))
    )
    assert found.verdict[0].startswith("The data has no real clusters")
    assert set(found.assignments["cluster"]) == {0}


def test_options_fix_the_method_and_the_count_and_score_against_labels():
    points, truth = make_blobs(200, centers=[[0, 0], [9, 9]], random_state=0)
    frame = pd.DataFrame(points).add_prefix("x").assign(kind=truth)
    found = explore(frame, clusterers="kmeans", clusters=5, labels="kind")
    assert found.verdict[0].startswith("5 segments, as asked, by kmeans")
    assert "adjusted Rand index" in found.verdict[1]
    assert found.model.predictor.space.dense_encoder.names == ["x0", "x1"]


def test_rules_that_restate_one_fact_are_given_once():
    random = np.random.default_rng(0)
    offline, frame = random.random(3000) < 0.2, pd.DataFrame({"plan": random.choice(["month", "year"], 3000)})
    for service in ("backup", "support", "television", "films"):
        frame[service] = np.where(offline, "no internet", random.choice(["yes", "no"], 3000))
    frame["pays"] = np.where((frame["plan"] == "year") & (random.random(3000) < 0.9), "card", "cheque")
    rules = find_rules(frame.astype("category"), 0.02, 0.6)
    assert sum("no internet" in rule.then for rule in rules) == 1
    assert any("card" in rule.then or "year" in rule.then for rule in rules[:3])


def test_a_planted_rule_is_found_with_its_figures():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.choice(list("wxyz"), 6000) for name in "abcd"})
    given = (frame["a"] == "x") & (frame["b"] == "y")
    frame.loc[given & (random.random(6000) < 0.9), "c"] = "z"
    then = frame["c"] == "z"
    [rule] = find_rules(frame.astype("category"), 0.02, 0.6)
    assert (sorted(rule.given), rule.then) == (["a = x", "b = y"], "c = z")
    assert [rule.support, rule.confidence, rule.lift] == pytest.approx(
        [(given & then).mean(), then[given].mean(), then[given].mean() / then.mean()]
    )


def test_a_long_wide_table_gives_each_row_the_answer_that_it_gets_alone():
    points, truth = make_blobs(2_400, 20, centers=3, random_state=0)
    points[2_345] += 1e3
    found = explore(points + 1e6, clusterers="kmeans")
    rows = found.model.featurizer.transform(found.audit.frame.iloc[2_340:2_350])
    alone = pd.DataFrame(found.model.predictor.outputs(rows))
    np.testing.assert_allclose(alone, found.assignments[list(alone)].iloc[2_340:2_350].astype(float), rtol=1e-6)
    assert adjusted_rand_score(truth, found.assignments["cluster"]) > 0.99
    assert found.assignments["outlier_score"].idxmax() == 2_345
