"""Predictions as new rows of a database table, in one transaction."""

from collections.abc import Iterable
from datetime import datetime

import pandas as pd
import sqlalchemy

from schemas.errors import InputError, RunError, listed
from schemas.urls import hide_secrets

_VERSION, _TIME = "model_version", "scored_at"


def append_rows(url: str, table: str, chunks: Iterable[pd.DataFrame], version: int, time: datetime) -> None:
    """A new table also gets the columns `model_version` and `scored_at`; an existing one, those that it has."""
    schema, _, name = table.rpartition(".")
    stamps = {_VERSION: version, _TIME: time.isoformat(timespec="microseconds")}
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except (sqlalchemy.exc.SQLAlchemyError, ImportError, ValueError) as error:
        raise InputError(_failure(url, table, error)) from None
    try:
        with engine.begin() as connection:
            if engine.name == "sqlite":
                connection.exec_driver_sql("begin")  # its driver would commit the new table by itself
            columns = _columns(connection, schema or None, name)
            stamps = {key: value for key, value in stamps.items() if columns is None or key in columns}
            if columns and _TIME in columns:
                # A schedule that was killed after the commit writes the batch again, under the same time.
                stored = sqlalchemy.table(name, sqlalchemy.column(_TIME), schema=schema or None)
                connection.execute(stored.delete().where(stored.c[_TIME] == stamps[_TIME]))
            for chunk in chunks:
                chunk = chunk.rename(columns={key: f"{key} (input)" for key in stamps}).assign(**stamps)
                if columns is not None and (lacking := [key for key in chunk if key.casefold() not in columns]):
                    raise InputError(f"The table {table} lacks {listed(lacking)}. Add that, or name another --table.")
                chunk.to_sql(name, connection, schema=schema or None, if_exists="append", index=False, chunksize=10_000)
    except (sqlalchemy.exc.SQLAlchemyError, pd.errors.DatabaseError) as error:
        raise RunError(_failure(url, table, error.__cause__ or error)) from None


def _columns(connection: sqlalchemy.Connection, schema: str | None, name: str) -> set[str] | None:
    inspector = sqlalchemy.inspect(connection)
    if not inspector.has_table(name, schema):
        return None
    return {column["name"].casefold() for column in inspector.get_columns(name, schema)}


def _failure(url: str, table: str, error: BaseException) -> str:
    """The driver's own words, since SQLAlchemy's quote the rows."""
    cause = hide_secrets(url, str(getattr(error, "orig", error)).strip().partition("\n")[0])
    return f"Nothing was written to the table {table} of {hide_secrets(url)}: {cause}"
