"""A monthly stream under --time: the saved model's AUC on the next month, after a change of rule and without one.

Beside it stand the same run with --no-adapt, and a run on the last month alone.
"""

import argparse

import numpy as np
import pandas as pd
from harness import plain_stages
from sklearn.metrics import roc_auc_score

support = plain_stages()

RULES = {
    "steady": lambda X: 1.3 * X[:, 0] + X[:, 1] - 0.7 * X[:, 2],
    "reversed": lambda X: -1.3 * X[:, 0] + X[:, 3] - 0.7 * X[:, 2],
    "partial": lambda X: 1.3 * X[:, 0] + X[:, 3] - 0.7 * X[:, 2],
    "curved": lambda X: 1.5 * X[:, 0] * X[:, 3] + 2 * np.abs(X[:, 1]) - 1.6,
}


def month(number, rule, rows, seed):
    random = np.random.default_rng([seed, number])
    X = random.normal(size=(rows, 6)).round(3)
    day = (
        pd.Timestamp("2024-01-01") + pd.DateOffset(months=number) + pd.to_timedelta(random.integers(28, size=rows), "D")
    )
    status = (RULES[rule](X) + random.logistic(size=rows) > 0.8).astype(int)
    return pd.DataFrame(X).add_prefix("x").assign(day=day, status=status)


def compare(rule, months, rows, seed, models):
    """The last month follows `rule`, and so does the next."""
    past = [month(number, "steady", rows, seed) for number in range(months - 1)]
    last, coming = month(months - 1, rule, rows, seed), month(months, rule, 10_000, seed)
    stream, options = (
        pd.concat([*past, last], ignore_index=True),
        {"models": models, "exhaustive": False, "positive": 1},
    )
    runs = {
        "adapting": support.train(stream, time="day", **options),
        "no_adapt": support.train(stream, time="day", adapt=False, **options),
        "month_alone": support.train(last, drop="day", test_size=0, **options),
    }
    scores = {
        name: roc_auc_score(coming["status"], run.model.predict(coming)["probability_1"]) for name, run in runs.items()
    }
    adapting = runs["adapting"]
    return scores | {"its_test": adapting.test.scores["roc_auc"], "change_found": bool(adapting.split.change)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", nargs="+", default=list(RULES))
    parser.add_argument("--months", type=int, nargs="+", default=[5, 12])
    parser.add_argument("--rows", type=int, default=1_000, help="in a month")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--models", default="logistic,lightgbm", help="empty for the whole portfolio")
    given = parser.parse_args()
    for rule in given.rules:
        for months in given.months:
            found = pd.DataFrame(compare(rule, months, given.rows, seed, given.models) for seed in range(given.seeds))
            worst = (found["adapting"] - found[["no_adapt", "month_alone"]].max(axis=1)).min()
            means = "  ".join(f"{name} {value:.3f}" for name, value in found.mean().items())
            print(f"{rule:9}{months:3} months  {means}  worst gap {worst:+.3f}", flush=True)
