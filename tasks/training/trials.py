"""A candidate's progress in the search, and how it ended."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf

from schemas.results import Status
from tasks.metrics.blending import Blender
from tasks.metrics.out_of_fold import OutOfFold, OutOfFoldScorer
from tasks.training.candidates import BASELINE, Candidate
from tasks.training.fold_fitter import Fit


@dataclass(frozen=True)
class Bag:
    """A further fit of a finished trial, on all or nearly all the training rows."""

    candidate: Candidate
    number: int  # in place of a fold's
    fit: Fit


@dataclass(frozen=True, eq=False)
class TrialResult:
    candidate: Candidate
    label: str
    cost: float  # estimated seconds for one fit
    fits: Mapping[int, Fit]
    status: Status
    reason: str | None
    tuned: bool  # its settings were proposed by the tuner
    bags: tuple[Bag, ...] = ()
    scoring_cost: float = 0  # estimated microseconds for a row
    too_slow: bool = False  # for --max-predict-ms


@dataclass(frozen=True)
class SearchResult:
    trials: tuple[TrialResult, ...]
    counts: Mapping[str, int]  # of fits, computed and reused
    ending: str | None = None  # why it ended before its time limit, as a sentence
    interrupted: bool = False
    stacks: bool = False  # it left the time to stack the blend


@dataclass(eq=False)
class Trial:
    """Its status is None while it is still in the race."""

    candidate: Candidate
    label: str
    cost: float
    fits: dict[int, Fit] = field(default_factory=dict)
    status: Status | None = None
    reason: str | None = None
    tuned: bool = False
    out_of_time: bool = False  # ended by the run's time limit, and by no fault of its own
    scoring_cost: float = 0
    too_slow: bool = False  # to score
    bags: list[Bag] = field(default_factory=list)

    def end(self, status: Status, reason: str | None = None, out_of_time: bool = False) -> None:
        self.status, self.reason, self.out_of_time = status, reason, out_of_time

    @property
    def sound(self) -> bool:
        return self.status in (None, "finished")

    @property
    def seconds(self) -> float:
        """Measured seconds for one fit and its predictions."""
        return sum(fit.seconds + fit.predict_seconds for fit in self.fits.values()) / max(1, len(self.fits))

    def result(self) -> TrialResult:
        assert self.status is not None
        bags = tuple(sorted(self.bags, key=lambda bag: -bag.number))
        return TrialResult(
            self.candidate,
            self.label,
            self.cost,
            dict(self.fits),
            self.status,
            self.reason,
            self.tuned,
            bags,
            self.scoring_cost,
            self.too_slow,
        )


def contenders[AnyTrial: (Trial, TrialResult)](field: dict[AnyTrial, OutOfFold]) -> dict[AnyTrial, OutOfFold]:
    """Without the tuned twins that do not beat their model's untuned best: they would only add chances to be lucky."""
    untuned = sorted((trial for trial in field if not trial.tuned), key=lambda trial: field[trial].merit)
    bars = {trial.candidate.model.name: field[trial].merit for trial in untuned}
    return {
        trial: own
        for trial, own in field.items()
        if not trial.tuned or own.merit > bars.get(trial.candidate.model.name, -inf)
    }


def blend_of[AnyTrial: (Trial, TrialResult)](
    trials: Iterable[AnyTrial], scorer: OutOfFoldScorer, most_ms: float = inf
) -> tuple[dict[AnyTrial, float], Blender] | None:
    """The weights of the finished trials that a blend uses, the largest first; None, where none has finished."""
    field = contenders({t: scorer.of(t) for t in trials if t.status == "finished" and t.candidate != BASELINE})
    if not field:
        return None
    if len({trial.candidate.model.name for trial in field}) < 2:
        # Settings of one model err too much alike to be worth blending.
        best = max(field, key=lambda trial: field[trial].merit)
        field = {best: field[best]}
    blender = Blender(list(field.values()), [trial.fits[0].scoring_ms / most_ms for trial in field])
    blender.leave_out_slow([trial.scoring_cost for trial in field])
    weights = sorted(zip(field, blender.weights().tolist(), strict=True), key=lambda member: -member[1])
    return {trial: weight for trial, weight in weights if weight}, blender
