import csv
import gzip
import io
import sqlite3
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw import raw_rows
from sklearn.datasets import dump_svmlight_file
from support import loans, read

from schemas.errors import InputError

LEVELS = ["red", "dark, blue", 'say "hi"', "semi;colon", "naïve", "日本", "it's"]


@st.composite
def tables(draw):
    rows = draw(st.integers(3, 25))

    def cells(values):
        return draw(st.lists(values, min_size=rows, max_size=rows))

    return pd.DataFrame(
        {
            "count": cells(st.integers(-(10**9), 10**9).filter(lambda count: "99" not in str(count))),
            "size": [0.25, *cells(st.floats(-1e6, 1e6).map(lambda value: round(value, 4)) | st.just(np.nan))[1:]],
            "colour": ["red", *cells(st.sampled_from([*LEVELS, None]))[1:]],
            "day": pd.to_datetime(
                cells(st.dates(pd.Timestamp("1970-01-01").date(), pd.Timestamp("2060-01-01").date()))
            ),
        }
    )


def as_arff(table):
    def cell(value):
        return "?" if pd.isna(value) else "'" + str(value).replace("'", "\\'") + "'"

    head = "@relation t\n@attribute count integer\n@attribute size real\n@attribute colour string\n"
    rows = "\n".join(",".join(map(cell, row)) for row in table.itertuples(index=False))
    return f"{head}@attribute day date 'yyyy-MM-dd HH:mm:ss'\n@data\n{rows}\n".encode()


def as_excel(table):
    table.to_excel(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


WRITERS = {
    "csv": lambda table: table.to_csv(index=False).encode(),
    "european": lambda table: table.to_csv(index=False, sep=";", decimal=",").encode("utf-16"),
    "gzip": lambda table: gzip.compress(table.to_csv(index=False, sep="\t").encode()),
    "parquet": lambda table: table.to_parquet(),
    "excel": as_excel,
    "json": lambda table: table.to_json(orient="records", date_format="iso").encode(),
    "jsonl": lambda table: table.to_json(orient="records", lines=True, date_format="iso").encode(),
    "arff": as_arff,
}


def assert_same(frame, table):
    assert list(frame) == list(table)
    np.testing.assert_allclose(frame[["count", "size"]], table[["count", "size"]], rtol=1e-12)
    assert frame["colour"].astype("str").fillna("").tolist() == table["colour"].fillna("").tolist()
    assert frame["day"].tolist() == table["day"].tolist()


@pytest.mark.parametrize("form", WRITERS)
@given(table=tables())
def test_a_written_table_reads_back_equal(tmp_path, form, table):
    (tmp_path / "t").write_bytes(WRITERS[form](table))
    assert_same(read(tmp_path / "t").frame, table)


TEXTS = st.lists(st.text('a ",\t\n', max_size=8).map("x{}x".format), min_size=1, max_size=20)


@given(texts=TEXTS, delimiter=st.sampled_from(",\t"), scoring=st.booleans())
def test_well_quoted_text_is_never_taken_for_stray_marks(texts, delimiter, scoring):
    rows = [[str(n), text, "0.5"] for n, text in enumerate(texts)]
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows([["n", "text", "size"], *rows])
    assert raw_rows(file.getvalue().encode(), ["n"], scoring, delimiter=delimiter)[0].to_numpy().tolist() == rows


@given(texts=st.lists(st.text('a "', max_size=5), min_size=2, max_size=30), delimiter=st.sampled_from(",\t"))
def test_text_that_was_written_without_quoting_keeps_every_row(texts, delimiter):
    lines = [delimiter.join([str(n), text, "0.5"]) for n, text in enumerate(["plain", *texts])]
    frame, _ = raw_rows("\n".join([delimiter.join(["n", "text", "size"]), *lines]).encode(), ["n"])
    assert frame["n"].tolist() == [str(n) for n in range(len(lines))]


@given(table=tables())
def test_a_table_in_a_database_reads_back_equal(tmp_path, table):
    with closing(sqlite3.connect(tmp_path / "d.db")) as connection:
        table.to_sql("t", connection, index=False, if_exists="replace")
    assert_same(read(f"sqlite:///{tmp_path}/d.db", query="select * from t").frame, table)


@given(table=tables())
def test_svmlight_reads_back_equal(tmp_path, table):
    numbers = table[["count", "size"]].fillna(0).to_numpy()
    dump_svmlight_file(numbers, np.arange(len(table)) % 2, str(tmp_path / "t"), zero_based=False)
    np.testing.assert_allclose(read(tmp_path / "t").frame.iloc[:, 1:], numbers)


@pytest.mark.parametrize("form", WRITERS)
@given(start=st.floats(0, 1), length=st.integers(0, 4000), junk=st.binary(max_size=12))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path, form, start, length, junk):
    source = loans(20)
    whole = WRITERS[form](
        pd.DataFrame(
            {
                "count": source["age"],
                "size": source["income"],
                "colour": source["city"],
                "day": pd.Timestamp("2024-01-31"),
            }
        )
    )
    cut = int(start * len(whole))
    (tmp_path / "t").write_bytes(whole[:cut] + junk + whole[cut + length :])
    with suppress(InputError):
        assert len(read(tmp_path / "t").frame) > 0
