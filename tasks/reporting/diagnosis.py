"""`--diagnose`: the learning curve and the bias-variance split, from extra fits on the first fold."""

import numpy as np
import pandas as pd

from tasks.evaluation.judge import Judge, OutOfFold
from tasks.evaluation.metrics import Scored
from tasks.reporting.chart import Chart, curve, joined
from tasks.training.candidates import Candidate
from tasks.training.pool import Job
from tasks.training.runner import Runner, Trial
from tasks.training.workbench import Workbench, sample_rows

_SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)
_RESAMPLES = 10
_RESAMPLED_ROWS = 20_000


def _fit(bench: Workbench, candidate: Candidate, train: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pipeline = bench.fit_rows(candidate, train)[0]
    return bench.predict(pipeline, bench.folds[0].valid), bench.predict(pipeline, seen)


def diagnose(trial: Trial, runner: Runner, judge: Judge, deadline: float) -> list[Chart]:
    fold, rows, random = judge.folds[0], judge.rows, np.random.default_rng(judge.seed)

    def part(of: np.ndarray, size: int) -> np.ndarray:
        return of[sample_rows(rows.y[of], rows.classes, size, judge.seed)]

    subsets = [part(fold.train, size) for size in sorted({max(10, int(share * len(fold.train))) for share in _SHARES})]
    pool = part(fold.train, _RESAMPLED_ROWS)
    jobs = [Job(_fit, (trial.candidate, train, part(train, 1_000)), tag="size") for train in subsets]
    jobs += [
        Job(_fit, (trial.candidate, np.sort(random.choice(pool, len(pool))), pool[:0]), tag="resample")
        for _ in range(_RESAMPLES)
    ]
    done = {job: outcome.value for job, outcome in runner.pool.run(jobs, deadline) if outcome.status == "done"}

    points = []
    for job in (job for job in jobs if job in done and job.tag == "size"):
        valid, values = OutOfFold(judge, (0,), done[job][0], trial.candidate), done[job][1]
        y, shares = rows.y[job.arguments[2]], valid.calibrator(values) if valid.calibrator else values
        trained = judge.metric.score(
            Scored(y, values, shares, judge.rule.fit(shares, y)(shares) if rows.classes else values)
        )
        points.append((len(job.arguments[1]), valid.mean, trained))
    charts = []
    if len(points) > 1:
        sizes, validation, training = np.array(points, float).T
        data = joined([curve("validation rows", sizes, validation), curve("training rows", sizes, training)])
        note = "If the validation score is still improving at the right, more rows would help."
        charts.append(
            Chart(
                "learning_curve",
                "lines",
                f"Learning curve of {trial.label}",
                note,
                data,
                "Training rows",
                judge.metric.name,
                main=True,
            )
        )
    if len(answers := np.array([done[job][0] for job in jobs if job in done and job.tag == "resample"])) > 1:
        truth = np.eye(rows.classes)[rows.y[fold.valid]] if rows.classes else rows.y[fold.valid]
        variance = answers.var(axis=0, ddof=1).sum() / len(truth)
        bias = ((answers - truth) ** 2).sum() / len(answers) / len(truth) - variance
        data = pd.DataFrame({"label": ["bias² and noise", "variance"], "value": [max(bias, 0), variance]})
        note = (
            f"Over {len(answers)} bootstrap fits. More rows or a simpler model lower the variance; "
            "a richer model or better columns lower the bias."
        )
        charts.append(
            Chart(
                "bias_variance",
                "bars",
                f"Bias and variance of {trial.label}",
                note,
                data,
                "Mean squared error",
                main=True,
            )
        )
    return charts
