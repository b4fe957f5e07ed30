import pyarrow

from schemas.settings import TableSettings
from tasks.ingestion.database import SourceAway
from tasks.ingestion.table import Table, read_table
from tasks.progress import announce
from tasks.stage import retrying, stage


@stage(**retrying(SourceAway))
def ingest(settings: TableSettings, targets: list[str], as_levels: list[str]) -> Table:
    announce("Reading the table")
    table = read_table(settings, targets, as_levels)
    pyarrow.default_memory_pool().release_unused()  # the raw text, before workers are forked
    return table
