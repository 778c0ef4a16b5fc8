"""From a store's path, a dataset or a table to a `Source`."""

import os
import warnings
from typing import TypeAlias

import pandas as pd
import xarray as xr

from elahpc.analysis.results.sources import AXES, SAMPLE, Source
from elahpc.analysis.results.user_tables import from_table
from elahpc.errors import InputError

Readable: TypeAlias = str | os.PathLike[str] | xr.Dataset | pd.DataFrame


def read_source(source: Readable) -> Source:
    if isinstance(source, xr.Dataset):
        if not {"elahpc_format", "layout"} <= source.attrs.keys():
            return _from_dataset(source)
        from elahpc.analysis.results.stored_datasets import with_its_origin

        return with_its_origin(_from_dataset(source), source)
    if isinstance(source, pd.DataFrame):
        return from_table(source)
    if isinstance(source, str | os.PathLike):
        if os.path.isfile(source):
            raise InputError(f"{source} is a file and not a store; pass a table of features as a DataFrame")
        return _from_store(source)
    raise InputError(
        f"expected a store's path, an xarray Dataset or a pandas DataFrame, not {type(source).__name__}"
    )


def _from_store(path: str | os.PathLike[str]) -> Source:
    from elahpc.store.reading import open_store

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
