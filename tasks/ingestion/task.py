from schemas.settings import TableSettings
from tasks.ingestion.database import SourceAway
from tasks.ingestion.table import Table, read_table
from tasks.progress import announce
from tasks.stage import retrying, stage


@stage(**retrying(SourceAway))
def ingest(settings: TableSettings, targets: list[str], as_levels: list[str]) -> Table:
    announce("Reading the table")
    return read_table(settings, targets, as_levels)
