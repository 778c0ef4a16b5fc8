"""The values of a variable, as numbers or labels, by what the user or the layout declares."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.files.read.columns.failures import check_numbers
from elahpc.files.read.user_table import Column
from elahpc.problems.variables import Variable

Declaration = dict[str, Any]

_EMPTY = frozenset({"", "nan", "NaN", "NA", "<NA>", "#N/A"})  # "none" and "error" may well be labels
_TRUTH = {"true": 1.0, "false": 0.0}


def label_of(column: Column, row: int) -> str:
    """The cell as text, or "" if it is empty. pandas writes 8 as 8.0 in a column with gaps."""
    text = unicodedata.normalize("NFC", column.text(row))
    return "" if text in _EMPTY else re.sub(r"^(-?\d+)[.,]0$", r"\1", text)


def _is_boolean(column: Column) -> bool:
    words = column.words().values()
    return bool(words) and np.isnan(column.numbers).all().item() and all(w.lower() in _TRUTH for w in words)


def similar_labels(variables: dict[str, Declaration]) -> Iterator[str]:
    """A warning for each variable with labels that may be one, typed in two ways."""
    for name, declaration in variables.items():
        seen: dict[str, Any] = {}
        for label in declaration.get("choices", ()):
            if (
                first := seen.setdefault(" ".join(str(label).casefold().split()).rstrip("."), label)
            ) != label:
                yield f"{first!r} and {label!r} count as two labels of {name}; spell them alike if one."
                break


def _labels(column: Column, rows: np.ndarray) -> list[str]:
    return [label_of(column, row) for row in rows.tolist()]


def often_empty(points: pd.DataFrame) -> Iterator[str]:
    """A warning for the variables that may be conditional, and were not declared so."""
    if names := [name for name, cells in points.items() if cells.isna().sum() > max(2, len(cells) / 10)]:
        yield (
            f"Many rows have a result but no {' or '.join(names)}, and are left out. If a variable is "
            f"inactive there, say when it is active, as in --var '{names[0]}=LOW:HIGH if NAME=VALUE'."
        )


def is_constant(column: Column, rows: np.ndarray) -> bool:
    numbers = column.numbers[rows]
    others = set(_labels(column, rows[np.isnan(numbers)])) - {""}
    return len(np.unique(numbers[~np.isnan(numbers)])) + len(others) < 2


def parameter_declaration(column: Column, finished: np.ndarray, by_user: Declaration) -> Declaration:
    """In a tuner's table text is a label, and a finished trial lacks only its inactive parameters."""
    gaps = _labels(column, finished[np.isnan(column.numbers[finished])])
    declaration: Declaration = {"conditional": True} if "" in gaps and "when" not in by_user else {}
    words = [text for text in gaps if text]
    is_number = any(key in by_user for key in ("low", "high", "log", "integer"))
    if words and not is_number and not _is_boolean(column):
        numbers = column.numbers[finished][~np.isnan(column.numbers[finished])]
        mistyped = len(numbers) > len(words) and any(re.match(r"[-+.]?\d", word) for word in words)
        if not mistyped and 2 * len(np.unique(numbers)) <= len(finished):
            declaration["choices"] = None
    return declaration | by_user


def variable_values(
    column: Column, rows: np.ndarray, lines: np.ndarray, declaration: Declaration
) -> tuple[np.ndarray | pd.Categorical, Declaration]:
    """The column of X and its full declaration. `"choices": None` stands for the labels that it holds."""
    if "choices" in declaration:
        return _categories(column, rows, lines, declaration)
    if _is_boolean(column):
        truth = [_TRUTH.get(column.text(row).lower(), np.nan) for row in rows.tolist()]
        return np.array(truth), {"integer": True} | declaration
    check_numbers(column, rows, lines, is_variable=True)
    values = column.numbers[rows]
    for key, wrong, fault in (
        ("log", values <= 0, "logarithmic, but {} is not above 0"),
        ("integer", np.isfinite(values) & (values != np.round(values)), "an integer, but {} is none"),
    ):
        if declaration.get(key) and wrong.any():
            row = rows[np.argmax(wrong)]
            where = f"{column.text(row)} on line {lines[row]}"
            raise InputError(f"{column.name} is declared {fault.format(where)}; correct one or the other")
    return values, declaration


def _categories(
    column: Column, rows: np.ndarray, lines: np.ndarray, declaration: Declaration
) -> tuple[pd.Categorical, Declaration]:
    labels = _labels(column, rows)
    if (choices := declaration["choices"]) is None:
        choices = sorted(set(labels) - {""})
    else:
        Variable.of(column.name, declaration)  # refuses a choice that is listed twice
    positions = {key: at for at, choice in enumerate(choices) for key in _spellings(choice)}
    positions |= {str(choice): at for at, choice in enumerate(choices)}
    codes = []
    for row, label in zip(rows.tolist(), labels, strict=True):
        spellings = (column.text(row), label, column.numbers[row], label.casefold())
        code = next((positions[key] for key in spellings if key in positions), -1)
        if label and code < 0:
            raise InputError(
                f"in the column {column.name}, {label[:40]!r} on line {lines[row]} is not among its choices, "
                f"{', '.join(map(str, choices))}; add it or correct it"
            )
        codes.append(code)
    values = pd.Categorical.from_codes(codes, list(choices), ordered=bool(declaration.get("ordered")))
    return values, declaration | {"choices": list(choices)}


def _spellings(choice: Any) -> list[str | float]:
    """A spreadsheet may have made TRUE of True, and pandas 8.0 of 8."""
    try:
        return [str(choice).casefold(), float(choice)]
    except (TypeError, ValueError):
        return [str(choice).casefold()]
