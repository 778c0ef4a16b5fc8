"""Mean k-d entropies over sets of variables, for many y and many resamples, each by the kernel that suits it.

Axis 0 is y and axis v + 1 is variable v. A subset is a tuple of variables.
"""

import math
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from elahpc.kernels.entropy.narrow import MOST_ROWS
from elahpc.kernels.entropy.one_resample import resample_entropies
from elahpc.kernels.entropy.shared_tree import SharedTree
from elahpc.kernels.order_statistics import present_extremes
from elahpc.kernels.simd.count_vectors import LANES


class SortedAxes(NamedTuple):
    x: np.ndarray
    """(rows, dim)"""
    x_order: np.ndarray
    y: np.ndarray
    """(problems, rows)"""
    y_order: np.ndarray


def fewest_lanes(size: int) -> int:
    """With fewer resamples of this size, a tree for each is faster than one for all."""
    return 20 if size <= MOST_ROWS else 6


@lru_cache(maxsize=16)
def _trees(dim: int, variables: int) -> np.ndarray:
    """(subsets, 1 + variables): the axes of y and of every subset of this many variables."""
    return np.array([(0, *subset) for subset in combinations(range(1, dim + 1), variables)], dtype=np.int64)


def _in_lanes(axes: SortedAxes, counts: np.ndarray, sizes: tuple[int, ...], in_a_hurry: bool) -> np.ndarray:
    dim = axes.x.shape[1] * any(sizes)
    values, orders = np.empty((1 + dim, len(axes.x))), np.empty((1 + dim, len(axes.x)), dtype=np.uint32)
    values[1:], orders[1:] = axes.x.T[:dim], axes.x_order[:dim]
    extremes, of_y = np.zeros((1 + dim, 2, len(counts))), present_extremes(axes.y, axes.y_order, counts)
    extremes[1:] = present_extremes(values[1:], orders[1:], counts).transpose(2, 0, 1)
    tree, means = (
        SharedTree(counts, 1 + dim, in_a_hurry),
        np.zeros((len(counts), 1 + len(axes.y), len(sizes))),
    )
    for column, size in enumerate(sizes):
        if size:
            means[:, 0, column] = tree.mean_entropy(_trees(dim, size)[:, 1:].copy(), values, orders, extremes)
    for problem in range(len(axes.y)):
        values[0], orders[0], extremes[0] = axes.y[problem], axes.y_order[problem], of_y[:, :, problem]
        for column, size in enumerate(sizes):
            means[:, 1 + problem, column] = tree.mean_entropy(_trees(dim, size), values, orders, extremes)
    return means


def mean_entropies(
    axes: SortedAxes, counts: np.ndarray, sizes: tuple[int, ...], in_a_hurry: bool = False
) -> np.ndarray:
    """Of shape (resamples, 1 + problems, sizes): first H(X_V), then H(y, X_V) for each y, each as the mean
    over all subsets V of that size. `counts` (resamples, rows) are bytes.

    `in_a_hurry`, a small job takes a slower kernel that compiles sooner.
    """
    means, totals = np.empty((len(counts), 1 + len(axes.y), len(sizes))), counts.sum(axis=1)
    for total in set(totals.tolist()):
        alike = np.flatnonzero(totals == total)
        if len(alike) >= fewest_lanes(total):
            for lanes in np.array_split(alike, math.ceil(len(alike) / LANES)):
                means[lanes] = _in_lanes(axes, counts[lanes], sizes, in_a_hurry)
        else:
            for resample in alike:
                means[resample] = resample_entropies(*axes, counts[resample], sizes, in_a_hurry)
    return means
