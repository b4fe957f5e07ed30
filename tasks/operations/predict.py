"""`foldwise predict`: stream a table through a saved model."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from schemas.columns import Finding
from schemas.errors import counted, listed
from schemas.results import PredictResult
from schemas.settings import PredictSettings
from tasks.ingestion.source import source_file
from tasks.operations.scoring import score_table
from tasks.runtime.output import check_output, write_rows
from tasks.tracking.champions import PROMOTION_TAG, was_champion
from tasks.tracking.registry import find_model, versions
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.workspace import Workspace


def predict_table(
    settings: PredictSettings, keep: bool = False, saved: SavedModel | None = None
) -> tuple[PredictResult, pd.DataFrame | None]:
    """Write to `settings.out`, if set. With `keep`, also return the predictions. `saved` stands in for the registry."""
    out = settings.out
    if out:
        check_output(out, source_file(settings))
    newer: list[Finding] = []
    if saved is None:
        saved = find_model(workspace := Workspace.existing(settings.workspace), settings.name, settings.version)
        newer = [] if settings.version else _passed_over(workspace, saved)

    def deliver(chunks: Iterator[pd.DataFrame]) -> tuple[pd.DataFrame | None, int]:
        kept = pd.concat(chunks) if keep else None
        rows = chunks if kept is None else [kept]
        return kept, write_rows(out, rows) if out else sum(0 for _ in rows)

    table = score_table(saved, settings, deliver, as_written=not keep and _is_text(out))
    kept, guarded = table.output
    result = PredictResult(
        rows=table.rows,
        name=saved.name,
        version=saved.version,
        reading=table.reading,
        findings=[*table.findings, *newer, *_library_findings(saved), *_formula_findings(guarded)],
        scores=table.scores,
        out=str(out) if out else None,
    )
    return result, kept


def _passed_over(workspace: Workspace, champion: SavedModel) -> list[Finding]:
    if (newest := versions(workspace, champion.name)[-1]).number <= champion.version:
        return []
    message = f"Version {champion.version} is the champion; the newer version {newest.number} was passed over."
    if (reason := newest.tags.get(PROMOTION_TAG)) and not was_champion(newest):
        message += f" Its run said: {reason}"
    return [Finding("passed_over", None, f"{message} Use it with --version {newest.number}.")]


def _is_text(out: Path | None) -> bool:
    return out is not None and not out.name.lower().endswith((".parquet", ".jsonl"))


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
