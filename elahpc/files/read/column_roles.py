"""Which column is what: by the user's word, or else by a known layout's, or else by a guess."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from elahpc.errors import InputError
from elahpc.files.read import two_files
from elahpc.files.read.columns.constraints import Constraint, named_constraints
from elahpc.files.read.columns.guesses import (
    Variables,
    doubtful_constraints,
    is_called_variable,
    obvious_result,
    obvious_variables,
)
from elahpc.files.read.columns.names import listing, matching, named_columns
from elahpc.files.read.columns.variables import Declaration, is_constant
from elahpc.files.read.tables import SUFFIXES
from elahpc.files.read.tools.filled_design import designed_columns
from elahpc.files.read.user_table import Column, UserTable
from elahpc.problems.outputs import TOLERANCE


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
    tolerance: float = TOLERANCE
    """Within which an equality holds."""

    @property
    def declarations(self) -> list[tuple[str, Declaration]]:
        return [*((selector, {"choices": None}) for selector in self.categorical), *self.variables]


@dataclass(frozen=True, eq=False)
class Assignment:
    """The roles that hold for all rows of a table. Its variables may differ between groups of rows."""

    table: UserTable
    reading: Reading
    results: list[list[Column]]
    """For each sample of a group, its y or its objectives."""
    by: list[Column]
    x: list[Column]
    declared: list[Column]
    """The variables that a declaration names."""
    designed: list[Column]
    constraints: list[Constraint]
    others: list[Column]
    """All columns but the results and `by`."""

    def variables(self, rows: np.ndarray, y: Column) -> Variables:
        if self.x:
            return Variables(list(dict.fromkeys(self.x + self.declared)), {}, [])
        if roles := self.table.roles:
            if not roles.variables and not self.declared:
                raise InputError(f"this log holds no points. {roles.without_variables}")
            listed = [column for column in self.others if column in roles.variables + self.declared]
            constant = {column: "constant" for column in listed if is_constant(column, rows)}
            return Variables([column for column in listed if column not in constant], constant, [])
        limited = [
            column
            for column in dict.fromkeys(constraint.source for constraint in self.constraints)
            if column in self.others and column not in self.declared and not is_called_variable(column)
        ]
        candidates = [column for column in self.others if column not in limited]
        found = obvious_variables(candidates, rows, y, self.declared, self.designed)
        found.doubts.extend(doubtful_constraints(limited, found.columns, rows))
        return found

    def declarations(self, variables: list[Column]) -> dict[Column, Declaration]:
        """What the user declared of these variables, with the columns' own names in conditions."""
        found: dict[Column, Declaration] = {}
        for selector, declaration in self.reading.declarations:
            if when := declaration.get("when"):
                parents = {_parent(selector, name, variables): value for name, value in when.items()}
                declaration = declaration | {"when": parents}
            named = named_columns(self.table.columns, [selector], _option(declaration))
            if not (fitting := [column for column in named if column in variables]) and "*" in selector:
                raise InputError(f"{selector!r} fits none of the variables, {listing(variables)}")
            for column in fitting:
                found[column] = found.get(column, {}) | declaration
        return found


def assign_roles(table: UserTable, reading: Reading) -> Assignment:
    files = two_files.result_files(table, reading.y)
    own, offered = table.columns, list[Column]()
    for path in files:
        table, added = two_files.joined(table, path, reading.decimal)
        offered += added
    if len(table.columns) < 2:
        raise InputError(f"found one column in {table.form}, but a sample needs variables and a result")
    by, x = named_columns(own, reading.by, "--by"), named_columns(own, reading.x, "--x")
    results = _named_results(table, replace(reading, y=[text for text in reading.y if text not in files]))
    named = [column for columns in results for column in columns]
    declared = _declared(table, reading, named + offered + by, x)
    if twice := [column.name for column in x + declared if column in named + offered + by]:
        raise InputError(f"{twice[0]} cannot be a variable and also be given to --y, --objectives or --by")

    roles = table.roles
    taken = named + x + by + declared + (roles.variables + roles.results if roles else [])
    constraints = named_constraints(table.columns, reading.constraints, taken)
    if roles and not constraints:
        constraints = [Constraint(column, column) for column in roles.constraints if column not in taken]
    designed = [] if roles else designed_columns(table)
    limited = [constraint.source for constraint in constraints]
    if not results and (offered or roles):
        results = _offered_results(table, offered, by + x + declared, limited, len(files))
    elif not results:
        free = [column for column in table.columns if column not in by + x + declared + limited]
        results = [[obvious_result(free, x + declared, designed)]]
    used = {*by, *offered, *(column for columns in results for column in columns)}
    others = [column for column in table.columns if column not in used]
    return Assignment(table, reading, results, by, x, declared, designed, constraints, others)


def _parent(selector: str, name: str, variables: list[Column]) -> str:
    if len(found := matching(variables, name)) != 1:
        raise InputError(
            f"{selector} depends on {name!r}, which is not one of the variables, {listing(variables)}; "
            "--categorical makes a variable of text"
        )
    return found[0].name


def _option(declaration: Declaration) -> str:
    flags = {"choices": "--categorical", "log": "--log", "integer": "--integer"}
    return flags.get(next(iter(declaration), ""), "--var") if len(declaration) == 1 else "--var"


def _named_results(table: UserTable, reading: Reading) -> list[list[Column]]:
    if not reading.objectives:
        for text in reading.y:
            if os.path.splitext(text)[1] in SUFFIXES and not matching(table.columns, text):
                raise InputError(f"--y {text!r} is neither a file nor one of {listing(table.columns)}")
        return [[column] for column in named_columns(table.columns, reading.y, "--y")]
    if reading.y:
        raise InputError("give --y for separate results or --objectives for those of one problem, not both")
    objectives = named_columns(table.columns, reading.objectives, "--objectives")
    if len(objectives) < 2:
        raise InputError(f"--objectives needs two columns or more; for one, give --y {objectives[0].name}")
    return [objectives]


def _declared(table: UserTable, reading: Reading, taken: list[Column], x: list[Column]) -> list[Column]:
    """To name a column makes it a variable. A pattern adds only text, and only if nothing else lists them."""
    found = []
    for selector, declaration in reading.declarations:
        named = named_columns(table.columns, [selector], _option(declaration))
        if "*" not in selector:
            found += named
        elif "choices" in declaration and not x and not table.roles:
            found += [column for column in named if column.is_text and column not in taken]
    return list(dict.fromkeys(found))


def _offered_results(
    table: UserTable, offered: list[Column], taken: list[Column], limited: list[Column], files: int
) -> list[list[Column]]:
    """The results that the files of y hold, or else those that the layout names."""
    roles = None if offered else table.roles
    results = [column for column in (roles.results if roles else offered) if column not in taken]
    results = [column for column in results if column not in limited] or results
    if results and roles and roles.objectives:
        return [results]
    if results and len(results) == max(1, files):
        return [[column] for column in results]
    cut = (
        len(results) == 2
        and not roles
        and all(np.all(column.numbers == np.round(column.numbers)) for column in results)
    )
    raise InputError(
        "which column is the result? Name it with --y, or several with --objectives. "
        + "If the two are one column with decimal commas, give --decimal , instead. " * cut
        + (f"The results are {listing(results)}" if results else f"The columns are {listing(table.columns)}")
    )
