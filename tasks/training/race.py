"""The trials of one search, and the recording of their fits."""

from collections.abc import Callable, Iterable
from functools import partial

from schemas.errors import first_line
from schemas.results import Status
from tasks.training.candidates import Candidate
from tasks.training.fit_runner import FitRunner
from tasks.training.fold_fitter import Fit
from tasks.training.naming import family_name
from tasks.training.trials import Trial


class Race:
    def __init__(self, runner: FitRunner, most_ms: float = float("inf")) -> None:
        """`most_ms` is what a model may take to score 1,000 rows."""
        self.runner, self.fitter, self.most_ms = runner, runner.fitter, most_ms
        self.counts = {"computed": 0, "reused": 0}
        self.trials: dict[str, Trial] = {}

    def enter(self, candidate: Candidate) -> Trial:
        """The candidate's trial, which is new unless it was entered before."""
        if candidate.key not in self.trials:
            shape = self.fitter.shape, self.fitter.dense_width
            trial = Trial(candidate, family_name(candidate), 0)
            try:
                if reason := candidate.obstacle(*shape):
                    trial.end("skipped", reason)
                else:
                    trial.cost, trial.scoring_cost = candidate.cost(*shape), candidate.scoring_cost(*shape)
            except (TypeError, ValueError, ZeroDivisionError) as error:
                trial.end("failed", first_line(error))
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
            if fit := self.runner.stored(trial.candidate, fold):
                self._record(trial, fold, fit, "reused")
                after(trial)
            else:
                jobs.append(
                    self.runner.job(trial.candidate, fold, trial.cost, (trial, fold), partial(still_wanted, trial))
                )
        for (trial, fold), outcome in self.runner.run(jobs, deadline):
            if outcome.status == "done":
                self._record(trial, fold, outcome.value, "computed")
            elif trial.sound:
                status: Status = "failed" if outcome.status == "failed" else "timed_out"
                trial.end(status, outcome.value, out_of_time=outcome.status == "out_of_time")
            after(trial)

    def forget(self, trial: Trial) -> None:
        del self.trials[trial.candidate.key]
        for fold, fit in trial.fits.items():
            self.runner.discard(trial.candidate, fold, fit)

    def _record(self, trial: Trial, fold: int, fit: Fit, how: str) -> None:
        self.counts[how] += 1
        trial.fits[fold] = fit
        if fit.scoring_ms > self.most_ms and not trial.candidate.is_baseline:
            trial.too_slow = True
            trial.end("raced_out", f"too slow for --max-predict-ms: one model takes {fit.scoring_ms:.2g} ms")
        if trial.sound and len(trial.fits) == len(self.fitter.folds):
            trial.end("finished", trial.fits[0].remark)
