"""Time the model that will be saved, and put that figure in the winner's row."""

import time
from dataclasses import replace

import numpy as np

from schemas.columns import Finding
from tasks.evaluation.evaluation import Evaluation

_ROWS = 1_000
_CALLS, _SECONDS = 3, 0.2


def with_speed(evaluation: Evaluation, most_ms: float | None) -> Evaluation:
    """The best of a few calls, since the first also unpacks the models."""
    model, training = evaluation.model, evaluation.training
    rows = training.data.frame[training.data.named("feature")].iloc[np.resize(training.split.train, _ROWS)]
    seconds: list[float] = []
    while len(seconds) < 2 or (len(seconds) < _CALLS and sum(seconds) < _SECONDS):
        start = time.perf_counter()
        model.predictor.outputs(model.featurizer.transform(rows))
        seconds.append(time.perf_counter() - start)
    taken = 1e3 * min(seconds)
    evaluation = replace(evaluation, leaderboard=evaluation.leaderboard.with_winners_row(predict_ms=taken))
    if most_ms is None:
        return evaluation
    line = f"The saved model scores {_ROWS:,} rows in {taken:.3g} ms, where --max-predict-ms allows {most_ms:g}."
    late = [Finding("slow_model", None, line)] if taken > most_ms else []
    return replace(evaluation, verdict=[*evaluation.verdict, line], findings=[*evaluation.findings, *late])
