"""Near-copies, hidden groups and hidden time: are they found where they exist, and only there?

With no argument, on generated tables whose truth is known. With --tables, on a folder of real ones.
"""

import argparse
import time

import numpy as np
import pandas as pd
from harness import plain_stages, tables

support = plain_stages()
from tasks.evaluation.cautious import cautious_scores  # noqa: E402
from tasks.metrics.definitions import Scored  # noqa: E402

MODEL = {"models": "lightgbm", "folds": 3, "params": {"lightgbm": {"n_estimators": 80, "learning_rate": 0.1}}}
ROWS = 2_000


def world(kind, seed, future=False):
    """A table; with `future`, new customers in the next six months."""
    random = np.random.default_rng(seed + 10_000 * future)
    customer = np.arange(ROWS) // 5
    X, noise = random.normal(size=(ROWS, 6)), random.logistic(size=ROWS)
    years = np.sort(random.uniform(*((2, 2.5) if future else (0, 2)), ROWS))
    extra = {}
    if kind in ("near-copies", "groups"):
        X = X[customer] + random.normal(size=X.shape) * (0.03 if kind == "near-copies" else 0.4)
        noise = 3 * noise[customer]
    if kind in ("groups", "idle groups"):
        extra["account"] = [f"c{number}" for number in customer + ROWS * future]
    if kind in ("drift", "idle date"):
        extra["opened"] = pd.Timestamp("2022-01-01") + pd.to_timedelta((365 * years).round(), "D")
    if kind == "categories":
        X = X.round(1)
        extra["region"] = np.char.add("r", (region := random.integers(25, size=ROWS)).astype(str))
        noise += np.sin(region)
    turn = 0.45 * years**2 if kind == "drift" else 0
    signal = 2 * (X[:, 0] * np.cos(turn) + X[:, 1] * np.sin(turn)) + X[:, 2] / 2
    return pd.DataFrame(X).add_prefix("x").assign(**extra, status=(signal + noise > 0.5).astype(int))


def found(run):
    """What the run says, and the CPU seconds that the cautious scores take."""
    start = time.process_time()
    cautious = cautious_scores(run.training, run.leaderboard)
    return cautious, "near_copies" in support.codes(run.data.findings), time.process_time() - start


def simulate(kind, seed):
    run = support.train(world(kind, seed), seed=seed, positive="1", **MODEL)
    cautious, near, seconds = found(run)
    new = world(kind, seed, future=True)
    shares = run.model.predict(new)[["probability_0", "probability_1"]].to_numpy()
    return {
        "near-copies": near,
        "warned": bool(cautious),
        "claimed": run.winner.mean,
        "cautious": cautious[0].score if cautious else np.nan,
        "truth": run.scorer.metric.score(Scored(new["status"].to_numpy(), shares, shares, shares)),
        "seconds": seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--tables", help="a folder with datasets.csv")
    parser.add_argument("--names", nargs="*", help="some of its tables")
    args = parser.parse_args()
    for entry, table in tables(args.tables, args.names) if args.tables else ():
        run = support.train(table, entry.target, **MODEL)
        cautious, near, seconds = found(run)
        said = [f"{one.kind} {one.column}: {one.score:.4g}" for one in cautious] + ["near-copies"] * near
        print(f"{entry.name}: {run.scorer.metric.name} {run.winner.mean:.4g}, {seconds:.2f} s", *said, sep="; ")
    for kind in (
        () if args.tables else ("near-copies", "groups", "drift", "plain", "idle groups", "idle date", "categories")
    ):
        means = pd.DataFrame(simulate(kind, seed) for seed in range(args.runs)).mean()
        print(kind, means.round(2).to_dict(), flush=True)
