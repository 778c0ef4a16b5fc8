"""The forecast of a block's time and memory, and cutting work into blocks by it.

Seconds are those of one 2.6 GHz Ice Lake core.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from elahpc.features.family import Cost
from elahpc.problems import catalogue
from elahpc.sampling.designs import DESIGNS
from elahpc.sampling.schemes import replicate_rows
from elahpc.study.blocks import Block, Key
from elahpc.study.inputs import evaluated_ahead
from elahpc.study.recipe import Recipe

_IDLE_WORKER_BYTES = 4.5e8
_BYTES_PER_Y = 48  # y as read and as grouped, its order, a replicate's share, and that standardised
_Y_BYTES = (1e8, 4e8)  # least and most for the y of one block; within that, what _WORKER_BYTES leaves
_WORKER_BYTES = 1.95e9
_SHORTEST, _LONGEST = 2.0, 40.0  # seconds of a block, where one replicate allows
_DISPATCH_SECONDS = 0.0045  # that the scheduler needs for a block
_FACTORY_SECONDS_PER_POINT = 1e-5


@dataclass(frozen=True)
class Forecast:
    once: float
    """Seconds to read and sort the samples."""
    shared: float
    """Seconds of each replicate that all problems share. Splitting the problems repeats them."""
    own: float
    """The other seconds of each replicate."""
    memory: float

    def seconds(self, block: Block) -> float:
        return self.once + len(block.replicates) * (self.shared + self.own)


@lru_cache(maxsize=256)
def evaluation_seconds(recipe: Recipe, problems: tuple[Key, ...], dim: int) -> float:
    """For one point on all of the problems. Expensive functions are left out: nothing is known of them."""
    return sum(
        count
        * (
            _FACTORY_SECONDS_PER_POINT
            if label in recipe.custom_problems
            else catalogue.seconds_per_point(label, dim)
        )
        for label, count in Counter(label for label, _ in problems).items()
        if not recipe.is_expensive(label)
    )


@lru_cache(maxsize=256)
def _boxes(recipe: Recipe, problems: tuple[Key, ...], dim: int) -> int:
    labels = {label for label, _ in problems}
    return len(
        {
            label if label in recipe.custom_problems else catalogue.bounds_of(label, dim).tobytes()
            for label in labels
        }
    )


@lru_cache(maxsize=256)
def _feature_cost(recipe: Recipe, features: tuple[str, ...], rows: int, dim: int) -> Cost:
    size = replicate_rows(recipe.scheme, rows, recipe.fraction)
    return recipe.selection.only(features).cost(size, dim)


def forecast(recipe: Recipe, block: Block) -> Forecast:
    rows, dim, count = block.rows, block.dim, len(block.problems)
    cost = _feature_cost(recipe, block.features, rows, dim)
    boxes = _boxes(recipe, block.problems, dim)
    loading = 5e-8 * rows * (count + boxes * dim)
    shared, own = cost.per_design + boxes * (2e-4 + cost.per_box), count * cost.per_y
    if not recipe.resamples:
        design, ahead = DESIGNS[recipe.design], set(evaluated_ahead(recipe, block.problems))
        fresh = tuple(key for key in block.problems if key not in ahead)
        shared += 0 if design.expensive else design.seconds(rows, dim)
        own += loading + 3e-4 * count + rows * evaluation_seconds(recipe, fresh, dim)
    results = 30 * len(block.features) * min(90_000, count * len(block.replicates))
    memory = (
        _IDLE_WORKER_BYTES + cost.memory + rows * (_BYTES_PER_Y * count + 8 * dim * (5 + 2 * boxes)) + results
    )
    return Forecast(0.02 + recipe.resamples * (loading + 3e-4 * count), shared, own, memory)


def _borders(length: int, pieces: float) -> list[tuple[int, int]]:
    count = min(length, max(1, math.ceil(pieces)))
    return list(pairwise(np.linspace(0, length, count + 1).round().astype(int).tolist()))


def cut(recipe: Recipe, block: Block, seconds: float) -> list[Block]:
    """Blocks of about `seconds`. Problems stay together where they can, since they share the work on X."""
    whole, count = forecast(recipe, block), len(block.problems)
    of_y = _BYTES_PER_Y * count * block.rows
    room = min(max(_WORKER_BYTES - (whole.memory - of_y), _Y_BYTES[0]), _Y_BYTES[1])
    groups = max(whole.own / max(seconds, 10 * whole.shared), of_y / room)
    blocks = []
    for first, last in _borders(count, groups):
        group = replace(block, problems=block.problems[first:last])
        cost = forecast(recipe, group)
        pieces = len(block.replicates) * (cost.shared + cost.own) / max(seconds, 10 * cost.once)
        for start, stop in _borders(len(block.replicates), pieces):
            blocks.append(replace(group, start=block.start + start, stop=block.start + stop))
    return blocks


def cut_in_turn(
    recipe: Recipe, pieces: Sequence[Block], workers: int, longest: float = math.inf
) -> Iterator[list[Block]]:
    """The blocks of each piece, where the pieces run in this order.

    A block takes half of a worker's share of what is then left. Long blocks come first and spare the
    scheduler, and short ones come last, so that all workers finish together.
    """
    costs = [forecast(recipe, piece).seconds(piece) for piece in pieces]
    left, shortest = sum(costs), max(_SHORTEST, _DISPATCH_SECONDS * workers)

    def length(left: float) -> float:
        return min(longest, _LONGEST, max(shortest, left / (2 * workers)))

    def tapering(piece: Block, seconds: float, after: float) -> list[Block]:
        if len(piece.replicates) == 1 or length(after + seconds) < 1.5 * length(after):
            return cut(recipe, piece, length(after + seconds / 2))
        middle = (piece.start + piece.stop) // 2
        late = seconds * (piece.stop - middle) / len(piece.replicates)
        first = tapering(replace(piece, stop=middle), seconds - late, after + late)
        return first + tapering(replace(piece, start=middle), late, after)

    for piece, seconds in zip(pieces, costs, strict=True):
        left -= seconds
        yield tapering(piece, seconds, left)
