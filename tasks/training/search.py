"""The search: screen many candidates on a few folds, finish the promising, tune the leaders, and repeat."""

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from schemas.errors import InputError, RunError
from schemas.settings import Settings
from tasks.evaluation.blending import Blender
from tasks.evaluation.judge import Judge
from tasks.progress import announce
from tasks.training.budget import Clock, Plan
from tasks.training.candidates import BASELINE, NONE, Candidate, named_grid
from tasks.training.pool import OUT_OF_TIME
from tasks.training.portfolio import opening_field
from tasks.training.runner import Runner, Trial
from tasks.training.tuning import propose

_SCREEN_ROWS, _SCREEN_RARE_ROWS = 800, 150
_FINALISTS = 3
_SURE_WEIGHT = 0.25
_TUNED_AT_ONCE = 4
_GRACE = 3.0
_TIGHT = 0.2


class Search:
    def __init__(self, runner: Runner, judge: Judge, settings: Settings, deadline: float | None) -> None:
        self.runner, self.judge, self.settings = runner, judge, settings
        self.budget = Plan(runner.bench.shape) if deadline is None else Clock(runner, deadline)
        self.every = range(len(judge.folds))
        self.screen = self._screening_folds()
        self._expected, self._done = 1.0, 0.0
        self._ranked: dict[Trial, float] = {}

    def run(self) -> None:
        if self.settings.exhaustive:
            grid = named_grid(self.settings, self.judge.task != "regression", self.settings.models or ["all"])
            trials = [self.runner.enter(candidate) for candidate in grid]
            self._expected = sum(trial.cost for trial in trials) * len(self.every)
            self._secure(trials)
            # Fold by fold shares the most work; against the clock, whole candidates must finish.
            by_fold = not isinstance(self.budget, Clock)
            self._fit(sorted(trials, key=lambda trial: -trial.cost if by_fold else trial.cost), self.every, by_fold)
        else:
            self._search()
        self._close()

    def _search(self) -> None:
        owed, optional = opening_field(self.runner.bench, self.settings)
        trials = [self.runner.enter(candidate) for candidate in owed]
        whole = sum(self._estimate(candidate) for candidate in [*owed, *optional]) * len(self.every)
        self._expected = min(self.budget.total, 1.5 * whole)
        self._secure(trials)
        if isinstance(self.budget, Clock):
            self._secure_the_strongest(trials)
        self._screen(trials, optional)
        self._promote()
        for number in range(self.budget.tuning_rounds):
            if self.budget.left() < 0.08 * self.budget.total:
                break
            # What the first round had no room for is still a better bet than a tuned twin.
            self._screen([], [*optional, *self._proposals(number)])
            self._promote()
        # A leader can still fail on a later fold.
        for trial in (field := self._field()):
            if not any(other.status == "finished" for other in field):
                self._fit([trial], self.every)

    def _screening_folds(self) -> tuple[int, ...]:
        """Enough folds to tell a clear loser."""
        y, seen = self.judge.rows.y, np.zeros(len(self.judge.rows.y), bool)
        for count, fold in enumerate(self.judge.folds, 1):
            seen[fold.valid] = True
            rare = y[seen].sum() if self.judge.task == "binary" else _SCREEN_RARE_ROWS
            if seen.all() or (seen.sum() >= _SCREEN_ROWS and min(rare, seen.sum() - rare) >= _SCREEN_RARE_ROWS):
                return tuple(range(count))
        return tuple(self.every)

    def _estimate(self, candidate: Candidate) -> float:
        return (
            candidate.cost(self.runner.bench.shape, self.runner.bench.dense_width)
            if candidate.key not in self.runner.trials
            else self.runner.trials[candidate.key].cost
        )

    def _secure(self, trials: list[Trial]) -> None:
        """The baseline; and against the clock, the quickest model, so that there is a result whatever happens."""
        baseline = self.runner.enter(BASELINE)
        self.runner.run([(baseline, fold) for fold in self.every])
        if isinstance(self.budget, Clock) and (sound := [trial for trial in trials if trial.sound]):
            quickest = min(sound, key=lambda trial: trial.cost)
            deadline = max(self.budget.deadline, time.monotonic() + _GRACE)
            self.runner.run([(quickest, fold) for fold in self.every], deadline)

    def _secure_the_strongest(self, owed: list[Trial]) -> None:
        """Where time is short, the likeliest winner finishes before anything else may spend it."""
        plain = [
            trial for trial in owed if trial.sound and trial.candidate.resampler == trial.candidate.reducer == NONE
        ]
        for trial in sorted(plain, key=lambda trial: -trial.candidate.complexity)[:1]:
            if trial.cost * len(self.every) > _TIGHT * self.budget.left():
                self.runner.run([(trial, fold) for fold in self.every], self.budget.deadline + 1, self._report)

    def _screen(self, owed: list[Trial], optional: list[Candidate]) -> None:
        shape = self.runner.bench.shape, self.runner.bench.dense_width
        untried = {
            candidate.key: Trial(candidate, "", self._estimate(candidate))
            for candidate in optional
            if not (known := self.runner.trials.get(candidate.key)) or not (known.fits or known in owed)
        }
        suited = [trial for trial in untried.values() if not trial.candidate.obstacle(*shape)]
        entered = [self.runner.enter(t.candidate) for t in self.budget.shortlist(owed, suited, self.screen, self.every)]
        started = dict.fromkeys(owed)

        def wanted(trial: Trial) -> bool:
            if trial not in started and self.budget.admits(trial, lambda: self._commitment(started), self.every):
                started[trial] = None
            return trial in started

        self._fit([*owed, *entered], self.screen, wanted=wanted)

    def _commitment(self, started: Iterable[Trial]) -> float:
        """What it would cost to finish those that look useful, and a share of those still being screened."""
        field = self._field()
        odds = {trial: min(1, weight / _SURE_WEIGHT) for trial, weight in field.items()}
        odds |= {trial: 0.6 for trial in started if trial not in field and trial.sound}
        return sum(chance * self.budget.price(trial, self.every) for trial, chance in odds.items())

    def _field(self) -> dict[Trial, float]:
        """The screened trials, the most useful first, with their weights in a blend."""
        trials = [
            t
            for t in self.runner.trials.values()
            if t.sound and t.candidate != BASELINE and t.fits.keys() >= set(self.screen)
        ]
        if not trials:
            return {}
        if set(trials) != self._ranked.keys():
            self._ranked = self._rank(trials)
        return self._ranked

    def _rank(self, trials: list[Trial]) -> dict[Trial, float]:
        screened = {trial: self.judge.of(trial, self.screen) for trial in trials}
        weights = dict(zip(trials, Blender(list(screened.values())).weights(), strict=True))
        best = max(trials, key=lambda trial: screened[trial].merit)
        return {
            trial: weights[trial]
            for trial in sorted(trials, key=lambda t: (t is not best, -weights[t], -screened[t].merit))
        }

    def _promote(self) -> None:
        if len(self.screen) == len(self.every):
            return
        field = self._field()
        leaders = sorted(field, key=lambda trial: -self.judge.of(trial, self.screen).merit)[:_FINALISTS]
        room, chosen = 0.95 * self.budget.left(), list[Trial]()
        for trial, weight in field.items():
            price = self.budget.price(trial, self.every)
            # A candidate that loses alone may still help the blend; and a very cheap one costs nothing to finish.
            promising = weight > 0 or trial in leaders or price < 0.005 * self.budget.total
            first = not chosen and not isinstance(self.budget, Clock) and trial is leaders[0]
            if trial.status is None and promising and (price <= room or first):
                chosen.append(trial)
                room -= price
        self._fit(chosen, self.every)

    def _proposals(self, number: int) -> list[Candidate]:
        field = {trial: self.judge.of(trial, self.screen).merit for trial in self._field()}
        field = {trial: merit for trial, merit in field.items() if np.isfinite(merit)}
        if (
            self.judge.metric.sign * max(field.values(), default=0)
            == self.judge.metric.bounds[self.judge.metric.sign > 0]
        ):
            return []
        leaders: dict[str, Candidate] = {}
        for trial in field:
            if trial.candidate.method.space:
                leaders.setdefault(trial.candidate.model.name, trial.candidate)
        proposals = []
        for index, leader in enumerate((list(leaders.values())[:3] * _TUNED_AT_ONCE)[:_TUNED_AT_ONCE]):
            name = leader.model.name
            history = [
                (trial.candidate, merit)
                for trial, merit in field.items()
                if trial.candidate.model.name == name and trial.candidate.reducer == leader.reducer
            ]
            seed = self.settings.seed + _TUNED_AT_ONCE * number + index
            proposals.append(
                propose(leader, history, set(self.settings.params.get(name, ())), self.runner.bench.shape, seed)
            )
        return [proposal for proposal in proposals if proposal]

    def _fit(
        self,
        trials: list[Trial],
        folds: Sequence[int],
        by_fold: bool = False,
        wanted: Callable[[Trial], bool] = lambda trial: True,
    ) -> None:
        self.budget.charge(sum(self.budget.price(trial, folds) for trial in trials if trial.sound))
        units = [(trial, fold) for trial in trials for fold in folds]
        self.runner.run(
            sorted(units, key=lambda unit: unit[1]) if by_fold else units, self.budget.deadline, self._report, wanted
        )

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
