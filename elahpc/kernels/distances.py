"""Euclidean distances without an n × n matrix: their mean and median, nearest neighbours, and walks on those.

Points come as `tiled(points, inf)`, so that one vector holds the distances from a point to sixteen rows.
Of two rows at the same distance, the earlier one counts as nearer.
"""

from typing import Any, NamedTuple

import numpy as np

from elahpc.kernels.jit import kernel
from elahpc.kernels.simd import lanes
from elahpc.kernels.simd.count_vectors import pointer
from elahpc.kernels.simd.lanes import LANES, load, store, where

NEIGHBOURS = 16
_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)
_FEW_PAIRS = 20_000


@kernel(inline="always")
def _squared(tiles: np.ndarray, tile: int, points: np.ndarray, row: int) -> Any:
    squares = lanes.full(0.0)
    for axis in range(points.shape[1]):
        gap = load(tiles, tile, axis) - points[row, axis]
        squares += gap * gap
    return squares


@kernel()
def _survey_pairs(tiles: np.ndarray, points: np.ndarray, low: float, high: float, kept: np.ndarray) -> tuple:
    """The sum of all distances, and how many squared ones are < low, ≤ low, < high and ≤ high.

    Those strictly between go into `kept` while it has room.
    """
    summed, under, to_low, between, to_high = 0.0, 0, 0, 0, 0
    for tile in range(len(tiles)):
        sums, first = lanes.full(0.0), tile * LANES
        for other in range(tile + 1):
            for row in range(first, min(first + LANES, len(points))):
                squares = _squared(tiles, other, points, row)
                earlier = load(_LANE_NUMBERS) < row - other * LANES
                sums += lanes.sqrt(where(earlier, squares, 0.0))
                squares = where(earlier, squares, np.inf)
                inside = (squares > low) & (squares < high)
                lanes.append(squares, inside, kept, min(between, len(kept) - LANES))
                between += lanes.count(inside)
                under += lanes.count(squares < low)
                to_low += lanes.count(squares <= low)
                to_high += lanes.count(squares <= high)
        summed += lanes.total(sums)
    return summed, under, to_low, to_low + between, to_high


@kernel()
def _some_pairs(points: np.ndarray, size: int) -> np.ndarray:
    """The squared distances of pseudo-random pairs. They guide the search, and do not change its result."""
    squares, state = np.empty(size), 1
    for pair in range(size):
        state = state * 48271 & 0x7FFFFFFFFFFF
        first = (state >> 16) * len(points) >> 31
        state = state * 48271 & 0x7FFFFFFFFFFF
        second = (state >> 16) * (len(points) - 1) >> 31
        second += second >= first
        square = 0.0
        for axis in range(points.shape[1]):
            square += (points[first, axis] - points[second, axis]) ** 2
        squares[pair] = square
    return squares


def _bracket(points: np.ndarray, pairs: int, deviations: float) -> tuple[float, float, int]:
    """Two squared distances that probably enclose the median, and room for those between them."""
    size = int(pairs ** (2 / 3) / 2)
    margin = int(deviations * np.sqrt(size) / 2)
    if pairs <= _FEW_PAIRS or margin >= size // 2:
        return -1.0, np.finfo(np.float64).max, pairs
    low, high = np.sort(_some_pairs(points, size))[[size // 2 - margin, size // 2 + margin]]
    return low, high, pairs * 3 * margin // size


def mean_and_median(points: np.ndarray) -> tuple[float, float]:
    """Of the distances between all pairs of two or more points; both exact, and nearly always in one pass."""
    tiles, pairs = lanes.tiled(points, np.inf), len(points) * (len(points) - 1) // 2
    middle, deviations = ((pairs - 1) // 2, pairs // 2), 3.0
    low, high, room = _bracket(points, pairs, deviations)
    while True:
        kept = np.empty(room + LANES)
        summed, under, to_low, under_high, to_high = _survey_pairs(tiles, points, low, high, kept)
        if summed == np.inf:
            return np.nan, np.nan
        if middle[0] < under or middle[1] >= to_high:
            deviations *= 2
            low, high, room = _bracket(points, pairs, deviations)
        elif under_high - to_low > room:
            room = under_high - to_low
        else:
            break
    kept, roots = kept[: under_high - to_low], 0.0
    for rank in middle:
        if to_low <= rank < under_high:
            kept.partition(rank - to_low)
        roots += np.sqrt(low if rank < to_low else high if rank >= under_high else kept[rank - to_low])
    return summed / pairs, roots / 2


@kernel()
def _sum_and_largest(tiles: np.ndarray, points: np.ndarray) -> tuple[float, float]:
    summed, largest = 0.0, lanes.full(0.0)
    for tile in range(len(tiles)):
        sums, first = lanes.full(0.0), tile * LANES
        for other in range(tile + 1):
            for row in range(first, min(first + LANES, len(points))):
                earlier = load(_LANE_NUMBERS) < row - other * LANES
                squares = where(earlier, _squared(tiles, other, points, row), 0.0)
                sums += lanes.sqrt(squares)
                largest = lanes.maximum(largest, squares)
        summed += lanes.total(sums)
    return summed, np.sqrt(abs(lanes.least(0.0 - largest)))


def mean_and_largest(points: np.ndarray) -> tuple[float, float]:
    """Of the distances between all pairs of points; NaN without a pair."""
    if len(points) < 2:
        return np.nan, np.nan
    summed, largest = _sum_and_largest(lanes.tiled(points, np.inf), points)
    return summed / (len(points) * (len(points) - 1) / 2), largest


@kernel()
def _least_distances(tiles: np.ndarray, points: np.ndarray) -> np.ndarray:
    distances = np.empty(len(points))
    for row in range(len(points)):
        least = lanes.full(np.inf)
        for tile in range(len(tiles)):
            least = lanes.minimum(least, _squared(tiles, tile, points, row))
        distances[row] = np.sqrt(lanes.least(least))
    return distances


def distances_to_nearest(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """From each of the points to the nearest of the targets."""
    return _least_distances(lanes.tiled(targets, np.inf), points)


@kernel()
def _fill_lists(tiles: np.ndarray, points: np.ndarray, squares: np.ndarray, rows: np.ndarray) -> None:
    """Sorted lists (tiles, neighbours, LANES). A row is inserted into sixteen lists at once, branch-free."""
    last = squares.shape[1] - 1
    for tile in range(len(tiles)):
        for row in range(len(points)):
            new = where(load(_LANE_NUMBERS) == row - tile * LANES, np.inf, _squared(tiles, tile, points, row))
            if lanes.count(new < load(squares, tile, last)) == 0:
                continue
            carried, carried_row = new, lanes.full(float(row))
            for index in range(last + 1):
                old, old_row = load(squares, tile, index), load(rows, tile, index)
                displaced = new < old
                store(where(displaced, carried, old), squares, tile, index)
                store(where(displaced, carried_row, old_row), rows, tile, index)
                carried, carried_row = where(displaced, old, new), where(displaced, old_row, carried_row)


class Neighbours(NamedTuple):
    points: np.ndarray
    rows: np.ndarray
    """(points, up to NEIGHBOURS): the nearest other rows, nearest first."""
    distances: np.ndarray


def nearest_neighbours(points: np.ndarray, length: int = NEIGHBOURS) -> Neighbours:
    tiles, length = lanes.tiled(points, np.inf), min(length, len(points) - 1)
    lists = lanes.aligned((len(tiles), length, LANES), np.inf), lanes.aligned((len(tiles), length, LANES))
    _fill_lists(tiles, points, *lists)
    squares, rows = (part.transpose(0, 2, 1).reshape(-1, length)[: len(points)] for part in lists)
    return Neighbours(points, rows.astype(np.int32, order="C"), np.sqrt(squares, order="C"))


@kernel(_nrt=False)
def _keep_present(whole: Neighbours, counts: np.ndarray, starts: np.ndarray, kept: Neighbours) -> bool:
    """A row's copies come at the distance 0, in their turn among the other rows at its point."""
    listed, wanted = whole.rows.shape[1], kept.rows.shape[1]
    for row in range(len(counts)):
        rows, distances, turn = pointer(whole.rows, row), pointer(whole.distances, row), 0
        while turn < listed and distances[turn] == 0 and rows[turn] < row:
            turn += 1
        for copy in range(starts[row], starts[row] + counts[row]):
            into, gaps, found = pointer(kept.rows, copy), pointer(kept.distances, copy), 0
            for place in range(listed + (turn < listed)):
                index = place - (place > turn)
                other, gap = (row, 0.0) if place == turn else (np.int64(rows[index]), distances[index])
                into[found], gaps[found] = starts[other], gap  # with no branch on whether it is present
                found += (counts[other] > 0) & (starts[other] != copy)
                for further in range(starts[other] + 1, starts[other] + counts[other]):
                    if found < wanted and further != copy:
                        into[found], gaps[found], found = further, gap, found + 1
                if found == wanted:
                    break
            else:
                return False
    return True


def neighbours_within(whole: Neighbours, counts: np.ndarray, points: np.ndarray) -> Neighbours:
    """`nearest_neighbours` of a resample's `points`, from its whole sample's lists if those suffice."""
    shape = (len(points), min(NEIGHBOURS, len(points) - 1))
    kept = Neighbours(points, np.empty(shape, dtype=np.int32), np.empty(shape))
    return (
        kept if _keep_present(whole, counts, np.cumsum(counts) - counts, kept) else nearest_neighbours(points)
    )


@kernel()
def _nearest(
    tiles: np.ndarray, labels: np.ndarray, keys: np.ndarray, limit: float, points: np.ndarray, row: int
) -> tuple[int, float]:
    """The label of the tiled point nearest to `points[row]` with a key under `limit`, and its distance."""
    best, best_label = lanes.full(np.inf), lanes.full(0.0)
    for tile in range(len(tiles)):
        allowed = load(keys, tile, 0) < limit
        if lanes.count(allowed):
            squares, label = _squared(tiles, tile, points, row), load(labels, tile, 0)
            nearer = allowed & ((squares < best) | ((squares == best) & (label < best_label)))
            best, best_label = where(nearer, squares, best), where(nearer, label, best_label)
    square = lanes.least(best)
    return int(lanes.least(where(best == square, best_label, np.inf))), np.sqrt(square)


@kernel()
def _walk(
    near: Neighbours, tiles: np.ndarray, labels: np.ndarray, visited: np.ndarray, start: int, length: int
) -> tuple[np.ndarray, np.ndarray]:
    path, steps, flags = np.empty(length, dtype=np.int64), np.empty(length - 1), visited.reshape(-1)
    path[0] = start
    for step in range(length - 1):
        here = path[step]
        flags[here] = 1.0
        for index in range(near.rows.shape[1]):
            if flags[near.rows[here, index]] == 0:
                path[step + 1], steps[step] = near.rows[here, index], near.distances[here, index]
                break
        else:
            path[step + 1], steps[step] = _nearest(tiles, labels, visited, 1.0, near.points, here)
    return path, steps


def _tiled_column(values: np.ndarray) -> np.ndarray:
    return lanes.tiled(values[:, None], np.inf)


def nearest_tour(near: Neighbours, left_out: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order of a walk that always goes to the nearest unvisited one, and its step lengths."""
    tiles, labels = lanes.tiled(near.points, np.inf), _tiled_column(np.arange(len(left_out)))
    return _walk(near, tiles, labels, _tiled_column(left_out), start, int(np.sum(~left_out)))


@kernel()
def _link_to_better(
    near: Neighbours,
    y: np.ndarray,
    order: np.ndarray,
    tiles: np.ndarray,
    labels: np.ndarray,
    keys: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    targets, distances, better = np.empty(len(y), dtype=np.int64), np.empty(len(y)), 0
    for rank, row in enumerate(order):
        if y[row] > y[order[better]]:
            better = rank
        targets[row], distances[row] = -1, near.distances[row, 0]
        for index in range(near.rows.shape[1]):
            if y[near.rows[row, index]] < y[row]:
                targets[row], distances[row] = near.rows[row, index], near.distances[row, index]
                break
        if targets[row] < 0 and better > 0:
            ahead = tiles[: (better + LANES - 1) // LANES]
            targets[row], distances[row] = _nearest(ahead, labels, keys, y[row], near.points, row)
    return targets, distances


def nearest_better(near: Neighbours, y: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest row of lower y and its distance; at the least y, -1 and the nearest row's distance.

    `order` sorts y. A row with no better one in its list is a good row, so few rows remain to be searched.
    """
    tiles = lanes.tiled(near.points.take(order, axis=0), np.inf)
    return _link_to_better(near, y, order, tiles, _tiled_column(order), _tiled_column(y[order]))
