"""What analyses read: a store, a results dataset or a user's table, each brought to one form."""

import os
from dataclasses import dataclass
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
        return _with_its_store(_from_dataset(source), source)
    if isinstance(source, pd.DataFrame):
        return _from_table(source)
    if isinstance(source, str | os.PathLike):
        return _from_store(source)
    raise InputError(
        f"expected a store's path, an xarray Dataset or a pandas DataFrame, not {type(source).__name__}"
    )


def _from_store(path: str | os.PathLike[str]) -> Source:
    from elahpc.engine.reading import open_store

    store = open_store(path)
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


def _with_its_store(source: Source, dataset: xr.Dataset) -> Source:
    """A store's root, or a selection from it, keeps the store's estimates and its record of what is finished.

    Arithmetic drops a variable's encoding, which tells values as stored from values that a user has changed.
    """
    path, selection = dataset.encoding.get("source"), source.replicates
    if (
        not path
        or "elahpc_format" not in dataset.attrs
        or not all(dataset[name].encoding for name in selection)
    ):
        return source
    try:
        whole = _from_store(path)
        labels = {axis: source.finished[axis].to_numpy() for axis in source.finished.dims}
        finished, asked = (counts.sel(labels) for counts in (whole.finished, whole.asked))
    except (InputError, KeyError):  # the store has moved, or something was renamed
        return source
    numbers = selection["replicate"].to_numpy()
    if (np.diff(numbers) <= 0).any():
        return source
    finished, asked = (counts.copy(data=np.searchsorted(numbers, counts)) for counts in (finished, asked))
    return Source(whole.name, selection, finished, asked, whole.store)


def _from_table(table: pd.DataFrame) -> Source:
    """Rows with the same function, instance, dim and n are replicates, in their order."""
    table = table.reset_index([name for name in table.index.names if name in AXES]).reset_index(drop=True)
    table = table.rename(columns=str).drop(columns=["replicate", "sample_size"], errors="ignore")
    if "function" not in table or table.empty:
        raise InputError("a table of features needs rows, and a column 'function' that names their problems")
    if table.columns.has_duplicates:
        raise InputError(f"the table has two columns named {table.columns[table.columns.duplicated()][0]!r}")
    table = table.assign(**{axis: 1 for axis in SAMPLE if axis not in table})
    for name, column in table.items():
        if name in SAMPLE and column.isna().any():
            raise InputError(f"the table's column {name!r} has empty cells")
        if name != "function" and not pd.api.types.is_numeric_dtype(column):
            raise InputError(f"the table's column {name!r} does not hold numbers; drop it")
    table = table.astype({"function": str})
    table = table.assign(replicate=table.groupby(SAMPLE).cumcount()).set_index(AXES).astype(float)
    source = _from_dataset(xr.Dataset.from_dataframe(table))
    rows = table.groupby(SAMPLE).size().to_xarray().fillna(0).astype(int)
    counts = xr.ones_like(source.finished) * rows
    return Source("table", source.replicates, counts, counts)
