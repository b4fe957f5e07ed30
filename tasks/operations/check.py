"""`foldwise check`: the audit of a run, with no training."""

import pandas as pd

from schemas.columns import Finding
from schemas.errors import counted
from schemas.results import CheckResult
from schemas.settings import CheckSettings
from tasks.ingestion.table import read_table
from tasks.preprocessing.splits import hold_out
from tasks.validation.dataset import Audit, Dataset, audit_table, build_dataset
from tasks.validation.leaks import audit_leaks
from tasks.validation.repeats import row_hashes
from tasks.validation.summary import summarise_columns


def check_table(settings: CheckSettings) -> tuple[CheckResult, Audit]:
    table = read_table(settings, settings.target)
    audit: Audit
    if settings.target:
        data = build_dataset(table, settings, enforce=False)
        audit = audit_leaks(data, hold_out(data, settings.test_size, settings.seed)[0], settings)
    else:
        audit = audit_table(table, settings, {}, enforce=False)
        if repeats := len(audit.frame) - len(pd.unique(row_hashes(audit.frame, audit.named("feature")))):
            audit = audit.with_findings([Finding("duplicates", None, f"{counted(repeats, 'row')} repeat another row.")])
    result = CheckResult(
        rows=len(table.frame),
        columns=summarise_columns(table.frame, audit),
        reading=audit.reading.notes,
        findings=audit.findings,
        task=audit.target.task if isinstance(audit, Dataset) else None,
    )
    return result, audit
