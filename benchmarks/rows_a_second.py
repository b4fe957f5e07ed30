"""The default model's speed, and what that speed costs in error.

Each table is split as in error_per_second.py, which times the peers' models in the same way. The model with no regard
to speed comes from the same search: its blend may take any member, and each member averages all its fold models.
Those of a Gaussian process keep the default `tolerance`, so they may be distilled by 0.4% of their squared error.
"""

import argparse
from unittest.mock import patch

import numpy as np
import pandas as pd
from error_per_second import MARGIN, error, split
from harness import plain_stages, tables
from peers.scoring_speed import speed_of


def regardless_of_speed(run):
    from tasks.evaluation.evaluation import assemble
    from tasks.evaluation.leaderboard import rank
    from tasks.metrics.blending import Blender
    from tasks.training.refit import fit_on_all_rows

    with patch.object(Blender, "leave_out_slow"):
        winner = rank(run.search.trials, run.scorer, run.fitter, run.settings).winner
    linear = [trial for trial in winner.members if not trial.candidate.method.averaged]
    refits = fit_on_all_rows(linear, run.runner, np.inf)[0]
    fits = {trial: {-1: refits[trial]} if trial in refits else trial.fits for trial in winner.members}
    pipelines = {t: [run.runner.pipeline(t.candidate, *one) for one in own.items()] for t, own in fits.items()}
    return assemble(winner, run.training, pipelines)


def measure(stages, entry, table, split_seed):
    train, test = split(entry, table, split_seed)
    task = "regression" if entry.task == "regression" else "classification"
    with stages.stages(train, entry.target, task=task, test_size=0, models=[], exhaustive=False, jobs=None) as run:
        model, slow = run.model, regardless_of_speed(run)
    rows = test.drop(columns=entry.target).reset_index(drop=True)
    features = model.featurizer.transform(model.scorer().read(rows)[0])
    ours, theirs = (
        error(entry.task, test[entry.target], pd.DataFrame(ensemble.outputs(features)))
        for ensemble in (model.predictor, slow)
    )
    speed = speed_of(model.predict, rows)["rows_a_second"]
    return {"rows_a_second": speed, "error": ours, "regardless": theirs, "ratio": (ours + MARGIN) / (theirs + MARGIN)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the tables and datasets.csv")
    parser.add_argument("--tables", nargs="*")
    parser.add_argument("--split-seed", type=int, default=0)
    args = parser.parse_args()
    stages, found = plain_stages(), {}
    for entry, table in tables(args.folder, args.tables):
        found[entry.name] = measure(stages, entry, table, args.split_seed)
        print(entry.name, found[entry.name], flush=True)
    means = np.exp(np.log(pd.DataFrame(found).T[["rows_a_second", "ratio"]]).mean())
    print(f"Geometric means: {means['rows_a_second']:,.0f} rows a second, {means['ratio']:.4f} times the error")
