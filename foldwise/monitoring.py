"""The Python calls for a model in use."""

import warnings
from pathlib import Path
from typing import Any

from foldwise.packages import in_this_process
from foldwise.results import Result


def outcomes(data: Any, name: str | None = None, **options: Any) -> Result:
    """Match a table of true outcomes to the rows that `predict(..., track=True)` scored, and score their batches."""
    with in_this_process():
        from schemas.columns import SERIOUS
        from schemas.pipeline_file import merge
        from schemas.settings import OutcomesSettings
        from tasks.operations.outcomes import record_outcomes

        result = record_outcomes(merge(OutcomesSettings, data, {"name": name} | options))
    for finding in result.findings:
        if finding.code in SERIOUS:
            warnings.warn(finding.message, stacklevel=2)
    return Result(result.model_dump(mode="json"))


def history(name: str | None = None, workspace: str | Path = "mlruns", out: str | Path | None = None) -> Result:
    """A model's `versions`, `changes` of champion and `batches`. `report` is a page with the same, and plots."""
    with in_this_process():
        from tasks.operations.history import model_history

        return Result(model_history(Path(workspace), name, Path(out) if out else None).model_dump(mode="json"))


def prune(name: str | None = None, *, keep: int, dry_run: bool = False, workspace: str | Path = "mlruns") -> Result:
    """Remove all versions but the newest `keep` and those that are needed, of one model or of each."""
    with in_this_process():
        from tasks.operations import pruning

        return Result(pruning.prune(Path(workspace), name, keep, dry_run).model_dump(mode="json"))


def export(
    name: str, folder: str | Path, version: int | None = None, workspace: str | Path = "mlruns", typed: bool = True
) -> Result:
    """Write the champion, or a version, as a folder that needs no Foldwise, with a model card."""
    with in_this_process():
        from tasks.operations.exporting import export_model

        return Result(export_model(Path(workspace), name, Path(folder), version, typed).model_dump(mode="json"))
