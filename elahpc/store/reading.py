"""Opening a store for analysis. It runs no code of the store's, and imports none of a user's.

Every value is checked as it is read, and a file that fails the check raises `Damaged`.
"""

import os
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import dask.array
import numpy as np
import xarray as xr
from dask.base import tokenize

from elahpc.errors import InputError
from elahpc.features.sample import Sample
from elahpc.problems.catalogue import bounds_of
from elahpc.store.chunks import FeatureChunk
from elahpc.store.completion import ledger
from elahpc.store.completion.finished import encode_counts, leading_replicates
from elahpc.store.folder import Store, describe_store, read_attributes, store_path, update_root
from elahpc.store.format.coordinates import DIMS, coordinates
from elahpc.store.records import Damaged
from elahpc.store.samples import load_samples
from elahpc.store.y_chunks import YChunk
from elahpc.study.blocks import Block
from elahpc.study.chunking import Chunk, Chunking
from elahpc.study.inputs import Draw
from elahpc.study.recipe import Evaluated, Recipe, points_of
from elahpc.study.resolved import ResolvedStudy, resolve_stored
from elahpc.study.samples import groups_of


@dataclass(frozen=True, eq=False)
class StoredStudy:
    """A store as it was when opened. Its datasets are lazy, and in the order of a store that never grew."""

    store: Store
    attributes: dict[str, Any]
    markers: dict[Chunk, ledger.Marker]
    requests: list[Block]
    unreadable: list[Damaged]
    """The markers and the requests that are left out, since they are damaged."""

    @classmethod
    def of(cls, path: Path, attributes: dict[str, Any]) -> "StoredStudy":
        store, unreadable, requests = describe_store(path, attributes), list[Damaged](), []
        markers = ledger.all_markers(store, unreadable.append)
        try:
            requests = ledger.requests(store)
            if markers and not ledger.requests_path(store).exists():
                raise Damaged(ledger.requests_path(store), "is missing")
        except Damaged as damaged:
            unreadable.append(damaged)
        return cls(store, attributes, markers, requests, unreadable)

    @property
    def path(self) -> Path:
        return self.store.path

    @property
    def features(self) -> list[str]:
        return self.attributes["layout"]["features"]

    @cached_property
    def study(self) -> ResolvedStudy:
        return resolve_stored(self.attributes["study"])

    @property
    def recipe(self) -> Recipe:
        return self.study.recipe

    @cached_property
    def packed(self) -> list[Block]:
        """The blocks that are in the arrays."""
        return [block for marker in self.markers.values() for block in marker.blocks]

    @cached_property
    def finished(self) -> xr.DataArray:
        """How many leading replicates are in the arrays, by feature, function, instance, dim and n."""
        return leading_replicates(self.store, self.attributes, self.packed)

    @cached_property
    def asked(self) -> xr.DataArray:
        """Like `finished`: how many the runs on this store have asked for."""
        return leading_replicates(self.store, self.attributes, self.requests)

    @cached_property
    def replicates(self) -> xr.Dataset:
        dataset = self._dataset(DIMS).assign_attrs(self.attributes, finished=self._finished_attribute(True))
        dataset.encoding["source"] = str(self.path)
        return dataset

    @cached_property
    def estimates(self) -> xr.Dataset:
        return self._dataset(DIMS[:4])

    def note_finished(self, is_final: bool) -> None:
        """Put what is finished into the root's attributes. Only the holder of the store's lock may."""
        update_root(self.path, {"finished": self._finished_attribute(is_final)})

    def sample(
        self, function: str, instance: int, dim: int, n: int, replicate: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """X as evaluated, and the outputs (rows, width): negated if maximised, NaN if a call failed."""
        found = self._evaluated(function, instance, dim, n, replicate)
        x = points_of(found.unit, found.bounds[0], self.recipe.space(function, int(dim)))
        return x, self.recipe.minimised(function, found.outputs_of(0))

    def as_features_see(self, function: str, instance: int, dim: int, n: int) -> Sample:
        """The first draw's sample, scaled and without its failed rows."""
        found = self._evaluated(function, instance, dim, n, 0)
        return groups_of(self.recipe, [(function, instance)], found, [0])[0].sample

    def bounds(self, function: str, instance: int, dim: int, n: int) -> np.ndarray:
        """(dim, 2). A factory's are those saved with its samples."""
        custom, problem = self.recipe.custom_problems.get(function), (str(function), int(instance))
        if custom is None or custom.bounds is not None:
            return bounds_of(function, dim) if custom is None else custom.bounds_at(dim)
        return YChunk.of(self.store, Draw(int(dim), int(n), 0), problem).read_samples([problem])[1][0]

    def _evaluated(self, function: str, instance: int, dim: int, n: int, replicate: int) -> Evaluated:
        draw = Draw(int(dim), int(n), 0 if self.store.resamples else int(replicate))
        return load_samples(self.store, self.recipe, draw, [(str(function), int(instance))])

    def _finished_attribute(self, is_final: bool) -> dict[str, Any]:
        return {"counts": encode_counts(self.finished), "asked": encode_counts(self.asked), "final": is_final}

    def _dataset(self, axes: tuple[str, ...]) -> xr.Dataset:
        store, chunking, count = self.store, self.store.chunking, self.study.replicates
        labels = coordinates(self.study, chunking, sorted(store.dims), sorted(store.n), count)
        numbers = dask.array.arange(count if axes == DIMS else 1, chunks=chunking.replicate_step)
        state = tokenize(store.identity, str(self.path), axes, [m.checksums for m in self.markers.values()])
        variables = {}
        for name in self.features:
            finished = self.finished.sel(feature=name).to_numpy()
            counts = dask.array.from_array(
                finished, chunks=(chunking.function_step, chunking.instance_step, 1, 1)
            )
            values = dask.array.map_blocks(
                partial(_read_chunk, store, name, axes != DIMS),
                counts[..., None],
                numbers,
                chunks=(*counts.chunks, *numbers.chunks),
                meta=np.empty((0,) * 5),
                name=f"read-{tokenize(state, name, counts.name, count)}",
            )
            described = {key: text for key, text in store.array(name).attrs.items() if key != "coordinates"}
            variables[name] = (axes, values if axes == DIMS else values[..., 0], described)
        dataset = xr.Dataset(variables, {name: c for name, c in labels.items() if set(c[0]) <= set(axes)})
        fresh = Chunking.holding(self.study.problems.keys, count)
        if (fresh.functions, fresh.instances) == (chunking.functions, chunking.instances):
            return dataset
        return dataset.sel(function=list(fresh.functions), instance=list(fresh.instances))


def _read_chunk(
    store: Store, feature: str, of_estimates: bool, counts: np.ndarray, numbers: np.ndarray, block_id: Any
) -> np.ndarray:
    """NaN but for the `counts` leading replicates, which were finished when the store was opened."""
    wanted = numbers < counts
    if not wanted.any():
        return np.full(wanted.shape, np.nan)
    functions, instances, dim, n, replicates = block_id
    chunk = (functions, instances, sorted(store.dims)[dim], sorted(store.n)[n], replicates)
    try:
        marker = ledger.read_marker(store, chunk)
    except Damaged:  # or it names problems that came after the store was opened
        store = describe_store(store.path, read_attributes(store.path))
        marker = ledger.read_marker(store, chunk)
    piece = FeatureChunk(store, chunk, feature, of_estimates)
    within = (slice(wanted.shape[0]), slice(wanted.shape[1]), None, None, slice(len(numbers)))
    if (wanted & ~piece.covered(marker.blocks)[within]).any():
        raise InputError(
            f"{store.path} has changed since it was opened: some values of {feature} are to be computed "
            "again. Open it again"
        )
    return np.where(wanted, piece.read_values(marker)[within], np.nan)


def open_store(path: str | os.PathLike[str]) -> StoredStudy:
    folder = store_path(path)
    attributes = read_attributes(folder)
    if not attributes["layout"]["dim"]:
        raise InputError(
            f"{folder} holds nothing yet: its first run is waiting for workers, or was stopped as it started"
        )
    return StoredStudy.of(folder, attributes)
