"""From a file's bytes to its rows of cells: delimited text and Excel sheets."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from charset_normalizer import from_bytes

from elahpc.errors import InputError, import_extra, unknown
from elahpc.files.number_text import Cell, read_number

MAX_BYTES = 300_000_000
MAX_LINES = 1_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 10_000_000

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_TRIED_LINES = 300
_NEARLY_AS_GOOD = 0.7
_BLANKS = " \t\r\n\xa0\u202f\u200b\ufeff\x1a"


class Grid(NamedTuple):
    """The rows that are not blank, without trailing empty cells, and the line on which each stands."""

    rows: list[list[Cell]]
    lines: list[int]
    form: str
    separator: str = ""


def check_size(lines: int, columns: int, size: int = 0) -> None:
    for count, limit, what in (
        (size, MAX_BYTES, "bytes"),
        (lines, MAX_LINES, "lines"),
        (columns, MAX_COLUMNS, "columns"),
        (lines * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"the file is over the limit of {limit:,} {what}")


def _grid(numbered: Iterable[tuple[int, list[Cell]]], form: str, separator: str = "") -> Grid:
    grid, width = Grid([], [], form, separator), 0
    for line, cells in numbered:
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            grid.rows.append(cells)
            grid.lines.append(line)
            width = max(width, len(cells))
            check_size(len(grid.rows), width)
    return grid


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[tuple[int, list[Cell]]]:
    if separator == " ":
        lines = (line.replace("\t", " ").lstrip() for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 1
    try:
        for cells in reader:
            yield line, [cell.strip(_BLANKS) for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} has a quote that is not closed, or is no table ({error})") from None


def _separator(lines: list[str]) -> str:
    """The first separator that leaves about as many digits in whole numbers as the best one does.

    Counting digits tells `1,5;2,5` from `1,5,2,5`, and the order keeps a space in a date from winning.
    """
    tried = [line[:20_000] for line in islice(filter(str.strip, lines), _TRIED_LINES)]
    digits = dict.fromkeys(_SEPARATORS, 0)
    for separator in _SEPARATORS:
        for line in tried:
            cells = [str(cell) for _, row in _split([line], separator) for cell in row]
            if len(cells) > 1:
                digits[separator] += sum(len(cell) for cell in cells if read_number(cell))
    digits[" "] = int(digits[" "] * _NEARLY_AS_GOOD)
    return next(mark for mark, count in digits.items() if count >= _NEARLY_AS_GOOD * max(digits.values()))


def text_grid(data: bytes) -> Grid:
    check_size(data.count(b"\n"), 1)
    readings = from_bytes(data, threshold=10, cp_isolation=["utf_8", "utf_16", "cp1252", "latin_1"])
    text = str(min(readings, key=lambda reading: reading.encoding != "utf_8" or b"\0" in data, default=""))
    if "\0" in text:
        raise InputError("this is not CSV, TSV, Excel (.xlsx), Parquet or NumPy: it holds binary data")
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*<[?!a-z]', text):
        raise InputError("this is JSON, XML or HTML; save the table as CSV")
    lines = io.StringIO(text, newline="").readlines()
    separator = _separator(lines)
    if separator != " ":  # which may pad its cells
        check_size(len(lines), 1 + text.count(separator) // max(1, len(lines)))
    grid = _grid(_split(lines, separator), f"text separated by {_SEPARATORS[separator]}", separator)
    for line, row in zip(grid.lines, grid.rows, strict=True) if '"' in text else ():
        if any(_holds_rows(str(cell), separator, len(row)) for cell in row):
            raise InputError(f"line {line} has a quote that is not closed, which swallows the lines after it")
    return grid


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    later = cell.partition("\n")[2].partition("\n")[0].split(separator)
    return len(later) >= max(2, width) and 2 * sum(bool(read_number(part.strip())) for part in later) > len(
        later
    )


def _cell(value: Any) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value).strip(_BLANKS)


def _sheet_grid(sheet: Any) -> Grid:
    sheet.reset_dimensions()  # many programs write them wrongly
    rows = ([_cell(value) for value in row] for row in sheet.iter_rows(values_only=True))
    return _grid(enumerate(rows, start=1), f"the Excel sheet {sheet.title!r}")


def _numeric_rows(grid: Grid) -> int:
    return sum(sum(bool(read_number(cell)) for cell in row) >= 2 for row in grid.rows[:_TRIED_LINES])


def excel_grid(data: bytes, sheet: str | None) -> Grid:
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
