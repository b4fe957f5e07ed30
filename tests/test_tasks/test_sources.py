"""A query only reads, and a digest describes the rows that were read."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from support import loans, read, sql

from schemas.errors import InputError, SourceAway
from schemas.settings import TableSettings
from tasks.ingestion import digest
from tasks.ingestion.digest import read_snapshot, take_snapshot
from tasks.ingestion.source import file_digest


@pytest.fixture
def database(here):
    with closing(sqlite3.connect("d.db")) as connection:
        loans(30).to_sql("t", connection, index=False)
        connection.executescript("create virtual table notes using fts5(body); insert into notes values ('late fee')")
    return here / "d.db"


@pytest.mark.parametrize(
    "query",
    [
        "drop table t",
        "with gone as (select 1) delete from t returning *",
        "create table u as select * from t",
        "attach 'other.db' as other",
        "vacuum into 'copy.db'",
        "vacuum",
        "pragma journal_mode = wal",
        "pragma user_version = 7",
        "select * from t; drop table t",
    ],
)
def test_a_query_that_writes_is_refused_and_changes_no_file(database, query):
    before = database.read_bytes()
    with pytest.raises(InputError, match="only read"):
        read("sqlite:///d.db", query=query)
    assert database.read_bytes() == before and list(database.parent.iterdir()) == [database]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("select *, ';' as sign from t; -- all of it", 30),
        ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 4) select * from n", 4),
        ("select value from json_each('[1, 2]')", 2),
        ("select body from notes where notes match 'fee'", 1),
        ("select name from pragma_table_info('t')", 5),
    ],
)
def test_a_query_that_reads_is_not_hindered(database, query, rows):
    assert len(read("sqlite:///d.db", query=query).frame) == rows


def test_a_querys_table_is_that_of_its_snapshot_whatever_happens_to_the_database(database):
    settings = TableSettings.of({"data": "sqlite:///d.db", "query": "select * from t"})
    direct, snapshot = read(settings.data, query=settings.query), take_snapshot(settings)
    assert "Paris" not in snapshot.model_dump_json() + repr(snapshot)
    sql(database, "delete from t where city = 'Paris'")
    table, found = read_snapshot(snapshot, settings)
    pd.testing.assert_frame_equal(table.frame, direct.frame)
    assert table.reading.notes == direct.reading.notes
    assert found == snapshot.digest != take_snapshot(settings).digest


def test_a_file_replaced_before_it_is_read_gets_a_new_digest(here):
    loans(30).to_csv("t.csv", index=False)
    snapshot = take_snapshot(settings := TableSettings.of({"data": "t.csv"}))
    loans(40).to_csv("t.csv", index=False)
    table, found = read_snapshot(snapshot, settings)
    assert len(table.frame) == 40 and found == file_digest(here / "t.csv") != snapshot.digest


def test_so_does_a_folder_of_which_a_part_is_written_again(here):
    (part := here / "t/city=Paris/0.parquet").parent.mkdir(parents=True)
    loans(30).drop(columns="city").to_parquet(part)
    snapshot = take_snapshot(settings := TableSettings.of({"data": "t"}))
    loans(40).drop(columns="city").to_parquet(part)
    assert read_snapshot(snapshot, settings)[1] == file_digest(here / "t") != snapshot.digest


def test_a_file_that_changes_while_it_is_read_is_worth_another_try(here, monkeypatch):
    def read_as_it_grows(*arguments, read_table=digest.read_table):
        loans(40).to_csv("t.csv", index=False)
        return read_table(*arguments)

    loans(30).to_csv("t.csv", index=False)
    monkeypatch.setattr(digest, "read_table", read_as_it_grows)
    with pytest.raises(SourceAway, match="changed while"):
        read_snapshot(take_snapshot(settings := TableSettings.of({"data": "t.csv"})), settings)
