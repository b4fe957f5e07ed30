"""The notices of a schedule that fails. A failure that lasts is told once, and not in every run."""

import json
import os
from pathlib import Path

from schemas.errors import InputError, shorten
from schemas.pipeline_file import read_pipeline
from schemas.settings.notices import NoticeSettings
from tasks.operations.notices import UNDELIVERED, Notice, send
from tasks.runtime.files import write_whole
from tasks.runtime.versions import digest
from tasks.tracking.workspace import Workspace

# Not a parameter of the flow, which Prefect would store.
_VARIABLE = "FOLDWISE_SCHEDULE_NOTIFY"


def hand_to_runs(given: list[str], at_start: list[str]) -> None:
    """The URLs of `schedule --notify`, and those to use once the pipeline file can no longer be read."""
    os.environ[_VARIABLE] = json.dumps({"given": given, "at_start": at_start})


def _handed(which: str) -> list[str]:
    return json.loads(os.environ.get(_VARIABLE, "{}")).get(which, [])


def schedule_urls(pipeline: Path) -> list[str]:
    try:
        return _handed("given") or NoticeSettings(notify=read_pipeline(pipeline).get("notify", [])).notify
    except InputError:
        return _handed("at_start")


def _last_failure(pipeline: Path, workspace: str | None) -> Path | None:
    return Workspace(Path(workspace)).schedule_file(pipeline, ".failure") if workspace else None


def tell_failure(pipeline: Path, workspace: str | None, message: str) -> None:
    last, urls = _last_failure(pipeline, workspace), schedule_urls(pipeline)
    if not urls or (last and last.exists() and last.read_text() == digest(message)):
        return
    if not send(urls, Notice("failure", f"Foldwise, {pipeline.name}: a scheduled run failed", shorten(message, 1_500))):
        print(UNDELIVERED, flush=True)
    elif last:
        write_whole(last, digest(message))


def forget_failure(pipeline: Path, workspace: str | None) -> None:
    if last := _last_failure(pipeline, workspace):
        last.unlink(missing_ok=True)


def under_way(pipeline: Path, workspace: str | None, running: bool) -> bool:
    """Marks a run as begun or ended, and says whether one was marked as begun.

    Prefect's record cannot tell: a run whose schedule is killed may set its own state, and die before its notice.
    """
    if not workspace:
        return False
    was = (mark := Workspace(Path(workspace)).schedule_file(pipeline, ".running")).exists()
    if running:
        write_whole(mark, "")
    else:
        mark.unlink(missing_ok=True)
    return was
