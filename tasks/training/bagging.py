"""The last step of a search against the clock: the blend's members are fitted several times on all the training rows.

A fold model never saw a fifth of the rows, nor those that stopped it early. A bag sees them, and needs no stopping
where the folds have shown how many rounds to take.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tasks.training.candidates import Candidate, Step
from tasks.training.fold_fitter import ALL_ROWS
from tasks.training.race import Race
from tasks.training.trials import Bag, Trial

_MOST_BAGS, _FEWEST_BAGS = 8, 3
_MAJOR_WEIGHT = 0.3  # from which a member has the most
_MORE_ROUNDS = 1.15  # for a quarter more rows
_DEARER = 1.3  # than a fit on a fold


def _bags(members: Mapping[Trial, float]) -> list[tuple[Trial, int]]:
    """In turn, so that wherever the time ends, each member has its share."""
    counts = {
        trial: np.clip(round(_MOST_BAGS * weight / _MAJOR_WEIGHT), _FEWEST_BAGS, _MOST_BAGS)
        for trial, weight in members.items()
        if trial.candidate.method.averaged
    }
    return [(trial, ALL_ROWS - bag) for bag in range(_MOST_BAGS) for trial, count in counts.items() if bag < count]


def bagging_seconds(members: Mapping[Trial, float]) -> float:
    """Of one core."""
    return _DEARER * sum(trial.seconds for trial, _ in _bags(members))


def _with_rounds(trial: Trial) -> Candidate:
    fits, model = trial.fits.values(), trial.candidate.model
    names = set.intersection(*(set(fit.rounds) for fit in fits))
    rounds = {name: round(_MORE_ROUNDS * float(np.mean([fit.rounds[name] for fit in fits]))) for name in sorted(names)}
    return replace(trial.candidate, model=Step(model.name, model.params | rounds))


def fit_bags(members: Mapping[Trial, float], race: Race, deadline: float) -> None:
    """A bag that fails or comes too late is done without, since the fold models stand."""
    runner, jobs = race.runner, []
    for trial, number in _bags(members):
        candidate = _with_rounds(trial)
        if fit := runner.stored(candidate, number):
            trial.bags.append(Bag(candidate, number, fit))
            race.counts["reused"] += 1
        else:
            jobs.append(runner.job(candidate, number, max(trial.cost, trial.seconds), (trial, candidate, number)))
    for (trial, candidate, number), outcome in runner.run(jobs, deadline):
        if outcome.status == "done":
            trial.bags.append(Bag(candidate, number, outcome.value))
            race.counts["computed"] += 1
