"""Fits by candidate and fold: from the store where they are finished, and on the workers where not."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import cloudpickle

from tasks.model.pipeline import Pipeline
from tasks.runtime.pool import Job, Outcome, Pool
from tasks.training.candidates import Candidate
from tasks.training.fold_fitter import Fit, FoldFitter
from tasks.training.store import FitStore


def fit_unit(fitter: FoldFitter, candidate: Candidate, fold: int) -> tuple[Fit, bytes]:
    fit, pipeline = fitter.fit_fold(candidate, fold)
    pickled = cloudpickle.dumps(pipeline)
    return replace(fit, size=len(pickled)), pickled


class FitRunner:
    def __init__(self, fitter: FoldFitter, pool: Pool, store: FitStore, fit_limit: float | None) -> None:
        self.fitter, self.pool, self.store, self._fit_limit = fitter, pool, store, fit_limit

    def stored(self, candidate: Candidate, fold: int) -> Fit | None:
        return self.store.get(self._name(candidate, fold, False)) or self.store.get(self._name(candidate, fold, True))

    def job(
        self, candidate: Candidate, fold: int, cost: float, tag: Any, wanted: Callable[[], bool] = lambda: True
    ) -> Job:
        return Job(fit_unit, (candidate, fold), self._fit_limit or max(120, 30 * cost), tag, fold, wanted)

    def run(self, jobs: Iterable[Job], deadline: float) -> Iterator[tuple[Any, Outcome]]:
        """Each job's tag with its outcome, whose value is the `Fit` where it is done."""
        for job, outcome in self.pool.run(jobs, deadline):
            if outcome.status == "done":
                (candidate, fold), (fit, pickled) = job.arguments, outcome.value
                self.store.put(self._name(candidate, fold, fit.time_limited), fit, pickled)
                outcome = Outcome("done", fit)
            yield job.tag, outcome

    def pipeline(self, candidate: Candidate, fold: int, fit: Fit) -> Pipeline:
        stored = self.store.get(self._name(candidate, fold, fit.time_limited), pipeline=True)
        # Another run may have trimmed the store.
        return stored or pickle.loads(fit_unit(self.fitter, candidate, fold)[1])

    def discard(self, candidate: Candidate, fold: int, fit: Fit) -> None:
        self.store.remove(self._name(candidate, fold, fit.time_limited))

    def _name(self, candidate: Candidate, fold: int, time_limited: bool) -> str:
        """A fit that was stopped early serves only runs that are as short of time."""
        return f"{candidate.key}.{fold}" + (f".{self.fitter.fit_seconds}s" if time_limited else "")
