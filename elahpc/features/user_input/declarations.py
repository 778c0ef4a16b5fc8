"""A user's X with its declarations: labels become positions, and inactive cells are told from missing."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from elahpc.errors import InputError, unknown
from elahpc.features.user_input.arrays import real_numbers
from elahpc.limits import check_sample_size
from elahpc.problems.outputs import numbered
from elahpc.problems.space import Space
from elahpc.problems.variables import Label, Variable


class Points(NamedTuple):
    numbers: np.ndarray
    """(rows, dim), with NaN in empty cells."""
    names: list[str]
    variables: list[Variable]
    """Empty if nothing is declared."""
    active: np.ndarray
    on_unit_box: bool = False


def declared_points(X: Any, variables: Any) -> Points:
    """pandas' category and bool count as declared. Bool alone leaves the other variables in their units."""
    if variables is not None and not isinstance(variables, Mapping):
        raise InputError("variables must give declarations by name, such as {'layers': {'integer': True}}")
    X = X.to_frame() if isinstance(X, pd.Series) and X.dtype == "category" else X
    kinds = list(X.dtypes) if isinstance(X, pd.DataFrame) else []
    has_categories = any(isinstance(kind, pd.CategoricalDtype) for kind in kinds)
    if not (variables or has_categories or any(kind.kind == "b" for kind in kinds)):
        return _plain_points(X)
    given = {str(name): Variable.of(str(name), one) for name, one in (variables or {}).items()}
    table = _as_table(X, list(given))
    names = list(map(str, table.columns))
    check_sample_size(*table.shape)
    for name in given:
        if names.count(name) != 1:
            raise InputError(f"X has {name!r} twice") if name in names else unknown("variable", name, names)
    columns = [_column(name, table.iloc[:, index], given.get(name)) for index, name in enumerate(names)]
    numbers, declared = np.column_stack([values for values, _ in columns]), [one for _, one in columns]
    return Points(numbers, names, declared, _active(numbers, names, declared), bool(given) or has_categories)


def _plain_points(X: Any) -> Points:
    try:
        x = real_numbers(X, "X")
    except InputError as error:
        hint = ". Labels need their choices under `variables`, or pandas' category type"
        raise InputError(f"{error}{hint * ('convert string' in str(error))}") from None
    dim = x.shape[1] if x.ndim == 2 else 1
    names = list(map(str, getattr(X, "columns", numbered("x", dim))))
    return Points(x, names, [], np.broadcast_to(True, (*x.shape[:1], dim)))


def _as_table(X: Any, declared: list[str]) -> pd.DataFrame:
    """The columns of an array are x1, x2 and so on, or all the declared variables in their order."""
    try:
        table = pd.DataFrame(X)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a table with one row for each point: {error}") from None
    if table.empty:
        raise InputError(f"X needs the shape (rows, variables); got {table.shape}")
    if not isinstance(table.columns, pd.RangeIndex) or set(declared) <= set(map(str, table.columns)):
        return table
    usual = list(numbered("x", table.shape[1]))
    if set(declared) <= set(usual):
        return table.set_axis(usual, axis=1)
    if len(declared) != len(usual):
        raise InputError(
            f"X has {len(usual)} columns without names, and {len(declared)} variables are declared; "
            "declare all in their order, or give X as a DataFrame"
        )
    return table.set_axis(declared, axis=1)


def _column(name: str, cells: pd.Series, variable: Variable | None) -> tuple[np.ndarray, Variable]:
    variable = variable or Variable()
    says_kind = variable.is_complete or variable.log or variable.integer
    if isinstance(cells.dtype, pd.CategoricalDtype) and not says_kind:
        cells = cells if cells.cat.ordered else cells.cat.remove_unused_categories()
        labels = [one if isinstance(one, Label) and one != "" else str(one) for one in cells.cat.categories]
        choices = {"choices": [label for label in labels if label != ""] or ["none"]}
        variable = variable.model_copy(update=choices | {"ordered": bool(cells.cat.ordered)})
    elif cells.dtype.kind == "b" and not says_kind:
        variable = variable.model_copy(update={"low": 0, "high": 1, "integer": True})
    if variable.choices is not None:
        return _positions(name, cells, variable.choices), variable
    try:
        numbers = real_numbers(cells, name)
    except InputError as error:
        raise InputError(f"{error}. If it holds labels, declare its choices") from None
    finite = np.where(np.isfinite(numbers), numbers, 1.0)
    for wrong, kind in (
        (variable.integer & (finite % 1 != 0), "an integer"),
        (variable.log & (finite <= 0), "logarithmic"),
    ):
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"{name} is declared {kind}, but is {numbers[row]:g} in row {row} (counted from 0)"
            )
    return numbers, variable


def _positions(name: str, cells: pd.Series, choices: Sequence[Label]) -> np.ndarray:
    """A label also matches its own text, as a file gives it."""
    places: dict[Any, float] = {"": np.nan} | {str(label): place for place, label in enumerate(choices)}
    places |= {label: place for place, label in enumerate(choices)}
    try:
        codes, labels = pd.factorize(cells)
    except TypeError as error:
        raise InputError(f"{name} must hold labels: {error}") from None
    found = [places.get(label, places.get(str(label))) for label in labels]
    if None in found:
        stray = found.index(None)
        raise InputError(
            f"{name} is {str(labels[stray])!r} in row {np.argmax(codes == stray)} (counted from 0), "
            f"which is not among its choices: {', '.join(map(str, choices)):.200}"
        )
    return np.array([*found, np.nan], dtype=np.float64)[codes]


def _active(numbers: np.ndarray, names: list[str], variables: list[Variable]) -> np.ndarray:
    active = ~(np.isnan(numbers) & np.array([variable.conditional for variable in variables]))
    if any(variable.when for variable in variables):
        widest = {"low": -(2**53), "high": 2**53, "log": False}  # the rows have yet to give the bounds
        complete = [one if one.is_complete else one.model_copy(update=widest) for one in variables]
        active &= Space(tuple(names), tuple(complete)).active(numbers)
    return active
