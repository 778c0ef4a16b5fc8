"""The samples of a store: which it keeps, evaluating them into it, and loading them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from elahpc.errors import InputError
from elahpc.problems.catalogue import bounds_of
from elahpc.store.designs import load_design
from elahpc.store.folder import Store
from elahpc.store.records import checksum
from elahpc.store.y_chunks import YChunk
from elahpc.study.blocks import Block, Key
from elahpc.study.inputs import Draw, evaluated_ahead, inputs_of
from elahpc.study.recipe import Evaluated, Recipe

_MARKER = re.compile(r"(?:design_(\d+)|y_(\d+)_(\d+)_(\d+))\.json")
_HELD_VALUES = 2**23  # outputs that a task holds before it saves them


def kept_y(store: Store, recipe: Recipe, blocks: Iterable[Block]) -> dict[YChunk, list[Key]]:
    """Each chunk of y that is stored for these blocks, with those of their problems that lie in it."""
    found: dict[YChunk, dict[Key, None]] = {}
    for block in blocks:
        designs, evaluated = inputs_of(recipe, block)
        for index, problems in store.chunking.by_y_chunk(evaluated, block.rows).items():
            for draw in designs:
                found.setdefault(YChunk(store, draw, index), {}).update(dict.fromkeys(problems))
    return {y_chunk: list(problems) for y_chunk, problems in found.items()}


def marked_samples(store: Store, dim: int, n: int) -> tuple[set[Draw], set[YChunk]]:
    """The designs and the chunks of y that have a marker."""
    designs, y_chunks = set(), set()
    for path in store.sample_markers(dim, n).glob("*.json"):
        if (match := _MARKER.fullmatch(path.name)) and match[1]:
            designs.add(Draw(dim, n, int(match[1])))
        elif match:
            y_chunks.add(YChunk(store, Draw(dim, n, int(match[2])), (int(match[3]), int(match[4]))))
    return designs, y_chunks


def evaluate_and_save(store: Store, recipe: Recipe, draw: Draw, groups: Sequence[Sequence[Key]]) -> None:
    """Each group of problems lies in one chunk of y."""
    unit = load_design(store, recipe, draw)
    for problems in groups:
        y_chunk = YChunk.of(store, draw, problems[0])
        lacking, width = y_chunk.lacking(problems), recipe.outputs(problems[0][0], draw.dim).width
        step = max(1, _HELD_VALUES // (len(unit) * width))
        for some in (lacking[start : start + step] for start in range(0, len(lacking), step)):
            y_chunk.save(some, recipe.evaluate(some, unit), [])


def _likely_bounds(label: str, dim: int) -> np.ndarray | None:
    with suppress(InputError):  # a suite that this version lacks
        return bounds_of(label, dim)
    return None


def load_samples(store: Store, recipe: Recipe, draw: Draw, problems: Sequence[Key]) -> Evaluated:
    """Reads the y that a store keeps, and evaluates the rest."""
    unit, known = load_design(store, recipe, draw), dict[Key, Any]()
    kept = store.chunking.by_y_chunk(evaluated_ahead(recipe, problems), len(unit))
    design = checksum(unit) if kept else None
    for index, keys in kept.items():
        label = keys[0][0]
        likely = None if label in recipe.custom_problems else _likely_bounds(label, draw.dim)
        y_chunk, width = YChunk(store, draw, index), recipe.outputs(label, draw.dim).width
        y, bounds = y_chunk.read_samples(keys, design, likely)
        marker = y_chunk.require_marker(keys) if width > 1 else None
        for k, key in enumerate(keys):
            known[key] = y_chunk.read_outputs(key, width, marker) if marker else y[k, :, None], bounds[k]
    return recipe.evaluate(problems, unit, known)
