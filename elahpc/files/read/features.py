"""A user's own table of features, from a file."""

import os
import warnings

import numpy as np
import pandas as pd

from elahpc.analysis.results.user_tables import axis_called
from elahpc.errors import InputError
from elahpc.files.read.tables import read_table
from elahpc.files.read.user_table import Column


def read_feature_table(path: str | os.PathLike[str]) -> pd.DataFrame:
    """The table as analyses take it. A column without a heading, such as pandas's index, is left out."""
    try:
        table = read_table(path)
        columns = {column.name: _values(column, table.lines) for column in table.columns if column.named}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for remark in table.remarks:
        warnings.warn(f"{path}: {remark}", stacklevel=2)
    frame = pd.DataFrame(columns)
    frame.attrs["source"] = str(path)
    return frame


def _values(column: Column, lines: np.ndarray) -> np.ndarray | list[str | None]:
    if axis_called(column.name) == "function" or column.is_text:
        return [column.text(row) or None for row in range(len(lines))]
    if column.doubt:
        raise InputError(f"column {column.name!r}: {column.doubt.partition(';')[0]}; write plain numbers")
    for row, word in column.words().items():
        raise InputError(f"column {column.name!r} has {word!r} on line {lines[row]}, which is not a number")
    numbers = column.numbers.copy()
    for row in np.flatnonzero(np.isnan(numbers)).tolist():  # to a sample's reader, infinity is a failed call
        if (text := column.text(row).lower()).lstrip("+-") in ("inf", "infinity"):
            numbers[row] = float(text)
    return numbers
