"""`--diagnose`: the learning curve and the bias-variance split, from extra fits on the first fold."""

from dataclasses import dataclass

import numpy as np

from mlalgos.numerics.weights import weights_of
from tasks.metrics.out_of_fold import OutOfFold, OutOfFoldScorer
from tasks.preprocessing.sampling import sample_rows
from tasks.runtime.pool import Job, Pool
from tasks.training.candidates import Candidate
from tasks.training.fold_fitter import FoldFitter
from tasks.training.trials import TrialResult

_SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)
_RESAMPLES = 10
_RESAMPLED_ROWS = 20_000


@dataclass(frozen=True)
class Diagnosis:
    label: str
    curve: list[tuple[int, float | None, float]]  # training rows, and the score on validation and on training rows
    resamples: int
    bias: float  # squared, with the noise
    variance: float


def _fit(
    fitter: FoldFitter, candidate: Candidate, train: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    pipeline = fitter.fit_rows(candidate, train)[0]
    return fitter.predict(pipeline, fitter.folds[0].valid), fitter.predict(pipeline, seen)


def diagnose(trial: TrialResult, scorer: OutOfFoldScorer, pool: Pool, deadline: float) -> Diagnosis:
    fold, rows, random = scorer.folds[0], scorer.rows, np.random.default_rng(scorer.seed)

    def part(of: np.ndarray, size: int) -> np.ndarray:
        return of[sample_rows(rows.y[of], rows.classes, size, scorer.seed)]

    subsets = [part(fold.train, size) for size in sorted({max(10, int(share * len(fold.train))) for share in _SHARES})]
    drawn = part(fold.train, _RESAMPLED_ROWS)
    sized = [Job(_fit, (trial.candidate, train, part(train, 1_000))) for train in subsets]
    resampled = [
        Job(_fit, (trial.candidate, np.sort(random.choice(drawn, len(drawn))), drawn[:0])) for _ in range(_RESAMPLES)
    ]
    done = {job: outcome.value for job, outcome in pool.run(sized + resampled, deadline) if outcome.status == "done"}

    curve = []
    for job in filter(done.__contains__, sized):
        (_, train, seen), valid = job.arguments, OutOfFold(scorer, (0,), done[job][0], trial.candidate)
        curve.append(
            (len(train), valid.mean, valid.training_score(done[job][1], rows.y[seen], weights_of(rows.weights, seen)))
        )
    bias = variance = np.nan
    if len(answers := np.array([done[job][0] for job in resampled if job in done])) > 1:
        truth = np.eye(rows.classes)[rows.y[fold.valid]] if rows.classes else rows.y[fold.valid]
        weights = weights_of(rows.weights, fold.valid)
        variance = np.average(answers.var(axis=0, ddof=1), axis=0, weights=weights).sum()
        bias = max(0, np.average(((answers - truth) ** 2).mean(axis=0), axis=0, weights=weights).sum() - variance)
    return Diagnosis(trial.label, curve, len(answers), bias, variance)
