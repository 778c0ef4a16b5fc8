"""Dominance, support and hypervolume among each row's neighbours.

`values` are the objectives (rows, objectives), `scaled` those in the unit cube, and `neighbours` (rows, k).
"""

import numpy as np

from elahpc.kernels.jit import kernel
from elahpc.kernels.pareto.dominance import dominates
from elahpc.kernels.pareto.hypervolume import Stack, admit, stacked_volume
from elahpc.kernels.pareto.support import supported


@kernel()
def compare_neighbours(values: np.ndarray, scaled: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(4, rows): how many dominate the row, how many it dominates, and the sums of their Euclidean distances
    and of their absolute differences from it."""
    found = np.zeros((4, len(values)))
    for row in range(len(values)):
        for other in neighbours[row]:
            found[0, row] += dominates(values, other, row)
            found[1, row] += dominates(values, row, other)
            square = 0.0
            for objective in range(values.shape[1]):
                gap = scaled[row, objective] - scaled[other, objective]
                square += gap * gap
                found[3, row] += abs(gap)
            found[2, row] += np.sqrt(square)
    return found


@kernel()
def local_fronts(values: np.ndarray, scaled: np.ndarray, neighbours: np.ndarray, support: bool) -> np.ndarray:
    """(2, rows): how many neighbours are undominated among them and the row; with `support`, supported."""
    rows, k = neighbours.shape
    found, group, front = np.zeros((2, rows)), np.empty(k + 1, np.int64), np.empty((k + 1, values.shape[1]))
    for row in range(rows):
        for place in range(k):
            group[place] = neighbours[row, place]
        group[k], size, counted = row, 0, 0
        for place in range(k + 1):
            beaten = False
            for other in group:
                beaten |= dominates(values, other, group[place])
            if not beaten:
                for objective in range(values.shape[1]):
                    front[size, objective] = scaled[group[place], objective]
                size, counted = size + 1, counted + (place < k)
        found[0, row] = counted
        if support:
            for flag in supported(front[:size])[:counted]:
                found[1, row] += flag
    return found


@kernel()
def local_hypervolumes(scaled: np.ndarray, neighbours: np.ndarray, stack: Stack) -> np.ndarray:
    """Of each row's neighbours, without the row."""
    volumes, top = np.empty(len(scaled)), scaled.shape[1]
    for row in range(len(scaled)):
        size = 0
        for other in neighbours[row]:
            for objective in range(top):
                stack.points[top, size, objective] = scaled[other, objective]
            size = admit(stack.points, top, size)
        volumes[row] = stacked_volume(stack, size)
    return volumes
