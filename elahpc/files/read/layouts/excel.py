"""Excel workbooks."""

import io
import warnings
from typing import Any

from elahpc.errors import InputError, import_extra, unknown
from elahpc.files.read.number_text import Cell, read_number
from elahpc.files.read.sheet import BLANKS, TRIED_LINES, Grid, sheet_from_rows, zip_members

SUFFIXES = (".xlsx", ".xlsm")


def recognises(data: bytes) -> bool:
    return "xl/workbook.xml" in zip_members(data)


def _cell(value: Any) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value).strip(BLANKS)


def _sheet_grid(sheet: Any) -> Grid:
    sheet.reset_dimensions()  # many programs write them wrongly
    rows = ([_cell(value) for value in row] for row in sheet.iter_rows(values_only=True))
    return sheet_from_rows(enumerate(rows, start=1), f"the Excel sheet {sheet.title!r}")


def _numeric_rows(grid: Grid) -> int:
    return sum(sum(bool(read_number(cell)) for cell in row) >= 2 for row in grid.rows[:TRIED_LINES])


def read(data: bytes, sheet: str | None) -> Grid:
    """The sheet of that name, or else the only one with more than a few rows of numbers."""
    openpyxl = import_extra("openpyxl", "excel", "Reading Excel files")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {page.title.casefold(): page for page in book.worksheets}
        if sheet is not None:
            if sheet.casefold() not in sheets:
                raise unknown("sheet", sheet, (page.title for page in sheets.values()))
            return _sheet_grid(sheets[sheet.casefold()])
        grids = {page.title: _sheet_grid(page) for page in sheets.values()}
    most = max(map(_numeric_rows, grids.values()))
    tables = [name for name, grid in grids.items() if _numeric_rows(grid) >= min(most, max(10, most // 10))]
    if len(tables) > 1 and most:
        raise InputError(f"the sheets {', '.join(map(repr, tables))} all hold numbers; name one with --sheet")
    return grids[tables[0]]
