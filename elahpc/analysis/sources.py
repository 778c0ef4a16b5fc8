"""What analyses read: a store, a results dataset or a user's table, each brought to one form."""

import math
import os
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from elahpc.errors import InputError

if TYPE_CHECKING:
    from elahpc.engine.reading import StoredStudy

PROBLEM = ["function", "instance"]
SAMPLE = [*PROBLEM, "dim", "n"]
AXES = [*SAMPLE, "replicate"]

MAX_TABLE_CELLS = 200_000_000
"""Features times every combination of a table's functions, instances, dims, sizes and runs."""

_AXIS_CALLED = {
    **{axis: axis for axis in (*AXES, "sample_size")},
    "fid": "function",
    "iid": "instance",
    "dimension": "dim",
    **dict.fromkeys(["run", "rep", "repetition"], "replicate"),
}

Readable: TypeAlias = str | os.PathLike[str] | xr.Dataset | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    replicates: xr.Dataset
    """Chunked, with every feature over `AXES` in that order."""
    finished: xr.DataArray
    """Over (feature, *SAMPLE), in the order of `replicates`: how many leading replicates are results."""
    asked: xr.DataArray
    store: "StoredStudy | None" = None
    changed: frozenset[str] = frozenset()
    """The features whose values are not the store's, so that its estimates are not theirs."""
    is_table_of_runs: bool = False

    @property
    def scheme(self) -> str:
        """Empty where it is not known."""
        return str(self.replicates.attrs.get("scheme", ""))

    @property
    def sampling(self) -> tuple[object, ...] | None:
        """Equal for sources whose replicates rest on the same rows; None where nothing is known of them."""
        attributes = self.replicates.attrs
        if not self.scheme:
            return None
        fraction = attributes.get("fraction") if self.scheme == "subsample" else None
        return self.scheme, attributes.get("design"), attributes.get("seed"), fraction

    @property
    def shared_noise(self) -> float:
        """The variance that all replicates of a sample have in common, over that between them.

        For subsamples it is an upper bound. An unknown scheme counts as the bootstrap, to be safe.
        """
        if self.scheme == "subsample":
            fraction = self.replicates.attrs.get("fraction", 0.5)
            return fraction / (1 - fraction)
        return 0.0 if self.scheme == "independent" or self.is_table_of_runs else 1.0

    def places(self) -> pd.DataFrame:
        """One row for each feature of each sample that was asked for."""
        finished = self.finished.to_numpy()
        asked = np.maximum(self.asked.to_numpy(), finished)
        where = np.nonzero(asked)
        labels = {
            axis: self.finished[axis].to_numpy()[positions]
            for axis, positions in zip(self.finished.dims, where, strict=True)
        }
        places = pd.DataFrame({**labels, "finished": finished[where], "asked": asked[where]})
        return places.astype({"feature": str, "function": str})


def positions(array: xr.Dataset | xr.DataArray, places: pd.DataFrame) -> np.ndarray:
    """(4, places): where each lies along the axes `SAMPLE` of `array`."""
    return np.array([array.get_index(axis).get_indexer(places[axis]) for axis in SAMPLE])


def read_source(source: Readable) -> Source:
    if isinstance(source, xr.Dataset):
        if not {"elahpc_format", "layout"} <= source.attrs.keys():
            return _from_dataset(source)
        from elahpc.analysis.stored_datasets import with_its_origin

        return with_its_origin(_from_dataset(source), source)
    if isinstance(source, pd.DataFrame):
        name = str(source.attrs.get("source", "the table"))
        try:
            return replace(_from_table(name, _checked(source)), is_table_of_runs=_holds_runs(source))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    if isinstance(source, str | os.PathLike):
        if os.path.isfile(source):
            raise InputError(f"{source} is a file and not a store; pass a table of features as a DataFrame")
        return _from_store(source)
    raise InputError(
        f"expected a store's path, an xarray Dataset or a pandas DataFrame, not {type(source).__name__}"
    )


def _from_store(path: str | os.PathLike[str]) -> Source:
    from elahpc.engine.reading import open_store

    store = open_store(path)
    for damaged in store.unreadable:
        warnings.warn(f"{damaged}. Until then, what it records is left out", stacklevel=1)
    replicates = store.replicates.transpose(*AXES)
    labels = {axis: replicates[axis].to_numpy() for axis in SAMPLE}
    finished, asked = (
        counts.sel(labels).transpose("feature", *SAMPLE) for counts in (store.finished, store.asked)
    )
    return Source(str(path), replicates, finished, asked, store)


def _from_dataset(dataset: xr.Dataset) -> Source:
    absent = [axis for axis in AXES if axis not in dataset.coords and axis not in dataset.dims]
    if absent:
        raise InputError(f"the dataset has no {absent[0]!r}; results lie over {', '.join(AXES)}")
    exists = dataset.coords.get("exists", xr.DataArray(True)).reset_coords(drop=True).compute()
    dataset = dataset.drop_vars(["exists", "sample_size"], errors="ignore")
    dataset = dataset.expand_dims([axis for axis in AXES if axis not in dataset.dims])
    features = [name for name, values in dataset.data_vars.items() if set(values.dims) == set(AXES)]
    if not features:
        raise InputError(f"the dataset has no variable over {', '.join(AXES)}")
    dataset = dataset[features].transpose(*AXES)
    coordinates = {"feature": features, **{axis: dataset[axis].to_numpy() for axis in SAMPLE}}
    counts = xr.DataArray(dataset.sizes["replicate"], coordinates, ["feature", *SAMPLE]) * exists.astype(int)
    return Source("dataset", dataset.chunk(), counts, counts)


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


def _from_table(name: str, table: pd.DataFrame) -> Source:
    """Rows with the same function, instance, dim and n are replicates, in their order."""
    features = list(table.columns.drop(SAMPLE))
    keys = table[SAMPLE].assign(replicate=table.groupby(SAMPLE).cumcount())
    places, labels = zip(*(pd.factorize(keys[axis], sort=axis != "function") for axis in AXES), strict=True)
    shape = (len(features), *map(len, labels))
    if (cells := math.prod(shape)) > MAX_TABLE_CELLS:
        raise InputError(
            f"its features, functions, instances, dims, sizes and runs span {cells:,} cells, over the limit "
            f"of {MAX_TABLE_CELLS:,}; number each function's instances from 1, or take part of it"
        )
    values, counts = np.full(shape, np.nan), np.zeros(shape[:-1], int)
    values[:, *places] = table[features].to_numpy(float, na_value=np.nan).T
    np.add.at(counts[0], tuple(places[:-1]), 1)
    counts[1:] = counts[0]
    axes = {axis: np.asarray(found) for axis, found in zip(AXES, labels, strict=True)}
    dataset = xr.Dataset(
        {feature: (AXES, cube) for feature, cube in zip(features, values, strict=True)}, axes
    )
    finished = xr.DataArray(counts, [("feature", features), *((axis, axes[axis]) for axis in SAMPLE)])
    return Source(name, dataset.chunk(), finished, finished)
