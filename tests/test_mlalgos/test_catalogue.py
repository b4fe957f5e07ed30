"""One contract for every entry: these tests read the catalogue, so a new method is tested without being named."""

import pickle
from dataclasses import replace
from importlib.util import find_spec

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from support import ROOT, for_task, train

from mlalgos.catalogue import CATALOGUE, CLUSTERERS, MODELS
from mlalgos.catalogue.listing import markdown
from mlalgos.catalogue.method import Shape, Span
from tasks.reporting.model_charts import model_charts_of
from tasks.training.candidates import Candidate, Step

CASES = [
    (kind, name, task)
    for kind in ("models", "resamplers", "reducers")
    for name, method in CATALOGUE[kind].items()
    for task in ("binary", "multiclass", "regression")
    if method.path(task != "regression") and not (method.binary_only and task == "multiclass")
    if not method.extra or find_spec(method.extra)
]
# These cannot fit a noisy sum of columns, by their nature.
NO_SKILL = {"baseline", "find_s", "candidate_elimination", "collaborative_filtering"}


@pytest.mark.parametrize(("kind", "name", "task"), CASES)
def test_an_entry_learns_and_takes_blanks_new_levels_reordering_and_saving(kind, name, task):
    table = for_task(task).assign(again=lambda t: t["income"] + t["noise"])
    table.loc[::17, "income"], table.loc[::19, "city"] = np.nan, None
    method = CATALOGUE[kind][name]
    table["status"] = table["status"].mask(method.semi_supervised & (table.index % 4 == 0))
    options = {"models": "ridge" if task == "regression" else "logistic", kind: name}
    run = train(table, folds=2, params={name: dict(zip(method.columns, ["city", "age"], strict=False))}, **options)
    assert {row.status for row in run.rows.values()} == {"finished"}
    assert name in NO_SKILL or not run.rows["baseline"].tied

    new = table[:30].assign(city=["Rome", None, "Paris"] * 10, age=[np.nan, 30, 200] * 10)
    scored = run.model.predict(new)
    assert np.isfinite(scored.select_dtypes("number")).all(axis=None)
    if task != "regression":
        np.testing.assert_allclose(scored.filter(like="probability_").sum(axis=1), 1)
    loaded = pickle.loads(cloudpickle.dumps(run.model))
    pd.testing.assert_frame_equal(loaded.predict(new.iloc[:, ::-1]), scored)
    pd.testing.assert_frame_equal(loaded.predict(new[4:5]), scored[4:5], atol=1e-6)


@pytest.mark.parametrize("name", [name for name, method in MODELS.items() if method.space])
def test_a_search_space_holds_only_real_keys(name):
    method = MODELS[name]
    assert set(method.space) <= set(method.keys(method.classifier is not None))
    assert all(span.low < span.high for span in method.space.values() if isinstance(span, Span))


@pytest.mark.parametrize(("kind", "name"), sorted({case[:2] for case in CASES if case[1] != "baseline"}))
def test_the_cost_of_a_method_grows_with_the_rows(kind, name):
    method = CATALOGUE[kind][name]
    shapes = (Shape(rows, 20, 2 * bool(method.classifier)) for rows in (300, 3_000, 300_000))
    small, medium, large = (method.cost(shape, method.settings(shape, {})) for shape in shapes)
    assert 0 < small < medium < large and large > 2 * small


@pytest.mark.parametrize("name", CLUSTERERS)
def test_a_clusterer_parts_two_far_blobs(name):
    points = np.random.default_rng(0).normal(size=(100, 2)) + np.repeat([[0], [30]], 50, axis=0)
    method = CLUSTERERS[name]
    labels = method.build(Shape(100, 2), {"n_clusters": 2} if "n_clusters" in method.space else {}).fit_predict(points)
    first, second = set(labels[:50]) - {-1}, set(labels[50:]) - {-1}
    assert len(first) == len(second) == 1 and first != second
    assert np.mean(labels == -1) <= 0.1


def test_the_page_of_methods_is_the_catalogues():
    assert (ROOT / "docs/methods.md").read_text().strip() == markdown()


@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, name) for kind in ("models", "reducers") for name, one in CATALOGUE[kind].items() if one.charts],
)
def test_an_entry_gives_every_chart_that_it_declares(kind, name):
    method = CATALOGUE[kind][name]
    step = {"model": Step(name)} if kind == "models" else {"model": Step("knn"), "reducer": Step(name)}
    fitter = train(for_task("binary" if method.classifier else "regression"), models="tree", folds=2).fitter
    pipeline = fitter.fit_fold(Candidate(**step), 0)[1]
    for chart in method.charts:
        assert model_charts_of(fitter, name, replace(pipeline, charts=(chart,)))
