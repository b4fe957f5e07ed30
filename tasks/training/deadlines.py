"""When each stage must end for the whole process to keep its time limit. All closing time is reserved here."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from tasks.metrics.blending import MOST_MEMBERS
from tasks.preprocessing.split_plan import SCORED_A_SECOND
from tasks.training.trials import Trial
from tasks.validation.dataset import Dataset


@dataclass(frozen=True)
class Deadlines:
    end: float = inf  # of the process, on the monotonic clock
    attended: bool = True  # a person may end the search with Ctrl-C, and keep the best so far

    @classmethod
    def after(cls, limit: float | None, started: float | None = None, attended: bool = True) -> Deadlines:
        return cls((started or time.monotonic()) + (limit or inf), attended)

    @property
    def limited(self) -> bool:
        return self.end < inf

    def search(self, data: Dataset) -> float:
        """Leaves what any run of this table needs for the verdict, the report and the saving."""
        if not self.limited:
            return inf
        # A long search ends with more and larger models, and its report should not have to leave figures out.
        closing = self._closing + float(np.clip(0.04 * (self.end - time.monotonic() - 15), 0, 30))
        scored = min(len(data.y), SCORED_A_SECOND * (self.end - time.monotonic() + closing))
        return self.end - closing - 5e-8 * data.frame.size - 5e-6 * scored * max(1, len(data.target.labels) / 2)

    def refit(self) -> float:
        return self.end - 1

    def report(self, trials: int) -> float:
        """Leaves what it takes to log the run, save the model and load it back."""
        return self.end - 0.4 * self._closing - 0.04 * trials

    @cached_property
    def _closing(self) -> float:
        """First asked before the search. Until then this thread does about the same work in every run, so its time
        tells how slow the machine is."""
        return float(np.clip(1.2 * time.thread_time(), 3.0, 6.3))


def closing_seconds(trials: Collection[Trial], by_time: bool, refit: bool, refit_on_all: bool) -> float:
    """What these trials add to the closing time, since the winner must still be refitted, tested and logged."""
    finished = [trial for trial in trials if trial.status == "finished"]
    refits = [trial.seconds for trial in finished if refit and (by_time or not trial.candidate.method.averaged)]
    # A first prediction unpacks the model, and so again for the test, the report and the check of the saved copy.
    predicting = _of_a_blend(sum(fit.predict_seconds for fit in trial.fits.values()) for trial in finished)
    logging = sum(0.08 if trial.status else 0.03 for trial in trials if trial.fits)
    saving = 8e-9 * _of_a_blend(sum(fit.size for fit in trial.fits.values()) for trial in finished)
    # Every member of a blend is fitted once more, on more rows than any fold had, and as a rule two at a time.
    final = sum(sorted(trial.seconds for trial in finished)[-2:]) * (3 if by_time else 1.2) if refit_on_all else 0
    return final + max(refits, default=0) * (2.5 if by_time else 1.2) + 0.6 * predicting + logging + saving


def _of_a_blend(amounts: Iterable[float]) -> float:
    """The most that its members could have."""
    return sum(sorted(amounts)[-MOST_MEMBERS:])
