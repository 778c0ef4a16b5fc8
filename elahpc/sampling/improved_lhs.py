"""The improved Latin hypercube, point for point what the plain triple loop gives from the same random numbers.

Each step shuffles the unused levels into candidates and places the one whose squared distance to the nearest
placed point is closest to a target. Nearly always that lies in a narrow band about the target, so:

- The cube is cut into cells, and a candidate meets only the points that are near enough to its cell to matter.
- A candidate is dropped once a point is nearer than the band. It meets the likeliest such points first.
- Distances are screened sixteen at a time in single precision; those that may win are then found exactly.

When no candidate lies in the band, all candidates meet all points.
"""

from typing import NamedTuple

import numpy as np

from elahpc import lanes
from elahpc.errors import InputError
from elahpc.jit import kernel
from elahpc.lanes import LANES, full, load, minimum

MAX_ROWS = 100_000
_BAND = 0.015  # of the target, on either side
_CLOSE = 0.1  # of the target: points this near to a cell are met first
_MOST_CUTS = 8
_CANDIDATES_PER_CELL = 22
_BATCH = 8  # points met at once


class Cells(NamedTuple):
    """A grid over the levels, with two lists of placed points for each cell: the close, then the others."""

    shares: np.ndarray
    """(dim, rows): what each level of an axis adds to the number of a cell."""
    lows: np.ndarray
    highs: np.ndarray
    reach: np.ndarray
    """(2,): the squared distance from the cell up to which a point enters either list."""
    lists: np.ndarray
    """(cells, 2, rows + _BATCH), filled up with `rows`, which stands for a point infinitely far away."""
    sizes: np.ndarray


@kernel()
def shuffle_levels(free: np.ndarray, count: int, bits: np.ndarray) -> None:
    """Fisher-Yates on the first `count` levels of each axis, from 32 random bits for each swap."""
    for axis in range(len(free)):
        for place in range(1, count):
            other = np.uint64(bits[axis * count + place]) * np.uint64(place + 1) >> np.uint64(32)
            free[axis, place], free[axis, other] = free[axis, other], free[axis, place]


def random_bits(generator: np.random.Generator, count: int) -> np.ndarray:
    return generator.bit_generator.random_raw((count + 1) // 2).view(np.uint32)


@kernel()
def _enlist(cells: Cells, levels: np.ndarray, start: int, stop: int) -> None:
    for cell in range(len(cells.lists)):
        for point in range(start, stop):
            square = 0.0
            for axis in range(levels.shape[1]):
                level = levels[point, axis]
                square += max(0, cells.lows[cell, axis] - level, level - cells.highs[cell, axis]) ** 2
            if square <= cells.reach[1]:
                tier = int(square > cells.reach[0])
                cells.lists[cell, tier, cells.sizes[cell, tier]] = point
                cells.sizes[cell, tier] += 1


def _cells(levels: np.ndarray, placed: int, cuts: int, reach: tuple[float, float]) -> Cells:
    rows, dim = levels.shape
    parts = 2 ** ((cuts + dim - 1 - np.arange(dim)) // dim)
    strides = np.cumprod(parts) // parts
    places = np.arange(2**cuts)[:, None] // strides % parts
    cells = Cells(
        (np.arange(rows) * parts[:, None] // rows * strides[:, None]).astype(np.uint8),
        -(-places * rows // parts),
        -(-(places + 1) * rows // parts) - 1,
        np.array(reach),
        np.full((2**cuts, 2, rows + _BATCH), rows, dtype=np.uint32),
        np.zeros((2**cuts, 2), dtype=np.int64),
    )
    _enlist(cells, levels, 0, placed)
    return cells


@kernel()
def _sort_by_cell(cells: Cells, free: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each candidate's cell, the candidates by cell, and where each cell starts among those."""
    cell_of, starts = np.zeros(count, dtype=np.uint8), np.zeros(len(cells.lists) + 2, dtype=np.uint32)
    for axis in range(min(len(free), _MOST_CUTS)):
        for candidate in range(count):
            cell_of[candidate] += cells.shares[axis, free[axis, candidate]]
    for cell in cell_of:
        starts[cell + 2] += 1
    for cell in range(2, len(starts)):
        starts[cell] += starts[cell - 1]
    order = np.empty(count, dtype=np.uint32)
    for candidate, cell in enumerate(cell_of):
        order[starts[cell + 1]] = candidate
        starts[cell + 1] += 1
    return cell_of, order, starts


@kernel(inline="always")
def _meet(block: np.ndarray, terms: np.ndarray, points: np.ndarray, size: int) -> None:
    """From sixteen candidates, `block[:-1]`, to their least squared distance to the points, `block[-1]`.

    |c − p|² is |c|² + |p|² − 2 p·c, and `terms` holds −2p and |p|².
    """
    dim = len(block) - 1
    nearest, own = full(np.float32(np.inf)), full(np.float32(0))
    for at in range(0, size, _BATCH):
        s, t, u, v = points[at], points[at + 1], points[at + 2], points[at + 3]
        w, x, y, z = points[at + 4], points[at + 5], points[at + 6], points[at + 7]
        a, b, c, d = full(terms[s, dim]), full(terms[t, dim]), full(terms[u, dim]), full(terms[v, dim])
        e, f, g, h = full(terms[w, dim]), full(terms[x, dim]), full(terms[y, dim]), full(terms[z, dim])
        for axis in range(dim):
            line = load(block, axis)
            a, b = a + line * terms[s, axis], b + line * terms[t, axis]
            c, d = c + line * terms[u, axis], d + line * terms[v, axis]
            e, f = e + line * terms[w, axis], f + line * terms[x, axis]
            g, h = g + line * terms[y, axis], h + line * terms[z, axis]
        nearest = minimum(
            nearest, minimum(minimum(minimum(a, b), minimum(c, d)), minimum(minimum(e, f), minimum(g, h)))
        )
    for axis in range(dim):
        own += load(block, axis) * load(block, axis)
    lanes.store(nearest + own, block, dim)


@kernel()
def _screen(
    cells: Cells,
    free: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    floor: float,
    block: np.ndarray,
) -> np.ndarray:
    """Each candidate's rough squared distance to the nearest listed point, or some value under `floor`."""
    nearest, middle = np.full(len(order), np.inf), np.float32(free.shape[1] // 2)
    for cell in range(len(cells.lists)):
        start, stop = np.int64(starts[cell]), np.int64(starts[cell + 1])
        for tier in range(2):
            alive = start
            for first in range(start, stop, LANES):
                width = min(LANES, stop - first)
                for lane in range(width):
                    candidate = order[first + lane]
                    for axis in range(len(free)):
                        block[axis, lane] = np.float32(free[axis, candidate]) - middle
                _meet(block, terms, cells.lists[cell, tier], cells.sizes[cell, tier])
                for lane in range(width):
                    candidate = order[alive] = order[first + lane]
                    nearest[candidate] = min(nearest[candidate], block[len(free), lane])
                    alive += nearest[candidate] >= floor
            stop = alive
    return nearest


@kernel()
def _exact_best(
    cells: Cells,
    cell_of: np.ndarray,
    free: np.ndarray,
    levels: np.ndarray,
    contenders: np.ndarray,
    target: float,
) -> tuple[int, float]:
    """The first of the contenders whose squared distance is closest to the target, and how close."""
    best, best_miss = 0, np.inf
    for candidate in contenders:
        cell, nearest = cell_of[candidate], np.inf
        for tier in range(2):
            for point in cells.lists[cell, tier, : cells.sizes[cell, tier]]:
                square = 0
                for axis in range(len(free)):
                    square += (levels[point, axis] - np.int64(free[axis, candidate])) ** 2
                nearest = min(nearest, square)
        if abs(nearest - target) < best_miss:
            best, best_miss = candidate, abs(nearest - target)
        if best_miss == 0:
            break
    return best, best_miss


class _Search:
    """The design so far."""

    def __init__(self, rows: int, dim: int) -> None:
        self.levels, self.placed = np.zeros((rows, dim), dtype=np.int64), 0
        self.free = np.tile(np.arange(rows, dtype=np.uint32), (dim, 1))
        self.terms = np.zeros((rows + 1, dim + 1), dtype=np.float32)
        self.terms[rows, dim] = np.inf
        self.block = lanes.aligned((dim + 1, LANES), dtype=np.float32)
        self.target = (rows ** (1 - 1 / dim)) ** 2
        # No partial sum passes dim · rows², and each of the 2 · dim + 2 roundings is half a unit of 2^-23.
        self.error = (dim + 2) * dim * rows**2 * 2.0**-23
        self.whole = self.grid = _cells(self.levels, 0, 0, (np.inf, np.inf))

    def place(self, candidate: int) -> None:
        point, last = self.placed, len(self.levels) - self.placed - 1
        self.levels[point] = self.free[:, candidate]
        self.free[:, candidate] = self.free[:, last]
        centred = self.levels[point] - len(self.levels) // 2
        self.terms[point, :-1], self.terms[point, -1] = -2 * centred, centred @ centred
        self.placed += 1
        for cells in [self.whole] if self.grid is self.whole else [self.whole, self.grid]:
            _enlist(cells, self.levels, point, point + 1)

    def choose(self, count: int) -> int:
        """The best of the first `count` candidates."""
        cuts = min(_MOST_CUTS, (count // _CANDIDATES_PER_CELL).bit_length() - 1)
        if cuts > 0:
            band = _BAND * self.target
            if len(self.grid.lists) != 2**cuts:
                self.grid = _cells(
                    self.levels, self.placed, cuts, (_CLOSE * self.target, self.target + band + 1)
                )
            best, miss = self._best_within(band, self.grid, count)
            if miss <= band:
                return best
        return self._best_within(np.inf, self.whole, count)[0]

    def _best_within(self, band: float, cells: Cells, count: int) -> tuple[int, float]:
        cell_of, order, starts = _sort_by_cell(cells, self.free, count)
        floor = self.target - band - self.error
        misses = np.abs(_screen(cells, self.free, order, starts, self.terms, floor, self.block) - self.target)
        contenders = np.flatnonzero(misses <= min(misses.min() + self.error, band) + self.error)
        return _exact_best(cells, cell_of, self.free, self.levels, contenders, self.target)


def improved_levels(rows: int, dim: int, generator: np.random.Generator) -> np.ndarray:
    """(rows, dim): on each axis, every level from 0 to rows − 1 once."""
    if rows > MAX_ROWS:
        raise InputError(
            f"improved_lhs takes cubic time and stops at {MAX_ROWS:,} rows, not {rows:,}; use lhs"
        )
    search = _Search(rows, dim)
    for left in range(rows, 0, -1):
        shuffle_levels(search.free, left, random_bits(generator, dim * left))
        search.place(search.choose(left - 1) if 1 < left < rows else 0)  # R's lhs skips the last candidate
    return search.levels
