"""The order in which work runs, and the lengths of its blocks, so that all workers finish together."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from elahpc.study.blocks import Block
from elahpc.study.costs import forecast
from elahpc.study.cutting import Shape, best_shape, cut, cut_into, sides
from elahpc.study.recipe import Recipe

_SHORTEST, _LONGEST = 2.0, 40.0  # seconds of a block, where sharing allows
_DISPATCH_SECONDS = 0.0045  # that the scheduler needs for a block, of which a third is to start it
_DEADLINES = 1.04 ** np.arange(1, 25)  # that are tried, in units of a worker's share of the work


class Turn(NamedTuple):
    piece: int
    """The index of the piece that the blocks are cut from."""
    blocks: list[Block]


def seconds_of(recipe: Recipe, blocks: Sequence[Block]) -> float:
    return sum(forecast(recipe, block).seconds(block) for block in blocks)


def take_turns(
    recipe: Recipe, pieces: Sequence[Block], workers: int, longest: float = math.inf
) -> list[Turn]:
    """Pieces keep their order, so that results come early, unless long blocks would then hold up the end."""
    costs = [seconds_of(recipe, [piece]) for piece in pieces]
    shortest = max(_SHORTEST, _DISPATCH_SECONDS * workers)
    if pieces and workers > 1:
        costliest = pieces[costs.index(max(costs))]
        length = max(shape.seconds for _, shape in sides(recipe, costliest, _LONGEST, longest))
        if length > max(2 * _LONGEST, sum(costs) / workers / 20):
            return _longest_first(recipe, pieces, workers, shortest, longest)
    return list(_in_order(recipe, pieces, costs, workers, shortest, longest))


def _in_order(
    recipe: Recipe, pieces: Sequence[Block], costs: list[float], workers: int, shortest: float, longest: float
) -> Iterator[Turn]:
    """A block takes half of a worker's share of what is left: long ones first, to spare the scheduler."""

    def length(left: float) -> float:
        return min(longest, _LONGEST, max(shortest, left / (2 * workers)))

    def tapering(piece: Block, seconds: float, after: float) -> list[Block]:
        shapes = [(1, 2)] * (len(piece.replicates) > 1) + [(2, 1)] * (len(piece.problems) > 1)
        if not shapes or length(after + seconds) < 1.5 * length(after):
            middle = after + seconds / 2
            return cut(recipe, piece, length(middle), longest, max(shortest, middle / workers))
        halvings = [cut_into(piece, *shape) for shape in shapes]
        early, late = min(halvings, key=lambda halves: seconds_of(recipe, halves))
        return tapering(early, seconds / 2, after + seconds / 2) + tapering(late, seconds / 2, after)

    left = sum(costs)
    for index, (piece, seconds) in enumerate(zip(pieces, costs, strict=True)):
        left -= seconds
        yield Turn(index, tapering(piece, seconds, left))


def _longest_first(
    recipe: Recipe, pieces: Sequence[Block], workers: int, shortest: float, longest: float
) -> list[Turn]:
    """Blocks that are costly to shorten start first, and the others fill the time that is left.

    The run is played through for several deadlines, which every block is cut to meet. An early one repeats
    much work, and a late one leaves workers idle.
    """
    work = [(k, *side) for k, piece in enumerate(pieces) for side in sides(recipe, piece, _LONGEST, longest)]
    work.sort(key=lambda item: -item[2].seconds)
    share = sum(shape.groups * shape.ranges * shape.seconds for *_, shape in work) / workers

    def play(deadline: float) -> tuple[float, list[Shape]]:
        free, shapes = _DISPATCH_SECONDS / 3 * np.arange(workers), []  # when each worker is
        for _, side, _ in work:
            last_start = free[0]
            for _ in range(2):  # the shape decides when its last block starts, and that how long it may be
                room = min(longest, max(shortest, deadline - last_start))
                shape = best_shape(recipe, side, min(_LONGEST, max(shortest, room / 2)), room)
                last_start = max(last_start, free[min(workers, shape.groups * shape.ranges) - 1])
            shapes.append(shape)
            free = _after(free, shape.groups * shape.ranges, shape.seconds)
        return free[-1], shapes

    _, shapes = min(map(play, share * _DEADLINES), key=lambda played: played[0])
    return [
        Turn(index, cut_into(side, shape.groups, shape.ranges))
        for (index, side, _), shape in zip(work, shapes, strict=True)
    ]


def _after(free: np.ndarray, blocks: int, seconds: float) -> np.ndarray:
    """When the workers are free, in rising order, once each of these blocks has gone to the first that is."""
    while blocks:
        taken = min(blocks, int(np.searchsorted(free, free[0] + seconds, side="right")))
        free = np.sort(np.concatenate([free[taken:], free[:taken] + seconds]), kind="stable")
        blocks -= taken
    return free
