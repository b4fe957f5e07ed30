"""One run of a scoring schedule: each new file as a batch of its own, and then the outcomes that have come."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from schemas.errors import InputError, RunError, counted
from schemas.monitoring import OutcomesResult
from schemas.results import PredictResult
from schemas.settings import OutcomesSettings, PredictSettings
from tasks.ingestion.files import shown_name
from tasks.operations.destination import Destination, check_destination
from tasks.operations.inbox import Arrival, Attempt, Inbox, arrivals
from tasks.operations.notices import told
from tasks.operations.outcomes import match_outcomes
from tasks.operations.predict import score_batch
from tasks.tracking.batch_runs import log_batches
from tasks.tracking.batches import BatchStore
from tasks.tracking.registry import find_model, model_name
from tasks.tracking.workspace import Workspace


@dataclass(frozen=True)
class Taken:
    """By file. One that was refused holds up no other, and is tried again in the next run."""

    scored: dict[str, PredictResult] = field(default_factory=dict)
    outcomes: dict[str, OutcomesResult] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)


def take_new_files(pipeline: Path, settings: PredictSettings, outcomes: OutcomesSettings | None) -> Taken:
    check_destination(settings)
    tables, truths, taken = list(arrivals(settings)), list(arrivals(outcomes)) if outcomes else [], Taken()
    if not tables and not truths:
        return taken  # there need be no model yet
    workspace = Workspace.existing(settings.workspace)
    name, path = model_name(workspace, settings.name), workspace.schedule_file(pipeline, ".json")
    settings = settings.model_copy(update={"name": name, "track": settings.track is not False})
    with workspace.lock("schedule", path.name):
        inbox = Inbox.read(path)
        for arrival in tables:
            try:
                if result := _score_once(arrival, settings, workspace, inbox, path):
                    taken.scored[arrival.name] = told(settings.notify, result)
            except InputError as error:
                taken.refused[arrival.name] = str(error)
        for arrival in truths:
            try:
                if outcomes and inbox.outcomes.get(arrival.name) != (content := inbox.digest(arrival, outcomes)):
                    matched = match_outcomes(outcomes.model_copy(update={"data": arrival.place}))
                    taken.outcomes[arrival.name] = told(settings.notify, matched)
                    inbox.outcomes[arrival.name] = content
                    inbox.write(path)
            except InputError as error:
                taken.refused[arrival.name] = str(error)
        inbox.write(path)
    log_batches(workspace, name)
    return taken


def _score_once(
    arrival: Arrival, settings: PredictSettings, workspace: Workspace, inbox: Inbox, path: Path
) -> PredictResult | None:
    if (content := inbox.digest(arrival, settings)) in inbox.scored:
        return None
    source, settings, result = settings.data, settings.model_copy(update={"data": arrival.place}), None
    attempt = inbox.attempts.get(content) or _new_attempt(settings, workspace, inbox)
    inbox.attempts[content] = attempt
    inbox.write(path)
    if all(batch.time != attempt.time for batch in BatchStore(workspace, str(settings.name)).all()):
        try:
            (out := _destination(settings, attempt)).check_apart_from(source)
            result = score_batch(settings, find_model(workspace, settings.name, attempt.version), out, out.time)[0]
        except InputError, RunError:
            del inbox.attempts[content]  # nothing was written, and the next try may have another champion
            inbox.write(path)
            raise
    inbox.scored.append(content)
    del inbox.attempts[content]
    inbox.write(path)
    return result


def _new_attempt(settings: PredictSettings, workspace: Workspace, inbox: Inbox) -> Attempt:
    """Under the first name that is free: scored.csv, then scored-2.csv."""
    version, now = find_model(workspace, settings.name, settings.version).version, datetime.now(UTC)
    promised = {attempt.out for attempt in inbox.attempts.values()}
    first = Destination.of(settings, version, now)
    assert first is not None
    for number in count(1):
        if (out := first.numbered(number)).is_table or not (out.shown in promised or out.exists()):
            break
    return Attempt(time=now.isoformat(timespec="microseconds"), version=version, number=number, out=out.shown)


def _destination(settings: PredictSettings, attempt: Attempt) -> Destination:
    first = Destination.of(settings, attempt.version, datetime.fromisoformat(attempt.time))
    assert first is not None
    return first.numbered(attempt.number)


def report(taken: Taken) -> list[str]:
    """A sentence for each file that was taken."""
    lines = []
    for name, scored in taken.scored.items():
        drifted = len({finding.column for finding in scored.findings if finding.code == "drift"})
        lines.append(
            f"Scored {scored.rows:,} rows of {shown_name(name)} with version {scored.version}, to {scored.out}; "
            f"{counted(drifted, 'column')} drifted."
        )
    for name, matched in taken.outcomes.items():
        lines.append(
            f"Matched {matched.matched:,} of {matched.matched + matched.unmatched:,} outcomes of {shown_name(name)}."
        )
    results: list[PredictResult | OutcomesResult] = [*taken.scored.values(), *taken.outcomes.values()]
    return lines + [
        one.message for result in results for one in result.findings if one.code in ("degraded", "notice_failed")
    ]
