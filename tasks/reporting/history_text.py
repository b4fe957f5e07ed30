"""A model's history in words, for the terminal and the page alike."""

from datetime import datetime

from schemas.errors import listed
from schemas.figures import number
from schemas.monitoring import Batch, HistoryResult


def local_time(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"


def standing(result: HistoryResult) -> tuple[list[str], bool]:
    """How the champion is doing, and whether that is in doubt."""
    if result.champion is None:
        return ["No version is the champion."], True
    since = [change.time for change in result.changes if change.version == result.champion]
    lines = [f"Version {result.champion} is the champion" + (f", since {local_time(since[-1])}." if since else ".")]
    own = [batch for batch in result.batches if batch.version == result.champion]
    judged = next((batch for batch in reversed(own) if batch.score is not None), None)
    if judged:
        lines.append(_live_line(judged))
    else:
        lines.append("No outcomes of its batches have come yet." if own else "None of its batches has been tracked.")
    drift = own[-1].drift if own else []
    if drift:
        lines.append(f"In its latest batch, {listed(drift)} drifted.")
    return lines, bool(drift or (judged and judged.degraded))


def _live_line(batch: Batch) -> str:
    line = f"On batch {batch.number}, its latest with outcomes, {batch.metric} is {number(batch.score or 0)}"
    if batch.tested is None:
        return f"{line}."
    return f"{line}, {'clearly worse than' if batch.degraded else 'against'} {number(batch.tested)} in its test."
