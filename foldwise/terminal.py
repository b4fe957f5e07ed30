"""What a person sees in the terminal."""

import logging
import os
import re
import shlex
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from mlalgos.catalogue import BASELINE_MODEL
from schemas.columns import SERIOUS, Finding
from schemas.errors import counted, shorten
from schemas.figures import number, span
from schemas.results import CheckResult, ExploreResult, Gate, PredictResult, RunResult
from tasks.reporting.standing import full_scores, leading_metrics, partial_scores, standing
from tasks.runtime.progress import LOG

_LEADERS, _FINDINGS = 12, 20


@cache
def _console() -> Any:
    from rich.console import Console

    # Markup is off, since users' names pass through here.
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 120)


def _plain(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text))


def say(text: str = "", style: str | None = None) -> None:
    _console().print(_plain(text), style=style, soft_wrap=not sys.stdout.isatty() or "/" in text)


def suggest(*commands: list[Any]) -> None:
    # After `make pipeline`, the environment is not on the path.
    program = "foldwise" if shutil.which("foldwise") else near(Path(sys.executable).with_name("foldwise"))
    for words in commands:
        say("  " + shlex.join([program, *map(str, words)]), "cyan")


def show_table(headings: list[str], rows: Iterable[tuple[list[Any], str | None]], right: tuple[int, ...] = ()) -> None:
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index in right else "left", overflow="fold")
    for cells, style in rows:
        table.add_row(*map(_plain, cells), style=style)
    say()
    _console().print(table)


class _Bar(logging.Handler):
    """Redrawn on each event, and by no thread: a thread that held a lock would hang a forked worker."""

    def __init__(self, bar: Any) -> None:
        super().__init__()
        self._bar, self._task, self._since = bar, bar.add_task("", total=1, left=""), 0.0

    def emit(self, record: logging.LogRecord) -> None:
        done, left = getattr(record, "done", None) or 0, ""
        self._since = self._since if done and self._since else time.monotonic()
        if 0.03 < done < 1:
            left = f"about {(time.monotonic() - self._since) * (1 - done) / done + 3:.0f} s left"
        self._bar.update(
            self._task,
            description=f"{shorten(_plain(record.msg), 32):<32}",
            completed=0.95 * done,
            left=left,
            refresh=True,
        )


@contextmanager
def progress(quiet: bool) -> Iterator[None]:
    if quiet or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(26), TextColumn("{task.fields[left]}")
    with Progress(
        *columns,
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        LOG.addHandler(handler := _Bar(bar))
        try:
            yield
        finally:
            LOG.removeHandler(handler)


def show_reading(notes: list[str]) -> None:
    if notes:
        say(f"Read as: {'; '.join(notes)}.", "dim")


def show_findings(findings: list[Finding]) -> None:
    if findings:
        say()
    for finding in sorted(findings, key=lambda finding: finding.code not in SERIOUS)[:_FINDINGS]:
        serious = finding.code in SERIOUS
        say(
            f"{'!' if serious else '-'} {finding.code.upper() if finding.code == 'drift' else finding.code}: "
            f"{finding.message}",
            "bold yellow" if serious else None,
        )
    if findings[_FINDINGS:]:
        say(f"  and {len(findings) - _FINDINGS:,} more; --json lists them all.")


def show_gates(gates: list[Gate], prefix: str = "") -> None:
    for gate in gates:
        say(f"{prefix}{gate.message}.", None if gate.passed else "bold red")


def near(path: str | Path) -> str:
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else str(path)


def _store(report: str) -> list[str]:
    workspace = near(Path(report).parent.parent)
    return [] if workspace == "mlruns" else ["--workspace", workspace]


def _segments(result: RunResult) -> None:
    for column in dict.fromkeys(segment.column for segment in result.segments):
        segments = [segment for segment in result.segments if segment.column == column]
        others = [name for name in ("alarm_rate", "mean_predicted", "mean_actual") if name in segments[0].scores]
        rows = []
        for segment in segments:
            score, interval = segment.scores.get(result.metric), segment.intervals.get(result.metric)
            cells = [shorten(segment.value, 30), f"{segment.rows:,}", "" if score is None else number(score)]
            rows.append(
                ([*cells, span(interval) if interval else "", *(number(segment.scores[name]) for name in others)], None)
            )
        show_table([shorten(column, 30), "rows", result.metric, "95% interval", *others], rows, right=(1, 2, 4, 5, 6))


def show_run(result: RunResult) -> None:
    say(f"{result.name}: {result.task}" + (f", positive class {result.positive!r}" if result.positive else ""), "bold")
    show_reading(result.reading)
    show_findings(result.findings)
    scored = full_scores(result.leaderboard)
    shown = [
        row
        for place, row in enumerate(scored)
        if place < _LEADERS or row.model == BASELINE_MODEL or row.label == result.winner.label
    ]
    rows = []
    for row in shown:
        won = row.label == result.winner.label
        cells = [
            row.label,
            number(row.mean or 0),
            span(row.interval) if row.interval else "",
            f"{row.fit_seconds:.2f}",
            standing(row, result.winner) if row.tied else "",
        ]
        rows.append((cells, "bold green" if won else None if row.tied else "dim"))
    show_table(["candidate", result.metric, "95% interval", "fit s", ""], rows, right=(1, 3))
    if len(scored) > len(shown):
        say(f"and {len(scored) - len(shown)} more in the report", "dim")
    if partial := partial_scores(result.leaderboard):
        say(f"{len(partial)} more stopped before the last fold; the report has their partial scores", "dim")
    for row in [row for row in result.leaderboard if row.mean is None][:8]:
        say(f"{row.label} {row.status.replace('_', ' ')}: {row.reason}", "dim" if row.status == "skipped" else "yellow")
    if result.test:
        names = leading_metrics(result.metric, result.test)
        say()
        say("Test: " + "  ".join(f"{name} {number(result.test[name])}" for name in names), "bold")
    _segments(result)
    say()
    for line in result.verdict:
        say(line)
    say()
    show_gates(result.gates, "Required: ")
    store = _store(result.report)
    if result.skipped:
        say(f"Skipped: data, settings and code are as they were for version {result.version}. --force runs it again.")
    else:
        say(f"Saved version {result.version}. {result.promotion}", None if result.promoted else "bold yellow")
    say(f"Report: {near(result.report)}")
    say("Next:")
    version = [] if result.promoted else ["--version", result.version]
    suggest(["predict", "NEW.csv", "--name", result.name, *version, "--out", "predictions.csv", *store], ["ui", *store])
    if not result.promoted:
        suggest(["promote", result.name, result.version, *store])


def show_check(result: CheckResult) -> None:
    say(
        f"{counted(result.rows, 'row')}, {counted(len(result.columns), 'column')}"
        + (f", {result.task}" if result.task else ""),
        "bold",
    )
    show_reading(result.reading)
    rows = [
        (
            [shorten(c.name, 40), c.type, f"{c.missing:,}", c.role, shorten(c.summary, 50)],
            None if c.used or c.role == "target" else "dim",
        )
        for c in result.columns
    ]
    show_table(["column", "type", "blank", "role", "values"], rows[:300], right=(2,))
    if rows[300:]:
        say(f"and {len(rows) - 300:,} more; --json lists them all.", "dim")
    show_findings(result.findings)
    if not result.findings:
        say()
        say("No findings.")


def show_prediction(result: PredictResult) -> None:
    # Plain prints: importing rich would add a tenth to a small job.
    lines = [
        f"Read as: {'; '.join(result.reading)}.",
        f"Wrote {counted(result.rows, 'row')} to {result.out}, scored by version {result.version} of {result.name}.",
    ]
    if result.scores:
        lines.append(
            "The file holds the target: "
            + "  ".join(f"{name} {number(score)}" for name, score in result.scores.items())
        )
    if result.batch:
        lines.append(f"Tracked as batch {result.batch}.")
    print("\n".join(map(_plain, lines)))
    show_findings(result.findings)
    show_gates(result.gates)


def show_exploration(result: ExploreResult) -> None:
    say(result.name, "bold")
    show_reading(result.reading)
    show_findings(result.findings)
    keys = ("separation", "stability", "silhouette")
    rows = [
        (
            [row.label, row.clusters, *(number(row.metrics[key]) for key in keys)],
            "bold green" if row == result.winner else None,
        )
        for row in result.leaderboard
        if row.metrics
    ]
    show_table(["clusterer", "clusters", *keys], rows[:6], right=(1, 2, 3, 4))
    say()
    for line in [
        *result.verdict,
        "",
        f"Assignments: {near(result.assignments)}",
        f"Report: {near(result.report)}",
        "Next:",
    ]:
        say(line)
    suggest(["predict", "NEW.csv", "--name", result.name, "--out", "clusters.csv", *_store(result.report)])


def show_catalogue(catalogue: dict[str, list[dict[str, Any]]]) -> None:
    for kind, methods in catalogue.items():
        show_table(
            [kind, "for", "when to use it"],
            [([method["name"], method["tasks"], method["use"]], None) for method in methods],
        )
    say()
    say("C classification, R regression. Name them with the flag of their heading, such as --models.", "dim")
