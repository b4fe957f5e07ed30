"""The search: screen many candidates on a few folds, finish the promising, tune the leaders, and repeat."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import product

from mlalgos.catalogue.representations import widened
from schemas.errors import InputError, RunError
from schemas.settings import Settings
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.metrics.stacking import stacking_seconds
from tasks.preprocessing.split_plan import Split
from tasks.runtime.pool import OUT_OF_TIME
from tasks.runtime.progress import announce
from tasks.training.adapting import RecencyChoice
from tasks.training.bagging import Bagging
from tasks.training.budget import Budget, SizeBudget, TimeBudget
from tasks.training.candidates import BASELINE, Candidate
from tasks.training.deadlines import Deadlines
from tasks.training.fit_runner import FitRunner
from tasks.training.grid import named_grid
from tasks.training.model_size import MODELS_SHARE, allowed_ms, averaged_folds
from tasks.training.naming import name_candidates
from tasks.training.portfolio import initial_candidates, usual_representations
from tasks.training.race import Race
from tasks.training.recency import recencies
from tasks.training.rounds import Rounds
from tasks.training.screening import Screening
from tasks.training.setup import TrainingSet
from tasks.training.trials import SearchResult, Trial, blend_of

_FINALISTS = 3
_SURE_WEIGHT = 0.25  # in the blend of the screened, which makes a trial sure to be finished
_GRACE_SECONDS = 3.0
_LAST_SHARE = 0.08  # of the budget: too little to start a round with
_STACKING_SHARE = 0.04  # the most that it may take


def search(training: TrainingSet, runner: FitRunner, settings: Settings, deadlines: Deadlines) -> SearchResult:
    race, started, interrupted = Race(runner, allowed_ms(settings)), time.monotonic(), False
    budget = (
        TimeBudget(race, deadlines.search(training.data), settings.refits)
        if deadlines.limited
        else SizeBudget(widened(race.fitter.shape, usual_representations(race.fitter, settings)))
    )
    searching = Search(race, budget, training.scorer, settings, training.split)
    try:
        searching.run()
    except KeyboardInterrupt:
        if not (deadlines.limited and deadlines.attended and blend_of(race.trials.values(), training.scorer)):
            raise
        announce("Keeping the best so far. Ctrl-C again stops at once", 1.0)
        runner.pool.cancel()
        interrupted = True
    searching.close(interrupted)
    trials = list(race.trials.values())
    for trial, label in zip(trials, name_candidates([trial.candidate for trial in trials]), strict=True):
        trial.label = label
    ending, spent = searching.rounds.ending, f"{time.monotonic() - started:.0f} s"
    if interrupted:
        ending = f"The search was stopped by Ctrl-C after {spent}, and this is the best so far."
    elif ending:
        ending = f"The search ended after {spent}, since {ending}. More time is unlikely to help."
    results = tuple(trial.result() for trial in trials)
    return SearchResult(results, race.counts, ending, interrupted, searching.stacks and not interrupted)


class Search:
    def __init__(self, race: Race, budget: Budget, scorer: OutOfFoldScorer, settings: Settings, split: Split) -> None:
        self.race, self.budget, self.scorer, self.settings = race, budget, scorer, settings
        self.every = range(len(scorer.folds))
        self.screening = Screening(race, scorer)
        self.rounds = Rounds(race, self.screening, scorer, settings)
        self.stacks = False
        self._recencies, self._changed = recencies(scorer.rows, split) if settings.adapts else [], bool(split.change)
        self._expected, self._done = 1.0, 0.0

    def run(self) -> None:
        if self.settings.exhaustive:
            grid = named_grid(self.settings, self.scorer.task != "regression", self.settings.models or ["all"])
            grid += [replace(candidate, recency=recency) for candidate, recency in product(grid, self._recencies)]
            trials = [self.race.enter(candidate) for candidate in grid]
            self._expected = sum(trial.cost for trial in trials) * len(self.every)
            self._fit_fallbacks(trials)
            self._fit(self.budget.order(product(trials, self.every), self.race.runner.pool.size))
        else:
            self._search()

    def _search(self) -> None:
        required, optional, later = initial_candidates(self.race.fitter, self.settings)
        trials = [self.race.enter(candidate) for candidate in required]
        if self.settings.monotone:
            # One of each model that is passed over, so that the leaderboard says why.
            for candidate in {one.model.name: one for one in optional[::-1] if one.why_not_monotone}.values():
                self.race.enter(candidate)
        whole = sum(self._estimate(candidate) for candidate in [*required, *optional, *later]) * len(self.every)
        self._expected = min(self.budget.total, 1.5 * whole)
        self._fit_fallbacks(trials)
        bagging = Bagging(self.race, self.budget, self.scorer, self.settings)
        self.budget.reserved = bagging.first_reserve()
        choice = RecencyChoice(self.race, self.budget, self.scorer, self.screening, self._fit)
        if recency := choice.choose(trials, self._recencies, self._changed):
            required = [trial.candidate for trial in trials if trial.sound]
            required, optional, later = (
                [replace(candidate, recency=recency) for candidate in group] for group in (required, optional, later)
            )
            trials = [self.race.enter(candidate) for candidate in required]
        self._screen(trials, optional, self.budget.urgent(trials, len(self.every)))
        self._promote()
        stacking = self._stacking_seconds()
        for slower, proposals in self.rounds.until_no_gain() if self.budget.hard else self.rounds.planned():
            self.budget.reserved = stacking + bagging.reserve()
            if self.budget.left() < _LAST_SHARE * self.budget.total:
                break
            # What the first round had no room for is still a better bet than a tuned variant.
            self._screen([], [*optional, *slower, *later], proposals=proposals)
            self._promote()
        self.budget.reserved, self.stacks = stacking, stacking > 0
        # A leader can still fail on a later fold.
        for trial in (screened := self.screening.weights()):
            if not any(other.status == "finished" for other in screened):
                self._fit(product([trial], self.every))
        announce("Fitting the best on all the training rows", 0.99)
        bagging.run()

    def _stacking_seconds(self) -> float:
        """To keep for it; 0, where there will be none. Its trees keep no direction, and are not timed beforehand."""
        settings, fitter = self.settings, self.race.fitter
        if not (self.budget.hard and averaged_folds(fitter, settings)) or settings.monotone or settings.max_predict_ms:
            return 0
        seconds = stacking_seconds(self.scorer, fitter.shape.width)
        return seconds if seconds <= min(_STACKING_SHARE * self.budget.total, self.budget.left()) else 0

    def _estimate(self, candidate: Candidate) -> float:
        known = self.race.trials.get(candidate.key)
        return known.cost if known else candidate.cost(self.race.fitter.shape, self.race.fitter.dense_width)

    def _fit_fallbacks(self, trials: list[Trial]) -> None:
        """The baseline; and against the clock, the quickest model, so that there is a result whatever happens."""
        baseline = self.race.enter(BASELINE)
        self.race.run([(baseline, fold) for fold in self.every])
        if quickest := self.budget.fallback(trials):
            deadline = max(self.budget.deadline(), time.monotonic() + _GRACE_SECONDS)
            self.race.run([(quickest, fold) for fold in self.every], deadline)

    def _screen(
        self,
        required: list[Trial],
        optional: list[Candidate],
        urgent: Sequence[Trial] = (),
        proposals: Sequence[Candidate] = (),
    ) -> None:
        shape = self.race.fitter.shape, self.race.fitter.dense_width
        untried = {
            candidate.key: Trial(candidate, "", self._estimate(candidate))
            for candidate in [*optional, *proposals]
            if not (known := self.race.trials.get(candidate.key)) or not (known.fits or known in required)
        }
        suited = [trial for trial in untried.values() if not trial.candidate.obstacle(*shape)]
        shortlist = self.budget.shortlist(required, suited, self.screening.folds, self.every)
        entered = [self.race.enter(trial.candidate) for trial in shortlist]
        for trial in entered:
            trial.tuned = trial.candidate not in optional
        started = set(required)

        def affordable(trial: Trial, folds: Sequence[int]) -> bool:
            return self.budget.admits(trial, lambda: self._commitment(started - {trial}), folds)

        def wanted(trial: Trial) -> bool:
            if trial not in started and affordable(trial, self.every):
                started.add(trial)
            elif trial.fits and trial not in required and not affordable(trial, self.screening.folds):
                # Its first fits show that it is far dearer than was thought, and would crowd out the leaders.
                trial.end("timed_out", OUT_OF_TIME.value, out_of_time=True)
            return trial in started and trial.sound

        rest = [trial for trial in [*required, *entered] if trial not in urgent]
        self._fit([*product(urgent, self.every), *product(rest, self.screening.folds)], wanted)

    def _commitment(self, started: Iterable[Trial]) -> float:
        """What it would cost to finish those that look useful, and a share of those still being screened."""
        screened = self.screening.weights()
        odds = {trial: min(1, weight / _SURE_WEIGHT) for trial, weight in screened.items()}
        odds |= {trial: 0.6 for trial in started if trial not in screened and trial.sound}
        return sum(chance * self.budget.price(trial, self.every) for trial, chance in odds.items())

    def _promote(self) -> None:
        if len(self.screening.folds) == len(self.every):
            return
        screened = self.screening.weights()
        leaders = sorted(screened, key=self.screening.merit, reverse=True)[:_FINALISTS]
        room, chosen = 0.95 * self.budget.left(), list[Trial]()
        for trial, weight in screened.items():
            price = self.budget.price(trial, self.every)
            # A candidate that loses alone may still help the blend; and a very cheap one costs nothing to finish.
            promising = weight > 0 or trial in leaders or price < self.budget.negligible
            first = not chosen and not self.budget.hard and trial is leaders[0]
            if trial.status is None and promising and (price <= room or first):
                chosen.append(trial)
                room -= price
        self._fit(product(chosen, self.every))

    def _fit(self, units: Iterable[tuple[Trial, int]], wanted: Callable[[Trial], bool] = lambda trial: True) -> None:
        units = list(units)
        self.budget.charge(sum(self.budget.price(trial, [fold]) for trial, fold in units if trial.sound))
        self.race.run(units, self.budget.deadline(), self._report, wanted)

    def _report(self, trial: Trial) -> None:
        self._done += trial.cost
        done = self.budget.progress(self._done / (self._expected or 1))
        announce(f"Training {trial.label}", min(done, 0.99))

    def close(self, interrupted: bool = False) -> None:
        for key, trial in list(self.race.trials.items()):
            if trial.out_of_time and trial.fits and not self.settings.exhaustive:
                # What it scored still stands, and may answer for a resampler or a reducer.
                trial.end("raced_out", f"the time limit came after {len(trial.fits)} of {len(self.every)} folds")
            elif trial.status is None and trial.fits:
                cause = "the search was stopped" if interrupted else "not among the most promising"
                trial.end("raced_out", f"{cause} after {len(trial.fits)} of {len(self.every)} folds")
            elif trial.status is None:
                del self.race.trials[key]
        others = [trial for trial in self.race.trials.values() if trial.candidate != BASELINE]
        if not others or any(trial.status == "finished" for trial in others):
            return
        reasons = "; ".join(f"{trial.label}: {trial.reason}" for trial in others[:5])
        if slow := [trial for trial in others if trial.too_slow]:
            quickest = min(slow, key=lambda trial: trial.fits[0].scoring_ms)
            needed = quickest.fits[0].scoring_ms / MODELS_SHARE
            raise InputError(
                f"No candidate is quick enough for --max-predict-ms. The best, {quickest.label}, needs {needed:.1f}."
            )
        if all(trial.status == "skipped" for trial in others):
            raise InputError(f"No candidate suits this table ({reasons}). `foldwise list` shows the choices.")
        if not self.budget.hard or all(trial.status in ("failed", "skipped") for trial in others):
            raise RunError(f"No candidate finished ({reasons}).")
