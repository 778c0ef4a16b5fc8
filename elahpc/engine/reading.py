"""Opening a store for analysis. It runs no code of the store's, and imports none of a user's."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from elahpc.engine import ledger
from elahpc.engine.coordinates import DIMS
from elahpc.engine.samples import Draw, load_samples, tile_of, y_marker
from elahpc.engine.store import Store, cell_name, describe_store, read_attributes, store_path
from elahpc.errors import InputError
from elahpc.problems.suites import bounds_of
from elahpc.sampling.designs import to_bounds
from elahpc.study.blocks import Block
from elahpc.study.description import Study
from elahpc.study.recipe import Recipe


@dataclass(frozen=True, eq=False)
class StoredStudy:
    """A store as it was when opened. Its datasets are lazy, and sorted by dim and n."""

    store: Store
    study: Study
    features: tuple[str, ...]
    markers: list[ledger.Marker]

    @property
    def path(self) -> Path:
        return self.store.path

    @cached_property
    def replicates(self) -> xr.Dataset:
        return self._open(None)

    @cached_property
    def estimates(self) -> xr.Dataset:
        return self._open("estimates")

    @cached_property
    def reasons(self) -> xr.Dataset:
        return self._open("reasons")

    @cached_property
    def finished(self) -> xr.DataArray:
        """How many leading replicates are in the arrays, by feature, function, instance, dim and n."""
        return self._leading([block for marker in self.markers for block in marker.blocks])

    @cached_property
    def asked(self) -> xr.DataArray:
        """Like `finished`: how many the runs on this store have asked for."""
        return self._leading(ledger.requests(self.store))

    @cached_property
    def recipe(self) -> Recipe:
        return self.study._recipe_with(())

    def sample(
        self, function: str, instance: int, dim: int, n: int, replicate: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """X in real coordinates, and y as features saw it: negated if maximised, NaN for failed calls."""
        problem = (str(function), int(instance))
        draw = Draw(int(dim), int(n), 0 if self.store.resamples else int(replicate))
        if (
            self.recipe.keeps_y(function)
            and not y_marker(self.store, draw, tile_of(self.store, problem)).exists()
        ):
            raise InputError(
                f"{self.path} has no sample of {function} (instance {instance}) at dim {dim}, n {n}"
            )
        found = load_samples(self.store, self.recipe, draw, [problem])
        return to_bounds(found.unit, found.bounds[0]), self.recipe.sign(function) * found.y[0]

    def bounds(self, function: str, instance: int, dim: int) -> np.ndarray:
        """(dim, 2). A factory's are those saved with its samples, or NaN while there are none."""
        custom = self.recipe.custom_problems.get(function)
        if custom is None or custom.bounds is not None:
            return bounds_of(function, dim) if custom is None else custom.bounds_at(dim)
        place = self.store.grid.place((str(function), int(instance)))
        saved = [self.store.array(f"samples/{cell_name(dim, n)}/bounds")[place] for n in self.store.n]
        return np.fmax.reduce(np.array(saved))

    def _open(self, group: str | None) -> xr.Dataset:
        dataset = xr.open_zarr(self.path, group=group, consolidated=True)[list(self.features)]
        order: dict[str, Any] = {
            axis: np.argsort(labels)
            for axis, labels in (("dim", self.store.dims), ("n", self.store.n))
            if list(labels) != sorted(labels) or len(labels) != dataset.sizes[axis]
        }
        labels = dataset["function"].astype(object)
        return dataset.assign_coords(
            function=labels, exists=dataset.exists.load(), sample_size=dataset.sample_size.load()
        ).isel(order)

    def _leading(self, blocks: list[Block]) -> xr.DataArray:
        grid, dims, sizes = self.store.grid, sorted(self.store.dims), sorted(self.store.n)
        labels: list[Any] = [
            list(self.features),
            np.array(grid.functions, dtype=object),
            list(grid.instances),
            dims,
            sizes,
        ]
        counts = np.zeros([len(axis) for axis in labels], dtype=np.int32)
        for block in sorted(blocks, key=lambda block: block.start):
            if block.dim in dims and block.n in sizes:  # else a run has grown the store since it was opened
                features = np.flatnonzero(np.isin(self.features, block.features))[:, None]
                functions, instances = np.array([grid.place(problem) for problem in block.problems]).T
                at = (features, functions, instances, dims.index(block.dim), sizes.index(block.n))
                stop = min(block.stop, self.study.replicates.count)
                counts[at] = np.where(counts[at] >= block.start, np.maximum(counts[at], stop), counts[at])
        return xr.DataArray(counts, coords=dict(zip(("feature", *DIMS[:4]), labels, strict=True)))


def open_store(path: str | os.PathLike[str]) -> StoredStudy:
    folder = store_path(path)
    attributes = read_attributes(folder)
    store = describe_store(folder, attributes)
    if not store.dims:
        raise InputError(
            f"{folder} holds nothing yet: its first run is starting, or was stopped as it started"
        )
    features = tuple(attributes["layout"]["features"])
    return StoredStudy(store, Study(**attributes["study"]), features, ledger.all_markers(store))
