"""Differential entropy by k-d partitioning (Stowell and Plumbley 2009), for many y on one X.

The root cell is the bounding box. At level l a cell of m rows looks at axis l mod d, where it spans [lo, hi]
and its rows have the median c. It is a leaf if m = 1, or if l ≥ ⌈log₂(n)/2⌉ and |√m (2c − lo − hi)/(hi − lo)|
< 1.96; otherwise its lower ⌊m/2⌋ rows go left of c. A leaf of positive volume v adds (m/n) ln(v n/m).

The idea: rows are words that hold two ranks. With up to three axes a cell keeps one list of words for each
axis, sorted along it and holding the ranks along the other two. A median is then the middle of a list, and a
split is a stable partition of the other lists, which vector instructions do 16 words at a time. Nothing here
is reordered or fused by the compiler, so every processor grows the same tree.

Axis 0 is y and axis v + 1 is variable v. The kernels call each other, and so share this file.
"""

import math
from typing import Any

import numpy as np

from elahpc.features.word_lists import SLACK, middle_ranks, partition
from elahpc.jit import kernel

_signed: Any = np.int64  # Numba makes a float of the sum of a signed and an unsigned integer
_LISTS = 5  # three in use, and two being written


@kernel(_nrt=False, forceinline=True)
def _leaf_sum(
    box: np.ndarray, counts: np.ndarray, leaves: np.ndarray, volumes: np.ndarray, size: int
) -> float:
    """Σ m ln(v n/m) over `leaves`, whose bounds are `box[2 * axis]` and `box[2 * axis + 1]`."""
    for k in range(len(leaves)):
        volumes[k] = size / counts[leaves[k]]
    for side in range(0, len(box), 2):
        for k in range(len(leaves)):
            volumes[k] *= box[side + 1, leaves[k]] - box[side, leaves[k]]
    total = 0.0
    for k in range(len(leaves)):
        cell = leaves[k]
        if 1e-200 < volumes[k] < 1e200:
            total += counts[cell] * math.log(volumes[k])
        else:  # flat, or beyond the range of a product
            logarithm = math.log(size / counts[cell])
            for side in range(0, len(box), 2):
                width = box[side + 1, cell] - box[side, cell]
                logarithm += math.log(width) if width > 0 else -np.inf
            total += counts[cell] * logarithm if logarithm > -np.inf else 0.0
    return total


@kernel(_nrt=False, forceinline=True)
def _plant(axes: np.ndarray, slots: np.ndarray, table: np.ndarray, words: np.ndarray, stride: int) -> None:
    """Write the root's lists. List a holds the ranks along axis a + 1 (upper half) and a − 1 (lower half)."""
    d, size, word = len(axes), table.shape[2], words.dtype.type
    if d > 3:
        for k in range(size):
            words[k] = k
        return
    half_bits = word(np.iinfo(table.dtype).bits)
    for a in range(d):
        upper = table[slots[axes[a]], slots[axes[(a + 1) % d]]]
        lower = table[slots[axes[a]], slots[axes[(a + d - 1) % d]]]
        line = words[a * stride :]
        for k in range(size):
            line[k] = word(word(word(upper[k]) << half_bits) | word(lower[k]))


@kernel(_nrt=False)
def _entropy(
    axes: np.ndarray,
    ranks: np.ndarray,
    values: np.ndarray,
    slots: np.ndarray,
    table: np.ndarray,
    scratch: tuple[np.ndarray, ...],
) -> float:
    """One entropy, level by level.

    `values[a]` is axis a sorted, `ranks[a]` each row's place in it, and `table[slots[a], slots[b]]` the ranks
    along b in the order of a. Beyond three axes there is one unsorted list of (rank, row), and medians are
    searched for. All left halves of a level are written before all right halves, so none overruns another.
    """
    words, boxes, cells, marks, medians = scratch
    d, size, word = len(axes), values.shape[1], words.dtype.type
    half_bits, stride = np.iinfo(table.dtype).bits, len(words) // _LISTS
    min_level = math.ceil(0.5 * math.log2(size))
    _plant(axes, slots, table, words, stride)
    # Where the lists of this level's axis and the next two begin, and the two spare places.
    here, second, third, spare, other_spare = 0, stride, 2 * stride, 3 * stride, 4 * stride
    cuts, leaves, parents = marks[0], marks[1], marks[2]
    cells[0, 0, 0], cells[0, 1, 0], cells[0, 2, 0] = size, 0, 0
    for a in range(d):
        boxes[0, 2 * a, 0], boxes[0, 2 * a + 1, 0] = values[axes[a], 0], values[axes[a], size - 1]
    alive, level, a, total = 1, 0, 0, 0.0
    while alive:
        now, then = level & 1, ~level & 1
        # A cell begins at `starts` in the lists that its parent wrote, and at `kept` in the one it split.
        counts, starts, kept = cells[now, 0], cells[now, 1], cells[now, 2]
        if d == 1:
            starts = kept
        box, line = boxes[now, : 2 * d], values[axes[a]]
        if d <= 3:
            own_rank = table[slots[axes[a + 1 if a + 1 < d else 0]], slots[axes[a]]]
            for cell in range(alive):
                middle = np.uint64(here + starts[cell] + (counts[cell] >> 1))
                before = own_rank[words[middle - np.uint64(1 - (counts[cell] & 1))] >> word(half_bits)]
                cuts[cell] = after = own_rank[words[middle] >> word(half_bits)]
                medians[cell] = 0.5 * (line[before] + line[after])
        else:
            rank_of, row_mask = ranks[axes[a]], word((1 << half_bits) - 1)
            for cell in range(alive):
                part = words[here + starts[cell] : here + starts[cell] + counts[cell]]
                if len(part) > 1:
                    for k in range(len(part)):
                        row = word(part[k] & row_mask)
                        part[k] = word(rank_of[row]) << word(half_bits) | row
                    start, count = _signed(here + starts[cell]), len(part)
                    lower, upper = middle_ranks(words, start, count, count // 2, 0, half_bits, 0, size)
                    cuts[cell] = upper
                    medians[cell] = 0.5 * (line[upper if len(part) & 1 else lower] + line[upper])

        stopped = splits = left_rows = 0
        for cell in range(alive):
            low, high, count = box[2 * a, cell], box[2 * a + 1, cell], _signed(counts[cell])
            stop = (count == 1) | (high <= low)
            if level >= min_level:
                stop |= abs(math.sqrt(count) * (2.0 * medians[cell] - low - high) / (high - low)) < 1.96
            leaves[np.uint64(stopped)] = parents[np.uint64(splits)] = cell
            stopped += stop
            splits += 1 - stop
            left_rows += (count >> 1) * (1 - stop)

        left, right = 0, left_rows + SLACK
        new_counts, new_starts, new_kept = cells[then, 0], cells[then, 1], cells[then, 2]
        for k in range(splits):
            parent, twin = parents[k], np.uint64(splits + k)
            count, start, old = _signed(counts[parent]), _signed(starts[parent]), _signed(kept[parent])
            half, limit = count >> 1, _signed(cuts[parent]) << half_bits
            if d == 3:
                partition(words, second + start, count, spare + left, spare + right, half_bits, limit)
                partition(words, third + old, count, other_spare + left, other_spare + right, 0, limit)
            elif d == 2:
                partition(words, second + old, count, spare + left, spare + right, 0, limit)
            elif d > 3:
                partition(words, here + start, count, spare + left, spare + right, 0, limit)
            new_counts[k], new_starts[k], new_kept[k] = half, left, start
            new_counts[twin], new_starts[twin], new_kept[twin] = count - half, right, start + half
            left += half
            right += count - half
        if d == 3:
            here, second, third, spare, other_spare = spare, other_spare, here, second, third
        elif d == 2:
            here, second, spare = spare, here, second
        elif d > 3:
            here, spare = spare, here

        new_box = boxes[then]
        for side in range(2 * d):
            for k in range(splits):
                new_box[side, k] = new_box[side, np.uint64(splits + k)] = box[side, parents[k]]
        for k in range(splits):
            new_box[2 * a + 1, k] = new_box[2 * a, np.uint64(splits + k)] = medians[parents[k]]
        total += _leaf_sum(box, counts, leaves[:stopped], medians, size)
        alive, level, a = 2 * splits, level + 1, a + 1 if a + 1 < d else 0
    return total / size


@kernel()
def rank_axis(
    line: np.ndarray,
    sample_order: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill `order`, `ranks` and sorted `values` for one axis of a resample, from the sample's own order."""
    next_rank = np.empty(len(counts), dtype=np.uint32)
    placed = 0
    for row in sample_order:
        next_rank[row] = placed
        placed += counts[row]
    previous = repeat = 0
    for k in range(len(rows)):
        row = np.uint64(rows[k])
        repeat = (repeat + 1) * ((k > 0) & (rows[k] == previous))
        previous = rows[k]
        rank = np.uint64(next_rank[row] + repeat)
        ranks[k], order[rank], values[rank] = rank, k, line[row]


@kernel(_nrt=False, forceinline=True)
def _gather(out: np.ndarray, source: np.ndarray, order: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = source[order[k]]


@kernel()
def subset_entropies(
    y: np.ndarray,
    y_order: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    orders: np.ndarray,
    ranks: np.ndarray,
    values: np.ndarray,
    members: np.ndarray,
    axes: np.ndarray,
    ends: np.ndarray,
    words: np.ndarray,
) -> np.ndarray:
    """Entropies of shape (1 + problems, subsets): H(X_V) in line 0, then H(y, X_V) for each y.

    Subset s is `axes[ends[s]:ends[s + 1]]`, with y's axis first. `orders`, `ranks` and `values` come filled
    for the axes of X. `members` lists y's axis and every axis in a subset of up to three variables.
    """
    size = len(rows)
    slots = np.zeros(len(ranks), dtype=np.int64)
    table = np.empty((len(members), len(members), size), dtype=ranks.dtype)
    for a in range(1, len(members)):
        slots[members[a]] = a
        for b in range(1, len(members)):
            _gather(table[a, b], ranks[members[b]], orders[members[a]])
    for k in range(size):
        table[0, 0, k] = k
    widest = 0
    for s in range(len(ends) - 1):
        widest = max(widest, ends[s + 1] - ends[s])
    scratch = (
        words,
        np.empty((2, 2 * widest, size)),  # untouched, and so free, but for the cells that exist
        np.empty((2, 3, size), dtype=np.uint32),
        np.empty((3, size + 1), dtype=np.uint32),
        np.zeros(size),
    )
    entropies = np.zeros((1 + len(y), len(ends) - 1))
    for line in range(len(entropies)):
        if line:
            rank_axis(y[line - 1], y_order[line - 1], counts, rows, orders[0], ranks[0], values[0])
            for a in range(1, len(members)):
                _gather(table[0, a], ranks[members[a]], orders[0])
                _gather(table[a, 0], ranks[0], orders[members[a]])
        for s in range(len(ends) - 1):
            subset = axes[ends[s] + (line == 0) : ends[s + 1]]
            if len(subset):
                entropies[line, s] = _entropy(subset, ranks, values, slots, table, scratch)
    return entropies


def rank_type(size: int) -> np.dtype:
    return np.dtype(np.uint16 if size < 2**16 else np.uint32)


def empty_lists(size: int) -> np.ndarray:
    """Room for the lists of words of a resample of `size` rows."""
    return np.zeros(_LISTS * (size + 2 * SLACK), dtype=f"u{2 * rank_type(size).itemsize}")
