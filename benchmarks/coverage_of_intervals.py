"""With the truth known: do the 95% intervals cover it, and are the right candidates tied?"""

import argparse

import numpy as np
import pandas as pd
from harness import plain_stages

from tasks.metrics.definitions import Scored

support = plain_stages()
SEARCH = {"models": [], "exhaustive": False, "jobs": None}
TASKS = ["binary", "rare", "multiclass", "regression", "skewed"]
NUMERIC = {"regression", "skewed"}


def world(rows, task, strength, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 6))
    signal = strength * (X[:, 0] + X[:, 1] / 2 + X[:, 2] * X[:, 3] / 2) + random.logistic(size=rows)
    targets = {
        "binary": signal > 1,
        "rare": signal > 3 + strength,  # about 1 row in 20
        "multiclass": np.digitize(signal, [-1, 1]),
        "regression": signal,
        "skewed": np.exp(signal / 4),  # like prices
    }
    return pd.DataFrame(X).add_prefix("x").assign(status=targets[task])


def coverage(task, seed, search):
    """The truth is the saved model's score on 20,000 new rows."""
    models = "ridge,svm,knn" if task in NUMERIC else "logistic,svm,knn"
    options = SEARCH if search else {"models": models, "params": {"knn": {"n_neighbors": 1}}}
    run = support.train(world(1000, task, 1.5, seed), seed=seed, **options)
    new = world(20_000, task, 1.5, seed + 10_000)
    values = run.predictor.values(run.fitter.featurizer.transform(new))
    y = new["status"].to_numpy(float if task in NUMERIC else int)
    truth = run.scorer.metric.score(Scored(y, values, values, values))
    (low, high), (test_low, test_high) = run.winner.interval, run.test.intervals[run.scorer.metric.name]
    return {
        "cv covers": low <= truth <= high,
        "test covers": test_low <= truth <= test_high,
        "a clearly worse model is tied": run.rows["baseline" if search else "knn"].tied,
    }


def noise(task, seed, search):
    models = "ridge,svm,knn,tree,lasso" if task in NUMERIC else "logistic,naive_bayes,qda,knn,tree"
    resamplers = "none" if task in NUMERIC else "none,smote"
    options = SEARCH if search else {"models": models, "resamplers": resamplers, "reducers": "none,pca"}
    run = support.train(world(300, task, 0, seed), seed=seed, **options)
    return {"baseline is tied on noise": run.rows["baseline"].tied}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=TASKS)
    parser.add_argument("--search", action="store_true", help="the default search, in place of a fixed grid")
    args = parser.parse_args()
    for task in args.tasks:
        runs = (coverage(task, seed, args.search) | noise(task, seed, args.search) for seed in range(args.runs))
        shares = pd.DataFrame(runs).mean()
        print(task, shares.round(2).to_dict(), flush=True)
