"""What a search tries after the portfolio: a few rounds of tuning; or, against the clock, as many as still gain."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from math import inf

from schemas.settings import Settings
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.training.candidates import Candidate, Step
from tasks.training.race import Race
from tasks.training.screening import Screening
from tasks.training.trials import blend_of
from tasks.training.tuning import propose_round

_PLANNED_ROUNDS = 2
_LEAST_GAIN = 0.002  # of the blend's squared error
_PATIENCE = 40  # candidates
_MOST_IDLE = 8  # rounds in a row that start no candidate
_KEPT_TUNED = 30

Round = tuple[list[Candidate], list[Candidate]]  # slower settings for the leaders, and the tuner's proposals


class Rounds:
    def __init__(self, race: Race, screening: Screening, scorer: OutOfFoldScorer, settings: Settings) -> None:
        self._race, self._screening, self._scorer, self._settings = race, screening, scorer, settings
        self._forgotten: list[tuple[Candidate, float]] = []
        self.ending: str | None = None  # why `until_no_gain` ended, if it did

    def planned(self) -> Iterator[Round]:
        for number in range(_PLANNED_ROUNDS):
            yield [], self._proposals(number)

    def until_no_gain(self) -> Iterator[Round]:
        """Ends when the later half of the candidates, and at least `_PATIENCE`, have brought the blend no gain."""
        least, gained_at, seen, idle = inf, 0, -1, 0
        for number in count():
            tried = len(self._forgotten) + sum(bool(trial.fits) for trial in self._race.trials.values())
            blend = blend_of(self._race.trials.values(), self._scorer)
            if blend and (error := blend[1].error()) < least * (1 - _LEAST_GAIN):
                least, gained_at = error, tried
            if self._screening.perfect():
                self.ending = "a model makes no error on the validation rows"
            elif tried - gained_at >= max(_PATIENCE, gained_at):
                self.ending = (
                    f"the last {tried - gained_at} of its {tried} candidates lowered the squared error "
                    f"by less than {_LEAST_GAIN:.1%}"
                )
            if self.ending:
                return
            slower, proposals = self._slower(), self._proposals(number)
            idle, seen = idle + 1 if tried == seen else 0, tried
            if idle >= _MOST_IDLE:
                # There is no time for what is proposed, or nothing new in it.
                known = all(proposal.key in self._race.trials for proposal in [*slower, *proposals])
                self.ending = "it finds no more settings to try" if known else None
                return
            self._forget_losers()
            yield slower, proposals

    def _proposals(self, number: int) -> list[Candidate]:
        if self._screening.perfect():
            return []
        history = [(trial.candidate, self._screening.merit(trial)) for trial in self._screening.weights()]
        return propose_round([*history, *self._forgotten], self._settings, self._race.fitter.shape, number)

    def _slower(self) -> list[Candidate]:
        found = []
        for candidate in (trial.candidate for trial, weight in self._screening.weights().items() if weight):
            model, method = candidate.model, candidate.method
            shape = candidate.shape(self._race.fitter.shape, self._race.fitter.dense_width)
            changes = method.slower(shape, method.settings(shape, model.params))
            if changes and not changes.keys() & self._settings.params.get(model.name, {}).keys():
                found.append(replace(candidate, model=Step(model.name, model.params | dict(changes))))
        return found

    def _forget_losers(self) -> None:
        """Of the tuner's worst only the merit is kept, so that memory, disk and the leaderboard stay bounded."""
        members, _ = blend_of(self._race.trials.values(), self._scorer) or ({}, None)
        weights = self._screening.weights()
        tuned = [trial for trial, weight in weights.items() if trial.tuned and not weight and trial not in members]
        for trial in tuned[_KEPT_TUNED:]:
            self._forgotten.append((trial.candidate, self._screening.merit(trial)))
            self._scorer.forget(trial)
            self._race.forget(trial)
