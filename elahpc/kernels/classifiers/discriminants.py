"""Cross-validated linear and quadratic discriminant analysis of low against high rows, from sums alone.

A row is z = (1, x). The sum of z zᵀ over some rows, their *moments*, holds their count, sum and scatter, so
the moments of a training set are those of all rows less those of one fold.
"""

from typing import NamedTuple

import numpy as np

from elahpc.kernels.jit import kernel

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
    return by_fold.sum(axis=0) - by_fold


def class_moments(folds: Folds, low: np.ndarray) -> np.ndarray:
    """(folds, 2, 1 + dim, 1 + dim): of the high and of the low training rows."""
    of_low = _outside((folds.z * low[folds.members][:, None]) @ folds.z.mT)
    return np.stack([folds.training - of_low, of_low], axis=1)


@kernel()
def _invert_in_place(matrices: np.ndarray, floors: np.ndarray, determinants: np.ndarray) -> None:
    """Gauss-Jordan, whose pivots on a covariance matrix are the variances left by the earlier variables."""
    for index in range(len(matrices)):
        for axis in range(len(floors)):
            pivot = matrices[index, axis, axis]
            factor = 1 / pivot if pivot > floors[axis] else np.nan
            determinants[index] -= np.log(factor)
            matrices[index, axis, axis] = 1.0
            for column in range(len(floors)):
                matrices[index, axis, column] *= factor
            for row in range(len(floors)):
                if row != axis:
                    multiple, matrices[index, row, axis] = matrices[index, row, axis], 0.0
                    for column in range(len(floors)):
                        matrices[index, row, column] -= multiple * matrices[index, axis, column]


def invert(covariances: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverses and the logarithms of the determinants; NaN for a singular matrix."""
    inverses, determinants = covariances.copy(), np.zeros(covariances.shape[:-2])
    _invert_in_place(inverses.reshape(-1, len(floors), len(floors)), floors, determinants.reshape(-1))
    return inverses, determinants


def linear_scores(sums: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Coefficients on z for the log posterior of Gaussians with these sums of z (..., groups, 1 + dim)."""
    means = sums[..., 1:] / sums[..., :1]
    slopes = means @ precisions
    intercepts = np.log(sums[..., :1]) - np.sum(slopes * means, axis=-1, keepdims=True) / 2
    return np.concatenate([intercepts, slopes], axis=-1)


def pooled_precision(moments: np.ndarray, sums: np.ndarray, lost: int, floors: np.ndarray) -> np.ndarray:
    """The inverse covariance within groups, whose divisor is the number of rows less `lost`."""
    scatter = moments[:, 1:, 1:] - (sums[..., 1:] / sums[..., :1]).mT @ sums[..., 1:]
    return invert(scatter / (moments[:, :1, :1] - lost), floors)[0]


def error_rate(folds: Folds, low: np.ndarray, margins: np.ndarray) -> float:
    """The mean over the folds. `margins`, in the shape of `folds.members`, is positive for "low"."""
    if np.isnan(margins).any():
        return np.nan
    present = folds.members >= 0
    wrong = ((margins > 0) != low[folds.members]) & present
    return np.mean(np.count_nonzero(wrong, axis=1) / np.count_nonzero(present, axis=1))


def lda_margins(folds: Folds, moments: np.ndarray) -> np.ndarray:
    sums = moments[:, :, 0]
    scores = linear_scores(sums, pooled_precision(folds.training, sums, 2, folds.floors))
    return ((scores[:, 1:] - scores[:, :1]) @ folds.z)[:, 0]


def qda_margins(folds: Folds, moments: np.ndarray) -> np.ndarray:
    """The difference of the two log posteriors is one quadratic form in z."""
    sums, counts = moments[:, :, :1], moments[:, :, :1, :1]
    scatter = moments[..., 1:, 1:] - sums[..., 1:].mT @ sums[..., 1:] / counts
    precisions, determinants = invert(scatter / (counts - 1), folds.floors)
    forms = np.zeros(moments.shape)
    forms[:, :, :1] = linear_scores(sums, precisions)
    forms[:, :, 0, 0] -= determinants / 2
    forms[:, :, 1:, 1:] = -precisions / 2
    return np.einsum("fik,fik->fk", (forms[:, 1] - forms[:, 0]) @ folds.z, folds.z)
