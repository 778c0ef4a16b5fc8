"""The samples in a user's file, with an account of how it was read."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.files.read.column_roles import is_status, named_columns, obvious_result, obvious_variables, plain
from elahpc.files.read.header import lines_in_words
from elahpc.files.read.number_text import NO_VALUE
from elahpc.files.read.tables import read_table
from elahpc.files.read.user_table import Column, UserTable

_UNFINISHED = re.compile(r"(trialstate\.)?(running|waiting|pending|queued)", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """What the user said about their files."""

    y: Sequence[str] = ()
    x: Sequence[str] = ()
    by: Sequence[str] = ()
    sheet: str | None = None
    decimal: str | None = None
    objectives: Sequence[str] = ()
    constraints: Sequence[str] = ()
    categorical: Sequence[str] = ()
    variables: Sequence[tuple[str, dict[str, Any]]] = ()


@dataclass(frozen=True, eq=False)
class FileSample:
    """y is NaN where a run failed. `failures` counts those by what the file said."""

    x: pd.DataFrame
    y: pd.Series
    remarks: list[str]
    doubts: list[str]
    failures: dict[str, int]
    variables: dict[str, dict[str, Any]] = field(default_factory=dict)
    objectives: pd.DataFrame | None = None
    constraints: pd.DataFrame | None = None
    equalities: pd.DataFrame | None = None
    hints: list[str] = field(default_factory=list)


def file_samples(source: str, reading: Reading) -> Iterator[tuple[list[str], FileSample | InputError]]:
    """For each group of rows and each y: what tells it from the file's other samples, and it or its fault."""
    table = read_table(source, sheet=reading.sheet, decimal=reading.decimal)
    if len(table.columns) < 2:
        raise InputError(f"found one column in {table.form}, but a sample needs variables and a result")
    pick = partial(named_columns, table.columns)
    by, x = pick(reading.by, "--by"), pick(reading.x, "--x")
    results = pick(reading.y, "--y") or [obvious_result([c for c in table.columns if c not in by + x])]
    if twice := [column.name for column in x if column in results + by]:
        raise InputError(f"{twice[0]} cannot be a variable and also be given to --y or --by")
    others = [column for column in table.columns if column not in results + by]
    for keys, rows in _groups(table, by):
        for y in results:
            labels = [*keys, y.name] if len(results) > 1 else keys
            try:
                yield labels, _sample(table, rows, y, x, others)
            except InputError as error:
                yield labels, error


def _groups(table: UserTable, by: list[Column]) -> list[tuple[list[str], np.ndarray]]:
    groups: dict[tuple[str, ...], list[int]] = {}
    for row in range(len(table.lines)):
        groups.setdefault(tuple(column.text(row) for column in by), []).append(row)
    return [
        ([f"{column.name}={text}" for column, text in zip(by, key, strict=True)], np.array(rows))
        for key, rows in groups.items()
    ]


def _sample(
    table: UserTable, rows: np.ndarray, y: Column, x: list[Column], others: list[Column]
) -> FileSample:
    remarks, doubts = [f"Read as {table.form}.", *table.remarks], list[str]()
    if not x:
        x, left_out, doubts = obvious_variables(others, rows)
        remarks += left_out
    if not x:
        raise InputError(" ".join([f"found no variables beside the result, {y.name}.", *remarks]))
    for column in x:
        _check_numbers(column, rows, table.lines, words_allowed=False)
    _check_numbers(y, rows, table.lines, words_allowed=True)
    if _is_total(rows, [*x, y]):
        remarks.append(f"The sum or mean of the others, and skipped: line {table.lines[rows[-1]]}.")
        rows = rows[:-1]
    rows = _in_order_of_id([column for column in others if column not in x], rows, remarks)

    points = pd.DataFrame({column.name: column.numbers[rows] for column in x})
    values = pd.Series(y.numbers[rows], name=y.name)
    failures = _failures(rows, y, [column for column in others if is_status(column)])
    values.iloc[list(failures)] = np.nan
    if gaps := table.lines[rows[values.notna() & points.isna().any(axis=1)]].tolist():
        remarks.append(f"A variable is missing on {lines_in_words(gaps)}.")
    return FileSample(points, values, remarks, doubts, dict(Counter(failures.values())))


def _check_numbers(column: Column, rows: np.ndarray, lines: np.ndarray, words_allowed: bool) -> None:
    """In y, any word stands for a failed run. Text with a digit in it is more likely a mistyped number."""
    if column.doubt:
        raise InputError(f"in the column {column.name}, {column.doubt}")
    words = column.words()
    for row in filter(words.__contains__, rows.tolist()):
        where = f"{words[row][:40]!r} on line {lines[row]}"
        if column.is_text and not (words_allowed and np.isfinite(column.numbers).any()):
            raise InputError(
                f"the column {column.name} holds text, such as {where}. Features need numbers and have no "
                "categorical variables; leave it out, or split the rows by it with --by"
            )
        if not words_allowed or re.search(r"\d", words[row]):
            raise InputError(
                f"in the column {column.name}, {where} is not a number; correct it or leave it empty"
            )


def _is_total(rows: np.ndarray, columns: list[Column]) -> bool:
    """Whether the last row is the sum or the mean of the others, in every column."""
    numbers = pd.DataFrame([column.numbers[rows] for column in columns]).T
    last, body = numbers.iloc[-1], numbers.iloc[:-1]
    with np.errstate(all="ignore"):
        tolerance = 1e-4 * body.std()
        return len(rows) > 5 and any(
            ((last - body.agg(how)).abs() < tolerance).all() for how in ("sum", "mean")
        )


def _in_order_of_id(columns: list[Column], rows: np.ndarray, remarks: list[str]) -> np.ndarray:
    """Ties, the tour of `ic` and resamples follow the order of rows, so a shuffled design is put back."""
    for column in columns:
        ids = column.numbers[rows]
        if plain(column.name) == "id" and np.all(np.diff(np.sort(ids)) > 0) and np.any(np.diff(ids) < 0):
            remarks.append(f"The rows are taken in the order of {column.name}.")
            return rows[np.argsort(ids)]
    return rows


def _failures(rows: np.ndarray, y: Column, states: list[Column]) -> dict[int, str]:
    """By position among `rows`: what shows that the run failed. Optuna keeps a value for a pruned trial."""
    failed = np.flatnonzero(~np.isfinite(y.numbers[rows])).tolist()
    failures = {index: y.text(rows[index])[:30] or "empty" for index in failed}
    for column in states:
        is_flag = plain(column.name).endswith(("success", "converged", "ok"))
        for index, row in enumerate(rows.tolist()):
            text = column.text(row)
            says_so = (
                bool(NO_VALUE.fullmatch(text)) and len(text) > 3 and text.lower() not in ("none", "null")
            )
            if says_so or _UNFINISHED.fullmatch(text) or (is_flag and text.lower() in ("false", "no", "0")):
                failures[index] = f"{column.name} {text[:30]}"
    return failures
