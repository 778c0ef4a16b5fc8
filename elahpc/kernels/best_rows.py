"""Distances from and among the best rows of many resamples. Each distance is computed once for all."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from elahpc.kernels.jit import kernel
from elahpc.kernels.order_statistics import first_present
from elahpc.kernels.simd.count_vectors import pointer
from elahpc.kernels.simd.lowering import INLINED
from elahpc.kernels.standard_scores import Scores

_IN_ANY_ORDER = {"reassoc", "contract"}


@register_jitable(**INLINED)
def _distances(columns: np.ndarray, row: int, length: int, out: Any) -> None:
    """From one row of `columns` (dim, rows) to its first `length` rows."""
    for k in range(length):
        out[k] = 0.0
    for axis in range(len(columns)):
        column = pointer(columns, axis)
        centre = column[row]
        for k in range(length):
            out[k] += (column[k] - centre) * (column[k] - centre)
    for k in range(length):
        out[k] = math.sqrt(out[k])


@kernel(_nrt=False, fastmath=_IN_ANY_ORDER)
def _sum_distances(
    columns: np.ndarray,
    z: np.ndarray,
    counts: np.ndarray,
    best: np.ndarray,
    turns: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fills `sums` (resamples, problems, 3) with Σ d, Σ d² and Σ d z, for the distance d to the `best` row.

    `turns` puts each problem's resamples with the same best row side by side.
    """
    distances, rows = pointer(scratch), z.shape[1]
    for problem in range(len(z)):
        line, held = pointer(z, problem), -1
        for turn in range(len(counts)):
            resample = pointer(turns, turn)[problem]
            if pointer(best, resample)[problem] != held:
                held = pointer(best, resample)[problem]
                _distances(columns, held, rows, distances)
            weights, first, second, mixed = pointer(counts, resample), 0.0, 0.0, 0.0
            for k in range(rows):
                term = weights[k] * distances[k]
                first, second, mixed = first + term, second + term * distances[k], mixed + term * line[k]
            found = pointer(sums, resample, problem)
            found[0], found[1], found[2] = first, second, mixed


def distance_correlations(x: np.ndarray, y: Scores, y_order: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(resamples, problems): the correlation of y with the distance to the best row, if both vary."""
    best, sums = first_present(y_order, counts), np.empty((*y.offset.shape, 3))
    turns = np.ascontiguousarray(np.argsort(best, axis=0))
    _sum_distances(np.ascontiguousarray(x.T), y.z, counts, best, turns, np.empty(len(x)), sums)
    mean, square, mixed = np.moveaxis(sums, 2, 0) / counts.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        return (mixed - mean * y.offset) / (np.sqrt(square - mean * mean) * y.spread)


@kernel(_nrt=False, fastmath=_IN_ANY_ORDER)
def _sum_pairs(
    columns: np.ndarray, counts: np.ndarray, sizes: np.ndarray, scratch: np.ndarray, sums: np.ndarray
) -> None:
    """Adds to `sums` (resamples, levels) the distances among each resample's first `sizes` rows.

    Rows join one by one, each once with its count, so every level extends the sum of the one before.
    """
    distances, joined = pointer(scratch, 0), pointer(scratch, 1)
    for row in range(columns.shape[1]):
        _distances(columns, row, row, distances)
        for resample in range(len(counts)):
            weights, wanted, found = (
                pointer(counts, resample),
                pointer(sizes, resample),
                pointer(sums, resample),
            )
            if weights[row] and joined[resample] < wanted[sizes.shape[1] - 1]:
                to_earlier = 0.0
                for k in range(row):
                    to_earlier += weights[k] * distances[k]
                for level in range(sizes.shape[1]):
                    found[level] += max(0.0, min(weights[row], wanted[level] - joined[resample])) * to_earlier
                joined[resample] += weights[row]


def mean_distances(x: np.ndarray, y_order: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(levels, resamples, problems): the mean of all k² distances among the best k rows, for each k in
    `sizes` (resamples, levels), which rise."""
    sums, most = np.zeros((len(y_order), *sizes.shape)), sizes[:, -1]
    length = int(most.max())
    for order, found in zip(y_order, sums, strict=True):
        while ((weights := counts.take(order[:length], axis=1)).sum(axis=1) < most).any():
            length += 1 + length // 8
        rows = order[:length]
        scratch = np.zeros((2, max(len(rows), len(counts))))
        _sum_pairs(np.ascontiguousarray(x[rows].T), weights, sizes, scratch, found)
    return (2 * sums / sizes**2).T
