"""A SQL query through a SQLAlchemy URL."""

from collections.abc import Iterator

import pandas as pd
import sqlalchemy

from schemas.errors import InputError, SourceAway
from schemas.settings import ReadSettings
from schemas.urls import hide_secrets
from tasks.ingestion.source import Reading

_ROWS = 50_000


def read_query(settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    if settings.data.startswith(("http:", "https:", "ftp:", "s3:")):
        raise InputError("Foldwise reads local files and databases. Download the file first.")
    if not settings.query:
        raise InputError('A database URL needs a query: --query "select * from my_table".')
    reading.say(f"a query to {settings.source_name}")
    connected = False
    try:
        url = sqlalchemy.make_url(settings.data)
        if url.get_backend_name() == "sqlite" and url.database and "uri" not in url.query:
            # Connecting would create a missing file.
            open(url.database, "rb").close()
        # The transaction is never committed.
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
            connected = True
            result = connection.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(
                settings.query
            )
            for rows in result.partitions(_ROWS):
                yield pd.DataFrame(rows, columns=list(result.keys()), dtype=object)
    except (sqlalchemy.exc.SQLAlchemyError, ImportError, OSError, ValueError) as error:
        cause = hide_secrets(settings.data, str(getattr(error, "orig", error)).strip().partition("\n")[0])
        lost = getattr(error, "connection_invalidated", False)
        if lost or (not connected and isinstance(error, sqlalchemy.exc.OperationalError) and "auth" not in cause):
            raise SourceAway(f"The database {settings.source_name} did not answer: {cause}") from None
        raise InputError(f"The query to {settings.source_name} failed: {cause}") from None
