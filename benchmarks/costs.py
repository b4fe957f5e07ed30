"""Fit the coefficients of the cost estimates to measured CPU time, and compare them with the present ones.

    python benchmarks/costs.py [--small] [--write] [METHOD ...]

For each method it prints the estimate over the measurement: the median, and the range. The fitted figures are for a
table that the fit did not see. `--write` stores the coefficients, which changes what the default search can afford.
"""

import argparse
import subprocess
import sys
import time
import warnings
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import mixed_table, plain_stages
from scipy.optimize import least_squares
from threadpoolctl import threadpool_limits

from mlalgos import portfolio
from mlalgos.catalogue import ENCODING_COSTS, MODELS, REDUCERS, RESAMPLERS, coefficients
from mlalgos.catalogue.coefficients import SECONDS
from mlalgos.catalogue.method import Cost
from tasks.training.batches import Batch, BatchMaker
from tasks.training.candidates import BASELINE, Candidate, Step

# Rows, columns and classes, with 0 for regression.
SMALL = [(400, 9, 2), (600, 15, 0), (1_500, 30, 2), (1_200, 12, 4), (2_500, 12, 0)]
LARGE = [(3_000, 300, 2), (12_000, 30, 2), (12_000, 15, 12), (20_000, 60, 0), (100_000, 30, 2)]
_SLOWEST = 30  # estimated seconds, above which a fit is not timed
_PULL = 0.2  # towards the present coefficients, which settles those that the timings cannot tell apart


class Timing(NamedTuple):
    table: tuple[int, int, int]
    terms: dict[str, float]
    seconds: float


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def fitter_for(rows, columns, classes):
    table = mixed_table(rows, columns, classes or 50)
    if not classes:
        table["target"] = table["target"].str[1:].astype(float) + np.random.default_rng(0).random(rows)
    return plain_stages().train(table, "target", models="baseline", test_size=0).fitter


def time_models(fitter, wanted):
    """Each model with its defaults, and as the portfolio sets it. The encodings are computed beforehand."""
    problem, shapes = portfolio.Problem(fitter.shape), (fitter.shape, fitter.dense_width)
    candidates = [Candidate(Step(name)) for name, model in MODELS.items() if not model.extra or find_spec(model.extra)]
    candidates += [
        Candidate(Step(row.model, dict(row.params(problem))), encoding=row.encoding)
        for row in portfolio.rows_for(problem)
    ]
    for candidate in {candidate.key: candidate for candidate in candidates}.values():
        method, shape = candidate.method, candidate.shape(*shapes)
        if wanted(method.cost) and not candidate.obstacle(*shapes) and candidate.cost(*shapes) < _SLOWEST:
            for stops in (False, True):
                fitter.batches.make(candidate, fitter.folds[1].train, stops)
            params = method.settings(shape, candidate.model.params)
            yield method.cost, shape, params, cpu_seconds(fitter.fit_fold, candidate, 1)


def time_other_steps(fitter, wanted):
    train, classification, steps = fitter.folds[1].train, fitter.rows.classes > 0, {}
    for encoding, cost in ENCODING_COSTS.items():
        fitter.batches = BatchMaker(fitter.featurizer, fitter.features, fitter.rows, fitter.labels, fitter.seed)
        candidate = Candidate(BASELINE.model, encoding=encoding)
        seconds = cpu_seconds(fitter.fit_fold, candidate, 1)
        pipeline, batch = steps[encoding] = fitter.batches.make(candidate, train, False)
        if wanted(cost):
            yield cost, shape_of(fitter, batch), {}, seconds
    (pipeline, codes), (_, dense) = steps["codes"], steps["scaled"]
    categorical = tuple(pipeline.ordinal_encoder.categorical)
    for method in RESAMPLERS.values():
        if method.path(classification) and wanted(method.cost):
            seconds = cpu_seconds(fitter.batches.resample, Step(method.name), categorical, codes)
            yield method.cost, shape_of(fitter, codes), {}, seconds
    for method in REDUCERS.values():
        if method.path(classification) and wanted(method.cost):
            yield method.cost, shape_of(fitter, dense), {}, cpu_seconds(fitter.batches.reduce, Step(method.name), dense)


def shape_of(fitter, batch: Batch):
    return batch.shape(fitter.rows.classes, fitter.seed)


def measure(tables, names):
    def wanted(cost):
        return isinstance(cost, Cost) and (not names or cost.name in names)

    def timed(table):
        fitter = fitter_for(*table)
        return [*time_models(fitter, wanted), *time_other_steps(fitter, wanted)]

    timings = defaultdict(list)
    timed((100, 9, 2)), timed((100, 9, 0))  # so that no import is timed
    for table in tables:
        for cost, shape, params, seconds in timed(table):
            timings[cost.name].append(Timing(table, cost.terms(shape, params), seconds))
    return timings


def ratio(row, timing):
    return sum(row[term] * amount for term, amount in timing.terms.items()) / timing.seconds


def fit(present, timings):
    """A factor for all the coefficients and one for each, by least squares on the logarithm of the ratios."""

    def scaled(logs):
        return {
            term: value * np.exp(logs[0] + own) for (term, value), own in zip(present.items(), logs[1:], strict=True)
        }

    def residuals(logs):
        return np.append(np.log([ratio(scaled(logs), timing) for timing in timings]), _PULL * logs[1:])

    # A coefficient of 0 could never be scaled.
    present = {term: value or 1e-4 for term, value in present.items()}
    return {
        term: float(f"{value:.2g}")
        for term, value in scaled(least_squares(residuals, np.zeros(len(present) + 1)).x).items()
    }


def unseen_ratios(present, timings):
    others = [[other for other in timings if other.table != timing.table] for timing in timings]
    return [
        ratio(fit(present, seen) if seen else present, timing) for timing, seen in zip(timings, others, strict=True)
    ]


def summary(ratios):
    return f"{np.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def write(seconds):
    path = Path(coefficients.__file__)
    path.write_text(f"{path.read_text().partition(' = ')[0]} = {seconds!r}\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("methods", nargs="*")
    parser.add_argument("--small", action="store_true", help="only tables of up to 2,500 rows")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        timings = measure(SMALL if options.small else SMALL + LARGE, options.methods)
    print("| method | fits | present | fitted |\n|---|---|---|---|")
    before, after = [], []
    for name, own in timings.items():
        present, fitted = [ratio(SECONDS[name], timing) for timing in own], unseen_ratios(SECONDS[name], own)
        print(f"| {name} | {len(own)} | {summary(present)} | {summary(fitted)} |")
        before, after = before + present, after + fitted
    shares = [f"{np.mean(np.abs(np.log2(ratios)) <= 1):.0%}" for ratios in (before, after)]
    print(f"| within a factor of 2 | {len(before)} | {shares[0]} | {shares[1]} |")
    if options.write:
        write(SECONDS | {name: fit(SECONDS[name], own) for name, own in timings.items()})


if __name__ == "__main__":
    main()
