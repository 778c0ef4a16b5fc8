"""Cutting work into blocks by its forecast.

Problems share the work on X, and replicates share the lanes of a tree, so each cut has a price. The shape of
a block is the one that costs least, given that a block which is longer than wanted has a price too.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from elahpc.features.batch import even_borders
from elahpc.features.families.information import Information
from elahpc.study.blocks import Block
from elahpc.study.costs import BYTES_PER_Y, forecast
from elahpc.study.recipe import Recipe

_Y_BYTES = (1e8, 8e8)  # least and most for the y of one block; within that, what _WORKER_BYTES leaves
_WORKER_BYTES = 1.9e9
_SHORTEST, _LONGEST = 2.0, 40.0  # seconds of a block, where sharing allows
_LIMIT = 600.0  # seconds of a block, whatever it costs in sharing
_DISPATCH_SECONDS = 0.0045  # that the scheduler needs for a block
_REPEATED = 0.1  # a block grows past the wanted length until only this share of it is repeated work


def _seconds(recipe: Recipe, blocks: Sequence[Block]) -> float:
    return sum(forecast(recipe, block).seconds(block) for block in blocks)


def _cut_into(block: Block, groups: int, ranges: int) -> list[Block]:
    return [
        replace(
            block, problems=block.problems[first:last], start=block.start + start, stop=block.start + stop
        )
        for first, last in even_borders(len(block.problems), groups)
        for start, stop in even_borders(len(block.replicates), ranges)
    ]


def _best_shape(
    recipe: Recipe, block: Block, seconds: float, longest: float, to_end: float
) -> tuple[float, int, int]:
    """The least price, with its numbers of groups of problems and of ranges of replicates."""
    problems, replicates = len(block.problems), len(block.replicates)
    of_y, shapes = BYTES_PER_Y * problems * block.rows, []
    for ranges in {round(replicates ** (step / 16)) for step in range(17)} | {min(2, replicates)}:
        part = replace(block, stop=block.start + math.ceil(replicates / ranges))
        cost, alone = forecast(recipe, part), forecast(recipe, replace(part, problems=part.problems[:1]))
        room = min(max(_WORKER_BYTES - (cost.memory - of_y), _Y_BYTES[0]), _Y_BYTES[1])
        groups = np.arange(math.ceil(problems / max(1, int(problems * room / of_y))), problems + 1)
        shared = np.interp(problems / groups, (1, problems), (alone.shared, cost.shared))
        once = np.interp(problems / groups, (1, problems), (alone.once, cost.once))
        length = once + replicates / ranges * (shared + alone.own * problems / groups)
        price = groups * ranges * length * np.maximum(1, length / seconds) ** _REPEATED
        price *= np.maximum(1, length / to_end)  # as all other workers would wait for it
        of_largest = length * np.ceil(problems / groups) / (problems / groups)
        price *= np.maximum(1, of_largest / min(longest, _LIMIT)) ** 8
        shapes.append((float(price.min()), int(groups[price.argmin()]), ranges))
    return min(shapes)


def cut(
    recipe: Recipe, block: Block, seconds: float, longest: float = math.inf, to_end: float = math.inf
) -> list[Block]:
    """Blocks of about `seconds`, and of under `longest` if that can be. The run ends in `to_end` seconds.

    The entropies want many replicates and the other features many problems, so they may go into separate
    blocks.
    """
    entropies = [name for name in block.features if isinstance(recipe.selection.family_of[name], Information)]
    others = [name for name in block.features if name not in entropies]
    ways = [[block]]
    if entropies and others and recipe.resamples:
        ways.append([replace(block, features=tuple(side)) for side in (entropies, others)])
    shaped = [[(part, *_best_shape(recipe, part, seconds, longest, to_end)) for part in way] for way in ways]
    best = min(shaped, key=lambda way: sum(price for _, price, _, _ in way))
    return [piece for part, _, groups, ranges in best for piece in _cut_into(part, groups, ranges)]


def cut_in_turn(
    recipe: Recipe, pieces: Sequence[Block], workers: int, longest: float = math.inf
) -> Iterator[list[Block]]:
    """The blocks of each piece, where the pieces run in this order.

    A block takes half of a worker's share of what is then left. Long blocks come first and spare the
    scheduler, and short ones come last, so that all workers finish together.
    """
    costs = [_seconds(recipe, [piece]) for piece in pieces]
    left, shortest = sum(costs), max(_SHORTEST, _DISPATCH_SECONDS * workers)

    def length(left: float) -> float:
        return min(longest, _LONGEST, max(shortest, left / (2 * workers)))

    def tapering(piece: Block, seconds: float, after: float) -> list[Block]:
        shapes = [(1, 2)] * (len(piece.replicates) > 1) + [(2, 1)] * (len(piece.problems) > 1)
        if not shapes or length(after + seconds) < 1.5 * length(after):
            middle = after + seconds / 2
            return cut(recipe, piece, length(middle), longest, max(shortest, middle / workers))
        halvings = [_cut_into(piece, *shape) for shape in shapes]
        early, late = min(halvings, key=lambda halves: _seconds(recipe, halves))
        return tapering(early, seconds / 2, after + seconds / 2) + tapering(late, seconds / 2, after)

    for piece, seconds in zip(pieces, costs, strict=True):
        left -= seconds
        yield tapering(piece, seconds, left)
