"""Cells of a grid: the nearest row within each, and a descent from cell to neighbouring cell.

The neighbours of a cell are `links[starts[cell] : starts[cell + 1]]`.
"""

import numpy as np

from elahpc.kernels.jit import kernel

_TINY = 1e-290


@kernel(_nrt=False)
def nearest_in_cells(points: np.ndarray, starts: np.ndarray, sizes: np.ndarray, nearest: np.ndarray) -> None:
    """For `points` that are sorted by cell, each one's nearest other row in its cell; the first on a tie."""
    for cell in range(len(starts)):
        first, stop = starts[cell], starts[cell] + sizes[cell]
        for row in range(first, stop):
            least, nearest[row] = np.inf, row
            for other in range(first, stop):
                square = 0.0
                for axis in range(points.shape[1]):
                    square += (points[row, axis] - points[other, axis]) ** 2
                if square < least and other != row:
                    least, nearest[row] = square, other


@kernel(_nrt=False)
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel(_nrt=False)
def find_plateaus(
    starts: np.ndarray, links: np.ndarray, values: np.ndarray, firsts: np.ndarray, descends: np.ndarray
) -> None:
    """For each cell, the first of the connected cells of its value, and whether it has a lower neighbour.

    `firsts` begins as 0, 1, 2, ... and `descends` as all False.
    """
    for cell in range(len(values)):
        for link in range(starts[cell], starts[cell + 1]):
            descends[cell] |= values[links[link]] < values[cell]
            if values[links[link]] == values[cell]:
                one, other = _root(firsts, cell), _root(firsts, np.int64(links[link]))  # type: ignore[arg-type]
                firsts[max(one, other)] = min(one, other)
    for cell in range(len(values)):
        firsts[cell] = firsts[firsts[cell]]


@kernel(_nrt=False)
def descend(
    starts: np.ndarray,
    links: np.ndarray,
    values: np.ndarray,
    cells: np.ndarray,
    places: np.ndarray,
    hits: np.ndarray,
) -> None:
    """Fill the rows of `hits` (transient cells, attractors) for `cells`, which rise in value.

    A cell's row is the mean of its lower neighbours' rows, weighted by the drop. `places` gives a transient
    cell's row, and -1 - an attractor's column. No chance underflows, so one above 0 means that a path exists.
    """
    for cell in cells:
        row, drops = places[cell], 0.0
        for link in range(starts[cell], starts[cell + 1]):
            drops += max(0.0, values[cell] - values[links[link]])
        for link in range(starts[cell], starts[cell + 1]):
            drop, lower = values[cell] - values[links[link]], places[links[link]]
            if drop > 0 and lower < 0:
                hits[row, -1 - lower] += max(drop / drops, _TINY)
            elif drop > 0:
                share = drop / drops
                for column in range(hits.shape[1]):
                    hits[row, column] += max(share * hits[lower, column], min(hits[lower, column], _TINY))


@kernel(_nrt=False)
def join_basins(
    hits: np.ndarray, plateau_of: np.ndarray, tops: np.ndarray, parents: np.ndarray, saddles: np.ndarray
) -> int:
    """The barrier tree. Its first nodes are the attracting plateaus, and each later one is a saddle: a row of
    `hits` that reaches several groups of them. Fills `parents` and `saddles`; returns the number of nodes.

    `tops` begins as 0, 1, 2, ... and `parents` as all -1, with room for twice the plateaus.
    """
    nodes = plateau_of[-1] + 1
    for row in range(len(hits)):
        first, joins = -1, False
        for column in range(hits.shape[1]):
            if hits[row, column] > 0:
                top = _root(tops, plateau_of[column])
                if first < 0:
                    first = top
                elif top != first and top != nodes:
                    tops[top] = parents[top] = nodes
                    joins = True
        if joins:
            tops[first] = parents[first] = nodes
            saddles[nodes], nodes = row, nodes + 1
    return nodes
