"""With the truth known: do the 95% intervals cover it, are the right candidates tied, and is the baseline
said to be beaten where there is signal, and only there?"""

import argparse

import numpy as np
import pandas as pd
from harness import plain_stages

from tasks.evaluation.leaderboard import rank
from tasks.metrics.definitions import METRICS, Scored
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.model.decision import choose_rule

support = plain_stages()
SEARCH = {"models": [], "exhaustive": False, "jobs": None}
TASKS = ["binary", "rare", "multiclass", "regression", "skewed", "codes"]
NUMERIC = {"regression", "skewed"}


def world_of_codes(rows, strength, seed):
    """Two classes. Of three columns with 2,000 levels, one has effects, which are the same for every seed."""
    random, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(size=2_000)
    codes, x = random.integers(2_000, size=(max(rows, 4_000), 3)), random.normal(size=max(rows, 4_000))
    signal = strength * (effects[codes[:, 0]] + x / 2) + random.logistic(size=len(x))
    return pd.DataFrame(np.char.add("k", codes.astype(str))).add_prefix("c").assign(x=x, status=signal > 1)


def world(rows, task, strength, seed):
    if task == "codes":
        return world_of_codes(rows, strength, seed)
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


def on_signal(task, seed, search):
    models = "ridge,svm,knn" if task in NUMERIC else "logistic,svm,knn"
    options = SEARCH if search else {"models": models, "params": {"knn": {"n_neighbors": 1}}}
    return support.train(world(1000, task, 1.5, seed), seed=seed, **options)


def coverage(run, task, seed, search):
    """The truth is the saved model's score on 20,000 new rows."""
    new = world(20_000, task, 1.5, seed + 10_000)
    values = run.predictor.values(run.model.featurizer.transform(run.model.scorer().read(new)[0]))
    y = new["status"].to_numpy(float if task in NUMERIC else int)
    truth = run.scorer.metric.score(Scored(y, values, values, values))
    (low, high), (test_low, test_high) = run.winner.interval, run.test.intervals[run.scorer.metric.name]
    return {
        "cv covers": low <= truth <= high,
        "test covers": test_low <= truth <= test_high,
        "a clearly worse model is tied": run.rows["baseline" if search else "knn"].tied,
    }


def claims(run, threshold):
    """For each metric, whether these same fits would be said to beat the baseline."""
    own, found = run.scorer, {}
    for name, metric in METRICS[own.task].items():
        if name != "rmsle" or run.data.y.min() >= 0:
            text = threshold if own.task == "binary" else None
            rule = choose_rule(text, None, None, {}, run.data.target.labels, metric=name)
            scorer = OutOfFoldScorer(own.task, own.rows, own.folds, metric, rule, own.seed)
            found[name] = rank(run.search.trials, scorer, run.fitter, run.settings).beats_baseline
    return found


def on_noise(task, seed, search):
    models = "ridge,svm,knn,tree,lasso" if task in NUMERIC else "logistic,naive_bayes,qda,knn,tree"
    resamplers = "none" if task in NUMERIC else "none,smote"
    options = SEARCH if search else {"models": models, "resamplers": resamplers, "reducers": "none,pca"}
    return support.train(world(300, task, 0, seed), seed=seed, **options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=TASKS)
    parser.add_argument("--search", action="store_true", help="the default search, in place of a fixed grid")
    parser.add_argument("--threshold", help="for two classes, in place of the default")
    args = parser.parse_args()
    for task in args.tasks:
        results = {"intervals": [], "beats the baseline on signal": [], "beats the baseline on noise": []}
        for seed in range(args.runs):
            signal, noise = on_signal(task, seed, args.search), on_noise(task, seed, args.search)
            found = coverage(signal, task, seed, args.search), *(claims(run, args.threshold) for run in (signal, noise))
            for runs, one in zip(results.values(), found, strict=True):
                runs.append(one)
        for title, runs in results.items():
            print(task, title, pd.DataFrame(runs).mean().round(2).to_dict(), flush=True)
