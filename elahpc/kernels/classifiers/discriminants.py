"""Cross-validated linear and quadratic discriminant analysis of low against high rows, from sums alone.

A row is z = (1, x). The sum of z zᵀ over some rows, their *moments*, holds their count, sum and scatter, so
the moments of a training set are those of all rows less those of one fold.
"""

from typing import NamedTuple

import numpy as np

from elahpc.kernels.jit import kernel
from elahpc.kernels.simd.count_vectors import pointer
from elahpc.kernels.simd.lanes import load, padded, store

_SINGULAR = 1e-10  # of a variable's variance over all rows


class Folds(NamedTuple):
    fold_of: np.ndarray
    """(rows,)"""
    members: np.ndarray
    """(folds, size of the largest): the rows of each fold, filled up with -1."""
    points: np.ndarray
    """(rows, 1 + dim): z, with x centred and divided by one factor."""
    z: np.ndarray
    """(folds, 1 + dim, size of the largest): the same by fold; all 0 where there is no row."""
    training: np.ndarray
    """(folds, 1 + dim, 1 + dim): the moments of the rows outside each fold."""
    floors: np.ndarray
    """(dim,): the variance under which a variable adds nothing to those before it."""


def make_folds(x: np.ndarray, order: np.ndarray, count: int) -> Folds:
    """Deal the rows into `count` folds, in the given order."""
    members = np.append(order, np.full(-len(x) % count, -1)).reshape(-1, count).T.copy()
    fold_of = np.empty(len(x), dtype=np.int64)
    fold_of[order] = np.arange(len(x)) % count
    centred = x - x[0]
    centred -= centred.mean(axis=0)
    points = np.column_stack([np.ones(len(x)), centred / (np.abs(centred).max() or 1.0)])
    z = np.ascontiguousarray((points[members] * (members >= 0)[..., None]).mT)
    return Folds(fold_of, members, points, z, _outside(z @ z.mT), _SINGULAR * points[:, 1:].var(axis=0))


def _outside(by_fold: np.ndarray) -> np.ndarray:
    return by_fold.sum(axis=-3, keepdims=True) - by_fold


def class_moments(folds: Folds, low: np.ndarray) -> np.ndarray:
    """(..., folds, 2, 1 + dim, 1 + dim): of the high and of the low training rows. `low` is (..., rows)."""
    of_low = _outside((folds.z * low[..., folds.members[:, None]]) @ folds.z.mT)
    return np.stack([folds.training - of_low, of_low], axis=-3)


@kernel(_nrt=False)
def invert_in_place(matrices: np.ndarray, floors: np.ndarray, determinants: np.ndarray) -> None:
    """Gauss-Jordan, whose pivots on a covariance matrix are the variances left by the earlier variables.

    `matrices` (count, dim, blocks, LANES) are `padded`.
    """
    dim, blocks = len(floors), matrices.shape[2]
    for index in range(len(matrices)):
        for axis in range(dim):
            own = pointer(matrices, index, axis)
            factor = 1 / own[axis] if own[axis] > floors[axis] else np.nan
            determinants[index] -= np.log(factor)
            for block in range(blocks):
                store(load(matrices, index, axis, block) * factor, matrices, index, axis, block)
            for row in range(dim):
                if row != axis:
                    multiple = pointer(matrices, index, row)[axis]
                    for block in range(blocks):
                        rest = load(matrices, index, row, block) - multiple * load(
                            matrices, index, axis, block
                        )
                        store(rest, matrices, index, row, block)
                    pointer(matrices, index, row)[axis] = -multiple * factor
            own[axis] = factor


def _invert(covariances: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverses and the logarithms of the determinants; NaN for a singular matrix."""
    dim, determinants = len(floors), np.zeros(covariances.shape[:-2])
    invert_in_place(inverses := padded(covariances.reshape(-1, dim, dim)), floors, determinants.reshape(-1))
    return inverses.reshape(*covariances.shape[:-1], -1)[..., :dim], determinants


def _linear_scores(sums: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Coefficients on z for the log posterior of Gaussians with these sums of z (..., groups, 1 + dim)."""
    means = sums[..., 1:] / sums[..., :1]
    slopes = means @ precisions
    intercepts = np.log(sums[..., :1]) - (slopes * means).sum(axis=-1, keepdims=True) / 2
    return np.concatenate([intercepts, slopes], axis=-1)


def error_rate(folds: Folds, low: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """The mean over the folds. `margins` (..., *folds.members.shape) is positive for "low"."""
    present = folds.members >= 0
    wrong = ((margins > 0) != low[..., folds.members]) & present
    rates = (wrong.sum(axis=-1) / present.sum(axis=1)).sum(axis=-1) / len(present)
    return np.where(np.isnan(margins).any(axis=(-2, -1)), np.nan, rates)


def lda_margins(folds: Folds, moments: np.ndarray) -> np.ndarray:
    sums = moments[..., 0, :]
    scatter = folds.training[:, 1:, 1:] - (sums[..., 1:] / sums[..., :1]).mT @ sums[..., 1:]
    scores = _linear_scores(sums, _invert(scatter / (folds.training[:, :1, :1] - 2), folds.floors)[0])
    return ((scores[..., 1:, :] - scores[..., :1, :]) @ folds.z)[..., 0, :]


def qda_margins(folds: Folds, moments: np.ndarray) -> np.ndarray:
    """The difference of the two log posteriors is one quadratic form in z."""
    sums, counts = moments[..., :1, :], moments[..., :1, :1]
    scatter = moments[..., 1:, 1:] - sums[..., 1:].mT @ sums[..., 1:] / counts
    precisions, determinants = _invert(scatter / (counts - 1), folds.floors)
    forms = np.zeros(moments.shape)
    forms[..., :1, :] = _linear_scores(sums, precisions)
    forms[..., 0, 0] -= determinants / 2
    forms[..., 1:, 1:] = -precisions / 2
    return np.einsum("...ik,...ik->...k", (forms[..., 1, :, :] - forms[..., 0, :, :]) @ folds.z, folds.z)
