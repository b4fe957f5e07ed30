"""The search: screen many candidates on a few folds, finish the promising, tune the leaders, and repeat."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import product

from schemas.errors import InputError, RunError
from schemas.settings import Settings
from tasks.evaluation.judge import Judge
from tasks.progress import announce
from tasks.training.budget import Clock, Plan
from tasks.training.candidates import BASELINE, NONE, Candidate, named_grid
from tasks.training.field import Field
from tasks.training.pool import OUT_OF_TIME
from tasks.training.portfolio import opening_field
from tasks.training.runner import Runner, Trial
from tasks.training.tuning import propose_round

_FINALISTS = 3
_SURE_WEIGHT = 0.25  # in the blend of the screened, which makes a trial sure to be finished
_GRACE_SECONDS = 3.0
_TIGHT = 0.2  # time is short when one candidate needs this share of it


class Search:
    def __init__(self, runner: Runner, judge: Judge, settings: Settings, deadline: float | None) -> None:
        self.runner, self.judge, self.settings = runner, judge, settings
        self.budget = Plan(runner.bench.shape) if deadline is None else Clock(runner, deadline)
        self.every = range(len(judge.folds))
        self.field = Field(runner, judge)
        self._expected, self._done = 1.0, 0.0

    def run(self) -> None:
        if self.settings.exhaustive:
            grid = named_grid(self.settings, self.judge.task != "regression", self.settings.models or ["all"])
            trials = [self.runner.enter(candidate) for candidate in grid]
            self._expected = sum(trial.cost for trial in trials) * len(self.every)
            self._secure(trials)
            # Fold by fold shares the most work; against the clock, whole candidates must finish.
            units = sorted(product(trials, self.every), key=lambda unit: unit[0].cost)
            self._fit(units if isinstance(self.budget, Clock) else sorted(units, key=lambda u: (u[1], -u[0].cost)))
        else:
            self._search()
        self._close()

    def _search(self) -> None:
        owed, optional, questions = opening_field(self.runner.bench, self.settings)
        trials = [self.runner.enter(candidate) for candidate in owed]
        whole = sum(self._estimate(candidate) for candidate in [*owed, *optional, *questions]) * len(self.every)
        self._expected = min(self.budget.total, 1.5 * whole)
        self._secure(trials)
        self._screen(trials, optional, self._urgent(trials))
        self._promote()
        for number in range(self.budget.tuning_rounds):
            if self.budget.left() < 0.08 * self.budget.total:
                break
            # What the first round had no room for is still a better bet than a tuned twin.
            self._screen([], [*optional, *questions], proposals=self._proposals(number))
            self._promote()
        # A leader can still fail on a later fold.
        for trial in (field := self.field.weights()):
            if not any(other.status == "finished" for other in field):
                self._fit(product([trial], self.every))

    def _estimate(self, candidate: Candidate) -> float:
        known = self.runner.trials.get(candidate.key)
        return known.cost if known else candidate.cost(self.runner.bench.shape, self.runner.bench.dense_width)

    def _secure(self, trials: list[Trial]) -> None:
        """The baseline; and against the clock, the quickest model, so that there is a result whatever happens."""
        baseline = self.runner.enter(BASELINE)
        self.runner.run([(baseline, fold) for fold in self.every])
        if isinstance(self.budget, Clock) and (sound := [trial for trial in trials if trial.sound]):
            quickest = min(sound, key=lambda trial: trial.cost)
            deadline = max(self.budget.deadline, time.monotonic() + _GRACE_SECONDS)
            self.runner.run([(quickest, fold) for fold in self.every], deadline)

    def _urgent(self, owed: list[Trial]) -> list[Trial]:
        """Where time is short, the likeliest winner starts all its folds before anything else may spend it."""
        plain = [t for t in owed if t.sound and t.candidate.resampler == t.candidate.reducer == NONE]
        strongest = sorted(plain, key=lambda trial: -trial.candidate.complexity)[: isinstance(self.budget, Clock)]
        return [trial for trial in strongest if trial.cost * len(self.every) > _TIGHT * self.budget.left()]

    def _screen(
        self,
        owed: list[Trial],
        optional: list[Candidate],
        urgent: Sequence[Trial] = (),
        proposals: Sequence[Candidate] = (),
    ) -> None:
        shape = self.runner.bench.shape, self.runner.bench.dense_width
        untried = {
            candidate.key: Trial(candidate, "", self._estimate(candidate))
            for candidate in [*optional, *proposals]
            if not (known := self.runner.trials.get(candidate.key)) or not (known.fits or known in owed)
        }
        suited = [trial for trial in untried.values() if not trial.candidate.obstacle(*shape)]
        shortlist = self.budget.shortlist(owed, suited, self.field.folds, self.every)
        entered = [self.runner.enter(trial.candidate) for trial in shortlist]
        for trial in entered:
            trial.tuned = trial.candidate not in optional
        started = set(owed)

        def affordable(trial: Trial, folds: Sequence[int]) -> bool:
            return self.budget.admits(trial, lambda: self._commitment(started - {trial}), folds)

        def wanted(trial: Trial) -> bool:
            if trial not in started and affordable(trial, self.every):
                started.add(trial)
            elif trial.fits and trial not in owed and not affordable(trial, self.field.folds):
                # Its first fits show that it is far dearer than was thought, and would crowd out the leaders.
                trial.end("timed_out", OUT_OF_TIME.value)
            return trial in started and trial.sound

        rest = [trial for trial in [*owed, *entered] if trial not in urgent]
        self._fit([*product(urgent, self.every), *product(rest, self.field.folds)], wanted)

    def _commitment(self, started: Iterable[Trial]) -> float:
        """What it would cost to finish those that look useful, and a share of those still being screened."""
        field = self.field.weights()
        odds = {trial: min(1, weight / _SURE_WEIGHT) for trial, weight in field.items()}
        odds |= {trial: 0.6 for trial in started if trial not in field and trial.sound}
        return sum(chance * self.budget.price(trial, self.every) for trial, chance in odds.items())

    def _promote(self) -> None:
        if len(self.field.folds) == len(self.every):
            return
        field = self.field.weights()
        leaders = sorted(field, key=self.field.merit, reverse=True)[:_FINALISTS]
        room, chosen = 0.95 * self.budget.left(), list[Trial]()
        for trial, weight in field.items():
            price = self.budget.price(trial, self.every)
            # A candidate that loses alone may still help the blend; and a very cheap one costs nothing to finish.
            promising = weight > 0 or trial in leaders or price < 0.005 * self.budget.total
            first = not chosen and not isinstance(self.budget, Clock) and trial is leaders[0]
            if trial.status is None and promising and (price <= room or first):
                chosen.append(trial)
                room -= price
        self._fit(product(chosen, self.every))

    def _proposals(self, number: int) -> list[Candidate]:
        if self.field.perfect():
            return []
        history = [(trial.candidate, self.field.merit(trial)) for trial in self.field.weights()]
        return propose_round(history, self.settings, self.runner.bench.shape, number)

    def _fit(self, units: Iterable[tuple[Trial, int]], wanted: Callable[[Trial], bool] = lambda trial: True) -> None:
        units = list(units)
        self.budget.charge(sum(self.budget.price(trial, [fold]) for trial, fold in units if trial.sound))
        self.runner.run(units, self.budget.deadline, self._report, wanted)

    def _report(self, trial: Trial) -> None:
        self._done += trial.cost
        by_clock = isinstance(self.budget, Clock)
        done = 1 - self.budget.left() / (self.budget.total or 1) if by_clock else self._done / (self._expected or 1)
        announce(f"Training {trial.label}", min(done, 0.99))

    def _close(self) -> None:
        for key, trial in list(self.runner.trials.items()):
            if trial.reason == OUT_OF_TIME.value and trial.fits and not self.settings.exhaustive:
                # What it scored still stands, and may answer for a resampler or a reducer.
                trial.end("raced_out", f"the time limit came after {len(trial.fits)} of {len(self.every)} folds")
            elif trial.status is None and trial.fits:
                trial.end(
                    "raced_out", f"not among the most promising after {len(trial.fits)} of {len(self.every)} folds"
                )
            elif trial.status is None:
                del self.runner.trials[key]
        others = [trial for trial in self.runner.trials.values() if trial.candidate != BASELINE]
        if not others or any(trial.status == "finished" for trial in others):
            return
        reasons = "; ".join(f"{trial.label}: {trial.reason}" for trial in others[:5])
        if all(trial.status == "skipped" for trial in others):
            raise InputError(f"No candidate suits this table ({reasons}). `foldwise list` shows the choices.")
        if not isinstance(self.budget, Clock) or all(trial.status in ("failed", "skipped") for trial in others):
            raise RunError(f"No candidate finished ({reasons}).")
