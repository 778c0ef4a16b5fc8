"""X in one file and y in another, row by row."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from elahpc.errors import InputError
from elahpc.files.read.columns.guesses import is_row_label
from elahpc.files.read.columns.names import matching
from elahpc.files.read.tables import read_table
from elahpc.files.read.user_table import Column, UserTable, column_of, without_shifted_rows


def result_files(table: UserTable, selectors: Sequence[str]) -> list[str]:
    """What was given to --y and is a file, not a column."""
    return [text for text in selectors if not matching(table.columns, text) and os.path.isfile(text)]


def joined(table: UserTable, path: str, decimal: str | None) -> tuple[UserTable, list[Column]]:
    """The table with the results in the file at `path`, and those results."""
    try:
        other = without_shifted_rows(read_table(path, decimal=decimal))
    except InputError as error:
        raise InputError(f"--y {path}: {error}") from None
    columns, rows = other.columns, len(table.lines)
    if len(other.lines) == 1 and len(columns) == rows:  # a row vector
        fields = [column.fields[0] for column in columns]
        columns = [column_of("y", fields, table.lines, usual=None, decimal=decimal)]
    elif len(other.lines) == rows + 1 and _is_headed_by_zero(columns):
        columns = [
            replace(column, numbers=column.numbers[1:], fields=column.fields[1:]) for column in columns
        ]
    elif len(other.lines) != rows:
        raise InputError(
            " ".join([f"it has {rows:,} rows, but {path} has {len(other.lines):,}.", *other.remarks])
            + " Each point needs its row in both; write nan for a run that failed"
        )
    labels = [c for c in columns if is_row_label(c) and (c.is_text or c is not columns[-1])]
    for label in labels:
        _check_order(label, table, path)
    taken, results = {column.name for column in table.columns}, [c for c in columns if c not in labels]
    for index, column in enumerate(results):
        name = column.name
        if not column.named or name.isdecimal():
            name = "y" if len(results) == 1 else f"y{index + 1}"
        results[index] = replace(column, name=f"{name} ({os.path.basename(path)})" if name in taken else name)
    if not results:
        raise InputError(f"--y {path}: found no column of results")
    texts = [label for label in labels if label.is_text and label.name not in taken]  # such as a status
    remarks = [*table.remarks, f"The results come from {path}, row by row.", *other.remarks]
    return replace(table, columns=table.columns + results + texts, remarks=remarks), results


def _is_headed_by_zero(columns: list[Column]) -> bool:
    """pandas writes 0 above a Series without a name, and would write the value as 0.0."""
    *index, values = columns
    are_floats = all("." in values.text(row) for row in np.flatnonzero(values.numbers % 1 == 0)[1:].tolist())
    return not values.named and values.fields[0] == "0" and are_floats and not any(c.text(0) for c in index)


def _check_order(label: Column, table: UserTable, path: str) -> None:
    for column in table.columns:
        if column.name.casefold() == label.name.casefold() and is_row_label(column):
            differs = [column.text(row) != label.text(row) for row in range(len(table.lines))]
            if any(differs) and not np.array_equal(column.numbers, label.numbers):
                raise InputError(
                    f"{column.name} on line {table.lines[differs.index(True)]} is not that of the same row "
                    f"in {path}; sort both files by it"
                )
