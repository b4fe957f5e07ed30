from schemas.settings import Settings
from tasks.evaluation.promotion import check_no_column_vanished, retraining_drift
from tasks.ingestion.table import Table
from tasks.progress import announce
from tasks.scoring.package import SavedModel
from tasks.stage import stage
from tasks.validation.dataset import Dataset, build_dataset


@stage()
def validate(table: Table, settings: Settings, champion: SavedModel | None, scheduled: bool) -> Dataset:
    announce("Checking the data")
    if scheduled:
        check_no_column_vanished(champion, list(table.columns))
    data = build_dataset(table, settings)
    data.findings.extend(retraining_drift(champion, data))
    return data
