"""A user's table, from any of the formats that people keep one in."""

import gzip
import io
import os
import re
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from elahpc.errors import InputError, import_extra
from elahpc.files.cell_grid import MAX_BYTES, Grid, check_size, excel_grid, text_grid
from elahpc.files.number_text import MARKS, NO_VALUE, Cell, Number, marks_shown, read_number
from elahpc.files.table_layout import find_table, spelled

STANDARD_INPUT = "-"
SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".tab",
    ".gz",
    ".xlsx",
    ".xlsm",
    ".parquet",
    ".pq",
    ".npy",
    ".npz",
)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    numbers: np.ndarray
    """NaN where a cell holds no number."""
    cells: Sequence[Cell]
    named: bool = True
    doubt: str = ""
    """Why its numbers cannot be trusted. That is an error only if the column is used."""

    def text(self, row: int) -> str:
        cell = self.cells[row]
        return spelled(cell if isinstance(cell, str) else float(cell))

    def words(self) -> dict[int, str]:
        """By row, the text that is neither a number nor a usual sign for a missing one."""
        return self._words

    @cached_property
    def _words(self) -> dict[int, str]:
        texts = {row: self.text(row) for row in np.flatnonzero(np.isnan(self.numbers)).tolist()}
        return {row: text for row, text in texts.items() if text and not NO_VALUE.fullmatch(text)}

    @cached_property
    def is_text(self) -> bool:
        return len(self.words()) > int(np.count_nonzero(~np.isnan(self.numbers)))


@dataclass(frozen=True, eq=False)
class UserTable:
    columns: list[Column]
    lines: np.ndarray
    """Where each row stands in the file, counted from 1."""
    form: str
    remarks: list[str] = field(default_factory=list)


def read_table(
    source: str | os.PathLike[str], *, sheet: str | None = None, decimal: str | None = None
) -> UserTable:
    """Read CSV, TSV, Excel, Parquet or NumPy data, gzipped or not, by its content. "-" is standard input."""
    if decimal not in (None, *MARKS):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    data = _bytes_of(source)
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        check_size(0, 0, len(data))
        content = _content(data, sheet)
    except InputError:
        raise
    except Exception as error:  # each format's library has errors of its own for a damaged file
        raise InputError(f"the file is damaged, or of a kind that is not read: {error}") from None
    return _from_grid(content, decimal) if isinstance(content, Grid) else content


def _bytes_of(source: str | os.PathLike[str]) -> bytes:
    if source == STANDARD_INPUT:
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        check_size(0, 0, Path(source).stat().st_size)
        with open(source, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None


def _content(data: bytes, sheet: str | None) -> Grid | UserTable:
    if data.startswith(b"PK\x03\x04"):
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        check_size(0, 0, sum(member.file_size for member in members))
        if all(member.filename.endswith(".npy") for member in members):
            return _from_arrays(dict(np.load(io.BytesIO(data), allow_pickle=False)))
        if any(member.filename == "xl/workbook.xml" for member in members):
            return excel_grid(data, sheet)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(
            "this is a zip archive, or a spreadsheet such as .xls or .ods; save it as .xlsx or CSV"
        )
    if data.startswith(b"\x93NUMPY"):
        return _from_arrays({"": np.load(io.BytesIO(data), allow_pickle=False)})
    if data.startswith(b"PAR1"):
        file = import_extra("pyarrow.parquet", "parquet", "Reading Parquet").ParquetFile(io.BytesIO(data))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
        return from_frame(frame.reset_index(drop=not any(frame.index.names)), "Parquet")
    return text_grid(data)


def _from_arrays(arrays: dict[str, np.ndarray]) -> UserTable:
    """The arrays that have as many rows as the longest, side by side. X of shape (rows, 2) is X1 and X2."""
    rows = max((len(array) for array in arrays.values() if array.ndim in (1, 2)), default=0)
    if not rows:
        raise InputError("found no array of the shape (rows, columns)")
    used = {key: array for key, array in arrays.items() if array.ndim in (1, 2) and len(array) == rows}
    check_size(rows, sum(array[0].size for array in used.values()))
    parts = []
    for key, array in used.items():
        part = pd.DataFrame(array.astype(array.dtype.newbyteorder("=")))
        if re.fullmatch(r"arr_\d+", key):  # saved without names
            key = ("y" if part.shape[1] == 1 else "x") if len(used) == 2 else ""
        if not array.dtype.names:
            several = part.shape[1] > 1
            part.columns = [f"{key}{place + 1 if key and several else ''}" for place in range(part.shape[1])]
        parts.append(part)
    table = from_frame(pd.concat(parts, axis=1), "NumPy arrays")
    if others := [key for key in arrays if key not in used]:
        table.remarks.append(f"Skipped, for not having {rows:,} rows: {', '.join(others)}.")
    return table


def from_frame(frame: pd.DataFrame, form: str = "a DataFrame") -> UserTable:
    lines, columns = np.arange(1, len(frame) + 1), []
    if not len(frame):
        raise InputError("the table has no rows")
    headings = [str(name) for name in frame.columns]
    for name, heading, (_, series) in zip(_names(headings), headings, frame.items(), strict=True):
        if series.dtype.kind in "iuf":
            numbers = series.to_numpy(dtype=np.float64, na_value=np.nan)
            columns.append(Column(name, numbers, numbers, bool(heading)))  # type: ignore[arg-type]
        else:
            cells = [
                "" if gap else str(cell).strip() for cell, gap in zip(series, series.isna(), strict=True)
            ]
            columns.append(_column(name, bool(heading), cells, list(map(read_number, cells)), lines, "."))
    return UserTable(columns, lines, form)


def _names(headings: list[str]) -> list[str]:
    """A column without a heading is named by its place, and so is the second one with the same heading."""
    names: list[str] = []
    for place, heading in enumerate(headings, start=1):
        name = " ".join(heading.split()) or f"column {place}"
        names.append(f"{name} (column {place})" if name in names else name)
    return names


def _from_grid(grid: Grid, decimal: str | None) -> UserTable:
    layout = find_table(grid)
    lines, cells = np.array(layout.lines), list(zip(*layout.rows, strict=True))
    shown = {mark for column in cells for mark, _ in marks_shown(list(map(read_number, column[:1000])))}
    usual = shown.pop() if len(shown) == 1 else "." if grid.separator == "," else None
    columns = [
        _column(name, bool(heading), column, list(map(read_number, column)), lines, usual, decimal)
        for name, heading, column in zip(_names(layout.names), layout.names, cells, strict=True)
        if heading or any(cell != "" for cell in column)
    ]
    commas = " with decimal commas" if (decimal or usual) == "," else ""
    return UserTable(
        columns, lines, grid.form + commas + ("" if layout.has_header else ", no header"), layout.remarks
    )


def _column(
    name: str,
    named: bool,
    cells: Sequence[Cell],
    numbers: list[Number | None],
    lines: np.ndarray,
    usual: str | None,
    decimal: str | None = None,
) -> Column:
    """The decimal mark is the user's, or else the one that the column shows, or else the file's `usual`."""

    def at(place: int) -> str:
        return f"{cells[place]!r} on line {lines[place]}"

    shown, doubt = dict(marks_shown(numbers)), ""
    mark = decimal or (next(iter(shown)) if len(shown) == 1 else usual)
    if mark is None or (len(shown) == 2 and not decimal):
        twofold = (place for place, n in enumerate(numbers) if n and None not in n[:2] and n.point != n.comma)
        place = next(twofold, None)
        if place is not None and (shown or "," in str(cells[place])):
            doubt = f"{at(place)} can be read in two ways; give --decimal . or --decimal ,"
    elif other := set(shown) - {mark}:
        doubt = f"{at(shown[other.pop()])} does not have the decimal mark {mark!r}"
    units = {number.unit: place for place, number in enumerate(numbers) if number}
    if len(units) > 1 and not any(set(units) == {"", sign} for sign in "$€£¥"):
        doubt = f"{' and '.join(map(at, list(units.values())[:2]))} differ in their unit; convert them to one"
    side = MARKS.index(mark or ".")
    values = [np.nan if not n else n[1 - side] if n[side] is None else n[side] for n in numbers]
    return Column(name, np.array(values, dtype=np.float64), cells, named, doubt)
