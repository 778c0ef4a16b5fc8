"""Mixture discriminant analysis: each class is a few Gaussians, and all share one covariance.

The covariance is the scatter of all rows less that between the subclasses, so a step of the EM algorithm needs
only each subclass's weighted sum of z = (1, x). Arrays of subclasses have the shape (folds, 2, SLOTS, ...).
"""

import numpy as np

from elahpc import lanes
from elahpc.features.discriminants import Folds, linear_scores, pooled_precision
from elahpc.features.prototypes import SLOTS, Classes
from elahpc.jit import kernel
from elahpc.lanes import LANES, load, store

_M_STEPS = 5
_HARD = 1e30  # scores times this give all of a row's weight to the highest


@kernel()
def _deal(points: np.ndarray, groups: np.ndarray, places: np.ndarray, tiles: np.ndarray) -> None:
    for row, group in enumerate(groups):
        tile, lane = places[group] // LANES, places[group] % LANES
        places[group] += 1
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
            if classes.fold[tile] == fold:
                continue
            kind = classes.low[tile]
            highest, whole = lanes.full(-np.inf), lanes.full(0.0)
            for slot in range(sizes[fold, kind]):
                score = lanes.full(0.0)
                for axis in range(tiles.shape[1]):
                    score += load(tiles, tile, axis) * scores[fold, kind, slot, axis]
                store(score, weights, slot)
                highest = lanes.maximum(score, highest)
            for slot in range(sizes[fold, kind]):
                weight = lanes.exp(load(weights, slot) - highest)
                store(weight, weights, slot)
                whole += weight
            share = 1 / whole
            for slot in range(sizes[fold, kind]):
                weight = load(weights, slot) * share
                for axis in range(tiles.shape[1]):
                    added = load(sums, fold, kind, slot, axis) + weight * load(tiles, tile, axis)
                    store(added, sums, fold, kind, slot, axis)


def _expect(classes: Classes, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    sums = lanes.aligned((*scores.shape, LANES))
    _add_weighted(classes, scores, sizes, lanes.aligned((SLOTS, LANES)), sums)
    return sums @ np.ones(LANES)


def _in_front(values: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The subclasses in use moved to the first slots, and how many they are."""
    order = np.argsort(~used, axis=2, kind="stable")
    return np.take_along_axis(values, order[..., None], axis=2), used.sum(axis=2)


def assign(classes: Classes, scores: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """The subclasses' sums when every row joins the nearest prototype of its class, if that has any."""
    own, sizes = _in_front(_HARD * scores[:, None], kinds[:, None] == np.array([[-1], [1]]))
    own[sizes == 0] = 0
    return _expect(classes, own, np.maximum(sizes, 1))


def fit_mixture(classes: Classes, sums: np.ndarray, training: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """From the sums of a hard assignment to the coefficients on z of each subclass's log posterior."""
    sums, sizes = _in_front(sums, sums[..., 0] > 0.25)
    unused = np.arange(SLOTS) >= sizes[..., None]
    for step in range(1, _M_STEPS + 1):
        sums[unused] = np.eye(1, sums.shape[3])
        flat = sums.reshape(len(sums), 2 * SLOTS, -1)
        scores = linear_scores(flat, pooled_precision(training, flat, 0, floors)).reshape(sums.shape)
        if np.isnan(scores).any():
            break
        if step < _M_STEPS:
            sums = _expect(classes, scores, sizes)
    scores[unused, 0] = -_HARD
    return scores[:, :, : sizes.max()]


def share_of_low(scores: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The posterior of the low class at z (folds, 1 + dim, rows)."""
    logs = scores.reshape(len(scores), -1, z.shape[1]) @ z
    logs -= logs.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(logs, -100, out=logs), out=logs)
    return weights[:, scores.shape[2] :].sum(axis=1) / weights.sum(axis=1)
