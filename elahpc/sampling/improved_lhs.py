"""The improved Latin hypercube: point for point what the plain triple loop gives with the same shuffles.

Each step shuffles the unused levels into candidates and places the one whose squared distance to the nearest
placed point is closest to a target. Nearly always that lies in a narrow band about the target, so:

- The cube is cut into buckets, and a candidate is compared only with the points near its bucket.
- A candidate is dropped once a point is nearer than the band. The likeliest such points come first.
- Distances are screened sixteen at a time in single precision; those that may win are then found exactly.

When no candidate lies in the band, all candidates are compared with all points.
"""

from typing import NamedTuple

import numpy as np

from elahpc.kernels.jit import kernel
from elahpc.kernels.simd import lanes
from elahpc.kernels.simd.lanes import LANES, full, load, minimum, spread

_BAND = 0.015  # of the target, on either side
_CLOSE = 0.15  # of the target: points this near to a bucket are compared first
_MOST_CUTS = 8
_MOST_BYTES = 2**28
_CANDIDATES_PER_BUCKET = 20
_BATCH = 8  # points compared at once


class Buckets(NamedTuple):
    """A grid over the levels, with two lists of placed points for each bucket: the close, then the others."""

    shares: np.ndarray
    """(dim, rows): what each level of an axis adds to the number of a bucket."""
    lows: np.ndarray
    highs: np.ndarray
    reach: np.ndarray
    """(2,): the squared distance from the bucket up to which a point enters either list."""
    lists: np.ndarray
    """(buckets, 2, batches, 1 + dim, _BATCH): |p|² and −2p, with p measured from the cube's middle."""
    sizes: np.ndarray


@kernel()
def shuffle_levels(free: np.ndarray, count: int, seed: int) -> None:
    """Fisher-Yates on the first `count` levels of each axis, drawing from SplitMix64."""
    state = np.uint64(seed)
    for axis in range(len(free)):
        for index in range(1, count):
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            other = (bits >> np.uint64(24)) * np.uint64(index + 1) >> np.uint64(40)
            free[axis, index], free[axis, other] = free[axis, other], free[axis, index]


@kernel()
def _enlist(buckets: Buckets, levels: np.ndarray, start: int, stop: int) -> None:
    """A batch that is not full repeats its last point."""
    rows, dim = levels.shape
    for bucket in range(len(buckets.lists)):
        for point in range(start, stop):
            square = norm = 0
            for axis in range(dim):
                level = levels[point, axis]
                gap = max(0, buckets.lows[bucket, axis] - level, level - buckets.highs[bucket, axis])
                square, norm = square + gap * gap, norm + (level - rows // 2) * (level - rows // 2)
            if square <= buckets.reach[1]:
                tier = int(square > buckets.reach[0])
                batch, first = divmod(buckets.sizes[bucket, tier], _BATCH)
                buckets.sizes[bucket, tier] += 1
                for slot in range(first, _BATCH):
                    for axis in range(dim):
                        buckets.lists[bucket, tier, batch, 1 + axis, slot] = -2 * (
                            levels[point, axis] - rows // 2
                        )
                    buckets.lists[bucket, tier, batch, 0, slot] = norm


def _buckets(levels: np.ndarray, placed: int, cuts: int, reach: tuple[float, float]) -> Buckets:
    rows, dim = levels.shape
    parts = 2 ** ((cuts + dim - 1 - np.arange(dim)) // dim)
    strides = np.cumprod(parts) // parts
    indices = np.arange(2**cuts)[:, None] // strides % parts
    buckets = Buckets(
        (np.arange(rows) * parts[:, None] // rows * strides[:, None]).astype(np.uint8),
        -(-indices * rows // parts),
        -(-(indices + 1) * rows // parts) - 1,
        np.array(reach),
        np.empty((2**cuts, 2, rows // _BATCH + 1, dim + 1, _BATCH), dtype=np.float32),
        np.zeros((2**cuts, 2), dtype=np.int64),
    )
    _enlist(buckets, levels, 0, placed)
    return buckets


@kernel()
def _sort_by_bucket(
    buckets: Buckets, free: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each candidate's bucket, the candidates by bucket, and where each bucket starts among those."""
    bucket_of, starts = np.zeros(count, dtype=np.uint8), np.zeros(len(buckets.lists) + 2, dtype=np.int64)
    for axis in range(min(len(free), _MOST_CUTS)):
        for candidate in range(count):
            bucket_of[candidate] += buckets.shares[axis, free[axis, candidate]]
    for bucket in bucket_of:
        starts[bucket + 2] += 1
    for index in range(2, len(starts)):
        starts[index] += starts[index - 1]
    order = np.empty(count, dtype=np.uint32)
    for candidate, bucket in enumerate(bucket_of):
        order[starts[bucket + 1]] = candidate
        starts[bucket + 1] += 1
    return bucket_of, order, starts


@kernel()
def _nearest_squares(tile: np.ndarray, p: np.ndarray, size: int) -> None:
    """From sixteen candidates, `tile[:-1]`, to their least |c|² + |p|² − 2 p·c, in `tile[-1]`."""
    dim = len(tile) - 1
    nearest, own = full(np.float32(np.inf)), full(np.float32(0))
    for batch in range((size + _BATCH - 1) // _BATCH):
        at = batch * (dim + 1) * _BATCH
        a, b, c, d = spread(p, at), spread(p, at + 1), spread(p, at + 2), spread(p, at + 3)
        e, f, g, h = spread(p, at + 4), spread(p, at + 5), spread(p, at + 6), spread(p, at + 7)
        for axis in range(dim):
            at, coordinates = at + _BATCH, load(tile, axis)
            a, b = a + coordinates * spread(p, at), b + coordinates * spread(p, at + 1)
            c, d = c + coordinates * spread(p, at + 2), d + coordinates * spread(p, at + 3)
            e, f = e + coordinates * spread(p, at + 4), f + coordinates * spread(p, at + 5)
            g, h = g + coordinates * spread(p, at + 6), h + coordinates * spread(p, at + 7)
        a, e = minimum(minimum(a, b), minimum(c, d)), minimum(minimum(e, f), minimum(g, h))
        nearest = minimum(nearest, minimum(a, e))
    for axis in range(dim):
        own += load(tile, axis) * load(tile, axis)
    lanes.store(nearest + own, tile, dim)


@kernel()
def _screen(
    buckets: Buckets, free: np.ndarray, order: np.ndarray, starts: np.ndarray, floor: float, tile: np.ndarray
) -> np.ndarray:
    """Each candidate's rough squared distance to the nearest listed point, or some value under `floor`."""
    nearest, middle = np.full(len(order), np.inf), np.float32(free.shape[1] // 2)
    for bucket in range(len(buckets.lists)):
        start, stop = starts[bucket], starts[bucket + 1]
        for tier in range(2):
            alive, points = start, buckets.lists[bucket, tier].reshape(-1)
            for first in range(start, stop, LANES):
                width = min(LANES, stop - first)
                for lane in range(width):
                    candidate = order[first + lane]
                    for axis in range(len(free)):
                        tile[axis, lane] = np.float32(free[axis, candidate]) - middle
                _nearest_squares(tile, points, buckets.sizes[bucket, tier])
                for lane in range(width):
                    candidate = order[alive] = order[first + lane]
                    nearest[candidate] = min(nearest[candidate], tile[len(free), lane])
                    alive += nearest[candidate] >= floor
            stop = alive
    return nearest


@kernel()
def _exact_best(
    buckets: Buckets, bucket_of: np.ndarray, free: np.ndarray, contenders: np.ndarray, target: float
) -> tuple[int, float]:
    """The first of the contenders whose squared distance is closest to the target, and how close."""
    best, best_miss = 0, np.inf
    for candidate in contenders:
        bucket, nearest = bucket_of[candidate], np.inf
        for tier in range(2):
            for point in range(buckets.sizes[bucket, tier]):
                square = 0.0
                for axis in range(len(free)):
                    gap = np.float64(free[axis, candidate]) - free.shape[1] // 2
                    gap += buckets.lists[bucket, tier, point // _BATCH, 1 + axis, point % _BATCH] / 2
                    square += gap * gap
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
        self.tile = lanes.aligned((dim + 1, LANES), dtype=np.float32)
        self.target = (rows ** (1 - 1 / dim)) ** 2
        # Half a unit in the last place, for dim + 2 sums of at most dim · rows² and 2 · dim of a quarter.
        self.error = (1.5 * dim + 2) * dim * rows**2 * 2.0**-24
        self.whole = self.parted = _buckets(self.levels, 0, 0, (np.inf, np.inf))
        self.most_buckets = min(2**_MOST_CUTS, _MOST_BYTES // self.whole.lists.nbytes)

    def add(self, candidate: int) -> None:
        point, last = self.placed, len(self.levels) - self.placed - 1
        self.levels[point] = self.free[:, candidate]
        self.free[:, candidate] = self.free[:, last]
        self.placed += 1
        for buckets in [self.whole] if self.parted is self.whole else [self.whole, self.parted]:
            _enlist(buckets, self.levels, point, point + 1)

    def choose(self, count: int) -> int:
        """The best of the first `count` candidates."""
        cuts = min(self.most_buckets, count // _CANDIDATES_PER_BUCKET).bit_length() - 1
        if cuts > 0:
            band = _BAND * self.target
            if len(self.parted.lists) != 2**cuts:
                reach = (_CLOSE * self.target, self.target + band + 1)
                self.parted = _buckets(self.levels, self.placed, cuts, reach)
            best, miss = self._best_within(band, self.parted, count)
            if miss <= band:
                return best
        return self._best_within(np.inf, self.whole, count)[0]

    def _best_within(self, band: float, buckets: Buckets, count: int) -> tuple[int, float]:
        bucket_of, order, starts = _sort_by_bucket(buckets, self.free, count)
        floor = self.target - band - self.error
        misses = np.abs(_screen(buckets, self.free, order, starts, floor, self.tile) - self.target)
        contenders = np.flatnonzero(misses <= min(misses.min() + self.error, band) + self.error)
        return _exact_best(buckets, bucket_of, self.free, contenders, self.target)


def improved_levels(rows: int, dim: int, generator: np.random.Generator) -> np.ndarray:
    """(rows, dim): on each axis, every level from 0 to rows − 1 once."""
    search = _Search(rows, dim)
    for left, seed in zip(range(rows, 0, -1), generator.integers(2**63, size=rows).tolist(), strict=True):
        shuffle_levels(search.free, left, seed)
        search.add(search.choose(left - 1) if 1 < left < rows else 0)  # R's lhs skips the last candidate
    return search.levels
