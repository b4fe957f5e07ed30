"""What a search may spend: estimated seconds that follow from the table's size, or the time left on the clock."""

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mlalgos.catalogue.method import Shape
from tasks.training.runner import Runner, Trial


class Plan:
    """Counts estimates and never the clock, so that any number of cores makes the same choices."""

    deadline = float("inf")
    tuning_rounds = 2

    def __init__(self, shape: Shape) -> None:
        self.total = min(450, 30 + shape.rows / 20, 15 + 50 * (shape.cells * shape.outputs**0.5 / 1e6) ** 0.75)
        self._spent = 0.0

    def left(self) -> float:
        return self.total - self._spent

    def price(self, trial: Trial, folds: Iterable[int]) -> float:
        return trial.cost * len(set(folds) - trial.fits.keys())

    def charge(self, seconds: float) -> None:
        self._spent += seconds

    def shortlist(
        self, owed: list[Trial], optional: list[Trial], screen: Sequence[int], every: Sequence[int]
    ) -> list[Trial]:
        """Those to screen, in order, leaving enough for about two in three of them to finish."""
        part = len(screen) / len(every)
        room = self.left() * 0.9 * part / (part + 0.65 * (1 - part)) - sum(self.price(trial, screen) for trial in owed)
        chosen = []
        for trial in optional:
            if self.price(trial, screen) <= room and self.price(trial, every) <= 0.7 * self.left():
                chosen.append(trial)
                room -= self.price(trial, screen)
        return chosen

    def admits(self, trial: Trial, committed: Callable[[], float], folds: Sequence[int]) -> bool:
        """Whether one of the shortlist may go on to finish these folds, when its turn comes."""
        return True


class Clock(Plan):
    """In seconds of one core."""

    tuning_rounds = 3

    def __init__(self, runner: Runner, deadline: float) -> None:
        self._runner, self._end = runner, deadline
        self.total = self.left()

    @property
    def deadline(self) -> float:  # type: ignore[override]
        """Earlier as dearer models finish, since the winner must still be refitted, tested and logged."""
        finished = [trial for trial in self._runner.trials.values() if trial.status == "finished"]
        timed = self._runner.bench.rows.time is not None
        refits = [trial.seconds for trial in finished if timed or not trial.candidate.method.averaged]
        predicting = sum(fit.predict_seconds for trial in finished for fit in trial.fits.values())
        logging = sum(0.08 if trial.status else 0.03 for trial in self._runner.trials.values() if trial.fits)
        saving = 8e-9 * sum(fit.size for trial in finished for fit in trial.fits.values())
        return self._end - max(refits, default=0) * (2.5 if timed else 1.2) - 0.25 * predicting - logging - saving

    def left(self) -> float:
        return max(0.0, self.deadline - time.monotonic()) * self._runner.pool.size

    def price(self, trial: Trial, folds: Iterable[int]) -> float:
        if trial.fits:
            return trial.seconds * len(set(folds) - trial.fits.keys())
        seen = [other for other in self._runner.trials.values() if other.fits and other.cost > 0.02]
        kin = [other for other in seen if other.candidate.model.name == trial.candidate.model.name] or seen
        return super().price(trial, folds) * float(np.median([other.seconds / other.cost for other in kin] or [1]))

    def charge(self, seconds: float) -> None:
        """The clock charges by itself."""

    def shortlist(
        self, owed: list[Trial], optional: list[Trial], screen: Sequence[int], every: Sequence[int]
    ) -> list[Trial]:
        """Estimates can be far out, so each is judged when its turn comes, by the fits timed until then."""
        return optional

    def admits(self, trial: Trial, committed: Callable[[], float], folds: Sequence[int]) -> bool:
        return self.price(trial, folds) + committed() <= self.left()
