"""The last step of a search: the blend's members are fitted on all the training rows, a few times each.

A fold model never saw a fifth of the rows, nor those that stopped it early. A bag sees them, and needs no stopping
where the folds have shown how many rounds to take. One bag errs about as little as five fold models, or less.
"""

from dataclasses import replace
from math import inf

import numpy as np

from schemas.settings import Settings
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.training.budget import Budget
from tasks.training.candidates import Candidate, Step
from tasks.training.fold_fitter import ALL_ROWS
from tasks.training.model_size import averaged_folds, bag_counts
from tasks.training.race import Race
from tasks.training.trials import Bag, Trial, blend_of

_BAGS, _SMALL_ROWS, _LONG_SECONDS = 2, 4_000, 200
_MEMBERS_MICROSECONDS = 30  # for a row. A further bag gains too little to go past this.
_BLENDS_TOLERANCE, _MOST_TOLERANCE = 0.004, 0.06  # of squared error, that a member may add by scoring faster
_MOST_SHARE = 0.25  # of the budget
_MEMBERS_SHARE = 0.6  # of a search, that usually goes to the folds of the blend's members


class Bagging:
    def __init__(self, race: Race, budget: Budget, scorer: OutOfFoldScorer, settings: Settings) -> None:
        self._race, self._budget, self._scorer = race, budget, scorer
        fitter = race.fitter
        # A bag of a sampled table would see no more rows than a fold does.
        self._possible = averaged_folds(fitter, settings) > 0 and settings.choose == "best" and not fitter.row_cap
        # Models of few rows differ more; and whoever allows minutes wants the last of the gain.
        long = budget.hard and budget.total >= _LONG_SECONDS
        self._most = _BAGS * (2 if len(fitter.rows.y) < _SMALL_ROWS else 1) * (3 if long else 1)
        self._most_cost = inf if long else _MEMBERS_MICROSECONDS
        self._growth = len(fitter.rows.y) / len(fitter.folds[0].train)

    def first_reserve(self) -> float:
        """The part of the budget to keep for it, before the blend's members are known: about one bag for each."""
        share = min(_MEMBERS_SHARE * self._growth / len(self._race.fitter.folds), _MOST_SHARE)
        return share * self._budget.total if self._possible else 0

    def reserve(self) -> float:
        """What the bags of the present blend would take."""
        if not self._possible:
            return 0
        return min(
            sum(self._price(trial) for trial, _ in self._turns(self._members())), _MOST_SHARE * self._budget.total
        )

    def run(self) -> None:
        """A bag that fails, or for which there is no room, is done without, since the fold models stand."""
        if not self._possible:
            return
        self._budget.begin_refits()
        runner, jobs, room = self._race.runner, [], self._budget.left()
        for trial, number in self._turns(members := self._members()):
            if self._price(trial) > room and trial.candidate.method.averaged:
                continue
            candidate, room = self._candidate(trial, members[trial]), room - self._price(trial)
            if fit := runner.stored(candidate, number):
                self._record(trial, Bag(candidate, number, fit), "reused")
            else:
                jobs.append(runner.job(candidate, number, self._price(trial), (trial, candidate, number)))
        for (trial, candidate, number), outcome in runner.run(jobs, self._budget.deadline()):
            if outcome.status == "done":
                self._record(trial, Bag(candidate, number, outcome.value), "computed")

    def _members(self) -> dict[Trial, float]:
        blend = blend_of(self._race.trials.values(), self._scorer, self._race.most_ms)
        return blend[0] if blend else {}

    def _turns(self, members: dict[Trial, float]) -> list[tuple[Trial, int]]:
        """Every member's first bag, the heaviest first, and then every second one. A linear model needs only one."""
        counts = bag_counts(members, self._most, self._race.most_ms)
        turns = [
            (trial, ALL_ROWS - bag)
            for trial, count in counts.items()
            for bag in range(count)
            if not bag or (bag + 1) * trial.scoring_cost <= self._most_cost
        ]
        return sorted(turns, key=lambda turn: -turn[1])

    def _price(self, trial: Trial) -> float:
        return self._growth * self._budget.price(trial, [ALL_ROWS])

    def _candidate(self, trial: Trial, weight: float) -> Candidate:
        """More rows bear somewhat more rounds. A member's noise enters the blend by the square of its weight."""
        fits, model = trial.fits.values(), trial.candidate.model
        names = sorted(set.intersection(*(set(fit.rounds) for fit in fits)))
        rounds = {name: round(self._growth**0.6 * float(np.mean([fit.rounds[name] for fit in fits]))) for name in names}
        quicker = trial.candidate.method.quicker(round(min(_BLENDS_TOLERANCE / weight**2, _MOST_TOLERANCE), 3))
        return replace(trial.candidate, model=Step(model.name, {**quicker, **model.params, **rounds}))

    def _record(self, trial: Trial, bag: Bag, how: str) -> None:
        trial.bags.append(bag)
        self._race.counts[how] += 1
