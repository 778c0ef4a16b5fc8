"""A table that `elahpc design` wrote: `id`, and then variables that are stratified and in no order."""

import numpy as np

from elahpc.files.read.columns.dependence import Spread, spread
from elahpc.files.read.user_table import Column, UserTable

_LONGEST_CYCLE = 128


def designed_columns(table: UserTable) -> list[Column]:
    """The design's variables, whatever their names and sizes. Users may have added other columns."""
    first, *others = table.columns
    ids = first.numbers
    if (
        first.name.casefold() != "id"
        or len(ids) <= 10
        or len(np.unique(ids[np.isfinite(ids)])) < 0.9 * len(ids)
    ):
        return []
    names = [column.name.casefold() for column in others]
    order = np.argsort(ids)
    drawn = [
        column
        for column in others[: names.index("y") if "y" in names else -1]
        if spread(column.numbers) == Spread.STRATIFIED and _in_no_order(column.numbers[order])
    ]
    fills_space = any(2 * len(np.unique(column.numbers)) > len(ids) for column in drawn)
    return drawn if fills_space else []


def _in_no_order(values: np.ndarray) -> bool:
    """Clocks and counters mostly move one way, and workers and replicates take turns."""
    steps = np.diff(values[np.isfinite(values)])
    cycles = range(1, min(len(values) // 2, _LONGEST_CYCLE) + 1)
    rises, falls = np.mean(steps > 0), np.mean(steps < 0)
    return min(rises, falls) > 0.15 and not any(np.array_equal(values[n:], values[:-n]) for n in cycles)
