"""The checks of a table for training, beside what the champion was trained on."""

from tasks.ingestion.table import Table
from tasks.operations.context import RunContext
from tasks.operations.promotion import check_no_column_vanished, retraining_drift
from tasks.runtime.progress import announce
from tasks.validation.dataset import Dataset, build_dataset


def validate(table: Table, context: RunContext) -> Dataset:
    announce("Checking the data")
    if context.scheduled:
        check_no_column_vanished(context.champion, list(table.columns))
    data = build_dataset(table, context.settings)
    return data.with_findings(retraining_drift(context.champion, data))
