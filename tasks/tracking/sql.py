"""All SQL against MLflow's store.

Importing MLflow takes longer than most scoring, so a workspace's own database is read directly, but only at a schema
revision that these queries were tested on. At any other, `registry.py` asks MLflow's client.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from schemas.errors import RunError

TESTED_REVISIONS = {"3.19.0": "a8f7c2d654e9"}  # by MLflow's release
_LIVE = "current_stage != 'Deleted_Internal'"
_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


@dataclass(frozen=True)
class Version:
    number: int
    run_id: str | None
    created: int  # milliseconds since 1970
    tags: dict[str, str]


@contextmanager
def _connected(database: Path) -> Iterator[sqlite3.Connection]:
    """One transaction. Not `mode=ro`, which could not undo the half-written one of a killed process."""
    try:
        with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
            yield connection
    except sqlite3.DatabaseError as error:
        raise RunError(f"The database {database} cannot be used: {error}.") from None


def revision(database: Path) -> str | None:
    """Of MLflow's schema or Prefect's, which both use Alembic. None where there is no database yet."""
    if not database.exists():
        return None
    with _connected(database) as connection:
        return connection.execute("select max(version_num) from alembic_version").fetchone()[0]


@dataclass(frozen=True)
class SqlReader:
    database: Path

    @property
    def usable(self) -> bool:
        return not self.database.exists() or revision(self.database) in TESTED_REVISIONS.values()

    @property
    def current(self) -> bool:
        """Whether it is known, without importing MLflow, to need no migration."""
        return not self.database.exists() or revision(self.database) == TESTED_REVISIONS.get(metadata.version("mlflow"))

    def _rows(self, query: str, *values: object) -> list[tuple]:
        if not self.database.exists():
            return []
        with _connected(self.database) as connection:
            return connection.execute(query, values).fetchall()

    def aliased(self, name: str, alias: str) -> int | None:
        rows = self._rows("select version from registered_model_aliases where name = ? and alias = ?", name, alias)
        return int(rows[0][0]) if rows else None

    def model_names(self) -> list[str]:
        return [name for (name,) in self._rows("select name from registered_models order by name")]

    def location(self, name: str, version: int) -> str | None:
        query = f"select storage_location from model_versions where name = ? and version = ? and {_LIVE}"
        rows = self._rows(query, name, version)
        return rows[0][0] if rows else None

    def versions(self, name: str) -> list[Version]:
        query = f"""
            select version, run_id, creation_time, key, value from model_versions
            left join model_version_tags using (name, version) where name = ? and {_LIVE} order by version
        """
        found: dict[int, Version] = {}
        for number, run_id, created, key, value in self._rows(query, name):
            version = found.setdefault(number, Version(number, run_id or None, created, {}))
            if key is not None:
                version.tags[key] = value
        return list(found.values())

    def run_facts(self, run_id: str) -> dict[str, str]:
        tables = ("params", "tags", "latest_metrics")
        rows = (
            row for table in tables for row in self._rows(f"select key, value from {table} where run_uuid = ?", run_id)
        )
        return {key: str(value) for key, value in rows}

    def is_binned(self, experiment: str) -> bool:
        return bool(self._rows("select 1 from experiments where name = ? and lifecycle_stage != 'active'", experiment))

    def recent_experiments(self, most: int) -> list[tuple[str, str]]:
        query = """
            select e.experiment_id, e.name from experiments e join runs using (experiment_id)
            where e.lifecycle_stage = 'active' group by 1 order by max(start_time) desc limit ?
        """
        return [(str(number), name) for number, name in self._rows(query, most)]


def move_locations(database: Path, before: str, after: str) -> None:
    """MLflow stores absolute locations and has no call that changes them, so this runs at any revision.

    A schema that lacks one of the columns fails the whole transaction.
    """
    with _connected(database) as connection:
        for table, column in _LOCATIONS.items():
            connection.execute(
                f"update {table} set {column} = ?2 || substr({column}, length(?1) + 1) "
                f"where substr({column}, 1, length(?1) + 1) = ?1 || '/'",
                (before, after),
            )
