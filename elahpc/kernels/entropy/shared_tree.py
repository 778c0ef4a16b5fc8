"""The entropy of `rule` for many resamples at once, with any number of axes and rows.

The idea: all resamples grow one tree, each in a SIMD lane. A node has the same count of rows in every lane,
and only its faces differ. It is one list of slots for each axis, sorted along it. The slots before its band
(see `bands`) go left in all lanes and those after it go right, so only a few √m slots need new counts, and a
list is split once for all lanes. The tree grows depth first, so that all but its top levels work within the
cache.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from elahpc.kernels.entropy import bands
from elahpc.kernels.entropy.bands import QUOTA, SLACK
from elahpc.kernels.entropy.rule import LEVELS, first_tested_level, leaf_term, looks_uniform
from elahpc.kernels.jit import kernel
from elahpc.kernels.simd.count_vectors import (
    GROUP,
    LANES,
    bits,
    busy_groups,
    largest,
    like,
    load,
    load_group,
    lowest_bit,
    pointer,
    store,
    store_group,
    truths,
)
from elahpc.kernels.simd.lanes import aligned, where
from elahpc.kernels.simd.lowering import INLINED
from elahpc.kernels.simd.slot_lists import send

_GROUPS = LANES // GROUP
_MOST_FOR_BYTES = 507  # rows of a node: half of them, and one more, then fit in a byte
# Rows of `words`, after those of `found`: the QUOTA and the first slot of the top three nodes' bands.
_REMEMBERED, _FIRSTS = 3, 6
# A node: its rows, its slots and its level; where its lists begin, and how far apart; what its halves may
# use.
_COUNT, _LENGTH, _LEVEL, _LISTS, _STRIDE, _FREE_SLOT, _FREE_LIST, _BOX = range(8)
# Then its box, as the two rows of `faces` for each axis. Rows under LEVELS hold each level's medians.
_ZEROS, _ONES, _EXTREMES = range(LEVELS, LEVELS + 3)


class Scratch(NamedTuple):
    counts: np.ndarray
    """(slots, LANES). Slot 0 is empty, and slot 1 + r is row r of the sample."""
    row_of: np.ndarray
    routes: np.ndarray
    """By slot: its row, and where it goes in the split under way."""
    lists: np.ndarray
    band_values: np.ndarray
    nodes: np.ndarray
    """The stack."""
    faces: np.ndarray
    """(rows, LANES): the values at which nodes end."""
    masks: np.ndarray
    """The lanes that go on after each tested level."""
    short: np.ndarray
    """`bands`' `found`, in bytes."""
    products: np.ndarray
    """Of v n/m over the leaves so far, by level and by the larger or smaller of its two counts."""
    one_box: np.ndarray


def _scratch(counts: np.ndarray, axes: int, room: int) -> Scratch:
    lanes, rows = counts.shape
    in_bands = room * (1024 + 32 * math.isqrt(rows))
    slots = aligned((1 + rows + in_bands, LANES), 0, np.uint8)
    slots[1 : 1 + rows, :lanes] = counts.T
    faces, masks = aligned((_EXTREMES + 2 * axes, LANES)), aligned((LEVELS, LANES), 0, np.uint8)
    faces[_ONES], masks[0, :lanes] = 1.0, 255
    return Scratch(
        slots,
        np.arange(-1, len(slots) - 1).clip(0, rows - 1).astype(np.uint32),
        np.zeros(len(slots), np.uint32),
        np.zeros(min(axes, rows.bit_length() + 1) * (5 * rows + 8 * in_bands), np.uint32),
        np.zeros(rows + SLACK),
        np.zeros((LEVELS, _BOX + 2 * max(3, axes)), np.int64),
        faces,
        masks,
        aligned((3, LANES), 0, np.uint8),
        aligned((LEVELS, 2, LANES), 1.0),
        np.zeros(2 * axes),
    )


def _empty_words() -> np.ndarray:
    """`bands`' `found` for long bands."""
    return aligned((_FIRSTS + 1, LANES), 0, np.uint32)


@register_jitable(**INLINED)
def _lists_needed(axes: int, count: int) -> int:
    """One for each level that a node of `count` rows and those below it can have."""
    lists = 1
    while lists < axes and (count - 1) >> (lists - 1):
        lists += 1
    return lists


@register_jitable(**INLINED)
def _width(faces: Any, node: Any, axis: int, group: int) -> Any:
    low, high = node[_BOX + 2 * axis] * _GROUPS, node[_BOX + 2 * axis + 1] * _GROUPS
    return load_group(faces, high + group) - load_group(faces, low + group)


@register_jitable(**INLINED)
def _add_leaves(
    node: Any, axes: int, size: int, faces: Any, mask: Any, products: Any, one_box: Any, totals: Any
) -> bool:
    """Tests a node in the lanes of `mask`, and fills the row after it. Returns whether any lane goes on."""
    count, level, groups, going_on = node[_COUNT], node[_LEVEL], busy_groups(load(mask, 0)), 0
    axis, root, share, sides = level % axes, math.sqrt(count), size / count, max(3, axes)
    lows, highs = node[_BOX + 2 * axis] * _GROUPS, node[_BOX + 2 * axis + 1] * _GROUPS
    store(load(mask, 0), mask, 1)
    while groups:
        group, groups = lowest_bit(groups), groups & groups - 1
        least = _width(faces, node, 0, group) * _width(faces, node, 1, group)
        volume = least * _width(faces, node, 2, group)
        for side in range(3, sides):
            least, volume = where(least < volume, least, volume), volume * _width(faces, node, side, group)
        low, high = load_group(faces, lows + group), load_group(faces, highs + group)
        uniform = looks_uniform(root, load_group(faces, level * _GROUPS + group), low, high)
        active, so_far = bits(load_group(mask, group)), load_group(products, group)
        goes_on, product = active * (count > 1) & ~bits(uniform | (high <= low)), so_far * volume * share
        in_range = bits((product > 1e-150) & (product < 1e150) & (least > 1e-300))
        store_group(truths(goes_on), mask, _GROUPS + group)
        store_group(where(truths(active & ~goes_on & in_range), product, so_far), products, group)
        going_on, others = going_on | goes_on, active & ~goes_on & ~in_range
        while others:  # a flat leaf, or a product that is leaving the range of a float
            lane, others = group * GROUP + lowest_bit(others), others & others - 1
            for side in range(2 * axes):
                one_box[side] = faces[node[_BOX + side] * LANES + lane]
            term = leaf_term(count, size, axes, one_box)
            totals[lane], products[lane] = totals[lane] + term + count * math.log(products[lane]), 1.0
    return going_on != 0


@register_jitable(**INLINED)
def _halve(node: Any, left: Any, axes: int, lengths: tuple[int, int], lists: int, free_slot: int) -> None:
    """The node becomes its right half. Each half has this many `lists`, from the node's free one on."""
    count, start, stride, axis = node[_COUNT], node[_FREE_LIST], node[_LENGTH] + SLACK, node[_LEVEL] % axes
    node[_STRIDE], node[_FREE_SLOT], node[_FREE_LIST] = stride, free_slot, start + 2 * lists * stride
    for field in range(_BOX + 2 * max(3, axes)):
        left[field] = node[field]
    node[_BOX + 2 * axis] = left[_BOX + 2 * axis + 1] = node[_LEVEL]
    node[_LEVEL] = left[_LEVEL] = node[_LEVEL] + 1
    left[_COUNT], left[_LENGTH], left[_LISTS] = count >> 1, lengths[0], start
    node[_COUNT], node[_LENGTH], node[_LISTS] = (count + 1) >> 1, lengths[1], start + lists * stride


@register_jitable(**INLINED)
def _plant(root: Any, axes: Any, d: int, size: int, rows: int, orders: Any, lists: Any) -> None:
    """A node's first list is along the axis that it splits, and the next ones along those that follow."""
    for axis in range(max(3, d)):
        low = _EXTREMES + 2 * axes[axis] if axis < d else _ZEROS
        root[_BOX + 2 * axis], root[_BOX + 2 * axis + 1] = low, low + 1
    needed = _lists_needed(d, size)
    for axis in range(needed):
        order, listed = axes[axis] * rows, axis * rows
        for k in range(rows):
            lists[listed + k] = orders[order + k] + 1
    root[_COUNT], root[_LENGTH], root[_LEVEL], root[_LISTS], root[_STRIDE] = size, rows, 0, 0, rows
    root[_FREE_SLOT], root[_FREE_LIST] = rows + 1, needed * rows


@register_jitable(**INLINED)
def _skip_in_words(
    counts: Any, slots: Any, node: Any, top: int, known: int, step: int, mask: Any, long: Any
) -> int:
    """`bands.skip_to_band`, unless the node's level is among the `known` ones of the tree before."""
    level, place = node[_LEVEL], 2 * node[_LEVEL] - top
    if level < known:
        store(load(long, _REMEMBERED + place), long, QUOTA)
        return bands.int64(long[_FIRSTS * LANES + place])
    first = bands.skip_to_band(counts, slots, node[_COUNT], step, mask, long)
    if level < 2:
        store(load(long, QUOTA), long, _REMEMBERED + place)
        long[_FIRSTS * LANES + place] = first
    return first


@kernel(_nrt=False)
def _grow_trees(
    trees: np.ndarray,
    values: np.ndarray,
    orders: np.ndarray,
    size: int,
    step: int,
    scratch: Scratch,
    words: np.ndarray | None,
    totals: np.ndarray,
) -> bool:
    """Adds Σ m ln(v n/m) of each tree (trees, axes) to `totals` (LANES,). False if the scratch is too small.

    Without `words`, no node may be too large for bytes, and Numba leaves out the code for those.
    """
    d, rows, tested_from, deepest = trees.shape[1], values.shape[1], first_tested_level(size), 0
    counts, row_of, routes = pointer(scratch.counts), pointer(scratch.row_of), pointer(scratch.routes)
    short, band_values, out = pointer(scratch.short), pointer(scratch.band_values), pointer(totals)
    lists, faces, one_box = scratch.lists, scratch.faces, pointer(scratch.one_box)
    for tree in range(len(trees)):
        axes, before, top = pointer(trees, tree), pointer(trees, max(0, tree - 1)), 0
        known = (tree > 0) * (axes[0] == before[0]) * (1 + (axes[1 % d] == before[1 % d]))
        _plant(pointer(scratch.nodes), axes, d, size, rows, pointer(orders), pointer(lists))
        while top >= 0:
            node = pointer(scratch.nodes, top)
            count, length, level, start = node[_COUNT], node[_LENGTH], node[_LEVEL], node[_FREE_LIST]
            slots, mask = pointer(lists, node[_LISTS]), pointer(scratch.masks, max(0, level - tested_from))

            # The medians
            valued = pointer(values, axes[level % d]), row_of, band_values
            in_bytes = count <= _MOST_FOR_BYTES
            if in_bytes:
                first = bands.skip_to_band(counts, slots, count, 4, mask, short)
            elif words is not None:
                first = _skip_in_words(counts, slots, node, top, known, step, mask, pointer(words))
                in_bytes = largest(load(pointer(words), QUOTA)) < 255
                store(like(short, load(pointer(words), QUOTA)), short, QUOTA)
            end = bands.cross_band(counts, slots, first, count, mask, short, valued) if in_bytes else first
            if in_bytes and end - first < 256:
                bands.fill_medians(short, band_values, count, mask, pointer(faces, level))
            elif words is None:
                return False
            else:
                if in_bytes:
                    store(like(pointer(words), load(short, QUOTA)), pointer(words), QUOTA)
                in_bytes = False
                end = bands.cross_band(counts, slots, first, count, mask, pointer(words), valued)
                bands.fill_medians(pointer(words), band_values, count, mask, pointer(faces, level))

            # The test
            if level >= tested_from:
                deepest = max(deepest, level)
                products = pointer(scratch.products, level, count - (size >> level))
                if not _add_leaves(node, d, size, pointer(faces), mask, products, one_box, out):
                    top -= 1
                    continue
                mask = pointer(scratch.masks, level - tested_from + 1)

            # The halves
            free, needed, stride = node[_FREE_SLOT], _lists_needed(d, (count + 1) >> 1), length + SLACK
            if free + 2 * (end - first) > len(scratch.row_of) or start + 2 * needed * stride > len(lists):
                return False
            if in_bytes:
                end, free = bands.split_band(counts, slots, first, mask, short, row_of, routes, free, rows)
            elif words is not None:
                end, free = bands.split_band(
                    counts, slots, first, mask, pointer(words), row_of, routes, free, rows
                )
            others, lengths = needed, (0, 0)
            if level > tested_from:  # few lanes are left, and most slots belong to none of them
                bands.drop_unused(counts, slots, first, end, length, mask, routes)
            else:
                left = pointer(lists, start + (needed - 1) * stride)
                right = pointer(lists, start + (2 * needed - 1) * stride)
                lengths = bands.split_own_list(slots, first, end, length, routes, left, right)
                others -= needed == d
            for k in range(others):
                listed = pointer(lists, node[_LISTS] + (k + 1) * (k + 1 < d) * node[_STRIDE])
                left = pointer(lists, start + k * stride)
                right = pointer(lists, start + (needed + k) * stride)
                lengths = send(listed, 0, length, routes, left, right)
            _halve(node, pointer(scratch.nodes, top + 1), d, lengths, needed, free)
            top += 1
    for place in range(2 * tested_from, 2 * deepest + 2):
        products = pointer(scratch.products, place >> 1, place & 1)
        for lane in range(LANES):
            out[lane] += ((size >> (place >> 1)) + (place & 1)) * math.log(products[lane])
            products[lane] = 1.0
    return True


class SharedTree:
    """For up to LANES resamples of one size, as `counts` (resamples, rows) of bytes."""

    def __init__(self, counts: np.ndarray, axes: int, in_a_hurry: bool) -> None:
        self._counts, self._axes, self._room = counts, axes, 1
        self._size, self._step = int(counts[0].sum()), min(SLACK, 255 // int(counts.max()))
        self._scratch = _scratch(counts, axes, self._room)
        self._words = None if in_a_hurry and self._size <= _MOST_FOR_BYTES else _empty_words()

    def mean_entropy(
        self, trees: np.ndarray, values: np.ndarray, orders: np.ndarray, extremes: np.ndarray
    ) -> np.ndarray:
        """(resamples,): the mean over `trees` (trees, d), each a list of axes.

        `values` is (axes, rows), and `orders` sorts each axis. `extremes` (axes, 2, resamples) has the least
        and the greatest value in each resample.
        """
        lanes = len(self._counts)
        while True:
            self._scratch.faces[_EXTREMES:, :lanes], totals = extremes.reshape(-1, lanes), np.zeros(LANES)
            if _grow_trees(trees, values, orders, self._size, self._step, self._scratch, self._words, totals):
                return totals[:lanes] / (self._size * len(trees))
            self._room *= 2  # the bands are long, as when a resample has few of the rows
            self._scratch, self._words = _scratch(self._counts, self._axes, self._room), _empty_words()
