"""Representations: each finds what plain columns hide, and none lets a row see its own target or its batch."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from support import loans, stages, train

from mlalgos.catalogue.representations import REPRESENTATIONS
from schemas.errors import InputError
from tasks.model.encoding.features import Features
from tasks.model.encoding.targets import Targets
from tasks.model.representations.linear_score import fit_linear, of_last_fit
from tasks.model.representations.registry import ENCODERS
from tasks.training.portfolio import initial_candidates

QUICK = {"models": "ridge", "folds": 2, "repeats": 1}
LEARNED = ["codes", "text", "dates", "coordinates"]


def everything(rows=400, seed=0):
    """A column of every kind, with blanks. The target is noise."""
    random = np.random.default_rng(seed)
    words = [f"{stem}{ending}" for stem in ("walk", "talk", "jump", "look", "play") for ending in ("", "s", "ed", "er")]
    table = pd.DataFrame(
        {
            "shop": random.integers(100, 150, rows),
            "clerk": np.char.add("c", random.integers(40, size=rows).astype(str)),
            "note": [" ".join(random.choice(words, 6)) for _ in range(rows)],
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D"),
            "closed": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D"),
            "lat": random.uniform(40, 50, rows),
            "lon": random.uniform(0, 10, rows),
        }
    )
    return table.mask(random.random(table.shape) < 0.03).assign(status=random.normal(size=rows))


def opening(table, **options):
    """The candidates that the default search would start with."""
    run = train(table, models="baseline,tree", folds=2, repeats=1, **options)
    settings = run.settings.model_copy(update={"models": [], "exhaustive": False})
    return [candidate for group in initial_candidates(run.fitter, settings) for candidate in group]


def errors(table, representation, **options):
    """Without the representation and with it."""
    run = train(table, representations=["none", representation], **QUICK | options)
    model = (QUICK | options)["models"]
    return run.rows[model].mean, run.rows[f"{model} + {representation}"].mean


@pytest.fixture(scope="module")
def fitter():
    return train(everything(), **QUICK).fitter


def fitted(name, fitter, y=None, classes=0, ordered=False, weights=None):
    parts = np.arange(len(fitter.features)) % 4
    targets = Targets.of(fitter.rows.y if y is None else y, classes, parts, ordered, weights)
    return (encoder := ENCODERS[name]()), encoder.fit_transform(fitter.featurizer, fitter.features, targets)


def test_the_catalogue_and_the_encoders_have_the_same_names():
    assert list(ENCODERS) == list(REPRESENTATIONS)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("name", LEARNED)
def test_a_rows_columns_do_not_depend_on_its_batch_or_on_saving(fitter, name, classes):
    encoder, columns = fitted(name, fitter, np.arange(len(fitter.features)) % classes if classes else None, classes)
    run = train(everything(60, seed=1), **QUICK, test_size=0)
    frame, source = run.data.frame, fitter.featurizer
    together = encoder.transform(source.transform(frame))
    alone = [source.transform(frame.iloc[[row]]) for row in range(8)]
    assert columns.shape[1] == together.shape[1] == len(encoder.names)
    np.testing.assert_array_equal(np.vstack([encoder.transform(row) for row in alone]), together[:8])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(encoder)).transform(Features.stack(alone)), together[:8])


@pytest.mark.parametrize("name", ["codes", "text", "coordinates"])
def test_a_training_rows_columns_do_not_tell_its_target(fitter, name):
    encoder, columns = fitted(name, fitter)

    def closest(matrix):
        return pd.DataFrame(matrix).loc[:, lambda m: m.std() > 0].corrwith(pd.Series(fitter.rows.y)).max()

    assert closest(columns) < 0.2 < closest(encoder.transform(fitter.features))


@pytest.mark.parametrize("name", ["codes", "text", "coordinates"])
def test_rows_of_no_weight_teach_nothing(fitter, name):
    y, weights = fitter.rows.y, (np.arange(len(fitter.features)) >= 100).astype(float)
    turned = np.concatenate([y[:100][::-1], y[100:]])
    first, second = (fitted(name, fitter, one, weights=weights)[0].transform(fitter.features) for one in (y, turned))
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_a_row_learns_from_no_row_of_its_group_and_from_no_later_row():
    table = loans(300).assign(customer=np.arange(300) // 3, day=np.arange(300) // 3 * 7 % 101)
    for options in ({"group": "customer"}, {"group": "customer", "time": "day"}):
        fitter = train(table, folds=2, **options).fitter
        targets, rows = fitter.batches.targets(np.arange(len(fitter.rows.y))), fitter.rows
        learns = targets.visible[targets.parts][:, targets.parts] > 0
        assert learns.mean() > 0.4 and not (learns & (rows.units[:, None] == rows.units)).any()
    assert not (learns & (rows.time[:, None] <= rows.time)).any()


def test_the_linear_score_is_a_ridge_regression():
    random = np.random.default_rng(0)
    X = sparse.random(300, 40, density=0.1, random_state=0, dtype=np.float32).tocsr()
    y = X @ random.normal(size=40) + random.normal(size=300)
    targets = Targets.of(y, 0, np.arange(300) % 5)
    scores = X @ (X.T @ of_last_fit(fit_linear(lambda duals: X @ (X.T @ duals), targets), targets))
    exact = [Ridge(30 / 3**n, fit_intercept=False).fit(X.toarray(), targets.values).predict(X) for n in range(8)]
    assert min(np.abs(scores.ravel() - one.ravel()).max() for one in exact) < 0.02


def test_whole_numbers_that_are_codes_are_learned_with_their_crosses():
    random = np.random.default_rng(0)
    shop, item = random.integers(40, size=3_000), random.integers(6, size=3_000)
    y = random.normal(size=40)[shop] + random.normal(size=(40, 6))[shop, item] + random.normal(0, 0.3, 3_000)
    table = pd.DataFrame({"shop": 7 * shop + 1_000, "item": item, "size": random.random(3_000), "status": y})
    plain, coded = errors(table, "codes")
    assert coded < 0.55 * plain
    assert any("codes" in candidate.representations for candidate in opening(table))


def test_rows_that_repeat_by_nature_are_signal():
    random = np.random.default_rng(0)
    cells = random.integers(3, size=(3_000, 5))
    y = random.normal(size=3**5)[cells @ 3 ** np.arange(5)] + random.normal(0, 0.3, 3_000)
    table = pd.DataFrame(np.array(["a", "b", "c"])[cells], columns=list("vwxyz")).assign(status=y)
    plain, coded = errors(table, "codes")
    assert coded < 0.55 * plain
    assert any("codes" in candidate.representations for candidate in opening(table))


def test_a_new_name_is_understood_by_its_spelling():
    random = np.random.default_rng(0)
    senior = random.integers(2, size=800)
    tails = ["".join(random.choice(list("abcdefgh"), 3)) for _ in senior]
    titles = [f"{'chief' if high else 'under'}{tail}" for high, tail in zip(senior, tails, strict=True)]
    plain, spelt = errors(pd.DataFrame({"title": titles, "status": senior + random.normal(0, 0.1, 800)}), "text")
    assert spelt < 0.4 * plain


def test_the_order_of_words_counts():
    random = np.random.default_rng(0)
    liked = random.integers(2, size=400)
    filler = [" ".join(random.choice(["the", "app", "was", "today", "again", "very"], 5)) for _ in liked]
    texts = [f"{'good not bad' if like else 'bad not good'} {rest}" for like, rest in zip(liked, filler, strict=True)]
    plain, paired = errors(pd.DataFrame({"review": texts, "status": liked + random.normal(0, 0.1, 400)}), "text")
    assert paired < 0.4 * plain


def test_trees_learn_the_time_between_two_dates():
    random = np.random.default_rng(0)
    ordered, wait = random.integers(3_000, size=300), random.integers(30, size=300)
    dates = {"ordered": ordered, "shipped": ordered + wait}
    table = pd.DataFrame(
        {name: pd.Timestamp("2015-01-01") + pd.to_timedelta(days, "D") for name, days in dates.items()}
    )
    plain, dated = errors(table.assign(status=wait + random.normal(size=300)), "dates", models="tree")
    assert dated < 0.4 * plain


def test_neighbours_tell_of_a_place():
    random = np.random.default_rng(0)
    lat, lng = random.uniform(0, 10, (2, 1_500))
    table = pd.DataFrame({"pickupLat": lat, "pickup_lng": lng, "status": np.sin(lat) * np.sin(lng)})
    plain, placed = errors(table, "coordinates")
    assert placed < 0.4 * plain


def test_a_table_of_measurements_and_counts_gets_no_representation():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(100, size=(3_000, 4)), columns=["lat", "a", "b", "c"])
    table["status"] = table["a"] * table["b"] / 100 + np.sin(table["c"] / 10) + random.normal(size=3_000)
    assert not any(candidate.representations for candidate in opening(table))


def test_none_turns_them_off():
    assert not any(candidate.representations for candidate in opening(everything(), representations="none"))
    assert {one.representations for one in opening(everything(), representations="dates")} == {(), ("dates",)}


def test_noise_with_thousands_of_levels_beats_no_baseline():
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: np.char.add(name, random.integers(2_000, size=4_000).astype(str)) for name in "abc"})
    table["status"] = random.choice(["good", "bad"], 4_000)
    run = train(table, models="logistic,tree", representations="codes,text", folds=3, repeats=1)
    assert len(run.leaderboard.finished) == 5 and not run.leaderboard.beats_baseline


def test_the_verdict_credits_a_representation_and_the_importance_names_the_users_columns():
    from tasks.reporting.explanation import explain

    table = everything(600)
    table["status"] = np.sin(table["lat"]).fillna(0) * np.sin(table["lon"]).fillna(0)
    with stages(table, **QUICK, exhaustive=False, representations="coordinates") as run:
        assert "neighbours' targets made the difference" in " ".join(run.verdict)
        charts = explain(run.fitter, {0: run.predictor}, 300, []).charts
    assert set(charts[0].data["label"][:2]) == {"lat", "lon"} and set(charts[0].data["label"]) < set(table)


def test_a_representation_that_the_table_has_nothing_for_is_skipped_and_an_unknown_one_is_refused():
    run = train(loans(), representations="none,dates")
    assert (run.rows["logistic + dates"].status, run.rows["logistic + dates"].reason) == (
        "skipped",
        "dates needs a date",
    )
    with pytest.raises(InputError, match="coordinates"):
        train(loans(), representations="coordinate")
