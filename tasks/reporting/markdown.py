"""The verdict as Markdown, for the UIs of Prefect and MLflow."""

import re

from schemas.figures import number
from schemas.results import RunResult


def plain_markdown(text: str) -> str:
    """Text that Markdown shows as it is: a user's label may hold a link, an image or a tag."""
    return re.sub(r"[\\`*\[\]<>|&!#~:@]|(?<!\w)_|_(?!\w)", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split()))


def summary_markdown(result: RunResult, link: str) -> str:
    lines = [f"## {plain_markdown(result.name)}, version {result.version}", ""]
    lines += [f"{plain_markdown(line)}\n" for line in (*result.verdict, result.promotion)]
    lines += [f"MLflow run [{result.run_id}]({link})", ""]
    lines += [f"| candidate | {result.metric} | tied | status |", "|---|---|---|---|"]
    for row in result.leaderboard[:50]:
        lines.append(
            f"| {plain_markdown(row.label)} | {'' if row.mean is None else number(row.mean)} | "
            f"{'yes' * row.tied} | {row.status} |"
        )
    return "\n".join(lines)
