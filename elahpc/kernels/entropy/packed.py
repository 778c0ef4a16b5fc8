"""The entropy of `rule` with up to three axes, for samples too large for 16-bit ranks and for the cache.

The idea: a row is one word of three 21-bit ranks, a node is one unsorted list, and the tree is grown depth
first, so that all but its top levels work within the cache. One pass sends a node's rows left or right, but
for the few whose ranks lie in a window where the median is expected; only those are searched.
"""

import math

import numpy as np

from elahpc.kernels.entropy.rule import first_tested_level, leaf_term, looks_uniform
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd.count_vectors import pointer
from elahpc.kernels.simd.word_lists import SLACK, middle_ranks, partition, sift

_BITS = 21  # enough for `limits.MAX_ROWS`
_BELOW = 64 - _BITS
_LEVELS = _BITS + 2
_FEW = 128  # rows that are searched without a window


def empty_words(size: int) -> np.ndarray:
    """Room for the root, a window, and at each level two halves, each large enough for a bad guess."""
    return np.empty(6 * size + 4 * (SLACK + 1) * _LEVELS, dtype=np.uint64)


@kernel(_nrt=False, forceinline=True)
def _narrow(
    words: np.ndarray, node: np.ndarray, axis: int, left: int, middle: int, right: int
) -> tuple[int, int, int, int]:
    """Sift a node until the window holds both sides of its median. Returns the rows left of the window and in
    it, and its first rank and its end."""
    source, count, low, high = node[0], node[1], node[3 + 2 * axis], node[4 + 2 * axis]
    wanted, under_low, under_high, margin = count // 2, 0, count, 2.0 * math.sqrt(count)
    for k in range(source + count, source + count + SLACK):
        words[k] = ~np.uint64(0)
    while True:
        ranks_per_row = (high - low) / (under_high - under_low)
        first = max(low, low + int(ranks_per_row * (wanted - under_low - margin)))
        end = min(high, low + int(ranks_per_row * (wanted - under_low + margin)) + 1)
        under, inside = sift(
            words, source, count, left, middle, right, _BITS * axis, first << _BELOW, end << _BELOW
        )
        if under < wanted < under + inside:
            return under, inside, first, end
        for rank, rows in ((first, under), (end, under + inside)):
            if under_low <= rows < wanted:
                low, under_low = rank, rows
            elif wanted < rows < under_high:
                high, under_high = rank, rows
        margin *= 2


@kernel()
def packed_entropy(axes: np.ndarray, ranks: np.ndarray, values: np.ndarray, words: np.ndarray) -> float:
    """`values[a]` is axis a sorted, and `ranks[a]` each row's position in it."""
    d, size = len(axes), values.shape[1]
    first, second, third = ranks[axes[0]], ranks[axes[1 % d]], ranks[axes[2 % d]]
    for k in range(size):
        upper = np.uint64(first[k]) << np.uint64(_BITS) | np.uint64(second[k])
        words[k] = (upper << np.uint64(_BITS) | np.uint64(third[k])) << np.uint64(1)
    middle, room = size + SLACK, (size >> np.arange(_LEVELS)) + 1 + SLACK
    lefts = 2 * middle + 2 * (np.cumsum(room) - room)
    # The stack of nodes: start, count, level and each axis's first rank and end; and each axis's bounds.
    nodes, boxes = np.zeros((_LEVELS, 9), dtype=np.int64), np.zeros((_LEVELS, d, 2))
    nodes[0, 1] = size
    for a in range(d):
        nodes[0, 4 + 2 * a] = size
        boxes[0, a, 0], boxes[0, a, 1] = values[axes[a], 0], values[axes[a], size - 1]
    tested_from, top, total = first_tested_level(size), 0, 0.0
    while top >= 0:
        source, count, level = nodes[top, 0], nodes[top, 1], nodes[top, 2]
        a = level % d
        low, high, half = boxes[top, a, 0], boxes[top, a, 1], count // 2
        if count > 1 and low < high:
            left, right = lefts[level], lefts[level] + room[level]
            under, inside, start, end = 0, count, nodes[top, 3 + 2 * a], nodes[top, 4 + 2 * a]
            if count > _FEW:
                under, inside, start, end = _narrow(words, nodes[top], a, left, middle, right)
                source = middle
            before, cut = middle_ranks(words, source, inside, half - under, _BITS * a, _BELOW, start, end)
            median = 0.5 * (values[axes[a], cut if count & 1 else before] + values[axes[a], cut])
            if level < tested_from or not looks_uniform(math.sqrt(count), median, low, high):
                over = count - under - inside
                partition(words, source, inside, left + under, right + over, _BITS * a, cut << _BELOW)
                nodes[top, 0], nodes[top, 1], nodes[top, 2] = right, count - half, level + 1
                for k in range(9):
                    nodes[top + 1, k] = nodes[top, k]
                for k in range(d):
                    boxes[top + 1, k, 0], boxes[top + 1, k, 1] = boxes[top, k, 0], boxes[top, k, 1]
                nodes[top + 1, 0], nodes[top + 1, 1] = left, half
                nodes[top, 3 + 2 * a] = nodes[top + 1, 4 + 2 * a] = cut
                boxes[top, a, 0] = boxes[top + 1, a, 1] = median
                top += 1
                continue
        total += leaf_term(count, size, d, pointer(boxes, top))
        top -= 1
    return total / size
