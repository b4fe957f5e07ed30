"""`foldwise check`: the audit of a run, with no training."""

import numpy as np
import pandas as pd

from schemas.columns import Column, Finding
from schemas.errors import counted, listed
from schemas.results import CheckResult, ColumnSummary
from schemas.settings import CheckSettings
from tasks.ingestion.table import read_table
from tasks.preprocessing.splits import hold_out
from tasks.validation.dataset import Audit, Dataset, audit_table, build_dataset
from tasks.validation.leaks import audit_leaks
from tasks.validation.repeats import row_hashes


def check_table(settings: CheckSettings) -> tuple[CheckResult, Audit]:
    table = read_table(settings, settings.target)
    audit: Audit
    if settings.target:
        data = build_dataset(table, settings, enforce=False)
        audit = audit_leaks(data, hold_out(data, settings.test_size, settings.seed)[0], settings)
    else:
        audit = audit_table(table, settings, {}, enforce=False)
        if repeats := len(audit.frame) - len(pd.unique(row_hashes(audit.frame, audit.named("feature")))):
            audit.findings.append(Finding("duplicates", None, f"{counted(repeats, 'row')} repeat another row."))
    result = CheckResult(
        rows=len(table.frame),
        columns=summarise_columns(table.frame, audit),
        reading=audit.reading.notes,
        findings=audit.findings,
        task=audit.target.task if isinstance(audit, Dataset) else None,
    )
    return result, audit


def summarise_columns(frame: pd.DataFrame, audit: Audit) -> list[ColumnSummary]:
    return [
        ColumnSummary(
            name=name,
            type=column.kind,
            missing=int(frame[name].isna().sum()),
            used=audit.roles[name] == "feature",
            role=audit.roles[name],
            summary=_summary(column, frame[name], audit.roles[name]),
        )
        for name, column in audit.columns.items()
    ]


def _summary(column: Column, cells: pd.Series, role: str) -> str:
    """Ranges and common levels only: never a value that could single out a row."""
    if role in ("identifier", "dropped") or column.kind == "text" or cells.isna().all():
        return ""
    if column.kind == "numeric":
        return f"{cells.min():.8g} to {cells.max():.8g}"
    if column.kind == "datetime":
        return f"{cells.min():%Y-%m-%d} to {cells.max():%Y-%m-%d}"
    counts = np.bincount(cells.cat.codes.to_numpy(int) + 1, minlength=len(cells.cat.categories) + 1)[1:]
    common = [cells.cat.categories[code] for code in np.argsort(-counts, kind="stable")[:3] if counts[code] >= 5]
    return counted(int((counts > 0).sum()), "level") + (f": {listed(common)}" if common and role != "group" else "")
