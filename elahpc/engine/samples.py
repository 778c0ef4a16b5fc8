"""Designs and y in a store: each is computed by a task of its own, saved, and then marked."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from elahpc.engine.block_function import Evaluated, evaluate
from elahpc.engine.disk import sync_chunk, write_json
from elahpc.engine.store import Store, cell_name
from elahpc.study.blocks import Key
from elahpc.study.recipe import Recipe

INSTANCE_STEP = 15


class Draw(NamedTuple):
    """One design: the only one of its cell under a scheme that resamples, else that of one replicate."""

    dim: int
    n: int
    number: int

    @property
    def cell(self) -> str:
        return cell_name(self.dim, self.n)


def tile_of(store: Store, problem: Key) -> tuple[int, int]:
    """The chunk of y that holds a problem."""
    function, instance = store.grid.place(problem)
    return function, instance // INSTANCE_STEP


def _within_tile(store: Store, problems: Sequence[Key]) -> tuple[range, list[int]]:
    """The places of the instances in these problems' tile, and each problem's place among those."""
    first = tile_of(store, problems[0])[1] * INSTANCE_STEP
    instances = range(len(store.grid.instances))[first : first + INSTANCE_STEP]
    return instances, [store.grid.place(problem)[1] - first for problem in problems]


def design_marker(store: Store, draw: Draw) -> Path:
    return store.progress / "samples" / draw.cell / f"design_{draw.number}.json"


def y_marker(store: Store, draw: Draw, tile: tuple[int, int]) -> Path:
    return store.progress / "samples" / draw.cell / f"y_{draw.number}_{tile[0]}_{tile[1]}.json"


def load_design(store: Store, recipe: Recipe, draw: Draw) -> np.ndarray:
    if design_marker(store, draw).exists():
        return np.asarray(store.array(f"samples/{draw.cell}/design")[draw.number])
    return recipe.draw(*draw)


def save_design(store: Store, recipe: Recipe, draw: Draw) -> None:
    if not design_marker(store, draw).exists():
        name = f"samples/{draw.cell}/design"
        store.array(name, "r+")[draw.number] = recipe.draw(*draw)
        sync_chunk(store.path / name, draw.number, 0, 0)
        write_json(design_marker(store, draw), {})


def save_y(
    store: Store, draw: Draw, problems: Sequence[Key], found: Evaluated, lost: list[dict[str, Any]]
) -> None:
    """`problems` are all that the store has in one tile."""
    function, group = tile = tile_of(store, problems[0])
    instances, within = _within_tile(store, problems)
    folder, region = f"samples/{draw.cell}", (function, slice(instances.start, instances.stop))
    for name, values, index in (("y", found.y, (*region, draw.number)), ("bounds", found.bounds, region)):
        whole = np.full((len(instances), *values.shape[1:]), np.nan)  # so that Zarr need not read the chunk
        whole[within] = values
        store.array(f"{folder}/{name}", "r+")[index] = whole
    sync_chunk(store.path / folder / "y", function, group, draw.number, 0)
    sync_chunk(store.path / folder / "bounds", function, group, 0, 0)
    write_json(y_marker(store, draw, tile), {"lost": lost})


def evaluate_and_save(store: Store, recipe: Recipe, draw: Draw, tiles: Sequence[Sequence[Key]]) -> None:
    unit = load_design(store, recipe, draw)
    for problems in tiles:
        if not y_marker(store, draw, tile_of(store, problems[0])).exists():
            save_y(store, draw, problems, evaluate(recipe, problems, unit), [])


def load_samples(store: Store, recipe: Recipe, draw: Draw, problems: Sequence[Key]) -> Evaluated:
    """Reads the y that a store keeps, and evaluates the rest."""
    unit = load_design(store, recipe, draw)
    found = Evaluated(unit, np.empty((len(problems), len(unit))), np.empty((len(problems), draw.dim, 2)))
    fresh: list[int] = []
    kept: dict[tuple[int, int], list[int]] = {}
    for line, problem in enumerate(problems):
        if recipe.keeps_y(problem[0]):
            kept.setdefault(tile_of(store, problem), []).append(line)
        else:
            fresh.append(line)
    _, found.y[fresh], found.bounds[fresh] = evaluate(recipe, [problems[line] for line in fresh], unit)
    y, bounds = (store.array(f"samples/{draw.cell}/{name}") for name in ("y", "bounds"))
    for (function, _), lines in kept.items():
        instances, within = _within_tile(store, [problems[line] for line in lines])
        region = (function, slice(instances.start, instances.stop))
        found.y[lines] = np.asarray(y[(*region, draw.number)])[within]
        found.bounds[lines] = np.asarray(bounds[region])[within]
    return found
