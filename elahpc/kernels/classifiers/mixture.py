"""Mixture discriminant analysis: each class is a few Gaussians, and all share one covariance.

The covariance is the scatter of all rows less that between the subclasses, so a step of the EM algorithm
needs only each subclass's weighted sum of z = (1, x). Arrays of subclasses have the shape (folds, 2, SLOTS,
...). The first subclass of a class costs nothing: scores are relative to its score, and its sum is the rest.
"""

import numpy as np

from elahpc.kernels.classifiers.discriminants import Folds, invert_in_place
from elahpc.kernels.classifiers.prototypes import SLOTS, Classes
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd import lanes
from elahpc.kernels.simd.count_vectors import pointer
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


@kernel(_nrt=False)
def _expect(
    classes: Classes,
    scores: np.ndarray,
    sizes: np.ndarray,
    totals: np.ndarray,
    work: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fills `sums`: each training row counts by the softmax of its scores over the first `sizes` of its class.

    `work` (SLOTS, 2 + dim, LANES) is for each subclass's sums in lanes, and then for its weight. The scores are
    left relative to the first.
    """
    tiles, terms = classes.tiles, scores.shape[3]
    for group in range(2 * len(scores)):
        fold, kind = group >> 1, group & 1
        size = sizes[fold, kind]
        for slot in range(1, size):
            for axis in range(terms):
                pointer(scores, fold, kind, slot)[axis] -= pointer(scores, fold, kind, 0)[axis]
                store(lanes.full(0.0), work, slot, axis)
        for tile in range(len(tiles) * (size > 1)):
            if classes.fold[tile] == fold or classes.low[tile] != kind:
                continue
            highest = lanes.full(0.0)
            for slot in range(1, size):
                score = lanes.full(0.0)
                for axis in range(terms):
                    score += load(tiles, tile, axis) * spread(scores, fold, kind, slot, axis)
                store(score, work, slot, terms)
                highest = lanes.maximum(score, highest)
            whole = lanes.exp(0 - highest)
            for slot in range(1, size):
                weight = lanes.exp(load(work, slot, terms) - highest)
                store(weight, work, slot, terms)
                whole += weight
            share = 1 / whole
            for slot in range(1, size):
                weight = load(work, slot, terms) * share
                for axis in range(terms):
                    store(load(work, slot, axis) + weight * load(tiles, tile, axis), work, slot, axis)
        for axis in range(terms):
            others = 0.0
            for slot in range(1, size):
                pointer(sums, fold, kind, slot)[axis] = total = lanes.total(load(work, slot, axis))
                others += total
            pointer(sums, fold, kind, 0)[axis] = pointer(totals, fold, kind)[axis] - others


@kernel(_nrt=False)
def _maximise(
    sums: np.ndarray,
    sizes: np.ndarray,
    training: np.ndarray,
    floors: np.ndarray,
    precisions: np.ndarray,
    determinants: np.ndarray,
    scores: np.ndarray,
) -> bool:
    """Fills `scores` for the Gaussians with these sums, by way of `precisions`. Returns whether all are numbers."""
    dim, slots, is_defined = len(floors), sums.shape[2], True
    for fold in range(len(sums)):
        for row in range(dim):
            scatter, whole = pointer(precisions, fold, row), pointer(training, fold, 1 + row, 1)
            for column in range(dim):
                scatter[column] = whole[column]
            for kind in range(2):
                for slot in range(sizes[fold, kind]):
                    own = pointer(sums, fold, kind, slot)
                    mean = own[1 + row] / own[0]
                    for column in range(dim):
                        scatter[column] -= mean * own[1 + column]
            for column in range(dim):
                scatter[column] /= pointer(training, fold)[0]
    invert_in_place(precisions, floors, determinants)
    for place in range(2 * len(sums) * slots):
        fold, kind, slot = place // (2 * slots), place // slots & 1, place % slots
        own, score = pointer(sums, fold, kind, slot), pointer(scores, fold, kind, slot)
        for axis in range(1 + dim):
            score[axis] = 0.0 if axis else -_HARD
        if slot < sizes[fold, kind]:
            for row in range(dim):
                mean, precision = own[1 + row] / own[0], pointer(precisions, fold, row)
                for column in range(dim):
                    score[1 + column] += mean * precision[column]
            score[0] = np.log(own[0])
            for axis in range(1, 1 + dim):
                score[0] -= score[axis] * (own[axis] / own[0]) / 2
            is_defined &= score[0] == score[0]
    return is_defined


def _by_falling(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values` (folds, 1 or 2, slots, ...) in the order of `keys` (folds, 2, slots)."""
    kinds = np.arange(2)[:, None] % values.shape[1]
    return values[np.arange(len(keys))[:, None, None], kinds, np.argsort(-keys, axis=2, kind="stable")]


def assign(classes: Classes, scores: np.ndarray, kinds: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The subclasses' sums when each row joins the nearest prototype of its class. `totals`: the classes'."""
    own = (kinds[:, None] == np.array([[-1], [1]])).astype(np.int64)
    scores, work = (
        _by_falling(own, _HARD * scores[:, None]),
        lanes.aligned((SLOTS, scores.shape[2] + 1, LANES)),
    )
    sums = np.zeros(scores.shape)
    _expect(classes, scores, np.maximum(own.sum(axis=2), 1), np.ascontiguousarray(totals), work, sums)
    return sums


def fit_mixture(classes: Classes, sums: np.ndarray, training: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """From the sums of a hard assignment to the coefficients on z of each subclass's log posterior."""
    sizes, totals = (sums[..., 0] > 0.25).sum(axis=2), sums.sum(axis=2)
    sums = _by_falling(sums[..., 0], sums)[:, :, : sizes.max()].copy()
    scores, work = np.zeros(sums.shape), lanes.aligned((SLOTS, sums.shape[3] + 1, LANES))
    precisions, determinants = np.empty((len(sums), len(floors), len(floors))), np.zeros(len(sums))
    for step in range(1, _M_STEPS + 1):
        if not _maximise(sums, sizes, training, floors, precisions, determinants, scores) or step == _M_STEPS:
            break
        _expect(classes, scores, sizes, totals, work, sums)
    return scores


def share_of_low(scores: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The posterior of the low class at z (folds, 1 + dim, rows)."""
    logs = scores.reshape(len(scores), -1, z.shape[1]) @ z
    logs -= logs.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(logs, -100, out=logs), out=logs)
    return weights[:, scores.shape[2] :].sum(axis=1) / weights.sum(axis=1)
