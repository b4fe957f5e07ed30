"""Nine models, with and without SMOTE, on five folds and tracked in MLflow: Foldwise beside PyCaret."""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd
from harness import FOLDWISE, HERE, peer_python, tables, timed

MODELS = "logistic,naive_bayes,lda,qda,knn,tree,random_forest,extra_trees,lightgbm"
# What PyCaret leaves to scikit-learn's and LightGBM's defaults.
PYCARET_PARAMS = """
[params]
logistic = {max_iter = 1000}
knn = {n_neighbors = 5}
tree = {ccp_alpha = 0.0, min_impurity_decrease = 0.0, min_samples_leaf = 1}
random_forest = {min_samples_leaf = 1, max_samples = 1.0}
extra_trees = {min_samples_leaf = 1, bootstrap = false}
lightgbm = {n_estimators = 100, learning_rate = 0.1, colsample_bytree = 1.0, subsample = 1.0, reg_lambda = 0.0}
"""


def foldwise(folder, target, params):
    (folder / "job.toml").write_text(f'data = "table.csv"\ntarget = "{target}"\n{params}')
    grid = ["--exhaustive", "--models", MODELS, "--resamplers", "none,smote"]
    seconds, out = timed([*FOLDWISE, "run", "job.toml", *grid, "--json", "--workspace", f"w{len(params)}"], cwd=folder)
    return seconds, json.loads(out)["winner"]["mean"]


def pycaret(folder, target):
    # Its workers each start LightGBM on every core; left to spin, those threads can multiply its time by six.
    python = ["env", "OMP_WAIT_POLICY=passive", peer_python("pycaret")]
    seconds, out = timed([*python, HERE / "peers" / "compare_models.py", "table.csv", target], cwd=folder)
    return seconds, float(out.split()[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the tables and datasets.csv")
    parser.add_argument("--tables", nargs="*", default=["adult", "bank_marketing", "lending_club"])
    args = parser.parse_args()
    for entry, table in tables(args.folder, args.tables):
        with tempfile.TemporaryDirectory() as name:
            table.to_csv(Path(name) / "table.csv", index=False)
            found = {
                "pycaret": pycaret(Path(name), entry.target),
                "foldwise": foldwise(Path(name), entry.target, ""),
                "foldwise, PyCaret's settings": foldwise(Path(name), entry.target, PYCARET_PARAMS),
            }
        result = pd.DataFrame(found, ["seconds", "best AUC"]).T
        result["times faster"] = found["pycaret"][0] / result["seconds"]
        print(entry.name, result.round(4).to_string(), sep="\n", flush=True)
