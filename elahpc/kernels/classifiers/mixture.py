"""Mixture discriminant analysis: each class is a few Gaussians, and all share one covariance.

The covariance is the scatter of all rows less that between the subclasses, so a step of the EM algorithm
needs only each subclass's weighted sum of z = (1, x). Arrays of subclasses have the shape (folds, 2, SLOTS,
...). The first subclass of a class costs nothing: scores are relative to its score, and its sum is the rest.
"""

from typing import NamedTuple

import numpy as np

from elahpc.kernels.classifiers.discriminants import Folds, invert_in_place
from elahpc.kernels.classifiers.prototypes import SLOTS, Classes
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd import lanes
from elahpc.kernels.simd.count_vectors import pointer
from elahpc.kernels.simd.lanes import LANES, load, spread, store

_M_STEPS = 5
_HARD = 1e30  # scores times this give all of a row's weight to the highest


@kernel(_nrt=False)
def _deal(points: np.ndarray, groups: np.ndarray, indices: np.ndarray, tiles: np.ndarray) -> None:
    for cut in range(len(groups)):
        for row in range(len(points)):
            group = pointer(groups, cut)[row]
            place = pointer(tiles, indices[group] // LANES, 0, indices[group] % LANES)
            indices[group] += 1
            for axis in range(points.shape[1]):
                place[axis * LANES] = pointer(points, row)[axis]


def tile_classes(folds: Folds, low: np.ndarray) -> Classes:
    """`low` is (cuts, rows)."""
    count = len(folds.members)
    groups = folds.fold_of + count * (low + 2 * np.arange(len(low))[:, None])
    sizes = -(-np.bincount(groups.ravel(), minlength=2 * count * len(low)) // LANES)
    starts = np.append(0, sizes.cumsum())
    tiles = lanes.aligned((starts[-1], folds.points.shape[1], LANES))
    _deal(folds.points, groups, starts * LANES, tiles)
    group = np.arange(len(sizes)).repeat(sizes)
    return Classes(tiles, group // (2 * count) * count + group % count, starts[::count].copy())


@kernel(_nrt=False)
def _expect(
    classes: Classes,
    scores: np.ndarray,
    sizes: np.ndarray,
    totals: np.ndarray,
    work: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fills `sums`. A training row counts by the softmax of its scores in the first `sizes` of its class.

    `work` (SLOTS, 2 + dim, LANES) is for each subclass's sums in lanes, and then for its weight. The scores
    are left relative to the first.
    """
    tiles, terms, cuts = classes.tiles, scores.shape[3], len(classes.starts) // 2
    for group in range(2 * len(scores)):
        fold, kind = group >> 1, group & 1
        size = sizes[fold, kind]
        for slot in range(1, size):
            for axis in range(terms):
                pointer(scores, fold, kind, slot)[axis] -= pointer(scores, fold, kind, 0)[axis]
                store(lanes.full(0.0), work, slot, axis)
        part = 2 * (fold * cuts // len(scores)) + kind
        for tile in range(classes.starts[part], classes.starts[part + 1]):
            if classes.fold[tile] == fold or size == 1:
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


class _Work(NamedTuple):
    """Rows of x in `_maximise`, which are `padded` so that it adds them as vectors."""

    scatter: np.ndarray
    """(folds of one cut, dim): of all training rows, about 0."""
    precisions: np.ndarray
    """(folds, dim)"""
    rows: np.ndarray
    """(2 SLOTS,)"""


@kernel(_nrt=False)
def _maximise(
    sums: np.ndarray,
    sizes: np.ndarray,
    training: np.ndarray,
    floors: np.ndarray,
    work: _Work,
    checks: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fills `scores` for the Gaussians with these sums.

    A fold's entry in `checks` becomes NaN, and stays so, once any of its scores is not a number.
    """
    scatter, precisions, rows = work
    dim, slots, blocks = len(floors), sums.shape[2], rows.shape[1]
    for fold in range(len(sums)):
        subclasses, share = 0, 1 / pointer(training, fold % len(training))[0]
        for kind in range(2):
            for slot in range(sizes[fold, kind]):
                own = pointer(sums, fold, kind, slot)
                weight = 1 / np.sqrt(own[0])
                for axis in range(dim):
                    pointer(rows, subclasses)[axis] = own[1 + axis] * weight
                subclasses += 1
        for row in range(dim):
            for block in range(blocks):
                within = load(scatter, fold % len(training), row, block)
                for subclass in range(subclasses):
                    within = within - pointer(rows, subclass)[row] * load(rows, subclass, block)
                store(within * share, precisions, fold, row, block)
    invert_in_place(precisions, floors, checks)
    for place in range(2 * len(sums) * slots):
        fold, kind, slot = place // (2 * slots), place // slots & 1, place % slots
        own, score = pointer(sums, fold, kind, slot), pointer(scores, fold, kind, slot)
        if slot < sizes[fold, kind]:
            for block in range(blocks):
                slopes = lanes.full(0.0)
                for row in range(dim):
                    slopes = slopes + own[1 + row] * load(precisions, fold, row, block)
                store(slopes * (1 / own[0]), rows, 0, block)
            product = 0.0
            for axis in range(dim):
                score[1 + axis] = pointer(rows)[axis]
                product += score[1 + axis] * own[1 + axis]
            score[0] = np.log(own[0]) - product / own[0] / 2
            checks[fold] += 0.0 if score[0] == score[0] else np.nan
        else:
            for axis in range(1 + dim):
                score[axis] = 0.0 if axis else -_HARD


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
    _expect(classes, scores, np.maximum(own.sum(axis=2), 1), totals, work, sums)
    return sums


def fit_mixture(classes: Classes, sums: np.ndarray, training: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """From the sums of a hard assignment to the coefficients on z of each subclass's log posterior."""
    sizes, totals = (sums[..., 0] > 0.25).sum(axis=2), sums.sum(axis=2)
    sums = _by_falling(sums[..., 0], sums)[:, :, : sizes.max()].copy()
    scores, work = np.zeros(sums.shape), lanes.aligned((SLOTS, sums.shape[3] + 1, LANES))
    scatter, checks = lanes.padded(training[:, 1:, 1:]), np.zeros(len(sums))
    precisions = lanes.aligned((len(sums), *scatter.shape[1:]), None)
    padded = _Work(scatter, precisions, lanes.aligned((2 * SLOTS, *scatter.shape[2:])))
    for step in range(_M_STEPS):
        if step:
            _expect(classes, scores, sizes, totals, work, sums)
        _maximise(sums, sizes, training, floors, padded, checks, scores)
    scores[np.isnan(checks)] = np.nan
    return scores


def share_of_low(scores: np.ndarray, z: np.ndarray) -> np.ndarray:
    """(cuts, folds, rows): the posterior of the low class at z (folds, 1 + dim, rows)."""
    logs = scores.reshape(-1, len(z), 2 * scores.shape[2], z.shape[1]) @ z
    logs -= logs.max(axis=2, keepdims=True)
    weights = np.exp(np.maximum(logs, -100, out=logs), out=logs)
    return weights[:, :, scores.shape[2] :].sum(axis=2) / weights.sum(axis=2)
