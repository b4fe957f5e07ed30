"""The verdict as Markdown, for the UIs of Prefect and MLflow."""

import re
from collections.abc import Iterable

from schemas.figures import number
from schemas.results import ExploreResult, RunResult
from tasks.reporting.standing import full_scores, in_the_past, partial_scores, standing

_MOST_ROWS = 50


def plain_markdown(text: str) -> str:
    """Text that Markdown shows as it is: a user's label may hold a link, an image or a tag."""
    return re.sub(r"[\\`*\[\]<>|&!#~:@]|(?<!\w)_|_(?!\w)", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split()))


def paragraphs(lines: Iterable[str]) -> str:
    return "\n\n".join(map(plain_markdown, lines))


def flow_link(tags: dict[str, str]) -> str:
    return f"\n\n[The flow run in Prefect]({tags['prefect.url']})" if "prefect.url" in tags else ""


def summary_markdown(result: RunResult | ExploreResult, link: str) -> str:
    parts = [f"## {plain_markdown(result.name)}, version {result.version}", paragraphs(result.verdict)]
    if isinstance(result, RunResult):
        parts.append(plain_markdown(in_the_past(result.promotion)))
    parts.append(f"MLflow run [{result.run_id}]({link})")
    return "\n\n".join(parts + (_leaderboard(result) if isinstance(result, RunResult) else []))


def _leaderboard(result: RunResult) -> list[str]:
    rows = result.leaderboard
    full = [(row.label, number(row.mean or 0), standing(row, result.winner)) for row in full_scores(rows)]
    parts = [_table(("candidate", result.metric, "standing"), full)]
    if partial := [(row.label, number(row.mean or 0), row.reason or "") for row in partial_scores(rows)]:
        parts.append("These stopped early. Their scores are from fewer rows, and do not compare with those above.")
        parts.append(_table(("candidate", f"partial {result.metric}", "why it stopped"), partial))
    if unscored := [(row.label, row.status.replace("_", " "), row.reason or "") for row in rows if row.mean is None]:
        parts.append(_table(("without a score", "status", "why"), unscored))
    return parts


def _table(headings: tuple[str, str, str], rows: list[tuple[str, str, str]]) -> str:
    rest = [(f"and {len(rows) - _MOST_ROWS} more", "", "")] if rows[_MOST_ROWS:] else []
    lines = [f"| {' | '.join(map(plain_markdown, cells))} |" for cells in (headings, *rows[:_MOST_ROWS], *rest)]
    return "\n".join([lines[0], "|---|---|---|", *lines[1:]])
