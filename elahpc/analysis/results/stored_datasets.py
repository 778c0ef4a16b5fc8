"""What is known of a dataset that came from a store, after whatever a user has done to it.

Its attributes say what was finished when it was opened. If its store can still be reached, that tells what a
killed run had finished besides, and which variables are still as stored and so have the store's estimates.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import dask
import numpy as np
import xarray as xr

from elahpc.analysis.results.sources import SAMPLE, Source
from elahpc.errors import InputError
from elahpc.store.completion.finished import decode_counts
from elahpc.store.reading import StoredStudy, open_store

_UNKNOWN = -1


def with_its_origin(source: Source, dataset: xr.Dataset) -> Source:
    """`source` is `dataset` with every value taken for a result."""
    subset, store = source.replicates, _store_of(source, dataset)
    bounds = _bounds(subset, store)
    stored_names = [str(name) for name in subset if name in dataset.attrs["layout"]["features"]]
    finished, asked, changed = {}, {}, set(map(str, subset)) - set(stored_names)
    for name in stored_names:
        least, most, asked[name] = (counts.sel(feature=name).to_numpy() for counts in bounds)
        stored = _selected(store.replicates[name], subset) if store else None
        finished[name], is_same = _results(subset, name, least, most, stored)
        changed |= set() if is_same else {name}
    # A variable that a user has added is finished where all that it may have been made from is.
    least, most, wanted = (counts.sel(feature=stored_names or slice(None)).to_numpy() for counts in bounds)
    for name in (str(name) for name in subset if name not in stored_names):
        if stored_names:
            for counts in (finished, asked):
                counts[name] = np.min([counts[other] for other in stored_names], axis=0)
        else:
            finished[name] = _results(subset, name, least.min(axis=0), most.max(axis=0), None)[0]
            asked[name] = wanted.max(axis=0)
    numbers = np.sort(subset["replicate"].to_numpy())

    def as_counts(by_name: Callable[[str], np.ndarray]) -> xr.DataArray:
        counts = np.minimum(source.finished.data, [by_name(str(name)) for name in subset])
        return source.finished.copy(data=counts.astype(np.int32))

    return replace(
        source,
        name=str(store.path) if store else source.name,
        finished=as_counts(finished.__getitem__),
        asked=as_counts(lambda name: np.searchsorted(numbers, asked[name])),
        store=store,
        changed=frozenset(changed),
    )


def _store_of(source: Source, dataset: xr.Dataset) -> StoredStudy | None:
    """The store that it was read from, if that is still there and has all of its labels."""
    with suppress(InputError, KeyError):
        store = open_store(dataset.encoding["source"])
        labels, count = source.replicates.indexes, store.study.replicates
        if (
            store.markers  # a copy that xarray wrote has the attributes, but no record
            and store.store.identity == dataset.attrs["layout"]["identity"]
            and set(dataset.attrs["layout"]["features"]) <= set(store.features)
            and all(labels[axis].isin(store.finished.indexes[axis]).all() for axis in SAMPLE)
            and source.replicates["replicate"].isin(range(count)).all()
        ):
            return store
    return None


def _bounds(subset: xr.Dataset, store: StoredStudy | None) -> list[xr.DataArray]:
    """By stored feature and sample: how many replicates are surely finished, may be, and are asked for."""
    attributes, counts = subset.attrs, list[Any]()
    labels = {
        "feature": attributes["layout"]["features"],
        **{axis: subset[axis].to_numpy() for axis in SAMPLE},
    }
    if note := attributes.get("finished"):
        finished, asked = (decode_counts(note[key], attributes) for key in ("counts", "asked"))
        counts = [finished, finished if note["final"] else np.maximum(finished, asked), asked]
    if store:
        now = [part.sel(labels) for part in (store.finished, store.asked)]
        then = counts[0].reindex(labels, fill_value=0) if counts else now[0]
        return [now[0].copy(data=np.minimum(then.data, now[0].data)), *now]
    if counts and subset["replicate"].isin(range(attributes["study"]["replicates"]["count"])).all():
        return [part.reindex(labels, fill_value=_UNKNOWN) for part in counts]
    return [xr.DataArray(_UNKNOWN, labels, list(labels))] * 3


def _selected(stored: xr.DataArray, subset: xr.Dataset) -> Any:
    other = [axis for axis in stored.dims if not np.array_equal(stored[axis], subset[axis])]
    return stored.sel({axis: subset[axis].to_numpy() for axis in other}).data


def _results(
    subset: xr.Dataset, name: str, least: np.ndarray, most: np.ndarray, stored: Any
) -> tuple[np.ndarray, bool]:
    """How many leading replicates of each sample are results, and whether they are the `stored` ones."""
    values, numbers = subset[name].data, subset["replicate"].to_numpy()
    is_unknown, is_same = (least == _UNKNOWN)[..., None], stored is not None and stored.name == values.name
    results: Any = numbers < least[..., None]
    if not is_same and (stored is not None or is_unknown.any() or (least != most).any()):
        is_gap = np.isnan(values)
        is_computed = ~is_gap if stored is None else ~is_gap | np.isnan(stored)
        results = results | (is_computed & (numbers < most[..., None]))
        if stored is not None:
            is_same = ((values == stored) | (is_gap & np.isnan(stored)) | ~results).all()
        if is_unknown.any():
            results = results | _vectors_with_a_value(subset, is_gap, is_unknown)
    leading = np.where(results, len(numbers), np.arange(len(numbers))).min(axis=-1)
    try:
        counts, is_same = dask.compute(leading, is_same)
    except (RuntimeError, ValueError):
        if stored is not None:  # Zarr's error names no file, and ours does
            stored.max().compute()
        raise
    return counts, bool(is_same)


def _vectors_with_a_value(subset: xr.Dataset, is_gap: Any, is_unknown: np.ndarray) -> Any:
    """The best guess at what is finished, where nothing says."""
    if (is_gap & is_unknown).any().compute():
        warnings.warn(
            "the dataset has lost track of what its store had finished, so vectors without any value are "
            "left out, and other NaN may be unfinished work; pass the store's path to be sure",
            stacklevel=1,
        )
    return is_unknown & subset.to_dataarray().notnull().any("variable").data
