"""Fit one peer on a training file and write its predictions. Runs in the peer's own environment."""

import sys
import tempfile

import pandas as pd


def autogluon(preset, train, test, target, task, seconds):
    from autogluon.tabular import TabularPredictor

    metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "root_mean_squared_error"}[task]
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(target, problem_type=task, eval_metric=metric, path=folder, verbosity=0)
        predictor.fit(
            train,
            presets=preset,
            time_limit=seconds,
            dynamic_stacking=False,
            num_stack_levels=0,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        if task == "regression":
            return pd.DataFrame({"prediction": predictor.predict(test)})
        return predictor.predict_proba(test).add_prefix("probability_")


def flaml(train, test, target, task, seconds):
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
        return pd.DataFrame({"prediction": automl.predict(test)})
    return pd.DataFrame(automl.predict_proba(test), columns=automl.classes_).add_prefix("probability_")


if __name__ == "__main__":
    tool, train_file, test_file, target, task, seconds, out = sys.argv[1:]
    job = (pd.read_parquet(train_file), pd.read_parquet(test_file), target, task, float(seconds))
    presets = {"autogluon_best": "best_quality_v150", "autogluon_medium": "medium_quality"}
    (autogluon(presets[tool], *job) if tool in presets else flaml(*job)).to_parquet(out)
