"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from schemas.errors import InputError, counted, listed, unknown
from schemas.limits import MAX_SHEET_CELLS, check_width
from schemas.settings import ReadSettings
from tasks.ingestion.filler import without_filler
from tasks.ingestion.headers import Row, count_expected
from tasks.ingestion.layout import HEAD_ROWS, find_layout
from tasks.ingestion.source import Reading
from tasks.model.parsing.cells import cell_text

_LONGEST_WHOLE = 1e15  # a spreadsheet keeps 15 digits


def read_workbook(file: IO[bytes], settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    try:
        with CalamineWorkbook.from_filelike(file) as book:
            sheet = _named_sheet(book, settings.sheet) if settings.sheet else _likeliest_sheet(book, settings, reading)
            others = [name for name in book.sheet_names if name != sheet.name]
    except CalamineError as error:
        if asked := re.search(r"Cell limit exceeded \((\d+)", str(error)):
            raise InputError(
                f"A sheet spans {int(asked[1]):,} cells; the limit is {MAX_SHEET_CELLS:,}. "
                "Clear any stray cells far from the table, or save it as CSV or Parquet."
            ) from None
        raise
    reading.say(f"workbook, sheet {sheet.name!r}" + (f", not {listed(others)} (--sheet)" if others else ""))
    check_width(sheet.width)
    rows = _rows(sheet, settings, reading)
    head = _head(rows, settings)
    layout = find_layout(head, settings, reading)
    if layout.header:
        reading.note_spellings(layout.names, head[layout.top])
    body = pd.DataFrame(rows[layout.start :], columns=layout.names, dtype=object)
    for chunk in without_filler(iter([body]), layout, settings, reading):
        yield pd.DataFrame([list(map(_value, row)) for row in chunk.to_numpy()], columns=layout.names, dtype=object)


def _value(cell: Any) -> Any:
    """A sheet stores whole numbers as floats too."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _LONGEST_WHOLE:
        return int(cell)
    return None if cell == "" else cell


def _rows(sheet: CalamineSheet, settings: ReadSettings, reading: Reading, most: int | None = None) -> list[list[Any]]:
    trimmed = settings.skip_rows is None
    rows = sheet.to_python(skip_empty_area=trimmed, nrows=most)
    top, left = sheet.start if trimmed and sheet.start else (0, 0)
    try:
        merged = [] if settings.fill_merged is False else sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        merged = []
    filled = 0
    # Only downwards: a cell merged across columns is a title or a note.
    for (first, column), (last, _) in merged:
        first, last, column = first - top, last - top, column - left
        if 0 <= first < min(last, len(rows)) and 0 <= column < len(rows[first]) and rows[first][column] != "":
            for row in rows[first + 1 : last + 1]:
                row[column] = rows[first][column]
            filled += 1
    if filled:
        reading.say(f"filled {counted(filled, 'merged cell')} down each row that it spans (--no-fill-merged)")
    return rows


def _head(rows: list[list[Any]], settings: ReadSettings) -> list[Row]:
    return [[cell_text(cell) or "" for cell in row] for row in rows[: HEAD_ROWS + (settings.skip_rows or 0)]]


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _named_sheet(book: CalamineWorkbook, wanted: str) -> CalamineSheet:
    names = book.sheet_names
    for number, name in enumerate(names, 1):
        if wanted.casefold() == name.casefold() or (wanted == str(number) and wanted not in names):
            return _load(book, name)
    raise unknown("sheet", wanted, names)


def _likeliest_sheet(book: CalamineWorkbook, settings: ReadSettings, reading: Reading) -> CalamineSheet:
    """The sheet whose header has most of the expected names; among equals, the first that holds a table."""
    best: tuple[tuple[int, bool, int], CalamineSheet] | None = None
    for about in book.sheets_metadata:
        if about.visible != SheetVisibleEnum.Visible or about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = _load(book, about.name)
        if not sheet.height:
            continue
        found = count_expected(_names(sheet, settings, reading), reading.expected) if reading.expected else 0
        # Cover pages and notes have one column or a few rows.
        is_table = sheet.width > 1 and sheet.height > 10
        if is_table and found == len(reading.expected):
            return sheet
        rank = (found, is_table, 0 if is_table else sheet.width * sheet.height)
        if best is None or rank > best[0]:
            best = rank, sheet
    if best is None:
        raise InputError("The workbook is empty.")
    return best[1]


def _names(sheet: CalamineSheet, settings: ReadSettings, reading: Reading) -> list[str]:
    trial = replace(reading, positional=(), notes=[])
    try:
        rows = _rows(sheet, settings, trial, HEAD_ROWS + (settings.skip_rows or 0))
        return find_layout(_head(rows, settings), settings, trial).names
    except InputError:
        return []
