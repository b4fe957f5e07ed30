"""Reasons for each row of a default model, beside shap's permutation explainer on the same blend.

    pip install --target scratch/shap --no-deps -r benchmarks/peers/shap.txt
    PYTHONPATH=scratch/shap python benchmarks/reasons.py [--data FILE --target COL]

shap compares with 100 training rows. Which 100 matters, so Foldwise is also given the same ones. Times are CPU seconds.
"""

import argparse
import time

import numpy as np
import pandas as pd
from harness import mixed_table, plain_stages


def cpu_seconds(work):
    start = time.process_time()
    return work(), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a Parquet file with no text column (default: a generated table of 30 columns)")
    parser.add_argument("--target", default="target", help="two classes or a number")
    parser.add_argument("--train", type=int, default=5_000, help="rows to train on")
    parser.add_argument("--rows", type=int, default=10_000, help="rows to explain")
    parser.add_argument("--compared", type=int, default=100, help="rows that shap explains too")
    parser.add_argument("--max-evals", type=int, default=500, help="shap's setting, and its default")
    given = parser.parse_args()
    stages = plain_stages()
    import shap

    from tasks.model.encoding.features import Features

    table = pd.read_parquet(given.data) if given.data else mixed_table(given.train + given.rows)
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    known, new = table[: given.train], table[given.train :][: given.rows]
    model = stages.train(known, given.target, models=[], exhaustive=False, jobs=None).model
    print("Members:", ", ".join(type(member.pipelines[0].estimator).__name__ for member in model.predictor.members))

    scorer = model.scorer()
    _, building = cpu_seconds(lambda: model.explainer)
    ours, explaining = cpu_seconds(lambda: scorer.explain(new, scorer.score(new)))
    print(f"Foldwise: {building:.1f} s once, then {explaining:.1f} s for {len(new):,} rows", flush=True)

    def features(rows):
        return model.featurizer.transform(model.scorer().read(rows)[0])

    def deployed(values):
        predictions = model.predictor.values(Features(values))
        return predictions[:, 1] if predictions.ndim == 2 else predictions

    compared, background = new[: given.compared], features(known[:100])
    peer = shap.PermutationExplainer(deployed, shap.maskers.Independent(background.values), seed=0)
    peer(
        background.values[:1], max_evals=2 * background.values.shape[1] + 1, silent=True
    )  # numba compiles on the first call
    found, seconds = cpu_seconds(lambda: peer(features(compared).values, max_evals=given.max_evals, silent=True))
    theirs = pd.DataFrame(found.values.T).groupby(np.array(model.featurizer.sources)).sum().T[model.inputs].to_numpy()
    each = seconds / len(compared)
    print(f"shap {shap.__version__}: {each:.2f} s a row")
    for rows in (len(compared), len(new)):
        print(f"  on {rows:,} rows, {each * rows / (building + explaining * rows / len(new)):,.0f} times as long")

    model.explainer.compare_with(background)
    alike = scorer.explain(compared, scorer.score(compared))
    for name, effects in (("its own background", ours[: len(compared)]), ("shap's background", alike)):
        effects = effects[model.inputs].to_numpy()
        same = (np.abs(effects).argmax(axis=1) == np.abs(theirs).argmax(axis=1)).sum()
        apart = np.abs(effects - theirs).sum() / np.abs(theirs).sum()
        print(f"With {name}: the same top reason on {same} of {len(compared)} rows; effects {apart:.0%} apart")


if __name__ == "__main__":
    main()
