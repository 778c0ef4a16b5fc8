"""The k-d entropies of one resample, for many y and many subsets of the variables.

Each axis is ranked once, and each tree goes to the kernel that suits its axes and rows.
"""

import math
from collections import defaultdict
from functools import lru_cache
from itertools import combinations

import numpy as np

from elahpc.kernels.entropy.narrow import MOST_ROWS, empty_scratch, narrow_entropy
from elahpc.kernels.entropy.packed import empty_words, packed_entropy
from elahpc.kernels.entropy.rank_walk import STEP
from elahpc.kernels.entropy.wide import empty_lists, wide_entropy
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd.count_vectors import pointer

_Group = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]

TABLE_BYTES = 150e6  # for each axis's ranks in the order of each other axis
# Up to so many rows times trees, `wide_entropy` does all, as it compiles far sooner. That costs a tiny job
# under a millisecond more, and a small one about a second.
_TINY_JOB, _SMALL_JOB = 60_000, 10**8
_CACHED = 4  # variables whose tables stay in the cache while the others pass by


@kernel(_nrt=False)
def _rank_axis(
    column: np.ndarray,
    sample_order: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill `order`, `ranks` and sorted `values` for one axis of a resample, from the sample's own order.

    The copies of a row lie side by side in the resample, from `starts[row]` on.
    """
    rank = np.uint64(0)
    for row in sample_order:
        for copy in range(starts[row], starts[row] + counts[row]):
            ranks[np.uint64(copy)], order[rank], values[rank] = rank, copy, column[row]
            rank += np.uint64(1)


@kernel(_nrt=False, forceinline=True)
def _gather(out: np.ndarray, source: np.ndarray, order: np.ndarray) -> None:
    for k in range(len(order)):
        out[k] = source[order[k]]


@kernel(_nrt=False)
def _group_entropies(
    y: np.ndarray,
    y_order: np.ndarray,
    counts: np.ndarray,
    copies: np.ndarray,
    orders: np.ndarray,
    ranks: np.ndarray,
    values: np.ndarray,
    members: np.ndarray,
    axes: np.ndarray,
    ends: np.ndarray,
    tables: np.ndarray,
    starts: np.ndarray,
    tops: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    lists: tuple[np.ndarray, ...],
    entropies: np.ndarray,
) -> None:
    """Subset s is `axes[ends[s]:ends[s + 1]]`, with y's axis first. The axes of X come ranked.

    `members` lists every axis of X in a subset of up to three variables.
    """
    for a in members:
        for b in members:
            if a != b:
                _gather(tables[starts[a, b] :], ranks[b], orders[a])
    for result in range(len(entropies)):
        if result:
            for k in range(4 * len(ranks)):
                pointer(tops)[k] = 0
            _rank_axis(y[result - 1], y_order[result - 1], counts, copies, orders[0], ranks[0], values[0])
            for a in members:
                _gather(tables[starts[0, a] :], ranks[a], orders[0])
                _gather(tables[starts[a, 0] :], ranks[0], orders[a])
        for s in range(len(ends) - 1):
            subset = axes[ends[s] + (result == 0) : ends[s + 1]]
            if len(subset) > 3:
                entropies[result, s] = wide_entropy(subset, ranks, values, *lists)
            elif len(subset):
                entropies[result, s] = narrow_entropy(subset, values, tables, starts, tops, scratch)


@lru_cache(maxsize=16)
def _subsets(dim: int, sizes: tuple[int, ...]) -> list[tuple[int, ...]]:
    return [subset for size in sizes for subset in combinations(range(dim), size)]


@lru_cache(maxsize=16)
def _axes_of_trees(dim: int, sizes: tuple[int, ...]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each subset: without y, and with it."""
    with_y = [np.array([0, *(v + 1 for v in subset)]) for subset in _subsets(dim, sizes)]
    return [axes[1:] for axes in with_y], with_y


@lru_cache(maxsize=16)
def _subset_groups(dim: int, sizes: tuple[int, ...], most: int) -> list[_Group]:
    """Groups of subsets that need about `most` axes each, as (indices, members, slots, axes, ends)."""
    subsets, by_key = _subsets(dim, sizes), defaultdict(list)
    for index, subset in enumerate(subsets):
        group = () if dim <= most or len(subset) > 3 else tuple(sorted({v // (most // 2) for v in subset}))
        by_key[group].append(index)
    groups = []
    for indices in by_key.values():
        indices.sort(key=lambda index: (min(subsets[index], default=0) // _CACHED, subsets[index][::-1]))
        lists = [[0, *(v + 1 for v in subsets[index])] for index in indices]
        members = np.array(sorted({0}.union(*(axes for axes in lists if len(axes) <= 4))))
        slots, ends = np.searchsorted(members, np.arange(dim + 1)), np.cumsum([0, *map(len, lists)])
        groups.append((np.array(indices), members, slots, np.concatenate(lists), ends))
    return groups


def resample_entropies(
    x: np.ndarray,
    x_order: np.ndarray,
    y: np.ndarray,
    y_order: np.ndarray,
    counts: np.ndarray,
    sizes: tuple[int, ...],
    in_a_hurry: bool,
) -> np.ndarray:
    """`subsets.mean_entropies` for one vector of counts."""
    resample = (counts := counts.astype(np.int64), np.cumsum(counts) - counts)
    size, dim = int(counts.sum()), x.shape[1]
    orders, ranks = np.empty((2, dim + 1, size), dtype=np.uint16 if size <= MOST_ROWS else np.uint32)
    values, lists, subsets = np.empty(ranks.shape), empty_lists(ranks), _subsets(dim, sizes)
    for axis in range(1, dim + 1) if any(sizes) else ():
        column = np.ascontiguousarray(x[:, axis - 1])
        _rank_axis(column, x_order[axis - 1], *resample, orders[axis], ranks[axis], values[axis])
    entropies = np.zeros((1 + len(y), len(subsets)))
    if size <= MOST_ROWS and size * entropies.size > (_SMALL_JOB if in_a_hurry else _TINY_JOB):
        ranked = (y, y_order, *resample, orders, ranks, values)
        most, scratch = max(2, math.isqrt(int(TABLE_BYTES / 2 / size)) - 1), empty_scratch(size)
        for indices, members, slots, axes, ends in _subset_groups(dim, sizes, most):
            tables = np.empty(len(members) ** 2 * size + 2 * STEP, dtype=np.uint16)
            starts = STEP + size * (len(members) * slots[:, None] + slots)
            tops, found = (
                np.zeros((dim + 1, dim + 1, 2, 2), np.uint16),
                np.zeros((len(entropies), len(indices))),
            )
            _group_entropies(*ranked, members[1:], axes, ends, tables, starts, tops, scratch, lists, found)
            entropies[:, indices] = found
    else:
        words, trees = empty_words(size * (size > MOST_ROWS)), _axes_of_trees(dim, sizes)
        for result in range(len(entropies)):
            if result:
                _rank_axis(y[result - 1], y_order[result - 1], *resample, orders[0], ranks[0], values[0])
            for index, axes in enumerate(trees[result > 0]):
                if 0 < len(axes) <= 3 and size > MOST_ROWS:
                    entropies[result, index] = packed_entropy(axes, ranks, values, words)
                elif len(axes):
                    entropies[result, index] = wide_entropy(axes, ranks, values, *lists)
    numbers = np.array([math.comb(dim, size) for size in sizes])
    return np.add.reduceat(entropies, np.cumsum(numbers) - numbers, axis=1) / numbers
