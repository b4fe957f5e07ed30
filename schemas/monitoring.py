"""Life after training: scored batches, and what `outcomes`, `history`, `prune` and `export` return."""

from typing import Any

from schemas.columns import Finding
from schemas.results import Gate, Interval, Record

BATCH_FORMAT = 1


class Batch(Record):
    """One scored table, as `batch.json` stores it. It quotes no cell."""

    format: int = BATCH_FORMAT
    number: int = 0
    time: str  # ISO 8601, in UTC
    version: int
    source: str
    out: str | None = None
    rows: int
    key: list[str]
    matchable: int  # rows with a prediction and a key of their own
    content: str  # a digest, which tells a table that is scored again from another with the same keys
    drift: list[str] = []  # columns
    metric: str | None = None  # by which it is judged
    matched: int = 0  # rows whose outcome is known
    scores: dict[str, float] = {}
    interval: Interval | None = None  # of the metric
    tested: float | None = None  # the version's score by that metric, on its test rows
    degraded: bool = False
    run_id: str | None = None
    logged: bool = False  # whether its MLflow run is up to date

    @property
    def score(self) -> float | None:
        return self.scores.get(self.metric or "")

    @property
    def awaits_outcomes(self) -> bool:
        return self.metric is not None and self.matched < self.matchable


class OutcomesResult(Record):
    name: str
    matched: int  # rows of the file
    unmatched: int
    scores: dict[str, float]  # on all that is known of the batches below
    batches: list[Batch]
    reading: list[str]
    findings: list[Finding]
    gates: list[Gate] = []


class VersionSummary(Record):
    version: int
    time: str
    winner: str | None
    metric: str | None
    test: dict[str, float]
    promotion: str


class Change(Record):
    time: str
    version: int
    before: int | None
    reason: str


class HistoryResult(Record):
    name: str
    champion: int | None
    versions: list[VersionSummary]
    changes: list[Change]
    batches: list[Batch]
    report: str | None = None


class PrunedVersion(Record):
    name: str
    version: int
    bytes: int | None  # unknown where the files are in a remote store


class KeptVersion(Record):
    name: str
    version: int
    reason: str


class PruneResult(Record):
    removed: list[PrunedVersion]
    kept: list[KeptVersion]  # beyond the newest
    freed: int  # bytes
    dry_run: bool


class InputColumn(Record):
    name: str
    kind: str
    type: str  # MLflow's
    blank: float
    typical: Any


class RunFacts(Record):
    run_id: str | None = None
    source: str | None = None
    rows: int | None = None
    threshold: float | None = None
    findings: list[Finding] = []


class ExportResult(Record):
    name: str
    version: int
    folder: str
    card: str
    holds_training_rows: bool | None  # None where a method does not declare it
