"""The entropy of `rule` with any number of axes.

The idea: a node is one unsorted list of words. A word's lower half is its row, and its upper half is filled
with the row's rank along whichever axis is next, which vector instructions then search and partition.
"""

import math

import numpy as np

from elahpc.kernels.entropy.rule import LEVELS, first_tested_level, leaf_term, looks_uniform
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd.count_vectors import pointer
from elahpc.kernels.simd.word_lists import SLACK, middle_ranks, partition


def empty_lists(ranks: np.ndarray) -> tuple[np.ndarray, ...]:
    """Words for the root, and for two halves at each level. Then the stack of nodes: each one's start, count,
    level and where its halves go; and its box."""
    words = np.zeros(3 * ranks.shape[1] + 2 * (SLACK + 1) * LEVELS, dtype=f"u{2 * ranks.itemsize}")
    return words, np.zeros((LEVELS, 4), dtype=np.int64), np.empty((LEVELS, len(ranks), 2))


@kernel(_nrt=False)
def wide_entropy(
    axes: np.ndarray,
    ranks: np.ndarray,
    values: np.ndarray,
    words: np.ndarray,
    nodes: np.ndarray,
    boxes: np.ndarray,
) -> float:
    """`values[a]` is axis a sorted, and `ranks[a]` each row's position in it."""
    d, size, half_bits = len(axes), values.shape[1], np.iinfo(ranks.dtype).bits
    part, node, box = pointer(words), pointer(nodes), pointer(boxes)
    for k in range(size):
        part[k] = k
    node[0], node[1], node[2], node[3] = 0, size, 0, size + SLACK
    for k in range(2 * d):
        box[k] = pointer(values, axes[k >> 1])[(size - 1) * (k & 1)]
    tested_from, top, total = first_tested_level(size), 0, 0.0
    while top >= 0:
        node, box = pointer(nodes, top), pointer(boxes, top)
        source, count, level, left = node[0], node[1], node[2], node[3]
        axis, half = level % d, count >> 1
        low, high = box[2 * axis], box[2 * axis + 1]
        if count > 1 and low < high:
            rank_of, axis_values, part = (
                pointer(ranks, axes[axis]),
                pointer(values, axes[axis]),
                pointer(words, source),
            )
            for k in range(count):
                row = np.int64(part[k]) & (1 << half_bits) - 1
                part[k] = np.int64(rank_of[row]) << half_bits | row
            before, cut = middle_ranks(words, source, count, half, 0, half_bits, 0, size)
            median = 0.5 * (axis_values[cut if count & 1 else before] + axis_values[cut])
            if level < tested_from or not looks_uniform(math.sqrt(count), median, low, high):
                right, free = left + half + SLACK, left + count + 2 * SLACK
                partition(words, source, count, left, right, 0, cut << half_bits)
                child, child_box = pointer(nodes, top + 1), pointer(boxes, top + 1)
                child[0], child[1], child[2], child[3] = left, half, level + 1, free
                node[0], node[1], node[2], node[3] = right, count - half, level + 1, free
                for k in range(2 * d):
                    child_box[k] = box[k]
                box[2 * axis] = child_box[2 * axis + 1] = median
                top += 1
                continue
        total += leaf_term(count, size, d, box)
        top -= 1
    return total / size
