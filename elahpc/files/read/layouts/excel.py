"""Excel workbooks."""

import io
import warnings
from typing import Any

from elahpc.errors import InputError, import_extra, unknown
from elahpc.files.read.number_text import Field, read_number
from elahpc.files.read.sheet import BLANKS, TRIED_LINES, Sheet, sheet_from_rows, zip_members

SUFFIXES = (".xlsx", ".xlsm")


def recognises(data: bytes) -> bool:
    return "xl/workbook.xml" in zip_members(data)


def _field(value: Any) -> Field:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value).strip(BLANKS)


def _read_page(page: Any) -> Sheet:
    page.reset_dimensions()  # many programs write them wrongly
    rows = ([_field(value) for value in row] for row in page.iter_rows(values_only=True))
    return sheet_from_rows(enumerate(rows, start=1), f"the Excel sheet {page.title!r}")


def _numeric_rows(sheet: Sheet) -> int:
    return sum(sum(bool(read_number(field)) for field in row) >= 2 for row in sheet.rows[:TRIED_LINES])


def read(data: bytes, sheet_name: str | None) -> Sheet:
    """The sheet of that name, or else the only one with more than a few rows of numbers."""
    openpyxl = import_extra("openpyxl", "excel", "Reading Excel files")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {page.title.casefold(): page for page in book.worksheets}
        if sheet_name is not None:
            if sheet_name.casefold() not in sheets:
                raise unknown("sheet", sheet_name, (page.title for page in sheets.values()))
            return _read_page(sheets[sheet_name.casefold()])
        sheets_by_name = {page.title: _read_page(page) for page in sheets.values()}
    most = max(map(_numeric_rows, sheets_by_name.values()))
    tables = [
        name
        for name, sheet in sheets_by_name.items()
        if _numeric_rows(sheet) >= min(most, max(10, most // 10))
    ]
    if len(tables) > 1 and most:
        raise InputError(f"the sheets {', '.join(map(repr, tables))} all hold numbers; name one with --sheet")
    return sheets_by_name[tables[0]]
