"""Mixture discriminant analysis: each class is a few Gaussians, and all share one covariance.

The covariance is the scatter of all rows less that between the subclasses, so a step of the EM algorithm
needs only each subclass's weighted sum of z = (1, x). Arrays of subclasses have the shape (folds, 2, SLOTS,
...). The first subclass of a class costs nothing: scores are relative to its score, and its sum is the rest.
"""

import numpy as np

from elahpc.kernels.classifiers.discriminants import Folds, linear_scores, pooled_precision
from elahpc.kernels.classifiers.prototypes import SLOTS, Classes
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd import lanes
from elahpc.kernels.simd.lanes import LANES, load, spread, store

_M_STEPS = 5
_HARD = 1e30  # scores times this give all of a row's weight to the highest


@kernel()
def _deal(points: np.ndarray, groups: np.ndarray, indices: np.ndarray, tiles: np.ndarray) -> None:
    for row, group in enumerate(groups):
        tile, lane = indices[group] // LANES, indices[group] % LANES
        indices[group] += 1
        for axis in range(points.shape[1]):
            tiles[tile, axis, lane] = points[row, axis]


def tile_classes(folds: Folds, low: np.ndarray) -> Classes:
    count = len(folds.members)
    groups = folds.fold_of + count * low
    sizes = -(-np.bincount(groups, minlength=2 * count) // LANES)
    tiles = lanes.aligned((sizes.sum(), folds.points.shape[1], LANES))
    _deal(folds.points, groups, (np.cumsum(sizes) - sizes) * LANES, tiles)
    return Classes(tiles, *np.divmod(np.repeat(np.arange(2 * count), sizes), count))


@kernel()
def _add_weighted(
    classes: Classes, scores: np.ndarray, sizes: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    """Add each training row to `sums`, by the softmax of its scores over the first `sizes` of its class."""
    tiles = classes.tiles
    for fold in range(len(scores)):
        for tile in range(len(tiles)):
            kind = classes.low[tile]
            if classes.fold[tile] == fold or sizes[fold, kind] == 1:
                continue
            highest = lanes.full(0.0)
            for slot in range(1, sizes[fold, kind]):
                score = lanes.full(0.0)
                for axis in range(tiles.shape[1]):
                    score += load(tiles, tile, axis) * spread(scores, fold, kind, slot, axis)
                store(score, weights, slot)
                highest = lanes.maximum(score, highest)
            whole = lanes.exp(0 - highest)
            for slot in range(1, sizes[fold, kind]):
                weight = lanes.exp(load(weights, slot) - highest)
                store(weight, weights, slot)
                whole += weight
            share = 1 / whole
            for slot in range(1, sizes[fold, kind]):
                weight = load(weights, slot) * share
                for axis in range(tiles.shape[1]):
                    added = load(sums, fold, kind, slot, axis) + weight * load(tiles, tile, axis)
                    store(added, sums, fold, kind, slot, axis)


def _expect(classes: Classes, scores: np.ndarray, sizes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    in_lanes = lanes.aligned((*scores.shape, LANES))
    _add_weighted(classes, scores - scores[:, :, :1], sizes, lanes.aligned((SLOTS, LANES)), in_lanes)
    sums = (in_lanes.reshape(-1, LANES) @ np.ones(LANES)).reshape(scores.shape)
    sums[:, :, 0] = totals - sums.sum(axis=2)
    return sums


def _by_falling(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, np.argsort(-keys, axis=2, kind="stable")[..., None], axis=2)


def assign(classes: Classes, scores: np.ndarray, kinds: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The subclasses' sums when each row joins the nearest prototype of its class. `totals`: the classes'."""
    own = (kinds[:, None] == np.array([[-1], [1]])).astype(np.int64)
    return _expect(classes, _by_falling(own, _HARD * scores[:, None]), np.maximum(own.sum(axis=2), 1), totals)


def fit_mixture(classes: Classes, sums: np.ndarray, training: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """From the sums of a hard assignment to the coefficients on z of each subclass's log posterior."""
    sizes, totals = np.sum(sums[..., 0] > 0.25, axis=2), sums.sum(axis=2)
    sums = _by_falling(sums[..., 0], sums)[:, :, : sizes.max()].copy()
    unused = np.arange(sizes.max()) >= sizes[..., None]
    for step in range(1, _M_STEPS + 1):
        sums[unused] = np.eye(1, sums.shape[3])  # one row at the origin, which adds no scatter
        flat = sums.reshape(len(sums), -1, sums.shape[3])
        scores = linear_scores(flat, pooled_precision(training, flat, 0, floors)).reshape(sums.shape)
        if np.isnan(scores).any():
            break
        if step < _M_STEPS:
            sums = _expect(classes, scores, sizes, totals)
    scores[unused, 0] = -_HARD
    return scores


def share_of_low(scores: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The posterior of the low class at z (folds, 1 + dim, rows)."""
    logs = scores.reshape(len(scores), -1, z.shape[1]) @ z
    logs -= logs.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(logs, -100, out=logs), out=logs)
    return weights[:, scores.shape[2] :].sum(axis=1) / weights.sum(axis=1)
