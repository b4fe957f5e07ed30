"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from typing import IO

import pandas as pd
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from schemas.errors import InputError, listed, unknown
from schemas.limits import check_sparse_size
from schemas.settings import ReadSettings
from tasks.ingestion.layout import HEAD_ROWS, find_layout, grid_frame, tidy
from tasks.ingestion.source import Reading
from tasks.model.parsing.cells import cell_text


def read_workbook(file: IO[bytes], settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    with CalamineWorkbook.from_filelike(file) as book:
        name = _sheet(book, settings.sheet)
        others = [other for other in book.sheet_names if other != name]
        reading.say(f"workbook, sheet {name!r}" + (f", not {listed(others)} (--sheet)" if others else ""))
        sheet = book.get_sheet_by_name(name)
        check_sparse_size(sheet.height, sheet.width)
        rows = sheet.to_python(skip_empty_area=settings.skip_rows is None)
    grid = [[cell_text(cell) or "" for cell in row] for row in rows]
    layout = find_layout(grid[: HEAD_ROWS + (settings.skip_rows or 0)], settings, reading)
    if layout.header:
        reading.note_spellings(layout.names, grid[layout.top])
    yield from tidy(iter([grid_frame(grid[layout.start :], layout.names)]), layout, settings, reading)


def _sheet(book: CalamineWorkbook, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        for number, name in enumerate(names, 1):
            if wanted.casefold() == name.casefold() or (wanted == str(number) and wanted not in names):
                return name
        raise unknown("sheet", wanted, names)
    # The first sheet that holds a table: cover pages and notes have one column or a few rows.
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sizes = {}
    for name in visible:
        sheet = book.get_sheet_by_name(name)
        if sheet.width > 1 and sheet.height > 10:
            return name
        sizes[name] = sheet.width * sheet.height
    if not any(sizes.values()):
        raise InputError("The workbook is empty.")
    return max(sizes, key=sizes.__getitem__)
