"""`foldwise predict`: stream a table through a saved model."""

from collections.abc import Iterator
from contextlib import nullcontext
from datetime import UTC, datetime

import pandas as pd

from schemas.columns import Finding
from schemas.errors import InputError, counted, listed
from schemas.monitoring import Batch
from schemas.results import PredictResult
from schemas.settings import PredictSettings
from tasks.operations.batch_recording import BatchRecorder
from tasks.operations.degradation import judging_metric, live_score, tested_score, with_scores
from tasks.operations.destination import Destination, check_destination
from tasks.operations.gates import finding_gates
from tasks.operations.notices import notifying
from tasks.operations.scoring import score_table
from tasks.tracking.batches import BatchStore
from tasks.tracking.champions import PROMOTION_TAG, was_champion
from tasks.tracking.registry import find_model, versions
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.workspace import Workspace

Prediction = tuple[PredictResult, pd.DataFrame | None]


def predict_table(settings: PredictSettings, keep: bool = False, saved: SavedModel | None = None) -> Prediction:
    """Write to `settings.out`, if set. With `keep`, also return the predictions. `saved` stands in for the registry."""
    kept: pd.DataFrame | None = None

    def work() -> PredictResult:
        nonlocal kept
        check_destination(settings)
        model, newer = saved, []
        if model is None:
            model = find_model(workspace := Workspace.existing(settings.workspace), settings.name, settings.version)
            newer = [] if settings.version else _passed_over(workspace, model)
        now = datetime.now(UTC)
        result, kept = score_batch(settings, model, Destination.of(settings, model.version, now), now, keep, newer)
        return result

    return notifying(settings, "scoring", work), kept


def score_batch(
    settings: PredictSettings,
    saved: SavedModel,
    out: Destination | None,
    time: datetime,
    keep: bool = False,
    known: list[Finding] | None = None,
) -> Prediction:
    """Score, write, judge and, last of all, track: a batch that is on record has reached its destination."""

    def deliver(chunks: Iterator[pd.DataFrame]) -> tuple[pd.DataFrame | None, int]:
        kept = pd.concat(chunks) if keep else None
        rows = chunks if kept is None else [kept]
        return kept, out.write(rows) if out else sum(0 for _ in rows)

    if out:
        out.check_apart_from(settings.data)
    store, as_written = _store(saved) if settings.tracks else None, not keep and out is not None and out.is_text
    with store.draft() if store else nullcontext() as draft:
        recorder = draft and BatchRecorder(draft, saved, settings.key)
        with_key = settings.model_copy(update={"carry": [*settings.key, *settings.carry]})
        table = score_table(saved, with_key, deliver, as_written, tap=recorder.tap if recorder else iter)
        metric, (kept, guarded) = judging_metric(saved, settings.changes_decision), table.output
        live = live_score(tested_score(saved, metric), table.truth) if metric and table.truth else None
        findings = [
            *(live.findings(saved.version, "rows") if live else []),
            *table.findings,
            *(recorder.findings() if recorder else []),
            *(known or []),
            *_library_findings(saved),
            *_formula_findings(guarded),
        ]
        batch = None
        if store and draft and recorder:
            batch = Batch(
                time=time.isoformat(timespec="microseconds"),
                version=saved.version,
                source=settings.source_name,
                out=out.shown if out else None,
                rows=recorder.rows,
                key=recorder.key,
                matchable=recorder.matchable,
                content=recorder.content,
                drift=list(dict.fromkeys(one.column for one in findings if one.code == "drift" and one.column)),
                metric=metric,
            )
            batch = store.add(draft, with_scores(batch, len(table.truth.y) if table.truth else 0, table.scores, live))
    result = PredictResult(
        rows=table.rows,
        name=saved.name,
        version=saved.version,
        reading=table.reading,
        findings=findings,
        scores=table.scores,
        out=out.shown if out else None,
        batch=batch.number if batch else None,
        gates=finding_gates(settings.fail_on, findings),
    )
    return result, kept


def _store(saved: SavedModel) -> BatchStore:
    if saved.workspace is None:
        raise InputError("Only a registered model's batches can be tracked. Load it by its name, or leave out `track`.")
    return BatchStore(saved.workspace, saved.name)


def _passed_over(workspace: Workspace, champion: SavedModel) -> list[Finding]:
    if (newest := versions(workspace, champion.name)[-1]).number <= champion.version:
        return []
    message = f"Version {champion.version} is the champion; the newer version {newest.number} was passed over."
    if (reason := newest.tags.get(PROMOTION_TAG)) and not was_champion(newest):
        message += f" Its run said: {reason}"
    return [Finding("passed_over", None, f"{message} Use it with --version {newest.number}.")]


def _library_findings(saved: SavedModel) -> list[Finding]:
    if not (changed := saved.changed_libraries()):
        return []
    message = (
        f"The model was fitted with {listed(changed)}, and another release is installed. Retrain it, "
        "or install its requirements.txt."
    )
    return [Finding("versions", None, message)]


def _formula_findings(guarded: int) -> list[Finding]:
    message = (
        f"{counted(guarded, 'cell')} that a spreadsheet would run as a formula got a leading apostrophe. "
        "Parquet output is untouched."
    )
    return [Finding("formula", None, message)] if guarded else []
