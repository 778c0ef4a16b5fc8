"""The cells of a grid that hold rows, and the row that stands for each cell. All of it depends on X alone."""

from functools import reduce
from math import isqrt, prod
from typing import NamedTuple

import numpy as np

from elahpc.features.sample import Replicate

MAX_CELLS, MAX_CELLS_TIMES_ROWS = 100_000, 20_000_000_000
"""For what needs every cell, empty or not."""

_EDGE = 1e-12  # in cells: a row that rounding has put just under an inner edge still goes to the upper cell
_HELD_VALUES = 2**17


class Grid(NamedTuple):
    """Cells are in the order of their numbers, in which the first axis runs fastest."""

    blocks: tuple[int, ...]
    widths: np.ndarray
    """(dim,): of a cell. Times `Replicate.scale` they are in the units of X, as are the `points`."""
    cells: np.ndarray
    """(occupied, dim): the coordinates of the cells that hold a row."""
    starts: np.ndarray
    """(occupied,): where each one's rows begin in `order`."""
    sizes: np.ndarray
    order: np.ndarray
    """The rows, cell by cell. Within a cell they keep their order."""
    points: np.ndarray
    """(rows, dim), in that order, from the lowest corner of the box."""

    @property
    def total(self) -> float:
        """The number of cells; infinite if a float cannot hold it."""
        return prod(map(float, self.blocks))

    @property
    def centres(self) -> np.ndarray:
        return (self.cells + 0.5) * self.widths


def occupied(replicate: Replicate, points: np.ndarray, blocks: tuple[int, ...]) -> Grid:
    """Use through `replicate.shared_between_cubes`. Cell numbers would overflow, so it sorts coordinates."""
    counts, (low, high) = np.array(blocks), replicate.sample.box_of_points.T
    z = np.clip(replicate.unit_x * counts + _EDGE, 0, counts - 1).astype(np.int16)
    order = np.lexsort(z.T)
    z = z[order]
    starts = np.append(0, 1 + np.flatnonzero((z[1:] != z[:-1]).any(axis=1)))
    sizes = np.diff(starts, append=len(z))
    return Grid(blocks, (high - low) / counts, z[starts], starts, sizes, order, points[order] - low)


def has_prototypes(cells: float, rows: int) -> bool:
    return cells <= min(MAX_CELLS, MAX_CELLS_TIMES_ROWS / rows)


def prototypes(replicate: Replicate, points: np.ndarray, blocks: tuple[int, ...]) -> np.ndarray:
    """For every cell, the row nearest to its centre; the first on a tie. Use as `occupied`.

    A squared distance is a sum over the axes. With the sums over two groups of axes at hand, each pair of a
    cell and a row costs one addition.
    """
    grid, total = replicate.shared_between_cubes(occupied, blocks), prod(blocks)
    widths, candidates = grid.widths, _candidates(grid)
    split = 1 + int(np.searchsorted(np.cumprod(blocks), isqrt(total)))
    fast_cells = prod(blocks[:split])
    least, nearest = np.full(total, np.inf).reshape(-1, fast_cells), np.zeros(total, dtype=np.int64)
    step, low = max(1, _HELD_VALUES // fast_cells), replicate.sample.box_of_points[:, 0]
    for first in range(0, len(candidates), step):
        columns = (points[candidates[first : first + step]] - low).T
        squares = [
            ((np.arange(count)[:, None] + 0.5) * width - column) ** 2
            for count, width, column in zip(blocks, widths, columns, strict=True)
        ]
        fast, slow = (_sums(part, columns.shape[1]) for part in (squares[:split], squares[split:]))
        for outer, best, rows in zip(slow, least, nearest.reshape(least.shape), strict=True):
            found = (distances := fast + outer).argmin(axis=1)
            nearer = (gaps := distances[np.arange(fast_cells), found]) < best
            best[nearer], rows[nearer] = gaps[nearer], first + found[nearer]
    return candidates[nearest]


def _candidates(grid: Grid) -> np.ndarray:
    """The rows that can be nearest to a centre. No centre is nearer to a row than its own cell's, so where
    every cell has rows, those that are farther from theirs than any cell's nearest are ruled out."""
    if len(grid.cells) < grid.total:
        return np.arange(len(grid.order))
    squares = np.sum((grid.points - grid.centres.repeat(grid.sizes, axis=0)) ** 2, axis=1)
    return np.sort(grid.order[squares <= np.minimum.reduceat(squares, grid.starts).max() * (1 + 1e-9)])


def prototype_seconds(rows: int, cells: int) -> float:
    return 2e-4 + 1e-7 * rows + 1.5e-9 * cells * min(rows, 10 * cells)


def _sums(squares: list[np.ndarray], rows: int) -> np.ndarray:
    """(cells, rows), from an array (blocks, rows) for each axis."""
    return reduce(lambda sums, axis: (axis[:, None] + sums).reshape(-1, rows), squares, np.zeros((1, rows)))
