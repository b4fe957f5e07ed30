"""How often the 90% range holds on the test rows of each regression table, and its width beside MAPIE's.

    pip install --target scratch/mapie --no-deps -r benchmarks/peers/mapie.txt
    PYTHONPATH=scratch/mapie python benchmarks/ranges.py FOLDER [--tables A,B] [--models A,B] [--time COL]

MAPIE's conformalised quantile regression gets the same training rows and columns. It fits LightGBM, with the library's
defaults, on three quarters of them, and calibrates on the rest: the latest, under --time. Its limits are cut at 0 where
ours are.
"""

import argparse
import logging
import time

import numpy as np
from harness import plain_stages, tables

SHARE, BOUNDS, LEAST_IN_A_QUARTER = 0.9, (0.87, 0.93), 0.85


def peer_limits(run):
    from lightgbm import LGBMRegressor
    from mapie.regression import ConformalizedQuantileRegressor

    X, y, split = run.fitter.features.values, run.scorer.rows.y, run.scorer.rows.part_off(0.25, 0)
    peer = ConformalizedQuantileRegressor(LGBMRegressor(objective="quantile", alpha=0.5, verbose=-1, n_jobs=1), SHARE)
    peer.fit(X[split.train], y[split.train]).conformalize(X[split.valid], y[split.valid])
    test = run.fitter.featurizer.transform(run.data.frame.iloc[run.split.test]).values
    return run.scorer.bounded(np.sort(peer.predict_interval(test)[1][:, :, 0], axis=1)).T


def measure(run):
    from tasks.evaluation.range_fitting import with_ranges

    start = time.process_time()
    with_ranges(run.evaluation)
    seconds, (lower, upper), y = time.process_time() - start, peer_limits(run), run.test.scored.y
    ours, peer_held = run.coverage, np.mean((lower <= y) & (y <= upper))
    return len(y), ours.held, min(ours.parts.values()), ours.size / np.mean(upper - lower), peer_held, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="with datasets.csv")
    parser.add_argument("--tables", default="", help="names (default: every regression table)")
    parser.add_argument("--models", help="exactly these (default: the usual search)")
    parser.add_argument("--time", help="the column for --time")
    parser.add_argument("--seeds", type=int, default=1, help="splits to average over")
    given = parser.parse_args()
    stages = plain_stages()
    logging.disable(logging.INFO)  # MAPIE's notes on crossed quantiles
    options = {"models": given.models or [], "exhaustive": bool(given.models), "time": given.time, "refit": False}
    options["jobs"] = None

    print("| table | test rows | held | worst quarter | width / MAPIE's | MAPIE held | CPU seconds | misses |")
    print("|---|---|---|---|---|---|---|---|")
    for entry, table in tables(given.folder, list(filter(None, given.tables.split(",")))):
        if entry.task != "regression":
            continue
        runs = (stages.train(table, entry.target, task="regression", seed=n, **options) for n in range(given.seeds))
        rows, held, quarter, width, peer_held, seconds = np.mean([measure(run) for run in runs], axis=0)
        targets = {
            "coverage": BOUNDS[0] <= held <= BOUNDS[1],
            "quarter": quarter >= LEAST_IN_A_QUARTER,
            "width": width <= 1,
        }
        misses = ", ".join(name for name, met in targets.items() if not met)
        figures = f"{rows:,.0f} | {held:.1%} | {quarter:.1%} | {width:.2f} | {peer_held:.1%} | {seconds:.2f}"
        print(f"| {entry.name} | {figures} | {misses} |", flush=True)


if __name__ == "__main__":
    main()
