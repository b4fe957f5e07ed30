"""What a person sees of outcomes, history, pruning and exports."""

from pathlib import Path

from foldwise.terminal import near, say, show_findings, show_gates, show_reading, show_table
from schemas.errors import counted, shorten
from schemas.figures import number, size, span
from schemas.monitoring import Batch, ExportResult, HistoryResult, OutcomesResult, PruneResult
from tasks.reporting.history_text import local_time, standing

_LATEST = 24


def _show_batches(batches: list[Batch]) -> None:
    metric = batches[-1].metric
    rows = []
    for batch in batches[-_LATEST:]:
        found = ["degraded"] * batch.degraded + [f"drift: {shorten(', '.join(batch.drift), 30)}"] * bool(batch.drift)
        score = "" if batch.score is None else f"{batch.metric} " * (batch.metric != metric) + number(batch.score)
        cells = [batch.number, local_time(batch.time), batch.version, f"{batch.rows:,}", f"{batch.matched:,}", score]
        cells += [span(batch.interval) if batch.interval else "", "" if batch.tested is None else number(batch.tested)]
        rows.append(([*cells, "; ".join(found)], "bold yellow" if found else None))
    headings = ["batch", "scored", "version", "rows", "outcomes", metric or "", "95% interval", "tested", ""]
    show_table(headings, rows, right=(0, 2, 3, 4, 5, 7))
    _show_rest(len(batches))


def _show_rest(count: int) -> None:
    if count > _LATEST:
        say(f"and {count - _LATEST:,} earlier; --json lists them all.", "dim")


def show_outcomes(result: OutcomesResult) -> None:
    say(f"{result.name}: matched {result.matched:,} of {counted(result.matched + result.unmatched, 'outcome')}", "bold")
    show_reading(result.reading)
    if result.batches:
        _show_batches(result.batches)
    show_findings(result.findings)
    show_gates(result.gates)


def show_history(result: HistoryResult) -> None:
    say(result.name, "bold")
    lines, doubt = standing(result)
    for line in lines:
        say(line, "yellow" if doubt else None)
    rows = []
    for one in result.versions[-_LATEST:]:
        score = f"{one.metric} {number(one.test[one.metric])}" if one.metric in one.test else ""
        style = "bold green" if one.version == result.champion else None
        rows.append(([one.version, local_time(one.time), score, one.promotion], style))
    show_table(["version", "trained", "test score", "what its run decided"], rows, right=(0,))
    _show_rest(len(result.versions))
    if result.changes:
        changes = [
            [local_time(one.time), one.before or "", one.version, one.reason] for one in result.changes[-_LATEST:]
        ]
        show_table(["champion changed", "from", "to", "why"], [(cells, None) for cells in changes], right=(1, 2))
        _show_rest(len(result.changes))
    if result.batches:
        _show_batches(result.batches)
    if result.report:
        say()
        say(f"Page: {near(result.report)}")


def show_pruning(result: PruneResult) -> None:
    for kept in result.kept:
        say(f"Kept version {kept.version} of {kept.name}: {kept.reason}.", "dim")
    verb, frees = ("Would remove", "which would free") if result.dry_run else ("Removed", "which freed")
    for one in result.removed:
        files = "in a remote store" if one.bytes is None else size(one.bytes)
        say(f"{verb} version {one.version} of {one.name} ({files}).")
    here = " here" * any(one.bytes is None for one in result.removed)
    summary = f"{verb} {counted(len(result.removed), 'version')}, {frees} {size(result.freed)}{here}."
    say(summary if result.removed else "There is nothing to remove.", "bold")


def show_export(result: ExportResult) -> None:
    say(f"Wrote version {result.version} of {result.name} to {near(result.folder)}, with {Path(result.card).name}.")
    if result.holds_training_rows is not False:
        holds = "holds" if result.holds_training_rows else "may hold"
        say(f"The model {holds} encoded training rows. Guard it as you would the data.", "bold yellow")
