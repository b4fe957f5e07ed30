"""A SQL query through a SQLAlchemy URL, on a connection that cannot write."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import sqlalchemy
import sqlparse
from sqlparse.tokens import Comment

from schemas.errors import InputError, SourceAway
from schemas.settings import ReadSettings
from schemas.urls import hide_secrets, parse_url
from tasks.ingestion.source import Reading

_ROWS = 50_000
_READ_ONLY = {
    "sqlite": "pragma query_only = on",
    # For the transaction alone: behind a pooler, a session's setting would pass to other clients.
    "postgresql": "set transaction read only",
    # For the session, since `drop` and its kin first end the transaction.
    "mysql": "set session transaction read only",
    "mariadb": "set session transaction read only",
}
# The first two are asked by SQLite's own full-text and spatial tables.
_READING_PRAGMAS = {"data_version", "page_size", "table_info", "table_xinfo", "table_list"}


def read_query(settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    url = parse_url(settings.data)
    if not settings.query:
        raise InputError('A database URL needs a query: --query "select * from my_table".')
    if url.get_backend_name() in _READ_ONLY:
        _check_one_statement(settings.query)
    reading.say(f"a query to {settings.source_name}")
    connected, empty = False, True
    try:
        with _read_only(url) as connection:
            connected = True
            result = connection.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(
                settings.query
            )
            for rows in result.partitions(_ROWS):
                empty = False
                yield pd.DataFrame(rows, columns=list(result.keys()), dtype=object)
    except (sqlalchemy.exc.SQLAlchemyError, ImportError, OSError, ValueError, TypeError) as error:
        cause = hide_secrets(settings.data, str(getattr(error, "orig", error))).strip().partition("\n")[0]
        refused = "auth" in cause or "Access denied" in cause
        lost = getattr(error, "connection_invalidated", False)
        if lost or (not connected and isinstance(error, sqlalchemy.exc.OperationalError) and not refused):
            raise SourceAway(f"The database {settings.source_name} did not answer: {cause}") from None
        writes = re.search("read.?only|not authorized|authorization denied", cause, re.I)
        hint = " (A query may only read.)" if writes else ""
        raise InputError(f"The query to {settings.source_name} failed: {cause}{hint}") from None
    if empty:
        raise InputError(f"The query to {settings.source_name} gave no rows.")


def _check_one_statement(query: str) -> None:
    """A second statement could leave the read-only transaction."""
    statements = [
        statement
        for statement in sqlparse.engine.FilterStack().run(query)
        if any(not token.is_whitespace and token.ttype not in Comment and token.value != ";" for token in statement)
    ]
    if len(statements) > 1:
        raise InputError("--query holds several statements. Give one, which only reads.")


@contextmanager
def _read_only(url: Any) -> Iterator[Any]:
    """Whatever the database, the transaction is never committed."""
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database:
        # Connecting would create a missing file.
        open(url.database.removeprefix("file:") if "uri" in url.query else url.database, "rb").close()
    options = {"read_only": True} if backend == "duckdb" and url.database not in (None, "", ":memory:") else {}
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=options).connect() as connection:
        if backend in _READ_ONLY:
            connection.exec_driver_sql(_READ_ONLY[backend])
        if backend == "sqlite":
            connection.connection.driver_connection.set_authorizer(_authorize)
        yield connection


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    """What `query_only` lets through: new files from ATTACH and VACUUM INTO, and pragmas that alter the file."""
    alters = action == sqlite3.SQLITE_PRAGMA and str(subject).lower() not in _READING_PRAGMAS
    return sqlite3.SQLITE_DENY if alters or action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
