"""Foldwise at 30 s beside AutoGluon and FLAML at 60 s: each trains on two thirds of a table and predicts the rest."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import FOLDWISE, HERE, SCRATCH, peer_python, tables, timed
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

PEERS = ["autogluon_best", "autogluon_medium", "flaml"]
# Never looked at while the search was tuned.
HELD_OUT = {"credit_approval", "bank_marketing", "ozone", "page_blocks", "concrete"}
HELD_OUT |= {"employee_salaries", "midwest_survey", "card_default"}
MARGIN = 0.005  # added to both errors, so that two that are nearly 0 make no large ratio


def error(task, truth, predictions):
    if task == "regression":
        return root_mean_squared_error(truth, predictions["prediction"])
    labels = sorted(truth.astype(str).unique())
    shares = predictions.reindex(columns=[f"probability_{label}" for label in labels], fill_value=0).to_numpy(float)
    if task == "binary":
        return 1 - roc_auc_score(truth.astype(str) == labels[1], shares[:, 1])
    return log_loss(truth.astype(str), shares / shares.sum(axis=1, keepdims=True), labels=labels)


def split(entry, table, seed):
    strata = None if entry.task == "regression" else table[entry.target]
    return train_test_split(table, test_size=1 / 3, random_state=seed, stratify=strata)


def measure(tool, entry, table, seconds, split_seed):
    train, test = split(entry, table, split_seed)
    with tempfile.TemporaryDirectory() as name:
        train_file, test_file, out = (Path(name) / f"{part}.parquet" for part in ("train", "test", "out"))
        train.to_parquet(train_file, index=False)
        test.drop(columns=entry.target).to_parquet(test_file, index=False)
        if tool == "foldwise":
            store = ["--name", entry.name, "--workspace", Path(name) / "mlruns"]
            task = "regression" if entry.task == "regression" else "classification"  # the peers are told too
            options = ["--target", entry.target, "--task", task, "--test-size", 0, "--time-limit", seconds]
            times = {"run": timed([*FOLDWISE, "run", train_file, *options, *store])[0]}
            times["seconds"] = times["run"] + timed([*FOLDWISE, "predict", test_file, "--out", out, *store])[0]
            printed = timed([sys.executable, HERE / "peers" / "scoring_speed.py", entry.name, store[-1], test_file])[1]
            speed = json.loads(printed.splitlines()[-1])
        else:
            script = [peer_python(tool.split("_")[0]), HERE / "peers" / "fit_and_predict.py"]
            job = [tool, train_file, test_file, entry.target, entry.task, seconds, out]
            whole, printed = timed([*script, *job], cwd=name)
            speed = json.loads(printed.splitlines()[-1])
            times = {"seconds": whole - speed["measuring"]}
        found = error(entry.task, test[entry.target], pd.read_parquet(out))
        return {"error": found, "rows_a_second": speed["rows_a_second"], **times}


def error_ratios(errors):
    """Foldwise's error over each peer's, and over that of the best peer on each table."""
    peers = errors.drop(columns="foldwise")
    return (peers.assign(best_peer=peers.min(axis=1)) + MARGIN).rdiv(errors["foldwise"] + MARGIN, axis=0)


def over_tables(ratios):
    """The median too, since a few tables sway the mean."""
    held = ratios.index.isin(HELD_OUT)
    parts = {"all": ratios} | ({"tuned on": ratios[~held], "held out": ratios[held]} if 0 < held.mean() < 1 else {})
    figures = {
        name: pd.DataFrame(
            {"geometric mean": np.exp(np.log(part).mean()), "median": part.median(), "worst": part.max()}
        ).T
        for name, part in parts.items()
    }
    return pd.concat(figures)


def summarise(results):
    errors, seconds, speeds = (
        results.pivot(index="table", columns="tool", values=name) for name in ("error", "seconds", "rows_a_second")
    )
    print(errors.round(4).to_string(), seconds.round(1).to_string(), speeds.round().to_string(), sep="\n\n")
    print("\nRows scored a second, geometric mean\n" + np.exp(np.log(speeds).mean()).round().to_string())
    if "foldwise" not in errors:
        return
    if len(errors.columns) > 1:
        ratios = error_ratios(errors)
        print("\nFoldwise's error ratio against\n" + ratios.round(3).to_string())
        print("\n" + over_tables(ratios).round(3).to_string())
    print("\nMean seconds a table\n" + seconds.mean().round(1).to_string())
    print(f"Foldwise's longest run, without predicting: {results['run'].max():.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the tables and datasets.csv")
    parser.add_argument("--tables", nargs="*")
    parser.add_argument("--tools", nargs="*", default=["foldwise", *PEERS])
    parser.add_argument("--reuse-peers", action="store_true", help="take the peers' figures from their last run")
    parser.add_argument("--seconds", type=float, default=30, help="Foldwise's time limit")
    parser.add_argument("--peer-seconds", type=float, default=60, help="the peers' time limit")
    parser.add_argument("--split-seed", type=int, default=0, help="draws the third of the rows that is predicted")
    args = parser.parse_args()
    (SCRATCH / "results").mkdir(parents=True, exist_ok=True)
    rows = []
    for entry, table in tables(args.folder, args.tables):
        for tool in args.tools:
            seconds = args.peer_seconds if tool in PEERS else args.seconds
            kept = SCRATCH / "results" / f"{entry.name}.{tool}.{seconds:g}s.{args.split_seed}.json"
            if not (args.reuse_peers and tool in PEERS and kept.exists()):
                kept.write_text(json.dumps(measure(tool, entry, table, seconds, args.split_seed)))
            rows.append({"table": entry.name, "tool": tool, **json.loads(kept.read_text())})
            print(rows[-1], flush=True)
    summarise(pd.DataFrame(rows))
