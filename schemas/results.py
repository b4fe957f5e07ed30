"""What each command returns. `--json` prints these records."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from schemas.columns import Finding, Kind, Task

Status = Literal["finished", "raced_out", "skipped", "timed_out", "failed"]
Interval = tuple[float, float]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, frozen=True)


class Row(Record):
    """One candidate in the leaderboard."""

    label: str
    model: str
    resampler: str
    reducer: str
    params: dict[str, Any] = {}
    status: Status
    reason: str | None = None
    mean: float | None = None
    interval: Interval | None = None
    folds: list[float] = []
    tied: bool = False
    metrics: dict[str, float] = {}
    train_score: float | None = None
    fit_seconds: float | None = None
    predict_ms: float | None = None  # for 1,000 rows
    run_id: str | None = None


class Effect(Record):
    """What a resampler or reducer did to the same model on the same rows. A positive gain is better."""

    method: str
    model: str  # the label of the candidate without it
    candidate: str  # and of the one with it
    gain: float
    interval: Interval
    folds: tuple[int, int]  # how many both have, and of how many

    @property
    def caveat(self) -> str:
        return f", on {self.folds[0]} of {self.folds[1]} folds" if self.folds[0] < self.folds[1] else ""


class Segment(Record):
    """The rows with one value of a column, or in one band of it. They are test rows, where there are any."""

    column: str
    value: str
    rows: int
    scores: dict[str, float]  # every metric, and alarm_rate, mean_predicted and mean_actual
    intervals: dict[str, Interval]
    positives: int | None = None  # of its rows, where there are two classes


class Gate(Record):
    """A bar that the user set. The exit status is 3 unless all have passed."""

    rule: str
    passed: bool
    message: str


class CautiousScore(Record):
    """The run's metric on unseen groups or on later rows, where that is clearly worse than the run's own score."""

    column: str
    kind: Literal["group", "time"]
    score: float


class Coverage(Record):
    """How often the range, or the set of classes, held the truth on the test rows."""

    share: float  # what it aims at
    held: float
    parts: dict[str, float]  # the same in each quarter of the predictions, where there are rows enough; or each class
    size: float  # the mean width, or number of classes


class RunResult(Record):
    run_id: str
    experiment_id: str
    name: str
    task: Task
    positive: str | None
    metric: str
    leaderboard: list[Row]
    winner: Row
    corrected: float | None  # the winner's score, corrected for having been chosen
    effects: list[Effect]
    cautious: list[CautiousScore] = []
    threshold: float | None
    test: dict[str, float]
    test_intervals: dict[str, Interval]
    test_absent: dict[str, str]
    coverage: Coverage | None = None
    verdict: list[str]
    reading: list[str]
    findings: list[Finding]
    fits: dict[str, int]  # computed and reused
    model_uri: str
    version: int
    segments: list[Segment] = []
    refit: bool = False  # the saved model was fitted again on all the rows
    interrupted: bool = False  # Ctrl-C ended the search, and this is the best so far
    gates: list[Gate] = []
    promoted: bool
    promotion: str
    skipped: bool = False
    report: str


class ColumnSummary(Record):
    name: str
    type: Kind
    missing: int
    used: bool
    role: str
    summary: str


class CheckResult(Record):
    rows: int
    columns: list[ColumnSummary]
    reading: list[str]
    findings: list[Finding]
    task: Task | None = None


class PredictResult(Record):
    rows: int
    name: str
    version: int
    reading: list[str]
    findings: list[Finding]
    scores: dict[str, float] = {}
    out: str | None = None
    batch: int | None = None  # its number, if it was tracked
    gates: list[Gate] = []


class ClusteringRow(Record):
    clusterer: str
    params: dict[str, Any]
    status: Status
    reason: str | None = None
    clusters: int | None = None
    metrics: dict[str, float] = {}
    run_id: str | None = None

    @property
    def label(self) -> str:
        return " ".join([self.clusterer, *(f"{key}={value}" for key, value in self.params.items())])


class AssociationRule(Record):
    given: list[str]
    then: str
    support: float
    confidence: float
    lift: float


class ExploreResult(Record):
    run_id: str
    experiment_id: str
    name: str
    clusters: int
    winner: ClusteringRow | None
    leaderboard: list[ClusteringRow]
    verdict: list[str]
    rules: list[AssociationRule]
    reading: list[str]
    findings: list[Finding]
    assignments: str
    version: int
    report: str
