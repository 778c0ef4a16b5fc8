"""The columns that `--constraint` names, as values that are feasible where at most 0, or where 0."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elahpc.errors import InputError
from elahpc.files.read.columns.names import matching, named_columns, plain
from elahpc.files.read.columns.variables import label_of
from elahpc.files.read.user_table import Column

_COMPARISON = re.compile(r"\s*(<=|>=|==|!=|=<|=>|[≤≥<>=])\s*")
_SPELLINGS = {"=<": "<=", "≤": "<=", "=>": ">=", "≥": ">=", "=": "=="}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_ANSWERS = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), "yes") | dict.fromkeys(
    ("no", "n", "false", "f", "0", "0.0"), "no"
)
_FEASIBLE_ANSWER = dict.fromkeys(("feasible", "valid", "ok"), "yes") | dict.fromkeys(
    ("infeasible", "invalid", "violated"), "no"
)


class Constraint(NamedTuple):
    source: Column
    values: Column
    is_equality: bool = False


def named_constraints(
    columns: Sequence[Column], texts: Sequence[str], taken: Sequence[Column]
) -> list[Constraint]:
    """A pattern passes over the columns that are `taken` as variables or results. A name does not."""
    found = {}
    for selector, sign, limit in (part for text in texts for part in _parsed(columns, text)):
        named = named_columns(columns, [selector], "--constraint")
        if "*" in selector and not (named := [column for column in named if column not in taken]):
            raise InputError(f"--constraint {selector!r} fits only variables and results")
        for column in named:
            constraint = _compared(column, sign, limit) if sign else _bare(column)
            found[constraint.values.name] = constraint
    return list(found.values())


def _parsed(columns: Sequence[Column], text: str) -> Iterator[tuple[str, str, str]]:
    """The selector, sign and limit of each constraint in the text. A column's name may hold a sign."""
    signs = list(_COMPARISON.finditer(text))
    if not signs or any(column.name == text for column in columns):
        yield text, "", ""
        return
    selector, limit = text[: signs[-1].start()].strip(), text[signs[-1].end() :].strip()
    if len(signs) > 1 and not any(column.name == selector for column in columns):
        if len(parts := text.split(",")) != len(signs):
            raise InputError(f"--constraint {text!r} has several comparisons; give each its own --constraint")
        for part in parts:
            yield from _parsed(columns, part.strip())
    elif not selector or not limit or (_NUMBER.fullmatch(selector) and not matching(columns, selector)):
        raise InputError(f"--constraint {text!r} must be a column, a sign and a value, such as 'stress<=300'")
    else:
        yield selector, _SPELLINGS.get(signs[-1][1], signs[-1][1]), limit


def _labels(column: Column) -> list[str]:
    return [label_of(column, row).casefold() for row in range(len(column.numbers))]


def _is_yes_or_no(column: Column) -> bool:
    numbers = column.numbers[~np.isnan(column.numbers)]
    if len(numbers) and not column.is_text:
        return bool(np.isin(numbers, (0, 1)).all())
    return column.is_text and all(word.casefold() in _ANSWERS for word in column.words().values())


def _bare(column: Column) -> Constraint:
    """Without a comparison, numbers are feasible up to 0. Whether yes or no is feasible must be certain."""
    if _is_yes_or_no(column) and (answer := _FEASIBLE_ANSWER.get(plain(column.name).removeprefix("is "))):
        return _compared(column, "==", answer)
    if column.is_text or (_is_yes_or_no(column) and np.any(column.numbers == 1)):
        labels = [label for label in dict.fromkeys(map(column.text, range(len(column.numbers)))) if label]
        options = " or ".join(repr(f"{column.name}=={label[:30]}") for label in labels[:2])
        raise InputError(f"which value of {column.name} is feasible? Say so, as in --constraint {options}")
    return Constraint(column, column)


def _compared(column: Column, sign: str, limit: str) -> Constraint:
    name = f"{column.name}{sign}{limit}"
    is_number = bool(_NUMBER.fullmatch(limit)) and np.isfinite(float(limit))
    if sign in ("==", "!=") and (
        column.is_text or _is_yes_or_no(column) or not np.isfinite(column.numbers).any()
    ):
        return Constraint(column, _by_label(column, name, limit.strip("'\"").casefold(), sign == "=="))
    if not is_number or sign == "!=":
        raise InputError(
            f"--constraint {name!r}: compare {column.name} with a number such as 1.5e3, by <=, >= or =="
        )
    bound = float(limit)
    if sign in ("<", ">"):  # the limit itself is infeasible
        bound = np.nextafter(bound, -np.inf if sign == "<" else np.inf)
    values = bound - column.numbers if sign[0] == ">" else column.numbers - bound
    return Constraint(column, replace(column, name=name, numbers=values), sign == "==")


def _by_label(column: Column, name: str, wanted: str, feasible_if_equal: bool) -> Column:
    """0 where the row is feasible and 1 where it is not."""
    labels = _labels(column)
    if _is_yes_or_no(column) and wanted in _ANSWERS:
        numbers = {0: "no", 1: "yes"}
        labels = [
            numbers.get(n) or _ANSWERS.get(text, "") for n, text in zip(column.numbers, labels, strict=True)
        ]
        wanted = _ANSWERS[wanted]
    elif wanted not in labels:
        shown = ", ".join(sorted(set(labels) - {""})[:10])
        raise InputError(
            f"--constraint {name!r}: {column.name} never has that value; it has {shown or 'none'}"
        )
    values = np.array(
        [float((label == wanted) != feasible_if_equal) if label else np.nan for label in labels]
    )
    return Column(name, values, values)  # type: ignore[arg-type]
