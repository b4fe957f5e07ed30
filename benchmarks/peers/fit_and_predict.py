"""Fit one peer on a training file, write its predictions and print its speed. Runs in the peer's own environment."""

import json
import sys
import tempfile

import pandas as pd
from scoring_speed import speed_of


def autogluon(preset, train, target, task, seconds, folder):
    from autogluon.tabular import TabularPredictor

    metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "root_mean_squared_error"}[task]
    predictor = TabularPredictor(target, problem_type=task, eval_metric=metric, path=folder, verbosity=0)
    predictor.fit(
        train,
        presets=preset,
        time_limit=seconds,
        dynamic_stacking=False,
        num_stack_levels=0,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    predictor.persist()  # or every call reads its models from disk
    if task == "regression":
        return lambda rows: pd.DataFrame({"prediction": predictor.predict(rows)})
    return lambda rows: predictor.predict_proba(rows).add_prefix("probability_")


def flaml(train, target, task, seconds):
    from flaml import AutoML

    metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[task]
    automl = AutoML()
    automl.fit(
        train.drop(columns=target),
        train[target],
        task="regression" if task == "regression" else "classification",
        metric=metric,
        time_budget=seconds,
        verbose=0,
    )
    if task == "regression":
        return lambda rows: pd.DataFrame({"prediction": automl.predict(rows)})
    return lambda rows: pd.DataFrame(automl.predict_proba(rows), columns=automl.classes_).add_prefix("probability_")


if __name__ == "__main__":
    tool, train_file, test_file, target, task, seconds, out = sys.argv[1:]
    job = (pd.read_parquet(train_file), target, task, float(seconds))
    presets = {"autogluon_best": "best_quality_v150", "autogluon_medium": "medium_quality"}
    with tempfile.TemporaryDirectory() as folder:
        predict = autogluon(presets[tool], *job, folder) if tool in presets else flaml(*job)
        predict(test := pd.read_parquet(test_file)).to_parquet(out)
        print(json.dumps(speed_of(predict, test)))
