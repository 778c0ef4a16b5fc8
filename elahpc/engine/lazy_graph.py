"""The Dask graph behind a lazy dataset: a task for each block, and for each input that blocks share."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import dask.array
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from elahpc.engine.block_function import compute_block
from elahpc.engine.work import task_name
from elahpc.features.selection import Vectors
from elahpc.study.blocks import Block, Key
from elahpc.study.chunking import Chunking
from elahpc.study.inputs import inputs_of
from elahpc.study.recipe import Evaluated, Recipe
from elahpc.study.resolved import ResolvedStudy


def lazy_array(
    study: ResolvedStudy,
    chunking: Chunking,
    replicates: range,
    steps: list[int],
    of_reasons: bool,
    token: str,
) -> Any:
    """Values or reasons over (feature, function, instance, dim, n, replicate), in chunks of `steps`.

    Arrays with the same `token` share their tasks.
    """
    recipe, graph = study.recipe, dict[Any, Task]()
    name = f"arrange-{token}-{replicates.start}-{replicates.stop}-{int(of_reasons)}"
    cells = {(cell.dim, cell.n): cell for cell in study.cells}
    exists = {cell.dim: set(cell.problems) for cell in study.cells}
    axes: list[Sequence[Any]] = [
        chunking.functions,
        chunking.instances,
        study.problems.dims,
        study.n,
        replicates,
    ]
    slices = [
        [axis[k : k + step] for k in range(0, len(axis), step)]
        for axis, step in zip(axes, steps, strict=True)
    ]

    def once(kind: str, block: Block, index: tuple[int, ...], function: Any, *arguments: Any) -> TaskRef:
        key: Any = (f"{task_name(kind, block)}-{token}", *index)
        if key not in graph:
            graph[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def vectors_of(block: Block, index: tuple[int, ...]) -> TaskRef:
        inputs, samples = inputs_of(recipe, block, for_store=False), []
        owner = index if inputs.evaluated else ()  # a design with no y serves every chunk
        for draw in inputs.designs:
            unit = once("draw", block, (draw.number,), recipe.draw, *draw)
            samples.append(
                once("eval", block, (*owner, draw.number), recipe.evaluate, inputs.evaluated, unit)
            )
        return once("feat", block, (*index, block.start, block.stop), _compute, recipe, block, *samples)

    for index in product(*(range(len(axis)) for axis in slices)):
        functions, instances, dims, sizes, numbers = (axis[k] for axis, k in zip(slices, index, strict=True))
        keys: list[Key] = list(product(functions, instances))
        positions, pieces = [], []
        for position, (dim, n) in enumerate(product(dims, sizes)):
            if present := [k for k, key in enumerate(keys) if key in exists[dim]]:
                problems = tuple(keys[k] for k in present)
                block = replace(cells[dim, n], problems=problems, start=numbers[0], stop=numbers[-1] + 1)
                positions.append((present, position))
                pieces.append(vectors_of(block, index[:2]))
        shape = tuple(map(len, (recipe.selection.names, functions, instances, dims, sizes, numbers)))
        graph[name, 0, *index] = Task((name, 0, *index), _arrange, shape, of_reasons, positions, *pieces)
    chunks = ((len(recipe.selection.names),), *(tuple(map(len, axis)) for axis in slices))
    meta = np.empty((0,) * 6, np.uint8 if of_reasons else np.float64)
    return dask.array.Array(HighLevelGraph.from_collections(name, graph), name, chunks, meta=meta)  # type: ignore[arg-type]


def _compute(recipe: Recipe, block: Block, *samples: Evaluated) -> Vectors:
    """`samples` has one item for each of the designs among the block's inputs."""
    inputs = inputs_of(recipe, block, for_store=False)
    ready = dict(zip((draw.number for draw in inputs.designs), samples, strict=True))

    def load(draw: int) -> Evaluated:
        if draw not in ready:
            return recipe.evaluate(block.problems, recipe.draw(block.dim, block.n, draw))
        found = ready[draw]
        known = {key: (found.outputs_of(k), found.bounds[k]) for k, key in enumerate(inputs.evaluated)}
        return recipe.evaluate(block.problems, found.unit, known)

    return compute_block(recipe, block, load)


def _arrange(
    shape: tuple[int, ...], of_reasons: bool, positions: list[tuple[list[int], int]], *pieces: Vectors
) -> np.ndarray:
    """One chunk from the blocks in it. Problems that do not exist are NaN, with no reason."""
    flat = (shape[0], shape[1] * shape[2], shape[3] * shape[4], shape[5])
    chunk = np.zeros(flat, np.uint8) if of_reasons else np.full(flat, np.nan)
    for (problems, cell), vectors in zip(positions, pieces, strict=True):
        chunk[:, problems, cell] = vectors.reasons if of_reasons else vectors.values
    return chunk.reshape(shape)
