"""Each kind of source gives its values, with the types that it holds them in."""

import bz2
import datetime as dt
import gzip
import io
import json
import lzma
import tarfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from raw import raw_rows
from support import loans

from schemas.errors import InputError
from tasks.ingestion import records
from tasks.ingestion.source import file_digest


def values(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def parquet(table, **options):
    pq.write_table(table, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def tar_gz(content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as tar:
        for name in ("./t.csv", "./README"):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


PACKERS = {
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "Zstandard": lambda content: pa.compress(content, "zstd", asbytes=True),
    "LZ4": lambda content: pa.compress(content, "lz4", asbytes=True),
    "tar": tar_gz,
}


@pytest.mark.parametrize("packing", PACKERS)
def test_a_packed_file_gives_the_rows_of_the_plain_one(packing):
    content = loans(30).to_csv(index=False).encode()
    frame, notes = raw_rows(PACKERS[packing](content))
    assert frame.equals(raw_rows(content)[0]) and packing in notes


def test_bytes_and_open_files_read_as_the_file_does(tmp_path):
    text = loans(30).to_csv(index=False)
    (tmp_path / "t.csv").write_text(text)
    expected = raw_rows(tmp_path / "t.csv")[0]
    for source in (text.encode(), io.StringIO(text), io.BytesIO(gzip.compress(text.encode()))):
        assert raw_rows(source)[0].equals(expected)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Variété", "Besançon", "Nîmes", "payé", "refusé"]),
        ("cp1252", ["Größe", "München", "Köln", "zurück", "fällig"]),
        ("cp1252", ["price", "£12", "£400", "£7.50", "£1"]),
        ("cp1252", ["PM10 (µg/m³)", "low", "high", "low", "high"]),
        ("gb18030", ["sex", "男", "女", "男", "女"]),
        ("cp1250", ["miejscowość", "Łódź", "Świnoujście", "spłacony", "zaległy"]),
        ("cp1251", ["город", "Москва", "Казань", "выдан", "отказ"]),
        ("gb18030", ["城市", "北京", "成都", "正常", "逾期"]),
        ("cp932", ["都市", "東京", "さいたま", "完済", "延滞あり"]),
        ("cp949", ["도시", "서울", "부산", "정상", "연체"]),
    ],
)
def test_a_code_page_gives_the_right_letters_among_many_numbers(encoding, words):
    name, *levels = words
    table = pd.DataFrame({name: levels * 20} | {f"x{n}": [f"{row * n},5" for row in range(80)] for n in range(20)})
    assert raw_rows(table.to_csv(index=False, sep=";").encode(encoding))[0].equals(table)


def test_json_values_keep_their_types():
    rows = [
        {"fee": 2.125, "n": 2**53 + 1, "ok": True, "mixed": 2.125, "list": [1, 2.5], "tags": ["a"], "at": {"x": 1}},
        {"fee": 3, "n": None, "ok": None, "mixed": "3,5", "list": None, "tags": [], "at": None},
    ]
    frame, _ = raw_rows(json.dumps(rows).encode())
    assert [str(frame[name].dtype) for name in ("fee", "n", "ok", "at.x")] == ["float64", "Int64", "boolean", "Int64"]
    assert values(frame[["n", "mixed", "list"]]) == {
        "n": [2**53 + 1, None],
        "mixed": [2.125, "3,5"],
        "list": [[1, 2.5], None],
    }
    assert frame["tags"][0] == '["a"]'


def test_a_null_object_alone_still_has_the_fields_that_are_expected():
    assert values(raw_rows(b'[{"at": null}]', expected=["at.x"])[0]) == {"at.x": [None]}


def test_json_lines_keep_a_field_that_a_whole_batch_omits(monkeypatch):
    monkeypatch.setattr(records, "_LINES", 2)
    lines = b'{"a": 1}\n{"a": 2}\n{"a": 3, "b": 1}\n{"a": 4}\n{"a": 5}\n'
    chunks = records.read_json(io.StringIO(lines.decode()), records.Reading())
    assert [list(chunk) for chunk in chunks] == [["a", "b"]] * 3


def test_json_rows_may_be_arrays_under_a_row_of_names():
    assert values(raw_rows(b'[["a", "b"], [2.125, "x"], [3, null]]')[0]) == {"a": [2.125, 3], "b": ["x", None]}


def test_the_cells_of_a_sheet_keep_their_types():
    row = [2.125, 7, True, dt.datetime(2024, 2, 1, 10), dt.time(8, 30), dt.timedelta(hours=26), "007"]
    book = openpyxl.Workbook()
    for cells in (list("abcdefgh"), [*row, 2.125], [*row, "n/a"], [], ["Source: the bank"]):
        book.active.append(cells)
    book.save(buffer := io.BytesIO())
    frame, _ = raw_rows(buffer.getvalue())
    assert [dtype.kind for dtype in frame.dtypes[:6]] == ["f", "i", "b", "M", "O", "m"]
    assert frame.to_numpy().tolist() == [[*row, 2.125], [*row, "n/a"]]


TYPED = pa.table(
    {
        "price": pa.array([Decimal("32.218"), None], pa.decimal128(10, 3)),
        "key": pa.array([Decimal(10**20 + 1), Decimal(1)], pa.decimal128(38, 0)),
        "at": [{"x": 1.5, "in": {"name": "a"}}, None],
        "word": ["é".encode(), b"\xff\x00"],
        "took": pa.array([dt.timedelta(minutes=5), None]),
        "until": pa.array([dt.datetime(9999, 12, 31), dt.datetime(1500, 1, 1)]),
        "list": [[0.5, 1.5], [2.5, 3.5]],
    }
)


@pytest.mark.parametrize(
    "source",
    [
        parquet(TYPED, use_deprecated_int96_timestamps=True),
        TYPED.to_pandas(),
        TYPED.to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=["parquet", "frame", "frame of Arrow columns"],
)
def test_decimals_structs_lists_bytes_and_far_dates_give_their_values(source):
    found = values(raw_rows(source)[0])
    assert [list(cell) for cell in found.pop("list")] == [[0.5, 1.5], [2.5, 3.5]]
    assert found == {
        "price": [32.218, None],
        "key": [10**20 + 1, 1],
        "at.x": [1.5, None],
        "at.in.name": ["a", None],
        "word": ["é", "ff00"],
        "took": [dt.timedelta(minutes=5), None],
        "until": [dt.datetime(9999, 12, 31), dt.datetime(1500, 1, 1)],
    }


def test_parts_are_read_in_the_order_of_their_numbers_with_the_columns_of_all(tmp_path):
    for part in range(12):
        columns = {"n": [part]} if part < 11 else {"n": [11.5], "late": ["x"]}
        pq.write_table(pa.table(columns), tmp_path / f"part-{part}.parquet")
    for name in ("_SUCCESS", ".part-0.parquet.crc"):
        (tmp_path / name).touch()
    assert values(raw_rows(tmp_path)[0]) == {"n": [*range(11), 11.5], "late": [None] * 11 + ["x"]}


def test_a_partition_is_a_column_and_counts_in_the_digest(tmp_path):
    table = pd.DataFrame({"n": [1, 2, 3], "shop": ["007", "a/b", None]})
    table.to_parquet(tmp_path, partition_cols=["shop"])
    assert values(raw_rows(tmp_path)[0].sort_values("n")) == values(table)
    digests = [file_digest(tmp_path)]
    (tmp_path / "_SUCCESS").touch()
    assert file_digest(tmp_path) == digests[0]
    (tmp_path / "shop=007").rename(tmp_path / "shop=008")
    digests.append(file_digest(tmp_path))
    pq.write_table(pa.table({"n": [9]}), next((tmp_path / "shop=008").iterdir()))
    assert len({*digests, file_digest(tmp_path)}) == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.csv", b"a,b\n", "same columns.*notes.csv"),
        ("part-1.parquet", b"", "part-1.parquet is empty"),
        ("test.parquet", parquet(pa.table({"other": [1]})), "different tables"),
        ("_delta_log/0.json", b"{}", "rows that were deleted"),
    ],
    ids=range(4),
)
def test_a_folder_that_is_not_one_table_is_refused(tmp_path, name, content, message):
    pq.write_table(pa.table({"n": [1]}), tmp_path / "part-0.parquet")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        raw_rows(tmp_path)


ARFF = "@relation r\n@attribute x real % in cm\n@attribute class {a,'b c','?'} % the label\n@data\n"


@pytest.mark.parametrize(
    "rows",
    [
        "2.125,a % first\n?,'b c'% it's the second\n0,'?'",
        "2.125 a\n?   'b c'\n0\t'?'",
        "2.125,a,\n?,'b c',\n0,'?',",
        "{0 2.125} % sparse\n{0 ?,1 'b c'}\n{1 '?'}",
        "2.125,a\n?,b c\n0,'?'",
    ],
    ids=["comments", "spaces", "trailing commas", "sparse", "unquoted"],
)
def test_arff_rows_read_as_in_weka(rows):
    assert values(raw_rows((ARFF + rows).encode())[0]) == {"x": [2.125, None, 0], "class": ["a", "b c", "?"]}


def test_a_comment_of_arff_may_lack_its_sign():
    assert len(raw_rows(("% About\n$ the data, in short\n" + ARFF + "1,a").encode())[0]) == 1


def test_arff_weights_are_a_column():
    frame, notes = raw_rows((ARFF + "1,a\n2,a,{0.5}\n{0 3}, {2} % twice\n{}").encode())
    assert values(frame[["x", "instance_weight"]]) == {"x": [1, 2, 3, 0], "instance_weight": [1, 0.5, 2, 1]}
    assert "--weight instance_weight" in notes


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        ("", "2001-04-03T12:12:12", "2001-04-03 12:12:12"),
        ('"EEE, d MMM yyyy h:mm a"', "Tue, 3 Apr 2001 1:05 PM", "2001-04-03 13:05"),
        ('"EEE MMM dd HH:mm:ss zzz yyyy"', "Tue Apr 03 12:00:00 PDT 2001", "2001-04-03 19:00Z"),
        ("\"yyyy-MM-dd'T'HH:mmXXX\"", "2001-04-03T12:00+02:00", "2001-04-03 10:00Z"),
        ("dd.MM.yy", "03.04.68", "1968-04-03"),
    ],
)
def test_arff_dates_follow_their_java_pattern(pattern, cell, moment):
    frame, _ = raw_rows(f"@relation r\n@attribute at date {pattern}\n@data\n'{cell}'\n".encode())
    assert frame["at"][0] == pd.Timestamp(moment)


def test_svmlight_may_have_tabs_and_queries():
    frame, _ = raw_rows(b"# ranks\n2\tqid:7\t1:0.5\t2:1 # doc a\n0\tqid:8\t2:3\n")
    assert values(frame) == {"label": [2, 0], "qid": [7, 8], "feature_1": [0.5, 0], "feature_2": [1, 3]}
