"""`--refit`: after the test, the winner's recipe is fitted on every row."""

from dataclasses import replace

import numpy as np

from schemas.columns import Finding
from schemas.settings import Settings
from tasks.evaluation.evaluation import Evaluation, assemble
from tasks.model.encoding.features import Featurizer
from tasks.preprocessing.splits import Fold, Rows
from tasks.preprocessing.wrapping import table_model
from tasks.runtime.progress import announce
from tasks.training.fit_runner import FitRunner
from tasks.training.fold_fitter import ALL_ROWS, FoldFitter
from tasks.training.refit import fit_on_all_rows
from tasks.training.setup import TrainingSet
from tasks.training.unlabelled import Unlabelled


def fitter_of_all_rows(training: TrainingSet) -> FoldFitter:
    data, train, searched = training.data, training.split.train, training.fitter
    frame = data.frame[data.named("feature")]
    featurizer = Featurizer(searched.featurizer.columns, frame)
    # The winner may need the tested model's texts, though more rows would choose others.
    featurizer.texts, featurizer.text_model = searched.featurizer.texts, searched.featurizer.text_model
    # The same folds, so that settings which follow from a fold's size stay as they were tested.
    folds = [Fold(train[fold.train], train[fold.valid]) for fold in searched.folds]
    fitter = FoldFitter(
        featurizer,
        featurizer.transform(frame),
        Rows.of(data),
        folds,
        searched.labels,
        searched.seed,
        searched.monotone,
        Unlabelled.of(data, np.arange(len(data.y)), featurizer),
    )
    fitter.row_cap, fitter.fit_seconds = searched.row_cap, searched.fit_seconds
    return fitter


def refit_on_all_rows(evaluation: Evaluation, runner: FitRunner, settings: Settings) -> Evaluation:
    """The calibration, the blend's weights, the threshold and the ranges stay those of the tested model."""
    announce("Refitting on all the rows", 1.0)
    training, winner, data = evaluation.training, evaluation.leaderboard.winner, evaluation.training.data
    fits, failures, counts = fit_on_all_rows(list(winner.members), runner, float("inf"))
    counts.update(evaluation.fit_counts)
    if failures:
        causes = "; ".join(f"{label}: {cause}" for label, cause in failures.items())
        message = f"The refit on all rows failed ({causes}). The saved model is the tested one, without the test rows."
        return replace(evaluation, findings=[*evaluation.findings, Finding("refit_failed", None, message)])
    pipelines = {trial: [runner.pipeline(trial.candidate, ALL_ROWS, fit)] for trial, fit in fits.items()}
    ensemble, rows = assemble(winner, training, pipelines), np.arange(len(data.y))
    model = table_model(data, rows, runner.fitter.featurizer, ensemble, settings)
    recent = all(trial.candidate.recency for trial in winner.members)
    taken = "up to the newest row" if recent else f"on all {len(rows):,} rows"
    line = f"The saved model is that recipe fitted again {taken}, the test rows included."
    return replace(
        evaluation,
        model=replace(model, decision_basis=evaluation.model.decision_basis, ranges=evaluation.model.ranges),
        verdict=[*evaluation.verdict, line],
        fit_counts=dict(counts),
        refitted=True,
    )
