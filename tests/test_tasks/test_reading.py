import gzip
import json
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from support import codes, loans, read

import foldwise
from schemas.errors import InputError
from tasks.ingestion import delimited


@pytest.fixture
def clean():
    table = loans(60)
    return table.assign(
        balance=(table["income"] * 1234.5).round(2), opened=pd.date_range("2024-01-01", periods=60, freq="D")
    )


def written(folder, content, name="t.csv", encoding="utf-8"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return folder / name


def column(folder, *cells, **options):
    table = read(written(folder, "n;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells))), **options)
    return table.columns["x"].kind, [None if pd.isna(value) else value for value in table.frame["x"]]


def grouped(table, group, mark):
    return table.assign(balance=[f"{value:,.2f}".translate({44: group, 46: mark}) for value in table["balance"]])


FORMS = {
    "semicolons": lambda t: t.to_csv(index=False, sep=";"),
    "tabs": lambda t: t.to_csv(index=False, sep="\t"),
    "bars": lambda t: t.to_csv(index=False, sep="|"),
    "decimal commas": lambda t: t.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": lambda t: t.to_csv(index=False, decimal=","),
    "thousands": lambda t: grouped(t, ",", ".").to_csv(index=False),
    "thousands with points": lambda t: grouped(t, ".", ",").to_csv(index=False, sep=";", decimal=","),
    "thousands with spaces": lambda t: grouped(t, "\xa0", ",").to_csv(index=False, sep=";", decimal=","),
    "currency": lambda t: t.assign(balance=[f"${value:,.2f}" for value in t["balance"]]).to_csv(index=False),
    "cp1252": lambda t: t.to_csv(index=False).encode("cp1252"),
    "utf-16": lambda t: t.to_csv(index=False, sep="\t").encode("utf-16"),
    "bom and crlf": lambda t: t.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "cr": lambda t: t.to_csv(index=False, lineterminator="\r"),
    "sep line": lambda t: "sep=;\n" + t.to_csv(index=False, sep=";"),
    "spaces": lambda t: t.to_csv(index=False).replace(",", " , "),
    "day first": lambda t: t.to_csv(index=False, date_format="%d/%m/%Y"),
    "month first": lambda t: t.to_csv(index=False, date_format="%m/%d/%y"),
    "month names": lambda t: t.to_csv(index=False, date_format="%d %b %Y"),
    "gzip": lambda t: gzip.compress(t.to_csv(index=False).encode()),
    "units": lambda t: t.to_csv(index=False).replace("\n", "\nk€,years,-,,,(EUR),\n", 1),
    "dashes for units": lambda t: t.to_csv(index=False).replace("\n", "\n-,-,-,,,-,\n", 1),
    "zero padding": lambda t: t.to_csv(index=False).replace("good", "good\0\0"),
    "stray full stop": lambda t: t.to_csv(index=False).replace("good", "good.", 1),
    "row numbers": lambda t: t.to_csv(),
    "joined files": lambda t: t[:30].to_csv(index=False) + t[30:].to_csv(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_resaved_file_gives_the_clean_table(tmp_path, clean, form):
    pd.testing.assert_frame_equal(read(written(tmp_path, FORMS[form](clean))).frame, read(clean).frame)


def test_titles_notes_and_padding_are_left_out_and_said(tmp_path, clean):
    lines = [f"{line}," for line in clean.to_csv(index=False).splitlines()]
    text = "\n".join(
        ["Loans report, 2024", "", *lines[:9], ",,,,,,,", "", *lines[9:], "Total,1,2,,,3,,", "", "Source: the bank"]
    )
    table = read(written(tmp_path, text))
    pd.testing.assert_frame_equal(table.frame, read(clean).frame)
    said = " ".join(table.reading.notes)
    assert all(words in said for words in ("Loans report", "Source: the bank", "2 empty rows", "nameless column"))


def test_a_sparse_last_row_is_data_and_no_note(tmp_path):
    text = "name,a,b,c\n" + "".join(f"n{i},1,2,{i}\n" for i in range(9)) + "n9,,,\n"
    assert len(read(written(tmp_path, text)).frame) == 10


def test_a_workbook_with_a_title_and_a_cover_sheet_gives_the_clean_table(tmp_path, clean):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["made in 2024"]}).to_excel(book, sheet_name="cover", index=False)
        clean.to_excel(book, sheet_name="loans", index=False, startrow=2, startcol=1)
        book.sheets["loans"]["B1"] = "Loans"
        clean[:20].to_excel(book, sheet_name="few", index=False)
    pd.testing.assert_frame_equal(read(path).frame, read(clean).frame)
    assert len(read(path, sheet="FEW").frame) == len(read(path, sheet=3).frame) == 20
    with pytest.raises(InputError, match="Did you mean 'loans'"):
        read(path, sheet="lons")


@pytest.mark.parametrize(
    "options",
    [
        {"orient": "records"},
        {"orient": "records", "lines": True},
        {"orient": "split"},
        {"orient": "columns"},
        {"orient": "index"},
        {"orient": "records", "indent": 2},
    ],
)
def test_each_shape_of_json_gives_the_clean_table(tmp_path, clean, options):
    path = written(tmp_path, clean.to_json(date_format="iso", **options), "t.json")
    pd.testing.assert_frame_equal(read(path).frame, read(clean).frame)


def test_nested_json_becomes_dotted_columns(tmp_path):
    path = written(tmp_path, json.dumps({"count": 2, "rows": [{"a": {"b": 1}}, {"a": {"b": 2}}]}))
    assert read(path).frame.to_dict("list") == {"a.b": [1, 2]}


def test_a_zip_must_hold_one_table(tmp_path, clean):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", clean.to_csv(index=False))
        archive.writestr("README.txt", "hello")
    assert len(read(path).frame) == 60
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "x\n1\n")
    with pytest.raises(InputError, match="one table"):
        read(path)


def test_arff_takes_sparse_rows_strings_and_dates(tmp_path):
    text = """% a comment
@RELATION r
@attribute 'the size' REAL
@attribute kind {'a b',c}
@attribute note string
@attribute day DATE "M/d/yyyy"
@data
1.5,c,'it\\'s, fine',1/02/2001
?,?,?,?
{2 x,3 3/04/2002}
"""
    frame = read(written(tmp_path, text)).frame
    assert frame.iloc[0].tolist() == [1.5, "c", "it's, fine", pd.Timestamp("2001-01-02")]
    assert frame.iloc[1].isna().all()
    assert frame.iloc[2].tolist() == [0, "a b", "x", pd.Timestamp("2002-03-04")]


def test_svmlight_fills_omitted_cells_with_zero(tmp_path):
    frame = read(written(tmp_path, "+1 1:0.5 3:2 \n-1 2:7\n", "t")).frame
    assert frame.to_dict("list") == {"label": [1, -1], "feature_1": [0.5, 0], "feature_2": [0, 7], "feature_3": [2, 0]}


def test_a_query_is_read_and_never_committed(tmp_path):
    with closing(sqlite3.connect(tmp_path / "d.db")) as connection:
        loans(30).to_sql("loans", connection, index=False)
    url = f"sqlite:///{tmp_path}/d.db"
    with pytest.raises(InputError):
        read(url, query="delete from loans")
    pd.testing.assert_frame_equal(
        read(url, query="select * from loans where city like '%'").frame, read(loans(30)).frame
    )


def test_without_a_header_the_first_row_is_data(tmp_path):
    path = written(tmp_path, loans(40).to_csv(index=False, header=False))
    assert read(path).frame.shape == (40, 5)
    assert list(read(path).frame) == [f"column_{n}" for n in range(1, 6)]
    assert foldwise.check(path, "status").columns[-1].name == "status"
    assert len(read(path, header=True).frame) == 39


def test_blank_spellings_among_numbers_are_missing(tmp_path):
    assert column(tmp_path, "1.5", "?", "NA", " ", "2") == ("numeric", [1.5, None, None, None, 2])
    assert column(tmp_path, "1", "-999", "2", missing="-999") == ("numeric", [1, None, 2])


def test_none_and_na_stay_levels(tmp_path):
    assert column(tmp_path, "None", "attached", "unknown")[1] == ["None", "attached", "unknown"]
    table = read(written(tmp_path, "size,country,thal\n1,NA,fixed\nNA,DE,NA\n3,FR,normal\n4,FR,normal\n"))
    assert table.frame["country"].tolist() == ["NA", "DE", "FR", "FR"]
    assert table.frame["thal"].isna().tolist() == [False, True, False, False]


def test_spellings_of_a_word_merge_but_codes_stay_apart(tmp_path):
    assert column(tmp_path, "Yes", "yes ", "YES", "Yes", "no", "NO", "no")[1] == ["Yes"] * 4 + ["no"] * 3
    assert codes(read(tmp_path / "t.csv").findings) == ["merged_levels"]
    assert column(tmp_path, "a", "A", "Aa", "AA")[1] == ["a", "A", "Aa", "AA"]


def test_a_capital_inside_a_short_word_parts_two_levels_only_where_both_are_common(tmp_path):
    assert column(tmp_path, *["hid", "hId"] * 3)[1] == ["hid", "hId"] * 3
    assert column(tmp_path, *["yes"] * 5, "yEs")[1] == ["yes"] * 6


@pytest.mark.parametrize("cells", [["007", "120", "010"], ["9007199254740993", "9007199254740992", "1"]])
def test_leading_zeros_and_long_integers_are_not_altered(tmp_path, cells):
    assert column(tmp_path, *cells) == ("categorical", cells)


def test_the_order_of_dates_comes_from_the_whole_column(tmp_path):
    assert column(tmp_path, *["01/02/2024"] * 500, "13/02/2024")[1][0] == pd.Timestamp("2024-02-01")
    with pytest.raises(InputError, match="'x' has ambiguous dates.*--date-order"):
        column(tmp_path, "01/02/2024", "03/04/2024")
    assert column(tmp_path, "01/02/2024", "03/04/2024", date_order="mdy")[1][0] == pd.Timestamp("2024-01-02")


def test_a_mark_that_could_be_either_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="ambiguous numbers.*--decimal"):
        column(tmp_path, "1,234", "12,500")
    assert column(tmp_path, "1,234", "12,500", decimal=",")[1] == [1.234, 12.5]


def test_one_typo_leaves_the_column_numeric_and_is_reported(tmp_path):
    table = loans(50).astype({"income": object})
    table.loc[16, "income"] = "4o.5"
    result = foldwise.check(written(tmp_path, table.to_csv(index=False)))
    assert (result.columns[0].type, result.columns[0].missing) == ("numeric", 1)
    assert "row 17: '4o.5'" in result.findings[0].message


def test_repeated_and_odd_names_are_kept(tmp_path):
    table = read(written(tmp_path, 'a,a,"é [%]","two\nlines","say ""x""",a\n1,2,3,4,5,6\n7,8,9,1,2,3\n'))
    assert list(table.frame) == ["a", "a.1", "é [%]", "two\nlines", 'say "x"', "a.2"]


def test_the_target_is_found_in_any_case_or_the_nearest_is_offered():
    assert foldwise.check(loans(), "STATUS").task == "binary"
    with pytest.raises(foldwise.InputError, match="Did you mean 'status'"):
        foldwise.check(loans(), "stauts")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "Line 4 has 3 fields"),
        ('a,b\n1,2\n3,"open\nand cut short\n', "Line 3 .*quotation mark.*--no-quoting"),
        (np.random.default_rng(0).bytes(4000), "binary"),
        ("<html><table><tr><td>1,2</td></tr></table></html>", "HTML or XML"),
        (b"PAR1 and then nothing", "damaged"),
        ('[{"a": 1},\n{"a": }]', "Line 2 is not valid JSON"),
        (",".join(f"c{n}" for n in range(20_001)) + "\n" + "1," * 20_000 + "1\n", "limit is 20,000"),
        ("a,b\n1," + "x" * 1_000_001 + "\n", "limit"),
        ("1 999999999:1\n", "limit is 20,000"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(written(tmp_path, content))


def test_an_archive_that_unpacks_too_far_is_refused(tmp_path):
    with pytest.raises(InputError, match="unpacks to more than 256 MB"):
        read(written(tmp_path, gzip.compress(b"1,2\n" * 2_500_000) * 30))


def test_blocks_do_not_change_the_table(tmp_path, monkeypatch):
    table = loans(3000).assign(city=lambda t: t["city"] + ',\n"x"')
    path = written(tmp_path, table.to_csv(index=False) + "\nSource: the bank\n")
    monkeypatch.setattr(delimited, "_BLOCK", 20_000)
    pd.testing.assert_frame_equal(read(path).frame, read(table).frame)


def test_text_beyond_ascii_is_found_deep_in_a_file(tmp_path):
    assert column(tmp_path, *["plain"] * 30_000, "Zürich")[1][-1] == "Zürich"
