"""Trials, and the running of their fits: from the store where they are finished, and on the workers where not."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

import cloudpickle

from schemas.results import Status
from tasks.preprocessing.pipeline import Pipeline
from tasks.training.candidates import Candidate
from tasks.training.pool import Job, Pool
from tasks.training.store import FitStore
from tasks.training.workbench import ALL_ROWS, Fit, Workbench


@dataclass(eq=False)
class Trial:
    """A candidate's progress. Its status is None while it is still in the race."""

    candidate: Candidate
    label: str
    cost: float  # estimated seconds for one fit
    fits: dict[int, Fit] = field(default_factory=dict)
    refit: Fit | None = None
    status: Status | None = None
    reason: str | None = None
    tuned: bool = False  # its settings were proposed by the tuner

    def end(self, status: Status, reason: str | None = None) -> None:
        self.status, self.reason = status, reason

    @property
    def sound(self) -> bool:
        return self.status in (None, "finished")

    @property
    def seconds(self) -> float:
        """Measured seconds for one fit and its predictions."""
        return sum(fit.seconds + fit.predict_seconds for fit in self.fits.values()) / max(1, len(self.fits))


def fit_unit(bench: Workbench, candidate: Candidate, fold: int) -> tuple[Fit, bytes]:
    fit, pipeline = bench.fit_fold(candidate, fold)
    pickled = cloudpickle.dumps(pipeline)
    return replace(fit, size=len(pickled)), pickled


class Runner:
    def __init__(self, bench: Workbench, pool: Pool, store: FitStore, fit_limit: float | None) -> None:
        self.bench, self.pool, self.store, self._fit_limit = bench, pool, store, fit_limit
        self.counts = {"computed": 0, "reused": 0}
        self.trials: dict[str, Trial] = {}

    def enter(self, candidate: Candidate) -> Trial:
        """The candidate's trial, which is new unless it was entered before."""
        if candidate.key not in self.trials:
            shape = self.bench.shape, self.bench.dense_width
            names = [
                step.name for step in (candidate.model, candidate.resampler, candidate.reducer) if step.name != "none"
            ]
            twins = sum(trial.label.partition(" #")[0] == " + ".join(names) for trial in self.trials.values())
            trial = Trial(candidate, " + ".join(names) + (f" #{twins + 1}" if twins else ""), 0)
            try:
                if reason := candidate.obstacle(*shape):
                    trial.end("skipped", reason)
                else:
                    trial.cost = candidate.cost(*shape)
            except (TypeError, ValueError, ZeroDivisionError) as error:
                trial.end("failed", f"{type(error).__name__}: {error}")
            self.trials[candidate.key] = trial
        return self.trials[candidate.key]

    def run(
        self,
        units: Iterable[tuple[Trial, int]],
        deadline: float = float("inf"),
        after: Callable[[Trial], None] = lambda trial: None,
        wanted: Callable[[Trial], bool] = lambda trial: True,
    ) -> None:
        def still_wanted(trial: Trial) -> bool:
            return trial.sound and wanted(trial)

        jobs = []
        for trial, fold in units:
            if not trial.sound or fold in trial.fits:
                continue
            if fit := self.store.get(self._name(trial, fold, False)) or self.store.get(self._name(trial, fold, True)):
                self._record(trial, fold, fit, "reused")
                after(trial)
            else:
                limit = self._fit_limit or max(120, 30 * trial.cost)
                jobs.append(
                    Job(fit_unit, (trial.candidate, fold), limit, (trial, fold), fold, partial(still_wanted, trial))
                )
        for job, outcome in self.pool.run(jobs, deadline):
            trial, fold = job.tag
            if outcome.status == "done":
                self.store.put(self._name(trial, fold, outcome.value[0].hurried), *outcome.value)
                self._record(trial, fold, outcome.value[0], "computed")
            elif fold != ALL_ROWS and trial.sound:
                trial.end("failed" if outcome.status == "failed" else "timed_out", outcome.value)
            after(trial)

    def _record(self, trial: Trial, fold: int, fit: Fit, how: str) -> None:
        self.counts[how] += 1
        if fold == ALL_ROWS:
            trial.refit = fit
        else:
            trial.fits[fold] = fit
            if trial.sound and len(trial.fits) == len(self.bench.folds):
                trial.end("finished", trial.fits[0].remark)

    def pipeline(self, trial: Trial, fold: int) -> Pipeline:
        fit = trial.refit if fold == ALL_ROWS else trial.fits.get(fold)
        stored = self.store.get(self._name(trial, fold, bool(fit and fit.hurried)), pipeline=True)
        # Another run may have trimmed the store.
        return stored or pickle.loads(fit_unit(self.bench, trial.candidate, fold)[1])

    def _name(self, trial: Trial, fold: int, hurried: bool) -> str:
        """A hurried fit serves only runs that are as short of time."""
        return f"{trial.candidate.key}.{fold}" + (f".{self.bench.fit_seconds}s" if hurried else "")
