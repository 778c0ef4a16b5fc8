"""The entropy of `rule` with any number of axes.

The idea: a node is one unsorted list of words. A word's lower half is its row, and its upper half is filled
with the row's rank along whichever axis is next, which vector instructions then search and partition.
"""

import math

import numpy as np

from elahpc.kernels.entropy.rule import LEVELS, first_tested_level, leaf_term, looks_uniform
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd.word_lists import SLACK, middle_ranks, partition


def empty_lists(ranks: np.ndarray) -> np.ndarray:
    """Room for the root, and for two halves at each level."""
    return np.zeros(3 * ranks.shape[1] + 2 * (SLACK + 1) * LEVELS, dtype=f"u{2 * ranks.itemsize}")


@kernel()
def wide_entropy(axes: np.ndarray, ranks: np.ndarray, values: np.ndarray, words: np.ndarray) -> float:
    """`values[a]` is axis a sorted, and `ranks[a]` each row's position in it."""
    d, size, word, half_bits = len(axes), values.shape[1], words.dtype.type, np.iinfo(ranks.dtype).bits
    for k in range(size):
        words[k] = k
    # The stack of nodes: start, count, level, and where its halves go; and each axis's bounds.
    nodes, boxes = np.zeros((LEVELS, 4), dtype=np.int64), np.empty((LEVELS, 2, d))
    nodes[0, 1], nodes[0, 3] = size, size + SLACK
    for axis in range(d):
        boxes[0, 0, axis], boxes[0, 1, axis] = values[axes[axis], 0], values[axes[axis], size - 1]
    tested_from, top, total = first_tested_level(size), 0, 0.0
    while top >= 0:
        source, count, level, left = nodes[top, 0], nodes[top, 1], nodes[top, 2], nodes[top, 3]
        axis, half = level % d, count >> 1
        low, high = boxes[top, 0, axis], boxes[top, 1, axis]
        if count > 1 and low < high:
            rank_of, axis_values, part = ranks[axes[axis]], values[axes[axis]], words[source : source + count]
            for k in range(len(part)):
                row = word(part[k] & word((1 << half_bits) - 1))
                part[k] = word(rank_of[row]) << word(half_bits) | row
            before, cut = middle_ranks(words, source, count, half, 0, half_bits, 0, size)
            median = 0.5 * (axis_values[cut if count & 1 else before] + axis_values[cut])
            if level < tested_from or not looks_uniform(math.sqrt(count), median, low, high):
                right, free = left + half + SLACK, left + count + 2 * SLACK
                partition(words, source, count, left, right, 0, cut << half_bits)
                for index, start, rows in ((top, right, count - half), (top + 1, left, half)):
                    nodes[index, 0], nodes[index, 1], nodes[index, 2], nodes[index, 3] = (
                        start,
                        rows,
                        level + 1,
                        free,
                    )
                for k in range(d):
                    boxes[top + 1, 0, k], boxes[top + 1, 1, k] = boxes[top, 0, k], boxes[top, 1, k]
                boxes[top, 0, axis] = boxes[top + 1, 1, axis] = median
                top += 1
                continue
        total += leaf_term(count, size, d, boxes[top, 0], boxes[top, 1])
        top -= 1
    return total / size
