"""From a delimited file or a sheet to rows: no row is lost, and none is invented."""

import io

import openpyxl
import pandas as pd
import pytest
from raw import raw_rows
from support import loans

from schemas.errors import InputError
from tasks.ingestion import delimited

REVIEWS = [[f"dull plot {n}", str(n), ["good", "bad"][n % 2]] for n in range(60)]


def text_of(rows, delimiter=","):
    return "".join(delimiter.join(row) + "\n" for row in rows).encode()


def reviews(changes, delimiter):
    rows = [[changes.get(n, row[0]), *row[1:]] for n, row in enumerate(REVIEWS)]
    return rows, text_of([["review", "minutes", "label"], *rows], delimiter)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, (rows, *merged) in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
@pytest.mark.parametrize(
    "changes",
    [
        {10: '"never closed'},
        {59: '"on the last line'},
        {0: '"opened here', 40: '"and here again'},
        {10: '"opened here', 40: 'a screen of 24"'},
        {10: '"opened here', 11: 'a screen of 24"'},
        {10: '"Bright" but slow', 20: 'a 24" screen'},
    ],
    ids=range(6),
)
def test_stray_quotation_marks_are_text_and_swallow_no_row(changes, delimiter):
    rows, content = reviews(changes, delimiter)
    frame, notes = raw_rows(content)
    assert frame.to_numpy().tolist() == rows
    assert "--no-quoting" in notes


def test_quoted_cells_still_hold_separators_and_line_breaks_beside_a_stray_mark():
    _, content = reviews({3: '"one, two\nthree, four, five"', 10: '"stray', 20: '"said "no" to it, twice"'}, ",")
    cells = raw_rows(content)[0]["review"]
    assert len(cells) == 60
    assert cells[[3, 10, 20]].tolist() == ["one, two\nthree, four, five", '"stray', 'said "no" to it, twice']


def test_a_cell_whose_lines_have_the_width_of_rows_but_not_their_look_stays_one_cell():
    _, content = reviews({3: '"dear sir, well, yes\nbye"'}, ",")
    assert len(raw_rows(content)[0]) == 60


def test_quoting_can_be_turned_off_or_insisted_on():
    rows, content = reviews({10: '"Bright" but slow', 20: '"whole"'}, "\t")
    assert raw_rows(content, quoting=False)[0].to_numpy().tolist() == rows
    with pytest.raises(InputError, match="Line 12 .*--no-quoting"):
        raw_rows(content, quoting=True)


def test_a_stray_mark_in_a_later_block_is_found_with_its_line(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 20_000)
    lines = [f'"a\nb",{n}\n' if n % 50 == 0 else f"word,{n}\n" for n in range(9000)]
    lines[8010] = '"stray,8010\n'
    frame, notes = raw_rows(("text,n\n" + "".join(lines)).encode())
    assert frame["n"].tolist() == [str(n) for n in range(9000)]
    assert f"from line {8010 + 2 + 161}" in notes


@pytest.mark.parametrize("scoring", [False, True])
@pytest.mark.parametrize("padding", [";;,,,,", ";;;;;;,,", ";;", ""])
def test_trailing_rows_of_separators_are_left_out(padding, scoring):
    content = reviews({}, ";")[1] + f"{padding}\n".encode() * 500
    frame, notes = raw_rows(content, scoring=scoring)
    assert frame.to_numpy().tolist() == REVIEWS
    assert "500 empty rows" in notes


def test_another_separator_that_pads_every_line_is_left_out():
    frame, _ = raw_rows(reviews({}, ";")[1].replace(b"\n", b",,,\n"))
    assert (list(frame), frame.to_numpy().tolist()) == (["review", "minutes", "label"], REVIEWS)


WRITERS = {
    "csv": lambda table: table.to_csv(index=False).encode(),
    "one column": lambda table: table["age"].to_csv(index=False).replace('""', "").encode(),
    "excel": lambda table: workbook(
        rows=[[list(table), *table.astype(object).where(table.notna(), None).values.tolist()]]
    ),
    "parquet": lambda table: table.to_parquet(),
    "json": lambda table: table.to_json(orient="records").encode(),
    "empty records": lambda table: "\n".join(row.dropna().to_json() for _, row in table.iterrows()).encode(),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_blank_row_keeps_its_place_in_scoring(form):
    table = loans(20)
    table.loc[[0, 7]] = None
    frame, _ = raw_rows(WRITERS[form](table), expected=["age"], scoring=True)
    assert pd.to_numeric(frame["age"]).astype(float).equals(table["age"].astype(float))


def test_an_empty_line_is_no_row_even_in_scoring():
    frame, notes = raw_rows(reviews({}, ",")[1].replace(b"\n", b"\r\r\n"), scoring=True)
    assert frame.to_numpy().tolist() == REVIEWS
    assert "empty rows" in notes


ANSWERS = [[str(7000 + n), ["Yes", "No"][n % 2], ["East", "West", "North"][n % 3]] for n in range(40)]
IMPORT_IDS = [f'"{{""ImportId"":""{name}""}}"' for name in ("id", "QID1", "QID2")]
FURTHER_ROWS = {
    "SurveyMonkey": [["", "Response", "Response"]],
    "Qualtrics": [["Respondent", "Do you cycle?", "Where do you live?"], IMPORT_IDS],
    "questions": [["Who answered", "Do you cycle?", "Where do you live?"]],
    "types and roles": [["d", "d", "d"], ["meta", "", "class"]],
}


@pytest.mark.parametrize("tool", FURTHER_ROWS)
def test_further_header_rows_are_no_data(tool):
    frame, notes = raw_rows(text_of([["id", "Q1", "Q2"], *FURTHER_ROWS[tool], *ANSWERS]))
    assert (list(frame), frame.to_numpy().tolist()) == (["id", "Q1", "Q2"], ANSWERS)
    assert "--header-rows" in notes


@pytest.mark.parametrize("tool", ["SurveyMonkey", "Qualtrics"])
def test_a_survey_with_one_answer_has_one_row(tool):
    frame, _ = raw_rows(text_of([["id", "Q1", "Q2"], *FURTHER_ROWS[tool], ANSWERS[0]]), scoring=True)
    assert frame.to_numpy().tolist() == ANSWERS[:1]


def test_the_rows_of_the_header_can_be_stated():
    content = text_of([["id", "Q1", "Q2"], *FURTHER_ROWS["questions"], *ANSWERS])
    assert [len(raw_rows(content, header_rows=rows)[0]) for rows in (1, 2, 3)] == [41, 40, 39]


def test_a_column_can_be_asked_for_by_its_question():
    content = text_of([["id", "Q1", "Q2"], *FURTHER_ROWS["Qualtrics"], *ANSWERS])
    assert list(raw_rows(content, expected=["do you cycle?"])[0]) == ["id", "Do you cycle?", "Q2"]


@pytest.mark.parametrize("title", [[], [["Autumn survey"], []]])
def test_the_columns_of_a_grid_are_named_by_question_and_choice(title):
    header = [["Respondent", "Own", "", "", "", "", "Gender"], ["", "Bike", "Car", "Van", "Boat", "Bus", "Response"]]
    rows = [[str(n), "Bike" * (n % 2), "Car", "", "Boat", "Bus", "FM"[n % 2]] for n in range(30)]
    frame, _ = raw_rows(text_of([*title, *header, *rows]))
    assert list(frame) == ["Respondent", *(f"Own - {choice}" for choice in header[1][1:6]), "Gender"]
    assert frame.to_numpy().tolist() == rows


@pytest.mark.parametrize(
    "first", [["7", "Maybe", "South"], ["", "Maybe", "South"], ["lost", "Yes", "South"], ["<1.8", "", ""]]
)
def test_an_unusual_first_row_is_still_data(first):
    assert len(raw_rows(text_of([["id", "Q1", "Q2"], first, *ANSWERS]))[0]) == 41


@pytest.mark.parametrize("line", ['{n}.5   8   30{n}.0\t"model {n}"', "{n}.5\t8{tabs}30{n}.0\tmodel"])
def test_columns_lined_up_with_spaces_and_tabs_are_split_at_both(line):
    content = "".join(line.format(n=n, tabs="\t" * (1 + (n == 7))) + "\n" for n in range(20))
    frame, _ = raw_rows(content.encode())
    assert frame.shape == (20, 4)
    assert frame["column_3"].tolist() == [f"30{n}.0" for n in range(20)]


@pytest.mark.parametrize(
    "preamble",
    [
        [["Notes", "above", ""], ["go", "", "on"]],
        [["Filters", "none"], [], []],
        [["Station", "725300"], ["Height", "205"]],
    ],
    ids=range(3),
)
def test_a_preamble_nearly_as_wide_as_the_table_is_left_out(preamble):
    frame, _ = raw_rows(text_of([*preamble, ["review", "minutes", "label"], *REVIEWS]), expected=["label"])
    assert frame.to_numpy().tolist() == REVIEWS


def test_the_names_of_rows_need_no_header_cell():
    frame, _ = raw_rows(text_of([["minutes", "label"], *REVIEWS], "\t"))
    assert (list(frame)[1:], frame.to_numpy().tolist()) == (["minutes", "label"], REVIEWS)


def test_spaces_inside_the_cells_of_a_tabbed_file_split_nothing():
    content = "".join(f"2024-01-{n + 1:02} 10:00\t1 234\tgood film\n" for n in range(20))
    assert raw_rows(content.encode())[0].shape == (20, 3)


def test_a_merged_cell_counts_on_each_row_that_it_spans():
    rows = [[], [None, "Trial of 2024"], [None, "site", "dose"], *([None, f"s{n // 5}", n] for n in range(15))]
    content = workbook(trial=(rows, "B2:C2", "B4:B8", "B9:B13", "B14:B18"))
    frame, notes = raw_rows(content)
    assert frame["site"].tolist() == [f"s{n // 5}" for n in range(15)]
    assert "3 merged cells" in notes
    assert raw_rows(content, skip_rows=2)[0]["site"].equals(frame["site"])
    assert raw_rows(content, fill_merged=False)[0]["site"].count() == 3


def test_a_column_outside_the_group_titles_takes_its_name_from_their_row():
    rows = [
        ["id", "Scores", "", "", "passed"],
        ["", "maths", "art", "music", ""],
        *([n, 1, 2, 3, "y"] for n in range(12)),
    ]
    assert list(raw_rows(workbook(marks=[rows]))[0]) == [
        "id",
        "Scores - maths",
        "Scores - art",
        "Scores - music",
        "passed",
    ]


def test_the_sheet_that_holds_the_expected_columns_is_read():
    dictionary = [["Variable", "Meaning"], *([f"m{n}", "a measure"] for n in range(12)), ["Churn", "left"]]
    content = workbook(Dictionary=[dictionary], Data=[[["m0", "m1", "Churn"], [1, 2, "no"], [3, 4, "yes"]]])
    assert list(raw_rows(content)[0]) == ["Variable", "Meaning"]
    for expected in (["churn"], ["m0", "m1", "absent"]):
        frame, notes = raw_rows(content, expected=expected)
        assert len(frame) == 2 and "sheet 'Data', not 'Dictionary' (--sheet)" in notes


def test_a_sheet_past_the_limit_is_refused_with_the_limit():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active.cell(200_000, 600).value = "far"
    book.save(buffer := io.BytesIO())
    with pytest.raises(InputError, match="120,000,000 cells; the limit is 100,000,000"):
        raw_rows(buffer.getvalue())
