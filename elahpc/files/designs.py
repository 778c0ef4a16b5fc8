"""A design as a table to fill in: an id, the variables, and an empty column for y."""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError, unknown
from elahpc.files.read.columns.names import named_columns
from elahpc.files.read.columns.variables import variable_values
from elahpc.files.read.header import spelled
from elahpc.files.read.tables import read_table
from elahpc.files.read.user_table import Column, UserTable, from_frame
from elahpc.limits import check_sample_size
from elahpc.problems.space import Space
from elahpc.problems.variables import Variable
from elahpc.sampling.designs import DESIGNS, draw_design
from elahpc.sampling.seeds import stream

_ROUNDING = 0.005  # of a variable's range: a spreadsheet saves the digits that it shows


def design(
    variables: Mapping[str, Sequence[float] | Mapping[str, Any]],
    rows: int,
    *,
    design: str | None = None,
    seed: int = 1,
    extend: pd.DataFrame | str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """Points to evaluate, as a table to fill in.

    Parameters
    ----------
    variables
        By name: (low, high), or a declaration as in `compute_features`, with its bounds or choices.
    rows
        The number of points, in all.
    design
        "lhs" (the default), "improved_lhs", "sobol" or "uniform".
    seed
        A study with this seed, design and number of rows evaluates the same points.
    extend
        A Sobol design to continue, as a table or a file. It must have been made with the same variables and
        seed. Its rows and their results are kept.

    Returns
    -------
    DataFrame
        The columns `id`, one for each variable, and `y`, which is empty for new points. Labels are pandas'
        categories, and an inactive cell is empty.

    Examples
    --------
    >>> import elahpc
    >>> points = elahpc.design({"span": (8, 14), "sweep": (0, 35)}, 100)
    >>> list(points.columns), len(points)
    (['id', 'span', 'sweep', 'y'], 100)
    """
    space = _checked(variables)
    for name, number, least in (("rows", rows, 1), ("seed", seed, 0)):
        if isinstance(number, bool) or not isinstance(number, Integral) or number < least:
            raise InputError(f"{name} must be a whole number from {least} up, not {number!r}")
    check_sample_size(rows, space.dim)
    if design is not None and design not in DESIGNS:
        raise unknown("design", design, DESIGNS)
    if extend is None:
        return _table(space, draw_design(design or "lhs", rows, space.dim, seed))
    if design not in (None, "sobol"):
        raise InputError(f"only a Sobol design can be extended, not {design!r}")
    earlier = from_frame(extend) if isinstance(extend, pd.DataFrame) else _read(extend)
    return _extended(earlier, space, rows, seed)


def _checked(variables: Any) -> Space:
    space, taken = Space.of(variables), {"id", "y"}
    for name in space.names:
        if name.casefold() in taken:
            raise InputError(f"the name {name!r} is taken; the table has id, y and each variable once")
        taken.add(name.casefold())
    return space


def _table(space: Space, unit: np.ndarray) -> pd.DataFrame:
    table = space.table(space.decode(unit)).assign(y=np.nan)
    table.insert(0, "id", np.arange(1, len(unit) + 1))
    return table


def _read(path: str | os.PathLike[str]) -> UserTable:
    try:
        return read_table(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _sequence(first_rows: int, rows: int, dim: int, seed: int) -> np.ndarray:
    """`rows` points of the Sobol sequence that starts with the design of `first_rows`."""
    return DESIGNS["sobol"].draw(rows, dim, stream(seed, "design", dim, first_rows, 0))


def _are_points(space: Space, numbers: np.ndarray, unit: np.ndarray) -> bool:
    """Whether a table's numbers are those of a design, but for rounding and inactive cells."""
    drawn, slack = space.decode(unit), [_ROUNDING * (not one.is_discrete) for one in space.variables]
    with np.errstate(all="ignore"):
        gaps = np.abs(space.encode(numbers) - space.encode(drawn))
    return bool(np.all((gaps <= slack) | ~space.active(drawn)))


def _first_rows(ids: np.ndarray, space: Space, numbers: np.ndarray, seed: int) -> int:
    """The size that a design began with, which keys its scrambling. It may have gained or lost rows since."""
    last, earliest = int(ids.max()), np.argsort(ids)[:4]
    for size in (last, *range(1, 2 * last)):
        if all(
            _are_points(
                space, numbers[tried], _sequence(size, int(ids[tried].max()), space.dim, seed)[ids[tried] - 1]
            )
            for tried in (earliest, slice(None))
        ):
            return size
    raise InputError(
        f"the table to extend is not a Sobol design with the seed {seed} and these bounds; give the "
        "variables, in their order, and the seed that it was made with. Other designs cannot be extended"
    )


def _fields(column: Column) -> pd.Series:
    """Numbers, and the text that stands in place of one, such as "failed"."""
    if column.doubt:
        raise InputError(f"in the column {column.name} of the table to extend, {column.doubt}")
    fields = pd.Series(column.numbers)
    texts = {row: column.text(row) for row in fields.index[fields.isna()]}
    if texts := {row: text for row, text in texts.items() if text not in ("", "nan")}:
        fields = pd.Series(
            [texts.get(row, np.nan) if np.isnan(n) else spelled(n) for row, n in fields.items()]
        )
    return fields


def _numbers(column: Column, variable: Variable, lines: np.ndarray) -> np.ndarray:
    """A label's is its position."""
    if variable.choices is None:
        return column.numbers
    labels = variable_values(column, np.arange(len(lines)), lines, {"choices": variable.choices})[0]
    return np.where(pd.isna(labels), np.nan, pd.Categorical(labels).codes)


def _extended(earlier: UserTable, space: Space, rows: int, seed: int) -> pd.DataFrame:
    names = space.names
    id_column, *columns = named_columns(earlier.columns, ["id", *names], "in the table to extend,")
    ids = id_column.numbers
    if not np.all((ids >= 1) & (ids % 1 == 0)):
        raise InputError("in the table to extend, every id must be a whole number from 1 up")
    if rows <= ids.max():
        raise InputError(
            f"the table has ids up to {ids.max():,.0f} already, and rows is the total; ask for more"
        )
    ids = ids.astype(np.int64)
    numbers = np.column_stack(
        [_numbers(*pair, earlier.lines) for pair in zip(columns, space.variables, strict=True)]
    )
    unit = _sequence(_first_rows(ids, space, numbers, seed), rows, space.dim, seed)
    spelling = dict(zip(["id", *names], (column.name for column in (id_column, *columns)), strict=True))
    added = _table(space, unit).iloc[ids.max() :].drop(columns="y").rename(columns=spelling)
    kept = pd.DataFrame({column.name: _fields(column) for column in earlier.columns} | {id_column.name: ids})
    declared = space.table(numbers, ~np.isnan(numbers)).rename(columns=spelling)
    kept = kept.assign(
        **{c.name: declared[c.name] for c, v in zip(columns, space.variables, strict=True) if v.is_discrete}
    )
    kept = kept.sort_values(id_column.name, kind="stable")
    return pd.concat([kept, added], ignore_index=True)
