"""A user's own table of features, checked and brought to the form of a store's results."""

import math
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from elahpc.analysis.results.sources import AXES, SAMPLE, Source
from elahpc.errors import InputError

MAX_TABLE_VALUES = 200_000_000
"""Features times every combination of a table's functions, instances, dims, sizes and runs."""
_AXIS_CALLED = {
    **{axis: axis for axis in (*AXES, "sample_size")},
    "fid": "function",
    "iid": "instance",
    "dimension": "dim",
    **dict.fromkeys(["run", "rep", "repetition"], "replicate"),
}


def from_table(table: pd.DataFrame) -> Source:
    name = str(table.attrs.get("source", "the table"))
    try:
        return replace(_as_source(name, _checked(table)), is_table_of_runs=_holds_runs(table))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _holds_runs(table: pd.DataFrame) -> bool:
    """A column `replicate` may number resamples, as it does in elahpc's own tables."""
    return "replicate" not in {str(name).strip().lower() for name in (*table.columns, *table.index.names)}


def axis_called(heading: object) -> str | None:
    """The axis that a table's column stands for, if it is not a feature."""
    return _AXIS_CALLED.get(str(heading).strip().lower())


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    """With the columns `SAMPLE`, as text and whole numbers, and the features."""
    table = table.reset_index(
        [name for name in table.index.names if axis_called(name)], allow_duplicates=True
    )
    table = table.reset_index(drop=True).rename(columns=lambda name: axis_called(name) or str(name))
    if "function" not in table or table.empty:
        raise InputError("a table of features needs rows, and a column 'function' that names their problems")
    if table.columns.has_duplicates:
        raise InputError(f"two columns stand for {table.columns[table.columns.duplicated()][0]!r}")
    if "sample_size" in table and "n" not in table and table["sample_size"].nunique() > 1:
        raise InputError("it has several sample sizes; give them as points per dimension, in a column 'n'")
    table = table.drop(columns=["replicate", "sample_size"], errors="ignore")
    table = table.assign(**{axis: 1 for axis in SAMPLE if axis not in table})
    for name, column in table.items():
        if name in SAMPLE and column.isna().any():
            raise InputError(f"the column {name!r} is empty in row {column.isna().argmax() + 1} of the data")
        if name in SAMPLE[1:] and not pd.api.types.is_numeric_dtype(column):
            raise InputError(f"the column {name!r} does not hold numbers")
        least = 0 if name == "instance" else 1
        if name in SAMPLE[1:] and len(odd := column[(column % 1 != 0) | ~column.between(least, 2**31)]):
            raise InputError(f"the column {name!r} needs whole numbers from {least} up, not {odd.iloc[0]}")
    if words := [
        name for name in table.columns.drop(SAMPLE) if not pd.api.types.is_numeric_dtype(table[name])
    ]:
        warnings.warn(
            f"left out, since they do not hold numbers: the columns {', '.join(words)}", stacklevel=2
        )
        table = table.drop(columns=words)
    table["function"] = table["function"].astype(str).str.normalize("NFC")
    _refuse_misspellings(table["function"].unique())
    if table.shape[1] == len(SAMPLE):
        raise InputError("it has no column of features")
    return table.astype(dict.fromkeys(SAMPLE[1:], int))


def _refuse_misspellings(names: Iterable[str]) -> None:
    """They would split one function's runs between two."""
    seen: dict[str, str] = {}
    for name in names:
        first = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().strip(" ."), name)
        if first != name:
            raise InputError(
                f"the functions {first!r} and {name!r} look like one; spell them alike, or rename one"
            )


def _as_source(name: str, table: pd.DataFrame) -> Source:
    """Rows with the same function, instance, dim and n are replicates, in their order."""
    features = list(table.columns.drop(SAMPLE))
    keys = table[SAMPLE].assign(replicate=table.groupby(SAMPLE).cumcount())
    indices, labels = zip(*(pd.factorize(keys[axis], sort=axis != "function") for axis in AXES), strict=True)
    shape = (len(features), *map(len, labels))
    if (size := math.prod(shape)) > MAX_TABLE_VALUES:
        raise InputError(
            f"its features, functions, instances, dims, sizes and runs span {size:,} values, over the limit "
            f"of {MAX_TABLE_VALUES:,}; number each function's instances from 1, or take part of it"
        )
    values, counts = np.full(shape, np.nan), np.zeros(shape[:-1], int)
    values[:, *indices] = table[features].to_numpy(float, na_value=np.nan).T
    np.add.at(counts[0], tuple(indices[:-1]), 1)
    counts[1:] = counts[0]
    axes = {axis: np.asarray(found) for axis, found in zip(AXES, labels, strict=True)}
    dataset = xr.Dataset(
        {feature: (AXES, cube) for feature, cube in zip(features, values, strict=True)}, axes
    )
    finished = xr.DataArray(counts, [("feature", features), *((axis, axes[axis]) for axis in SAMPLE)])
    return Source(name, dataset.chunk(), finished, finished)
