"""A user's table as named columns of numbers, made from a `Sheet` or a DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.files.read.header import find_table, lines_in_words, spelled
from elahpc.files.read.number_text import MARKS, NO_VALUE, Field, marks_shown, read_number
from elahpc.files.read.sheet import Sheet


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    numbers: np.ndarray
    """NaN where a field holds no number."""
    fields: Sequence[Field]
    named: bool = True
    doubt: str = ""
    """Why its numbers cannot be trusted. That is an error only if the column is used."""

    def text(self, row: int) -> str:
        field = self.fields[row]
        return spelled(field if isinstance(field, str) else float(field))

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
class Roles:
    """What a known layout says of its columns. The user's options go before it."""

    tool: str
    variables: list[Column]
    results: list[Column]
    """If there are several, the user chooses, unless they are the `objectives` of one problem."""
    objectives: bool = False
    constraints: Sequence[Column] = ()
    """Feasible where at most 0."""
    parameters: bool = False
    """Whether a variable with text is categorical, and one with empty cells conditional."""
    maximized: bool = False
    runs: Sequence[tuple[str, np.ndarray]] = ()
    """The name and the rows of each run, which is a sample of its own."""
    evaluations: Column | None = None
    """A log's count of calls, which shows whether it holds them all."""
    hints: Sequence[str] = ()
    without_variables: str = ""
    """What to do if the file names no variables."""


@dataclass(frozen=True, eq=False)
class UserTable:
    columns: list[Column]
    lines: np.ndarray
    """Where each row stands in the file, counted from 1."""
    form: str
    remarks: list[str]
    header_lines: Sequence[int] = ()
    """Where the header stands again."""
    shifted: Sequence[int] = ()
    """The rows that have lost or gained a field."""
    roles: Roles | None = None


def without_shifted_rows(table: UserTable) -> UserTable:
    """Such rows are emptied, and so count as failed runs."""
    if not table.shifted:
        return table
    columns = []
    for column in table.columns:
        numbers, fields = column.numbers.copy(), list(column.fields)
        for row in table.shifted:
            numbers[row], fields[row] = np.nan, ""
        columns.append(replace(column, numbers=numbers, fields=fields))
    where = lines_in_words([table.lines[row] for row in table.shifted])
    remarks = [*table.remarks, f"A field too few or too many, so left out: {where}."]
    return replace(table, columns=columns, remarks=remarks, shifted=())


def from_frame(frame: pd.DataFrame, form: str = "a DataFrame") -> UserTable:
    lines, columns = np.arange(1, len(frame) + 1), []
    if not len(frame):
        raise InputError("the table has no rows")
    headings = [
        "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]
    for name, heading, (_, series) in zip(_names(headings), headings, frame.items(), strict=True):
        if series.dtype.kind in "iuf":
            numbers = series.to_numpy(dtype=np.float64, na_value=np.nan)
            columns.append(Column(name, numbers, numbers, bool(heading)))  # type: ignore[arg-type]
        else:
            fields = [
                "" if gap else str(field).strip() for field, gap in zip(series, series.isna(), strict=True)
            ]
            columns.append(column_of(name, fields, lines, named=bool(heading)))
    return UserTable(columns, lines, form, [])


def _names(headings: list[str]) -> list[str]:
    """A column without a heading is named by its number, and so is the second one with the same heading."""
    names: list[str] = []
    for index, heading in enumerate(headings, start=1):
        name = " ".join(heading.split()) or f"column {index}"
        names.append(f"{name} (column {index})" if name in names else name)
    return names


def _as_one_column(sheet: Sheet) -> Sheet:
    """A lone column with decimal commas has been cut in two at them."""
    if any(len(row) > 2 or any("," in spelled(field) for field in row) for row in sheet.rows):
        return sheet
    rows: list[list[Field]] = [[",".join(map(spelled, row))] for row in sheet.rows]
    return Sheet(rows, sheet.lines, [1] * len(rows), "text")


def from_sheet(sheet: Sheet, decimal: str | None) -> UserTable:
    found = find_table(_as_one_column(sheet) if decimal == sheet.separator == "," else sheet)
    lines, fields = np.array(found.lines), list(zip(*found.rows, strict=True))
    shown = {mark for column in fields for mark, _ in marks_shown(list(map(read_number, column[:1000])))}
    usual = shown.pop() if len(shown) == 1 else "." if sheet.separator == "," else None
    columns = [
        column_of(name, column, lines, bool(heading), usual, decimal)
        for name, heading, column in zip(_names(found.names), found.names, fields, strict=True)
        if heading or any(field != "" for field in column)
    ]
    commas = " with decimal commas" if (decimal or usual) == "," else ""
    form = sheet.form + commas + ("" if found.has_header else ", no header")
    return UserTable(columns, lines, form, found.remarks, found.header_lines, found.shifted)


def column_of(
    name: str,
    fields: Sequence[Field],
    lines: np.ndarray,
    named: bool = True,
    usual: str | None = ".",
    decimal: str | None = None,
) -> Column:
    """The decimal mark is the user's, or else the one that the column shows, or else the file's `usual`."""

    def at(index: int) -> str:
        return f"{fields[index]!r} on line {lines[index]}"

    numbers = list(map(read_number, fields))
    shown, doubt = dict(marks_shown(numbers)), ""
    mark = decimal or (next(iter(shown)) if len(shown) == 1 else usual)
    if mark is None or (len(shown) == 2 and not decimal):
        twofold = (index for index, n in enumerate(numbers) if n and None not in n[:2] and n.point != n.comma)
        index = next(twofold, None)
        ungrouped = any(n and n.point == n.comma != 0 for n in numbers)  # such as 773 beside 1.104
        if index is not None and (shown or ungrouped or "," in str(fields[index])):
            doubt = f"{at(index)} can be read in two ways; give --decimal . or --decimal ,"
    elif other := set(shown) - {mark}:
        doubt = f"{at(shown[other.pop()])} does not have the decimal mark {mark!r}"
    units = {number.unit: index for index, number in enumerate(numbers) if number}
    if len(units) > 1 and not any(set(units) == {"", sign} for sign in "$€£¥"):
        doubt = f"{' and '.join(map(at, list(units.values())[:2]))} differ in their unit; convert them to one"
    side = MARKS.index(mark or ".")
    values = [np.nan if not n else n[1 - side] if n[side] is None else n[side] for n in numbers]
    return Column(name, np.array(values, dtype=np.float64), fields, named, doubt)
