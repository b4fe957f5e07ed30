"""The fitted pipelines that are wanted once the winner is known."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from schemas.columns import Finding
from schemas.errors import RunError
from schemas.settings import Settings
from tasks.model.pipeline import Pipeline
from tasks.model.representations.registry import Encoder
from tasks.training.candidates import Candidate
from tasks.training.fit_runner import FitRunner
from tasks.training.fold_fitter import ALL_ROWS, Fit
from tasks.training.model_size import allowed_ms, averaged_folds, model_counts
from tasks.training.trials import TrialResult

_STAND_INS = 15
_EXPLAINED_FOLDS = 3

Pipelines = Mapping[TrialResult, list[Pipeline]]


@dataclass(frozen=True)
class FittedModels:
    final: Pipelines  # the winner's members, each as pipelines to average
    by_fold: list[Pipelines]  # the same members on the first folds, which can be asked about their validation rows
    pictured: Mapping[TrialResult, Pipeline]  # for the report
    refits: Mapping[TrialResult, Fit]  # of the members that were fitted on all the training rows
    counts: Mapping[str, int]  # of fits, computed and reused
    findings: list[Finding]


def refit(
    members: Mapping[TrialResult, float],
    pictured: Sequence[TrialResult],
    runner: FitRunner,
    settings: Settings,
    deadline: float,
) -> FittedModels:
    """A member is its bags; or its fold models, where it had no time for one; or else it is fitted on all the rows."""
    folds, by_time = runner.fitter.folds, runner.fitter.rows.time is not None
    averaged = averaged_folds(runner.fitter, settings)
    # Where nothing is averaged, this many stand in for a refit that fails.
    counts_of = model_counts(members, averaged or min(len(folds), _STAND_INS), allowed_ms(settings))
    wanted = [trial for trial in members if not (trial.bags or (averaged and trial.candidate.method.averaged))]
    # Under --time nothing else has seen the latest rows, so the refit cannot be given up for the clock.
    refits, failures, counts = fit_on_all_rows(wanted, runner, float("inf") if by_time else deadline)
    lost = [f"{label} could not be fitted on all the training rows ({cause})" for label, cause in failures.items()]
    if by_time and lost:
        raise RunError(f"{lost[0]}. Raise --fit-limit, or leave it out.")
    loaded: dict[tuple[str, int], Pipeline] = {}
    encoders: dict[tuple[str, str], Encoder] = {}

    def load(candidate: Candidate, fold: int, fit: Fit) -> Pipeline:
        if (candidate.key, fold) not in loaded:
            loaded[candidate.key, fold] = found = runner.pipeline(candidate, fold, fit)
            # Each pipeline was stored with its own copy of the encoders that a fold's members share.
            for name, encoder in found.representations.items():
                found.representations[name] = encoders.setdefault((found.rows, name), encoder)
        return loaded[candidate.key, fold]

    def pipeline(trial: TrialResult, fold: int) -> Pipeline:
        return load(trial.candidate, fold, refits[trial] if fold == ALL_ROWS else trial.fits[fold])

    final = {}
    for trial, count in counts_of.items():
        chosen = [ALL_ROWS] if trial in refits else sorted(trial.fits)[:count]
        bags = [load(bag.candidate, bag.number, bag.fit) for bag in trial.bags[:count]]
        final[trial] = bags or [pipeline(trial, fold) for fold in chosen]
    return FittedModels(
        final,
        [{trial: [pipeline(trial, fold)] for trial in members} for fold in range(min(len(folds), _EXPLAINED_FOLDS))],
        {trial: final[trial][0] if trial in final else pipeline(trial, 0) for trial in pictured},
        refits | {trial: trial.bags[0].fit for trial in members if trial.bags},
        counts,
        [Finding("refit_failed", None, f"{loss}, so its fold models were averaged and tested.") for loss in lost],
    )


def fit_on_all_rows(
    trials: list[TrialResult], runner: FitRunner, deadline: float
) -> tuple[dict[TrialResult, Fit], dict[str, str], Counter[str]]:
    """The fits; the reason for each that failed, by its label; and how many were computed and reused."""
    fits = {trial: fit for trial in trials if (fit := runner.stored(trial.candidate, ALL_ROWS))}
    reused, failures = len(fits), {}
    jobs = [runner.job(trial.candidate, ALL_ROWS, trial.cost, trial) for trial in trials if trial not in fits]
    for trial, outcome in runner.run(jobs, deadline):
        if outcome.status == "done":
            fits[trial] = outcome.value
        else:
            failures[trial.label] = outcome.value
    return fits, failures, Counter(computed=len(fits) - reused, reused=reused)
