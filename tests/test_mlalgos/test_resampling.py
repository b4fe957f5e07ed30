import tracemalloc

import numpy as np
import pytest
from imblearn.over_sampling import SMOTENC
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from mlalgos import ClusterResampler, MixedSMOTE
from mlalgos.resampling.random import Over, Under

RANDOM = np.random.default_rng(0)
X, ILL = RANDOM.normal(size=(1000, 2)), np.repeat([0, 1], [980, 20])


def test_under_keeps_a_tenth_of_the_healthy():
    y = Under(counts={0: 98}).fit_resample(X, ILL)[1]
    assert (len(y), round(y.mean(), 2)) == (118, 0.17)


def test_over_multiplies_the_ill_by_twenty():
    y = Over(counts={1: 400}).fit_resample(X, ILL)[1]
    assert (len(y), round(y.mean(), 2)) == (1380, 0.29)


def test_cluster_brings_every_cluster_of_a_class_to_one_size():
    home = np.repeat(np.arange(8), [400, 300, 150, 70, 40, 20, 15, 5])
    points = 100 * np.eye(8)[home] + RANDOM.normal(size=(1000, 8)) * np.eye(8)[home]
    new, y = ClusterResampler(counts={0: 1020, 1: 500}, clusters={0: 6, 1: 2}).fit_resample(points, ILL)
    assert np.bincount(new.argmax(axis=1)).tolist() == [170] * 6 + [250] * 2
    assert round(y.mean(), 2) == 0.33


def test_cluster_does_no_harm_on_long_tailed_counts():
    random = np.random.default_rng(1)
    activity = random.normal(size=(4000, 1))
    counts = random.poisson(np.exp(1 + 1.3 * activity + random.normal(size=(4000, 8)))).astype(float)
    y = 1.3 * activity[:, 0] + random.logistic(size=4000) > 2.5
    seen = counts[:2000], y[:2000]
    plain, resampled = (
        roc_auc_score(y[2000:], LogisticRegression(max_iter=500).fit(*rows).decision_function(counts[2000:]))
        for rows in (seen, ClusterResampler().fit_resample(*seen))
    )
    assert resampled > plain - 0.01


def test_cluster_does_not_make_much_of_a_few_stray_rows():
    flags = np.zeros((1000, 2))
    flags[:3, 0] = 1
    new, y = ClusterResampler().fit_resample(flags, ILL)
    assert np.bincount(y).tolist() == [980, 980] and new[:, 0].sum() == 30


@pytest.mark.parametrize("seeds", ["uniform", "borderline", "adaptive"])
def test_classes_that_do_not_touch_reach_the_requested_counts(seeds):
    y = MixedSMOTE(ratio=0.5, seeds=seeds).fit_resample(X + 100 * ILL[:, None], ILL)[1]
    assert np.bincount(y).tolist() == [980, 490]


@pytest.mark.parametrize("seeds", ["borderline", "adaptive"])
def test_new_rows_gather_at_the_border(seeds):
    line = np.append(RANDOM.uniform(0, 10, 900), RANDOM.uniform(9.7, 20, 100))[:, None]
    new = MixedSMOTE(seeds=seeds).fit_resample(line, np.repeat([0, 1], [900, 100]))[0][1000:]
    assert np.median(new) < 11


def test_duplicate_points_reach_the_requested_counts():
    assert np.bincount(ClusterResampler().fit_resample(np.ones((1000, 2)), ILL)[1]).tolist() == [980, 980]


def mixed(rows, levels):
    random = np.random.default_rng(0)
    table = np.column_stack([random.normal(size=(rows, 2)), random.zipf(1.3, (rows, 2)) % levels])
    return table, (random.random(rows) < 0.1).astype(int)


def test_smote_makes_only_real_levels_and_takes_blanks():
    table, y = mixed(2000, 7)
    table[::9, [0, 2]] = np.nan
    new = MixedSMOTE(categorical=[2, 3]).fit_resample(table, y)[0][2000:]
    assert set(np.nan_to_num(new[:, 2:]).ravel()) <= set(range(7))
    assert np.isnan(new[:, 0]).mean() == pytest.approx(np.isnan(table[y == 1, 0]).mean(), abs=0.03)


def test_smote_draws_from_the_same_distribution_as_smotenc():
    table, y = mixed(6000, 5)
    ours = MixedSMOTE(categorical=[2, 3]).fit_resample(table, y)[0][6000:]
    theirs = SMOTENC([2, 3], random_state=0).fit_resample(table, y)[0][6000:]
    assert max(ks_2samp(ours[:, column], theirs[:, column]).statistic for column in range(4)) < 0.04


def test_smotes_memory_does_not_grow_with_the_levels():
    peaks = []
    for levels in (50, 50_000):
        table, y = mixed(20_000, levels)
        tracemalloc.start()
        MixedSMOTE(categorical=[2, 3]).fit_resample(table, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
