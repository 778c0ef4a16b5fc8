"""The volume of the union of the boxes from some points in the unit cube to (1, …, 1).

Taken by rising last objective, a point adds a slab: its depth there, times its own box in the other
objectives, less what the earlier points cover of that box. The last is a hypervolume with one objective
fewer, of points of which few are undominated (While, Bradstreet and Barone 2012). Two need one sweep.
"""

from typing import NamedTuple

import numpy as np

from elahpc.kernels.jit import kernel


class Stack(NamedTuple):
    """Room for a set of points at each number of objectives, which is the first index."""

    points: np.ndarray
    sizes: np.ndarray
    places: np.ndarray
    weights: np.ndarray


def stack_for(points: int, objectives: int) -> Stack:
    levels = objectives + 1
    sizes, places = np.zeros((2, levels), dtype=np.int64)
    return Stack(np.empty((levels, points + 1, objectives)), sizes, places, np.zeros(levels))


@kernel(_nrt=False)
def admit(points: np.ndarray, level: int, size: int) -> int:
    """Add the point that stands after a set of `size`, unless it is covered, and return the new size.

    The set `points[level]` has `level` objectives. It stays undominated, and sorted by the last of them.
    """
    kept = 0
    for member in range(size):
        covers, is_covered = True, True
        for objective in range(level):
            covers &= points[level, member, objective] <= points[level, size, objective]
            is_covered &= points[level, member, objective] >= points[level, size, objective]
        if covers:  # then the new point covered none before
            return size
        if not is_covered:
            if kept < member:
                for objective in range(level):
                    points[level, kept, objective] = points[level, member, objective]
            kept += 1
    place = kept
    while place > 0 and points[level, place - 1, level - 1] > points[level, size, level - 1]:
        place -= 1
    for objective in range(level):
        new = points[level, size, objective]
        for member in range(kept, place, -1):
            points[level, member, objective] = points[level, member - 1, objective]
        points[level, place, objective] = new
    return kept + 1


@kernel(_nrt=False)
def stacked_volume(stack: Stack, size: int) -> float:
    """Of the first `size` points at the top of the stack, which are sorted by their last objective."""
    points, sizes, places, weights = stack
    top = level = points.shape[2]
    sizes[top], places[top], weights[top], total = size, 0, 1.0, 0.0
    while level <= top:
        if level == 2:
            area, edge = 0.0, 1.0
            for member in range(sizes[2]):
                area += max(0.0, edge - points[2, member, 0]) * (1 - points[2, member, 1])
                edge = min(edge, points[2, member, 0])
            total += weights[2] * area
        if level == 2 or places[level] == sizes[level]:
            level += 1
            continue
        place, below = places[level], level - 1
        places[level] += 1
        box = 1.0
        for objective in range(level):
            box *= 1 - points[level, place, objective]
        if box == 0:
            continue
        total += weights[level] * box
        sizes[below], places[below] = 0, 0
        weights[below] = -weights[level] * (1 - points[level, place, below])
        for earlier in range(place - 1, -1, -1):
            for objective in range(below):
                worse = max(points[level, earlier, objective], points[level, place, objective])
                points[below, sizes[below], objective] = worse
            sizes[below] = admit(points, below, sizes[below])
        level = below
    return total


def hypervolume(points: np.ndarray) -> float:
    """Of points (rows, objectives) in two or more objectives."""
    stack = stack_for(*points.shape)
    stack.points[-1, :-1] = points[np.lexsort(points.T)]
    return stacked_volume(stack, len(points))
