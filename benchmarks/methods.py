"""Own methods beside the libraries', and collaborative filtering at a million ratings."""

import time
import tracemalloc

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTENC
from scipy.stats import ks_2samp
from sklearn import gaussian_process
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

from mlalgos import CollaborativeFiltering, GaussianProcessRegressor, MixedSMOTE, WrapperSelector

random = np.random.default_rng(0)


def clocked(call, *arguments):
    """In CPU seconds, on one thread."""
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def smote():
    rows, levels = 100_000, list(range(10, 20))
    X = np.column_stack([random.normal(size=(rows, 10)), random.zipf(1.5, (rows, 10)) % np.resize([3, 8, 20, 50], 10)])
    y = (random.random(rows) < 0.1).astype(int)
    ours, fast = clocked(MixedSMOTE(categorical=levels).fit_resample, X, y)
    theirs, slow = clocked(SMOTENC(levels).fit_resample, X, y)
    gap = ks_2samp(ours[0][rows:], theirs[0][rows:]).statistic.max()
    print(f"SMOTENC: {slow:.2f} s; MixedSMOTE {fast:.2f} s; {slow / fast:.1f} times; largest KS distance {gap:.3f}")


def selection():
    X = random.normal(size=(5_000, 30))
    y = X[:, :6].sum(axis=1) + random.normal(size=5_000)
    ours, fast = clocked(WrapperSelector().fit, X, y)
    theirs, slow = clocked(SequentialFeatureSelector(Ridge(), tol=2e-4, cv=3).fit, X, y)
    same = (ours.get_support() == theirs.get_support()).all()
    print(f"SequentialFeatureSelector: {slow:.2f} s; WrapperSelector {fast:.3f} s; the same columns: {same}")


def process():
    X = random.normal(size=(3_000, 20))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + random.normal(0, 0.2, len(X))
    theirs = gaussian_process.GaussianProcessRegressor(1.0 * Matern(np.full(20, 5.0)) + WhiteKernel(0.1))
    for name, model in {"scikit-learn": theirs, "gaussian_process": GaussianProcessRegressor()}.items():
        seconds = clocked(model.fit, X[:1_000], y[:1_000])[1]
        print(f"{name}: {seconds:.1f} s; RMSE {root_mean_squared_error(y[1_000:], model.predict(X[1_000:])):.3f}")


def ratings():
    users, items, count = 20_000, 4_000, 1_100_000
    pairs = pd.DataFrame(
        {"user": random.integers(users, size=2 * count), "item": (items * random.random(2 * count) ** 2).astype(int)}
    )
    table = pairs.drop_duplicates()[:count]
    tastes = (random.normal(size=(users, 5))[table["user"]] * random.normal(size=(items, 5))[table["item"]]).sum(axis=1)
    biases = random.normal(0, 0.3, users)[table["user"]] + random.normal(0, 0.3, items)[table["item"]]
    table = table.assign(rating=3 + biases + tastes / 3 + random.normal(0, 0.4, count))
    seen, new = table[:1_000_000], table[1_000_000:]
    tracemalloc.start()
    model, seconds = clocked(CollaborativeFiltering().fit, seen[["user", "item"]], seen["rating"])
    guesses = {f"{key} mean": new[key].map(seen.groupby(key)["rating"].mean()).fillna(3) for key in ("user", "item")}
    guesses["collaborative_filtering"] = model.predict(new[["user", "item"]])
    errors = {name: round(root_mean_squared_error(new["rating"], values), 3) for name, values in guesses.items()}
    print(f"A million ratings: {seconds:.1f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB; RMSE {errors}")


if __name__ == "__main__":
    with threadpool_limits(1):
        smote()
        selection()
        ratings()
        process()
