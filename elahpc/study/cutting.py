"""Cutting work into blocks by its forecast.

Problems share the work on X, and replicates share the lanes of a tree, so each cut has a price. The shape of
a block is the one that costs least, given that a block which is longer than wanted has a price too.
"""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from elahpc.features.batch import even_borders
from elahpc.features.families.information import Information
from elahpc.study.blocks import Block
from elahpc.study.costs import bytes_of_y, forecast
from elahpc.study.further_calls import further_calls
from elahpc.study.recipe import Recipe

_Y_BYTES = (1e8, 8e8)  # least and most for the y of one block; within that, what _WORKER_BYTES leaves
_WORKER_BYTES = 1.9e9
_LIMIT = 600.0  # seconds of a block, whatever it costs in sharing
_REPEATED = 0.1  # a block grows past the wanted length until only this share of it is repeated work


class Shape(NamedTuple):
    price: float
    groups: int
    """Of problems."""
    ranges: int
    """Of replicates."""
    seconds: float
    """Of one block, on average."""


def cut_into(block: Block, groups: int, ranges: int) -> list[Block]:
    return [
        replace(
            block, problems=block.problems[first:last], start=block.start + start, stop=block.start + stop
        )
        for first, last in even_borders(len(block.problems), groups)
        for start, stop in even_borders(len(block.replicates), ranges)
    ]


@lru_cache(maxsize=1024)
def _shapes(recipe: Recipe, block: Block) -> np.ndarray:
    """The groups, the ranges and the seconds of each shape that fits in memory."""
    problems, replicates = len(block.problems), len(block.replicates)
    of_y, shapes = bytes_of_y(recipe, block), []
    choices = sorted({round(replicates ** (step / 16)) for step in range(17)} | {min(2, replicates)})
    # Nothing is known of the time of an expensive function's calls, so its runs are spread over the workers.
    for ranges in [replicates] if further_calls(recipe, block, only_expensive=True) else choices:
        part = replace(block, stop=block.start + math.ceil(replicates / ranges))
        cost, alone = forecast(recipe, part), forecast(recipe, replace(part, problems=part.problems[:1]))
        own = max(alone.own, cost.own / problems)  # the first problem may be a cheap one
        room = min(max(_WORKER_BYTES - (cost.memory - of_y), _Y_BYTES[0]), _Y_BYTES[1])
        groups = np.arange(math.ceil(problems / max(1, int(problems * room / of_y))), problems + 1)
        shared = np.interp(problems / groups, (1, problems), (alone.shared, cost.shared))
        once = np.interp(problems / groups, (1, problems), (alone.once, cost.once))
        length = once + replicates / ranges * (shared + own * problems / groups)
        shapes.append(np.broadcast_arrays(groups, ranges, length))
    return np.hstack(shapes)


def best_shape(
    recipe: Recipe, block: Block, seconds: float, longest: float, to_end: float = math.inf
) -> Shape:
    groups, ranges, length = _shapes(recipe, replace(block, start=0, stop=len(block.replicates)))
    price = groups * ranges * length * np.maximum(1, length / seconds) ** _REPEATED
    price *= np.maximum(1, length / to_end)  # as all other workers would wait for it
    each = len(block.problems) / groups
    price *= np.maximum(1, length * np.ceil(each) / each / min(longest, _LIMIT)) ** 8
    best = price.argmin()
    return Shape(float(price[best]), int(groups[best]), int(ranges[best]), float(length[best]))


def sides(
    recipe: Recipe, block: Block, seconds: float, longest: float, to_end: float = math.inf
) -> list[tuple[Block, Shape]]:
    """The entropies want many replicates and the other features many problems, so they may go apart."""
    entropies = [name for name in block.features if isinstance(recipe.selection.family_of[name], Information)]
    others = [name for name in block.features if name not in entropies]
    ways = [[block]]
    if entropies and others and recipe.resamples:
        ways.append([replace(block, features=tuple(side)) for side in (entropies, others)])
    shaped = [[(side, best_shape(recipe, side, seconds, longest, to_end)) for side in way] for way in ways]
    return min(shaped, key=lambda way: sum(shape.price for _, shape in way))


def cut(
    recipe: Recipe, block: Block, seconds: float, longest: float = math.inf, to_end: float = math.inf
) -> list[Block]:
    """Blocks of about `seconds`, and of under `longest` if that can be. The run ends in `to_end` seconds."""
    shaped = sides(recipe, block, seconds, longest, to_end)
    return [piece for side, shape in shaped for piece in cut_into(side, shape.groups, shape.ranges)]
