"""The samples in a user's file, with an account of how it was read."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.files.read.column_roles import Assignment, Reading, assign_roles
from elahpc.files.read.columns.constraints import Constraint
from elahpc.files.read.columns.failures import check_numbers, failed_runs, is_status
from elahpc.files.read.columns.names import plain
from elahpc.files.read.columns.variables import (
    Declaration,
    often_empty,
    parameter_declaration,
    similar_labels,
    variable_values,
)
from elahpc.files.read.header import lines_in_words
from elahpc.files.read.tables import read_table
from elahpc.files.read.tools import iohprofiler, optuna, ray_tune, scikit_learn
from elahpc.files.read.user_table import Column, UserTable, without_shifted_rows

TOOLS = (optuna, scikit_learn, ray_tune, iohprofiler)
"""Each has `recognised(table, source)`, which gives the table with its `roles`, or None."""

_TO_MAXIMIZE = re.compile(
    r"maximi[sz]|(higher|larger|bigger|more) is better|[(\[]max[)\]]|↑"
    r"|(\b|_)(accuracy|acc|auc|r2|reward|profit|yield|efficiency|throughput)(\b|_)(?!.*(loss|error|stress))",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class FileSample:
    """y is NaN where a run failed. `failures` counts those by what the file said, but not infeasible ones."""

    x: pd.DataFrame
    y: pd.Series
    remarks: list[str]
    doubts: list[str]
    failures: dict[str, int]
    variables: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Declarations by column name; none for plain numbers."""
    objectives: pd.DataFrame | None = None
    """If there are several; y is the first."""
    constraints: pd.DataFrame | None = None
    """Feasible where at most 0."""
    equalities: pd.DataFrame | None = None
    """Feasible where 0."""
    hints: list[str] = field(default_factory=list)


def file_samples(source: str, reading: Reading) -> Iterator[tuple[list[str], FileSample | InputError]]:
    """For each group of rows and each y: what tells it from the file's other samples, and it or its fault."""
    table = without_shifted_rows(read_table(source, sheet=reading.sheet, decimal=reading.decimal))
    table = next(filter(None, (tool.recognised(table, source) for tool in TOOLS)), table)
    assigned = assign_roles(table, reading)
    for keys, rows in _groups(assigned.table, assigned.by):
        for results in assigned.results:
            labels = [*keys, results[0].name] if len(assigned.results) > 1 else keys
            try:
                yield labels, _sample(assigned, rows, results)
            except InputError as error:
                yield labels, error


def _groups(table: UserTable, by: list[Column]) -> Iterator[tuple[list[str], np.ndarray]]:
    runs = table.roles.runs if table.roles else ()
    for run, rows in runs or [("", np.arange(len(table.lines)))]:
        groups: dict[tuple[str, ...], list[int]] = {}
        for row in rows.tolist():
            if not by or any(column.text(row) for column in table.columns):
                groups.setdefault(tuple(column.text(row) for column in by), []).append(row)
        for key, members in groups.items():
            keys = [f"{column.name}={text}" for column, text in zip(by, key, strict=True)]
            yield [run] * (len(runs) > 1) + keys, np.array(members)


def _sample(assigned: Assignment, rows: np.ndarray, results: list[Column]) -> FileSample:
    table, constraints = assigned.table, assigned.constraints
    tool = f", holding {table.roles.tool}" if table.roles else ""
    remarks = [f"Read as {table.form}{tool}.", *table.remarks]
    named = assigned.x + assigned.declared
    rows = _in_order_of_id([column for column in assigned.others if column not in named], rows, remarks)
    x, left_out, doubts = assigned.variables(rows, results[0])
    remarks += _left_out_in_words(left_out)
    if not x:
        raise InputError(" ".join([f"found no variables beside the result, {results[0].name}.", *remarks]))
    for column in results + [constraint.values for constraint in constraints]:
        check_numbers(column, rows, table.lines, is_variable=False)
    if _is_total(np.sort(rows), [column for column in x + results if not column.is_text]):
        remarks.append(f"The sum or mean of the others, and skipped: line {table.lines[rows.max()]}.")
        rows = rows[rows < rows.max()]
    used = {*x, *(constraint.source for constraint in constraints)}
    unused = [column for column in assigned.others if column not in used]

    failures = failed_runs(rows, results, [column for column in unused if is_status(column)])
    values = pd.DataFrame({column.name: column.numbers[rows] for column in results})
    values.iloc[list(failures)] = np.nan
    finished = values.iloc[:, 0].notna().to_numpy()
    points, variables = _points(assigned, x, rows, finished)
    inequalities, equalities = (_frame(constraints, rows, is_equality) for is_equality in (False, True))
    infeasible = np.c_[inequalities > 0, equalities.abs() > assigned.reading.tolerance].any(axis=1)
    required = points[[name for name in points if not {"conditional", "when"} & set(variables.get(name, ()))]]
    for what, cells in (("variable", required), ("constraint", inequalities.join(equalities))):
        if gaps := table.lines[rows[finished & cells.isna().any(axis=1)]].tolist():
            remarks.append(f"A {what} is missing on {lines_in_words(gaps)}.")
    return FileSample(
        points,
        values.iloc[:, 0].copy(),
        remarks,
        doubts,
        dict(Counter(text for index, text in failures.items() if not infeasible[index])),
        variables,
        values if len(results) > 1 else None,
        None if inequalities.empty else inequalities,
        None if equalities.empty else equalities,
        [*_hints(table, rows, results), *similar_labels(variables), *often_empty(required[finished])],
    )


def _frame(constraints: list[Constraint], rows: np.ndarray, is_equality: bool) -> pd.DataFrame:
    columns = (constraint.values for constraint in constraints if constraint.is_equality == is_equality)
    return pd.DataFrame({column.name: column.numbers[rows] for column in columns}, index=range(len(rows)))


def _left_out_in_words(left_out: dict[Column, str]) -> list[str]:
    names: dict[str, list[str]] = {}
    for column, reason in left_out.items():
        names.setdefault(reason, []).append(column.name)
    parts = [f"{', '.join(group)} ({reason})" for reason, group in names.items()]
    return [f"Left out: {'; '.join(parts)}. --x names the variables."] if parts else []


def _points(
    assigned: Assignment, x: list[Column], rows: np.ndarray, finished: np.ndarray
) -> tuple[pd.DataFrame, dict[str, Declaration]]:
    roles, by_user = assigned.table.roles, assigned.declarations(x)
    points, variables = {}, {}
    for column in x:
        declaration = by_user.get(column, {})
        if roles and roles.parameters and column in roles.variables:
            declaration = parameter_declaration(column, rows[finished], declaration)
        points[column.name], declaration = variable_values(column, rows, assigned.table.lines, declaration)
        if declaration:
            variables[column.name] = declaration
    return pd.DataFrame(points), variables


def _hints(table: UserTable, rows: np.ndarray, results: list[Column]) -> Iterator[str]:
    roles = table.roles
    for column in results:
        if roles and roles.maximized and column in roles.results:
            yield f"In {roles.tool}, higher {column.name} is better. Give --maximize."
        elif _TO_MAXIMIZE.search(column.name) and "minimi" not in column.name.lower():
            yield f"The name {column.name!r} suggests that higher is better. If so, give --maximize."
    yield from roles.hints if roles else ()
    if roles and roles.evaluations and np.any(np.diff(roles.evaluations.numbers[rows]) > 1):
        yield (
            "The log skips evaluations. If it keeps only improvements, as loggers do by default, the "
            "features describe those and not the problem. Log every evaluation."
        )


def _is_total(rows: np.ndarray, columns: list[Column]) -> bool:
    """Whether the last row is the sum or the mean of the others, in every column."""
    numbers = pd.DataFrame(np.column_stack([column.numbers[rows] for column in columns]))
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
        known = ids[~np.isnan(ids)]
        if (
            plain(column.name) == "id"
            and len(np.unique(known)) == len(known)
            and np.any(known[1:] < known[:-1])
        ):
            remarks.append(f"The rows are taken in the order of {column.name}.")
            return rows[np.argsort(ids)]
    return rows
