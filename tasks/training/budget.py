"""What a search may spend: estimated seconds that follow from the table's size, or the time left on the clock."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np

from mlalgos.catalogue.method import Shape
from tasks.training.candidates import NONE
from tasks.training.deadlines import closing_seconds
from tasks.training.race import Race
from tasks.training.trials import Trial

Unit = tuple[Trial, int]  # one fit: a trial on a fold

_TIGHT = 0.2  # time is short when one candidate needs this share of it
_MOST_SECONDS = 320  # keeps a million rows under five minutes on two slow cores


class Budget(Protocol):
    """In seconds of one core."""

    total: float
    reserved: float  # for the steps that follow the rounds, and no part of what is `left`
    negligible: float  # a price that is always paid
    hard: bool  # it may not be overrun, even for the leader, so a search may end with nothing finished

    def deadline(self) -> float: ...

    def left(self) -> float: ...

    def price(self, trial: Trial, folds: Iterable[int]) -> float:
        """What it would cost to fit those of the folds that the trial lacks."""

    def charge(self, seconds: float) -> None: ...

    def begin_refits(self) -> None:
        """What was kept for fitting the winner on all the training rows is now free to be spent."""

    def shortlist(
        self, required: list[Trial], optional: list[Trial], screen: Sequence[int], every: Sequence[int]
    ) -> list[Trial]:
        """Those to screen, in order."""

    def admits(self, trial: Trial, committed: Callable[[], float], folds: Sequence[int]) -> bool:
        """Whether one of the shortlist may go on to finish these folds, when its turn comes."""

    def fallback(self, trials: list[Trial]) -> Trial | None:
        """The trial to finish before all others, so that there is a model whatever happens."""

    def urgent(self, required: list[Trial], folds: int) -> list[Trial]:
        """Those that start all their folds before anything is screened."""

    def order(self, units: Iterable[Unit], workers: int) -> list[Unit]:
        """The order in which to fit a whole grid."""

    def progress(self, estimated: float) -> float:
        """The share of the search that is done, given the share of its estimated cost."""


def _estimate(trial: Trial, folds: Iterable[int]) -> float:
    return trial.cost * len(set(folds) - trial.fits.keys())


class SizeBudget:
    """Counts estimates and never the clock, so that any number of cores makes the same choices."""

    hard = False

    def __init__(self, shape: Shape) -> None:
        by_cells = 15 + 50 * (shape.cells * shape.outputs**0.5 / 1e6) ** 0.75
        self.total = min(_MOST_SECONDS, 30 + shape.rows / 20, by_cells)
        self.negligible, self.reserved, self._spent = 0.005 * self.total, 0.0, 0.0

    def deadline(self) -> float:
        return float("inf")

    def left(self) -> float:
        return self.total - self._spent - self.reserved

    def price(self, trial: Trial, folds: Iterable[int]) -> float:
        return _estimate(trial, folds)

    def charge(self, seconds: float) -> None:
        self._spent += seconds

    def begin_refits(self) -> None:
        """Nothing was kept beyond `reserved`."""

    def shortlist(
        self, required: list[Trial], optional: list[Trial], screen: Sequence[int], every: Sequence[int]
    ) -> list[Trial]:
        """Leaves enough for about two in three of them to finish."""
        part = len(screen) / len(every)
        room = self.left() * 0.9 * part / (part + 0.65 * (1 - part))
        room -= sum(self.price(trial, screen) for trial in required)
        chosen = []
        for trial in optional:
            if self.price(trial, screen) <= room and self.price(trial, every) <= 0.7 * self.left():
                chosen.append(trial)
                room -= self.price(trial, screen)
        return chosen

    def admits(self, trial: Trial, committed: Callable[[], float], folds: Sequence[int]) -> bool:
        return True

    def fallback(self, trials: list[Trial]) -> Trial | None:
        return None

    def urgent(self, required: list[Trial], folds: int) -> list[Trial]:
        return []

    def order(self, units: Iterable[Unit], workers: int) -> list[Unit]:
        """A fold for each worker at a time, so that few resample and encode the same rows."""
        return sorted(units, key=lambda unit: (unit[1] // workers, -unit[0].cost))

    def progress(self, estimated: float) -> float:
        return estimated


class TimeBudget:
    """Counts the clock, and corrects the estimates by the fits that it has timed."""

    hard = True

    def __init__(self, race: Race, deadline: float, refit_on_all: bool = False) -> None:
        self._race, self._end, self._refit_on_all = race, deadline, refit_on_all
        self.reserved, self._refits_to_come = 0.0, True
        self.total = self.left()
        self.negligible = 0.005 * min(self.total, 100)

    def deadline(self) -> float:
        """Earlier as dearer models finish."""
        by_time = self._race.fitter.rows.time is not None
        closing = closing_seconds(self._race.trials.values(), by_time, self._refits_to_come, self._refit_on_all)
        return self._end - closing - self.reserved / self._race.runner.pool.size

    def left(self) -> float:
        return max(0.0, self.deadline() - time.monotonic()) * self._race.runner.pool.size

    def price(self, trial: Trial, folds: Iterable[int]) -> float:
        if trial.fits:
            return trial.seconds * len(set(folds) - trial.fits.keys())
        seen = [other for other in self._race.trials.values() if other.fits and other.cost > 0.02]
        similar = [other for other in seen if other.candidate.model.name == trial.candidate.model.name] or seen
        return _estimate(trial, folds) * float(np.median([other.seconds / other.cost for other in similar] or [1]))

    def charge(self, seconds: float) -> None:
        """The clock charges by itself."""

    def begin_refits(self) -> None:
        self._refits_to_come = False

    def shortlist(
        self, required: list[Trial], optional: list[Trial], screen: Sequence[int], every: Sequence[int]
    ) -> list[Trial]:
        """Estimates can be far out, so each is judged when its turn comes, by the fits timed until then."""
        return optional

    def admits(self, trial: Trial, committed: Callable[[], float], folds: Sequence[int]) -> bool:
        return self.price(trial, folds) + committed() <= self.left()

    def fallback(self, trials: list[Trial]) -> Trial | None:
        return min((trial for trial in trials if trial.sound), key=lambda trial: trial.cost, default=None)

    def urgent(self, required: list[Trial], folds: int) -> list[Trial]:
        """The likeliest winner, where time is short, before anything else may spend it."""
        plain = [
            trial for trial in required if trial.sound and trial.candidate.resampler == trial.candidate.reducer == NONE
        ]
        strongest = max(plain, key=lambda trial: trial.candidate.complexity, default=None)
        return [strongest] if strongest and strongest.cost * folds > _TIGHT * self.left() else []

    def order(self, units: Iterable[Unit], workers: int) -> list[Unit]:
        """The cheapest first, since whole candidates must finish."""
        return sorted(units, key=lambda unit: unit[0].cost)

    def progress(self, estimated: float) -> float:
        return 1 - self.left() / (self.total or 1)
