"""Optuna's `study.trials_dataframe()`."""

import re
from dataclasses import replace
from itertools import zip_longest

from elahpc.files.read.header import spelled
from elahpc.files.read.number_text import Field, read_number
from elahpc.files.read.sheet import Sheet
from elahpc.files.read.user_table import Column, Roles, UserTable, column_of

_VALUE = re.compile(r"values?(_.+)?", re.IGNORECASE)
_PARAMETER = re.compile(r"params[_ .].+", re.IGNORECASE)
_OWN = re.compile(r"state|datetime_(start|complete)|(user|system)_attrs_.+", re.IGNORECASE)
_RECORD = re.compile(r"number|duration|unnamed: \d+|(intermediate_values|distributions)_.+", re.IGNORECASE)
_CONSTRAINTS = "system_attrs_constraints"


def with_one_header(sheet: Sheet) -> Sheet:
    """`multi_index=True` writes `params` above each name. Join the two rows as the plain table has them."""
    for at, (upper, lower) in enumerate(zip(sheet.rows[:10], sheet.rows[1:11], strict=False)):
        headings = [spelled(field).lower() for field in upper]
        if "params" not in headings or not {"value", "values"} & set(headings):
            continue
        pairs = list(zip_longest(headings, map(spelled, lower), fillvalue=""))
        if any(below for above, below in pairs if above in ("number", "state")) or any(
            read_number(below) for above, below in pairs if above == "value"
        ):
            break
        names, group = list[Field](), ""
        for above, below in pairs:
            group = above or group  # Excel merges the cells of a group
            names.append(f"{group}_{below}" if below else above)
        del sheet.rows[at + 1], sheet.lines[at + 1], sheet.widths[at + 1]
        sheet.rows[at] = names
        break
    return sheet


def recognised(table: UserTable, source: str) -> UserTable | None:
    def called(pattern: re.Pattern[str]) -> list[Column]:
        return [column for column in table.columns if pattern.fullmatch(column.name)]

    parameters, values, own = called(_PARAMETER), called(_VALUE), called(_OWN)
    known = {*parameters, *values, *own, *called(_RECORD)}
    added = [column for column in table.columns if column.named and column not in known]
    if not parameters or not (own or (values and not added)):
        return None
    constraints = [column for column in own if column.name.startswith(f"{_CONSTRAINTS}:")]
    parts = [part for column in own if column.name == _CONSTRAINTS for part in _unpacked(column, table)]
    values = [column for column in values if column.name.lower() == "value"] or values
    roles = Roles(
        "Optuna's trials",
        parameters,
        values or [column for column in added if not column.is_text],
        objectives=all(column.name.lower().startswith("values") for column in values) and len(values) > 1,
        constraints=constraints or parts,
        parameters=True,
    )
    remarks = [*table.remarks, "Optuna's table does not say whether the study minimised."]
    return replace(table, columns=table.columns + parts, remarks=remarks, roles=roles)


def _unpacked(column: Column, table: UserTable) -> list[Column]:
    """A sampler's `constraints_func` leaves a tuple of values in one cell."""
    cells = (re.sub(r"np\.\w+|[][()]", "", column.text(row)) for row in range(len(table.lines)))
    parts = zip_longest(*(re.findall(r"[^,\s]+", cell) for cell in cells), fillvalue="")
    return [column_of(f"constraint_{index}", fields, table.lines) for index, fields in enumerate(parts)]
