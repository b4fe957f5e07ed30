"""What a search may spend: estimated seconds that follow from the table's size, or the time left on the clock."""

import time
from collections.abc import Iterable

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
        logging = 0.04 * len(self._runner.trials)
        return self._end - max(refits, default=0) * (2.5 if timed else 1.2) - 0.35 * predicting - logging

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
