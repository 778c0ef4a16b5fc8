"""A study as a lazy dataset of Dask arrays."""

import os
import uuid
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import dask.array
import numpy as np
import xarray as xr
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from elahpc.engine.block_function import compute_block
from elahpc.engine.work import task_name
from elahpc.errors import InputError, unknown
from elahpc.problems.catalogue import check_installed
from elahpc.sampling.designs import DESIGNS
from elahpc.store.format.attributes import method_attributes
from elahpc.store.format.coordinates import DIMS, coordinates, feature_attributes
from elahpc.store.format.origins import feature_origins
from elahpc.study.blocks import Block
from elahpc.study.chunking import Chunking
from elahpc.study.description import Study
from elahpc.study.recipe import Evaluated, Recipe, evaluate

_CHUNKS = {"function": 1, "instance": -1, "dim": 1, "n": 1, "replicate": 250}
_MAX_CHUNKS = 500_000


def dataset(study: Study | str | os.PathLike[str], chunks: Mapping[str, int] | None = None) -> xr.Dataset:
    """The study's features over (function, instance, dim, n, replicate). Nothing is computed until asked for.

    `chunks` gives sizes by dimension, -1 for all; by default one function, all instances, one dim, one n and
    250 replicates. A chunk is computed once for all features, on the active Dask client if there is one.
    """
    study = Study.load(study).model_copy()  # a user's feature may have changed since a `plan`
    recipe, cells = study._recipe, study._cells()
    for label in study._entries:
        if recipe.is_expensive(label):
            raise InputError(
                f"{label!r} is your own function, and a lazy dataset would call it again at every compute; "
                "use elahpc.run(study, 'out.zarr'), which saves each evaluation"
            )
        if label not in recipe.custom_problems:
            check_installed(label, recipe.data.get(label))
    chunking = Chunking.holding(study._members, study.replicates.count)
    labels = coordinates(study, chunking, study._all_dims, study.n, study.replicates.count)
    shape = tuple(len(labels[name][1]) for name in DIMS)
    cube = _cube(recipe, chunking, cells, shape, _steps(chunks or {}, shape))
    variables = {
        name: (DIMS, cube[position], attributes)
        for position, (name, attributes) in enumerate(feature_attributes(study._selection).items())
    }
    origin = method_attributes(study) | {"study": study._plain()} | feature_origins(study)
    return xr.Dataset(variables, coords=labels, attrs=origin)


def _steps(chunks: Mapping[str, int], shape: tuple[int, ...]) -> list[int]:
    if not isinstance(chunks, Mapping):
        raise InputError(f"chunks must be a dict such as {{'function': 24, 'replicate': 50}}, not {chunks!r}")
    for name, size in chunks.items():
        if name not in DIMS:
            raise unknown("dimension", name, DIMS)
        if not isinstance(size, (int, np.integer)) or (size < 1 and size != -1):
            raise InputError(f"chunks: {name} needs a positive whole number or -1, not {size!r}")
    sizes = (_CHUNKS | dict(chunks)).values()
    steps = [
        length if size == -1 else min(length, int(size)) for size, length in zip(sizes, shape, strict=True)
    ]
    if (count := np.prod(np.ceil(np.divide(shape, steps)))) > _MAX_CHUNKS:
        raise InputError(f"{count:,.0f} chunks are over the limit of {_MAX_CHUNKS:,}; choose larger chunks")
    return steps


def _cube(
    recipe: Recipe, chunking: Chunking, cells: list[Block], shape: tuple[int, ...], steps: list[int]
) -> Any:
    """One array (feature, function, instance, dim, n, replicate), whole along its first axis."""
    token, features, graph = uuid.uuid4().hex, cells[0].features, {}
    ranges = [
        [range(start, min(start + step, length)) for start in range(0, length, step)]
        for length, step in zip(shape, steps, strict=True)
    ]
    exists = {cell.dim: set(cell.problems) for cell in cells}

    def once(kind: str, block: Block, index: tuple[int, ...], function: Any, *arguments: Any) -> TaskRef:
        key: Any = (f"{task_name(kind, block)}-{token}", *index)
        if key not in graph:
            graph[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def features_of(block: Block, index: tuple[int, ...]) -> TaskRef:
        draws = recipe.draws(block.replicates) if recipe.resamples or DESIGNS[recipe.design].expensive else ()
        inputs = [once("draw", block, (draw,), recipe.draw, block.dim, block.n, draw) for draw in draws]
        if recipe.resamples:
            inputs = [once("eval", block, index[:2], evaluate, recipe, block.problems, *inputs)]
        return once("feat", block, index, _features, recipe, block, *inputs)

    for index in product(*(range(len(axis)) for axis in ranges)):
        functions, instances, dims, sizes, replicates = (
            axis[k] for axis, k in zip(ranges, index, strict=True)
        )
        keys = [
            (chunking.functions[function], chunking.instances[instance])
            for function in functions
            for instance in instances
        ]
        positions, pieces = [], []
        for position, (dim, n) in enumerate(product(dims, sizes)):
            cell = cells[dim * shape[3] + n]
            if present := [k for k, key in enumerate(keys) if key in exists[cell.dim]]:
                problems = tuple(keys[k] for k in present)
                block = replace(cell, problems=problems, start=replicates.start, stop=replicates.stop)
                positions.append((present, position))
                pieces.append(features_of(block, (*index[:2], index[4])))
        key = (f"arrange-{token}", 0, *index)
        size = (len(features), *map(len, (functions, instances, dims, sizes, replicates)))
        graph[key] = Task(key, _arrange, size, positions, *pieces)
    chunks = ((len(features),), *(tuple(map(len, axis)) for axis in ranges))
    layers = HighLevelGraph.from_collections(f"arrange-{token}", graph)  # type: ignore[arg-type]
    return dask.array.Array(layers, f"arrange-{token}", chunks, meta=np.empty((0,) * 6))


def _features(recipe: Recipe, block: Block, *inputs: Any) -> np.ndarray:
    """`inputs` are the evaluated sample, or each replicate's design, or nothing if designs are cheap."""

    def load(draw: int) -> Evaluated:
        if recipe.resamples:
            return inputs[0]
        unit = inputs[draw - block.start] if inputs else recipe.draw(block.dim, block.n, draw)
        return evaluate(recipe, block.problems, unit)

    return compute_block(recipe, block, load).values


def _arrange(
    shape: tuple[int, ...], positions: list[tuple[list[int], int]], *pieces: np.ndarray
) -> np.ndarray:
    chunk = np.full((shape[0], shape[1] * shape[2], shape[3] * shape[4], shape[5]), np.nan)
    for (problems, cell), values in zip(positions, pieces, strict=True):
        chunk[:, problems, cell] = values
    return chunk.reshape(shape)
