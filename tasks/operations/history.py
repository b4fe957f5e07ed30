"""`foldwise history`: a model's versions, its changes of champion, and its scored batches."""

from dataclasses import asdict
from pathlib import Path

from schemas.errors import InputError
from schemas.monitoring import Change, HistoryResult
from tasks.runtime.files import write_whole
from tasks.runtime.versions import digest
from tasks.tracking.batch_runs import log_batches
from tasks.tracking.batches import BatchStore
from tasks.tracking.champions import champion_changes
from tasks.tracking.registry import champion_version, model_name, versions
from tasks.tracking.version_facts import summary
from tasks.tracking.workspace import Workspace


def model_history(folder: Path, name: str | None, out: Path | None = None) -> HistoryResult:
    """Also writes the page: to `out`, or among the workspace's reports unless it is read-only."""
    if out is not None and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {out}: name a file that ends in .html.")
    workspace = Workspace.existing(folder)
    log_batches(workspace, name := model_name(workspace, name))
    page = out or (None if workspace.read_only else workspace.reports / f"history-{digest(name)[:12]}.html")
    result = HistoryResult(
        name=name,
        champion=champion_version(workspace, name),
        versions=[summary(workspace, version) for version in versions(workspace, name)],
        changes=[Change(**asdict(change)) for change in champion_changes(workspace, name)],
        batches=BatchStore(workspace, name).all(),
        report=str(page.resolve()) if page else None,
    )
    if page:
        from tasks.reporting.history_page import history_page

        write_whole(page, history_page(result))
    return result
