"""The entropy of `rule` with up to three axes and 16-bit ranks, for one resample.

The idea: a node is one list, kept sorted along the first axis, of words that hold a row's ranks along the
other two. Along the first axis, the median is the middle of the list and a split moves nothing. Along
another, one pass counts the rows below a guess, `rank_walk` goes from there to the median, and a stable
partition splits the list. Most nodes that are tested need no median, since two counts show that it lies where
the test passes. The top two levels need no list, and are searched once for all trees that share two axes.

The tree grows a level at a time, in short loops that sort nodes into leaves and others without a branch.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from elahpc.kernels.entropy.rank_walk import prefetch, walk_to_middle
from elahpc.kernels.entropy.rule import first_tested_level, leaf_term, looks_uniform
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd.lowering import INLINED
from elahpc.kernels.simd.word_lists import SLACK, count_below, partition, partition_pairs

MOST_ROWS = 2**16 - 1 - SLACK

_signed: Any = np.int64  # Numba makes a float of the sum of a signed and an unsigned integer
_index: Any = np.uint64  # spares the test for a negative index
_SURE = 0.85  # of the 0.98 within which a median passes; the rest allows for unevenly spaced values
_BOX = [("low", "f8", 3), ("high", "f8", 3), ("first", "u2", 3), ("end", "u2", 3)]  # in values, and in ranks
_NODE = np.dtype([*_BOX, ("start", "u2"), ("count", "u2")])  # the size of a cache line
_SEARCH = np.dtype([("ranks", "u2", 2), ("under", "u2", 2), ("median", "f8")])
"""Two guessed ranks, and the node's rows below each; in the end, the ranks of its middle rows."""


def empty_scratch(size: int) -> tuple[np.ndarray, ...]:
    """Two lists of words, two levels of nodes, a search for each node, and two lists of nodes."""
    return (
        np.zeros(2 * (size + 2 * SLACK), dtype=np.uint32),
        np.empty((2, size), dtype=_NODE),  # untouched, and so free, but for the nodes that exist
        np.empty(size, dtype=_SEARCH),
        np.empty(size, dtype=np.uint16),
        np.empty(size, dtype=np.uint16),
    )


@register_jitable(**INLINED)
def _span(node: Any, axis: int) -> tuple[int, int]:
    """The node's lowest rank along an axis, and how many ranks it spans."""
    return _signed(node["first"][axis]), _signed(node["end"][axis]) - _signed(node["first"][axis])


@register_jitable(**INLINED)
def _list(node: Any) -> tuple[int, int]:
    return _signed(node["start"]), _signed(node["count"])


@register_jitable(**INLINED)
def _middles(
    nodes: np.ndarray, searches: np.ndarray, words: np.ndarray, own_rank: np.ndarray, listed: bool
) -> None:
    """Along the first axis. Until the lists exist, a row's position is its rank."""
    for k in range(len(nodes)):
        start, count = _list(nodes[k])
        for side in range(2):
            index = _index(start + ((count - 1 + side) >> 1))
            searches[k]["ranks"][side] = own_rank[words[index] >> np.uint32(16)] if listed else index


@register_jitable(**INLINED)
def _guess(nodes: np.ndarray, searches: np.ndarray, words: np.ndarray, axis: int) -> None:
    for k in range(len(nodes)):
        (first, ranks), (start, count) = _span(nodes[k], axis), _list(nodes[k])
        searches[k]["ranks"][0] = guess = first + (ranks >> 1)
        searches[k]["under"][0] = count_below(words, start, count, 16 * (axis - 1), (guess,))[0]


@register_jitable(**INLINED)
def _guess_twice(
    nodes: np.ndarray,
    searches: np.ndarray,
    words: np.ndarray,
    axis: int,
    axis_values: np.ndarray,
    root: float,
) -> None:
    """Near both ends of the range in which the median would pass the test."""
    reach = int(65536 * min(0.49, _SURE / root))
    for k in range(len(nodes)):
        (first, ranks), (start, count) = _span(nodes[k], axis), _list(nodes[k])
        middle, margin = first + ((ranks - 1) >> 1), ranks * reach >> 16
        guesses = middle - margin, middle + margin
        under = count_below(words, start, count, 16 * (axis - 1), guesses)
        for side in range(2):
            searches[k]["ranks"][side], searches[k]["under"][side] = guesses[side], under[side]
            prefetch(axis_values, guesses[side])


@register_jitable(**INLINED)
def _sort_out_sure_leaves(
    nodes: np.ndarray,
    searches: np.ndarray,
    axis: int,
    axis_values: np.ndarray,
    root: float,
    leaves: np.ndarray,
    others: np.ndarray,
) -> int:
    """A median between two values that pass the test passes too. Returns how many nodes are left in doubt.

    `root` is that of the largest count. The search of a node in doubt goes on from its nearer guess.
    """
    doubtful = 0
    for k in range(len(nodes)):
        node, ranks, under = nodes[k], searches[k]["ranks"], searches[k]["under"]
        count, low, high = _signed(node["count"]), node["low"][axis], node["high"][axis]
        sure = (2 * _signed(under[0]) < count) & (2 * _signed(under[1]) > count)
        sure &= looks_uniform(root, axis_values[ranks[0]], low, high) & looks_uniform(
            root, axis_values[ranks[1]], low, high
        )
        leaves[_index(k - doubtful)] = others[_index(doubtful)] = k
        doubtful += not (sure | (count == 1))
    for k in others[:doubtful]:
        ranks, under = searches[k]["ranks"], searches[k]["under"]
        nearer = _index(_signed(under[0]) + _signed(under[1]) < nodes[k]["count"])
        ranks[0], under[0] = ranks[nearer], under[nearer]
    return doubtful


@register_jitable(**INLINED)
def _walk(
    nodes: np.ndarray,
    searches: np.ndarray,
    chosen: np.ndarray,
    tables: np.ndarray,
    starts: tuple[int, int],
    other: int,
    axis_values: np.ndarray,
) -> None:
    """`starts` says where the tables of the first axis and of the `other` one begin, in this axis's order."""
    for k in chosen:
        node, search = nodes[k], searches[k]
        windows = (starts[0], *_span(node, 0)), (starts[1], *_span(node, other))
        guess, under = _signed(search["ranks"][0]), _signed(search["under"][0])
        middle = walk_to_middle(tables, windows, guess, under, _signed(node["count"]))
        for side in range(2):
            search["ranks"][side] = middle[side]
            prefetch(axis_values, middle[side])


@register_jitable(**INLINED)
def _sort_out_leaves(
    nodes: np.ndarray,
    searches: np.ndarray,
    axis: int,
    axis_values: np.ndarray,
    roots: tuple[float, float],
    tested: bool,
    leaves: np.ndarray,
    others: np.ndarray,
) -> tuple[int, int]:
    """Move the leaves out of `others`. Returns how many nodes stay, and the rows of their left halves."""
    parents = left_rows = 0
    for k in range(len(others)):
        node, search = nodes[others[k]], searches[others[k]]
        count, low, high = _signed(node["count"]), node["low"][axis], node["high"][axis]
        search["median"] = median = 0.5 * (axis_values[search["ranks"][0]] + axis_values[search["ranks"][1]])
        stop = (count == 1) | (high <= low)
        if tested:
            stop |= looks_uniform(roots[count & 1], median, low, high)
        leaves[_index(k - parents)] = others[_index(parents)] = others[k]
        parents += not stop
        left_rows += (count >> 1) * (not stop)
    return parents, left_rows


@register_jitable(**INLINED)
def _halve(
    parent: Any, search: Any, axis: int, children: np.ndarray, at: int, starts: tuple[int, int]
) -> None:
    count, cut, median = _signed(parent["count"]), search["ranks"][1], search["median"]
    children[_index(at)] = children[_index(at + 1)] = parent
    left, right = children[_index(at)], children[_index(at + 1)]
    left["high"][axis] = right["low"][axis] = median
    left["end"][axis] = right["first"][axis] = cut
    left["start"], right["start"] = starts
    left["count"], right["count"] = count >> 1, (count + 1) >> 1


@register_jitable(**INLINED)
def _leaf_sum(nodes: np.ndarray, leaves: np.ndarray, size: int, fewest: int) -> float:
    """Σ m ln(v n/m). A level's nodes have `fewest` rows or one more, so two products serve all leaves."""
    total, of_all, of_larger = 0.0, 1.0, 1.0
    shares = size / max(1, fewest), size / (fewest + 1)
    for k in range(len(leaves)):
        node = nodes[leaves[k]]
        low, high, larger = node["low"], node["high"], node["count"] > fewest
        area = (high[0] - low[0]) * (high[1] - low[1])
        volume = area * (high[2] - low[2]) * (shares[1] if larger else shares[0])
        if 1e-100 < volume < 1e100 and area > 1e-200:
            of_all *= volume
            of_larger *= volume if larger else 1.0
            if not (1e-200 < of_all < 1e200 and 1e-200 < of_larger < 1e200):
                total += fewest * math.log(of_all) + math.log(of_larger)
                of_all = of_larger = 1.0
        else:
            box = (low[0], high[0], low[1], high[1], low[2], high[2])
            total += leaf_term(_signed(node["count"]), size, 3, box)
    return total + fewest * math.log(of_all) + math.log(of_larger) if len(leaves) else 0.0


@kernel(_nrt=False)
def narrow_entropy(
    axes: np.ndarray,
    values: np.ndarray,
    tables: np.ndarray,
    starts: np.ndarray,
    tops: np.ndarray,
    scratch: tuple[np.ndarray, ...],
) -> float:
    """`values[a]` is axis a sorted. From `tables[starts[a, b]]` on lie the ranks along b in the order of a.

    `tops[a, b, half]` remembers a rank along b, and the rows below it in that half of a. It starts as zeros.
    """
    words, levels, searches, leaves, others = scratch
    d, size = len(axes), values.shape[1]
    lead, second, last = axes[0], axes[1 % d], axes[d - 1]
    whole, top, columns = levels[0, 0], tops[lead, second], (starts[lead, second], starts[lead, last])
    whole["start"], whole["count"] = 0, size
    for axis in range(3):
        whole["first"][axis], whole["end"][axis], whole["low"][axis], whole["high"][axis] = 0, size, 0.0, 1.0
        if axis < d:
            whole["low"][axis], whole["high"][axis] = values[axes[axis], 0], values[axes[axis], size - 1]
    here, spare, tested_from = 0, len(words) // 2, first_tested_level(size)
    alive, level, axis, total = 1, 0, 0, 0.0
    while alive:
        nodes, children, axis_values = levels[level & 1, :alive], levels[~level & 1], values[axes[axis]]
        fewest, tested, doubtful = size >> level, level >= tested_from, alive
        roots = math.sqrt(fewest + (fewest & 1)), math.sqrt(fewest | 1)  # of even and of odd counts
        for k in range(alive):
            others[k] = k
        if axis == 0:
            _middles(nodes, searches, words[here:], tables[starts[second, lead] :], d > 1 and level > 0)
        else:
            if level == 1:
                for k in range(2):
                    searches[k]["ranks"][0], searches[k]["under"][0] = top[k, 0], top[k, 1]
            elif tested:
                _guess_twice(nodes, searches, words[here:], axis, axis_values, max(roots))
                doubtful = _sort_out_sure_leaves(
                    nodes, searches, axis, axis_values, max(roots), leaves, others
                )
            else:
                _guess(nodes, searches, words[here:], axis)
            other = (3 - axis) % d
            across = starts[axes[axis], lead], starts[axes[axis], axes[other]]
            _walk(nodes, searches, others[:doubtful], tables, across, other, axis_values)
            for k in range(2 * (level == 1)):
                top[k, 0], top[k, 1] = searches[k]["ranks"][0], (_signed(nodes[k]["count"]) - 1) >> 1
        parents, left_rows = _sort_out_leaves(
            nodes, searches, axis, axis_values, roots, tested, leaves[alive - doubtful :], others[:doubtful]
        )
        left, right = 0, left_rows + SLACK  # all left halves come first, so that none overruns a right one
        for k in range(parents):
            parent, search = nodes[others[k]], searches[others[k]]
            (start, count), limit = _list(parent), _signed(search["ranks"][1]) << 16
            halves = (left, right) if axis else (start, start + (count >> 1))
            _halve(parent, search, axis, children, 2 * k, halves)
            if axis and level == 1:
                partition_pairs(words, tables[start:], columns, count, spare + left, spare + right, limit)
            elif axis:
                partition(words, here + start, count, spare + left, spare + right, 16 * (axis - 1), limit)
            left, right = left + (count >> 1), right + ((count + 1) >> 1)
        if axis:
            here, spare = spare, here
        total += _leaf_sum(nodes, leaves[: alive - parents], size, fewest)
        alive, level, axis = 2 * parents, level + 1, axis + 1 if axis + 1 < d else 0
    return total / size
