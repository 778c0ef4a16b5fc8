"""The entropy of `rule` for many resamples at once, with any number of axes and rows.

The idea: all resamples grow one tree, each in a SIMD lane. A node has the same count of rows in every lane, and
only its faces differ. It is one list of slots for each axis, sorted along it. The slots before its band (see
`bands`) go left in all lanes and those after it go right, so only a few √m slots need new counts, and a list is
split once for all lanes. The tree grows depth first, so that all but its top levels work within the cache.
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
# A node: its rows, its slots and its level; where its lists begin, and how far apart; what its halves may use.
_COUNT, _LENGTH, _LEVEL, _LISTS, _STRIDE, _FREE_SLOT, _FREE_LIST, _BOX = range(8)
# Then its box, as the two rows of `faces` for each axis. Rows under LEVELS hold each level's medians.
_ZEROS, _ONES, _EXTREMES = range(LEVELS, LEVELS + 3)


class Scratch(NamedTuple):
    counts: np.ndarray
    """(slots, LANES). Slot 0 is empty, and slot 1 + r is row r of the sample."""
    row_of: np.ndarray
    routes: np.ndarray
    lists: np.ndarray
    band_values: np.ndarray
    nodes: np.ndarray
    """The stack."""
    faces: np.ndarray
    masks: np.ndarray
    """The lanes that go on after each tested level."""
    short: np.ndarray
    long: np.ndarray
    """`bands`' `found`, in bytes and in words. More rows of the latter remember the top three nodes' QUOTA."""
    firsts: np.ndarray
    """Where those nodes' bands begin."""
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
        np.maximum(np.arange(-1, len(slots) - 1), 0).astype(np.uint32),
        np.zeros(len(slots), np.uint32),
        np.zeros(min(axes, rows.bit_length() + 1) * (5 * rows + 8 * in_bands), np.uint32),
        np.zeros(rows + SLACK),
        np.zeros((LEVELS, _BOX + 2 * max(3, axes)), np.int64),
        faces,
        masks,
        aligned((3, LANES), 0, np.uint8),
        aligned((6, LANES), 0, np.uint32),
        np.zeros(3, np.int64),
        aligned((LEVELS, 2, LANES), 1.0),
        np.zeros((2, axes)),
    )


@register_jitable(**INLINED)
def _lists_needed(axes: int, count: int) -> int:
    """One for each level that a node of `count` rows and those below it can have."""
    lists = 1
    while lists < axes and (count - 1) >> (lists - 1):
        lists += 1
    return lists


@register_jitable(**INLINED)
def _width(faces: Any, box: Any, axis: int, group: int) -> Any:
    low, high = box[_BOX + 2 * axis] * _GROUPS, box[_BOX + 2 * axis + 1] * _GROUPS
    return load_group(faces, high + group) - load_group(faces, low + group)


@register_jitable(**INLINED)
def _add_leaves(
    node: Any, axes: int, size: int, faces: Any, mask: Any, products: Any, one_box: np.ndarray, totals: Any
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
        while others:
            lane, others = group * GROUP + lowest_bit(others), others & others - 1
            for side in range(2 * axes):
                pointer(one_box, side & 1)[side >> 1] = faces[node[_BOX + side] * LANES + lane]
            term = leaf_term(count, size, axes, pointer(one_box, 0), pointer(one_box, 1))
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


@kernel(_nrt=False)
def _grow_trees(
    trees: np.ndarray,
    values: np.ndarray,
    orders: np.ndarray,
    size: int,
    step: int,
    scratch: Scratch,
    totals: np.ndarray,
) -> bool:
    """Adds Σ m ln(v n/m) of each tree (trees, axes) to `totals` (LANES,). False if the scratch is too small."""
    d, rows, tested_from, deepest = trees.shape[1], values.shape[1], first_tested_level(size), 0
    counts, row_of, routes = pointer(scratch.counts), pointer(scratch.row_of), pointer(scratch.routes)
    short, long, band_values = pointer(scratch.short), pointer(scratch.long), pointer(scratch.band_values)
    lists, faces, out = scratch.lists, scratch.faces, pointer(totals)
    for tree in range(len(trees)):
        axes, top = pointer(trees, tree), 0
        _plant(pointer(scratch.nodes), axes, d, size, rows, pointer(orders), pointer(lists))
        # The top two levels begin where those of the tree before did, if they have the same axes.
        known = 0 if tree == 0 or axes[0] != pointer(trees, tree - 1)[0] else 1
        known += known and axes[1 % d] == pointer(trees, tree - 1)[1 % d]
        while top >= 0:
            node = pointer(scratch.nodes, top)
            count, length, level, start = node[_COUNT], node[_LENGTH], node[_LEVEL], node[_FREE_LIST]
            slots, mask = pointer(lists, node[_LISTS]), pointer(scratch.masks, max(0, level - tested_from))
            in_bytes = count <= _MOST_FOR_BYTES
            if in_bytes:
                first = bands.skip_to_band(counts, slots, count, 4, mask, short)
            else:
                place = 3 + 2 * level - top
                if level < known:
                    first = pointer(scratch.firsts)[place - 3]
                    store(load(long, place), long, QUOTA)
                else:
                    first = bands.skip_to_band(counts, slots, count, step, mask, long)
                    if level < 2:
                        pointer(scratch.firsts)[place - 3] = first
                        store(load(long, QUOTA), long, place)
                in_bytes = largest(load(long, QUOTA)) < 255
                store(like(short, load(long, QUOTA)), short, QUOTA)
            valued = pointer(values, axes[level % d]), row_of, band_values
            end = bands.cross_band(counts, slots, first, count, mask, short, valued) if in_bytes else first
            if end - first > 255:
                in_bytes = False
                store(like(long, load(short, QUOTA)), long, QUOTA)
            if not in_bytes:
                end = bands.cross_band(counts, slots, first, count, mask, long, valued)
            if in_bytes:
                bands.fill_medians(
                    short, band_values, count, busy_groups(load(mask, 0)), pointer(faces, level)
                )
            else:
                bands.fill_medians(
                    long, band_values, count, busy_groups(load(mask, 0)), pointer(faces, level)
                )

            if level >= tested_from:
                deepest, products = (
                    max(deepest, level),
                    pointer(scratch.products, level, count - (size >> level)),
                )
                if not _add_leaves(node, d, size, pointer(faces), mask, products, scratch.one_box, out):
                    top -= 1
                    continue
                mask = pointer(scratch.masks, level - tested_from + 1)

            free, needed, stride = node[_FREE_SLOT], _lists_needed(d, (count + 1) >> 1), length + SLACK
            if free + 2 * (end - first) > len(scratch.row_of) or start + 2 * needed * stride + SLACK > len(
                lists
            ):
                return False
            if in_bytes:
                end, free = bands.split_band(counts, slots, first, mask, short, row_of, routes, free, rows)
            else:
                end, free = bands.split_band(counts, slots, first, mask, long, row_of, routes, free, rows)
            others, lengths = needed, (0, 0)
            if level > tested_from:  # few lanes are left, and most slots belong to none of them
                bands.drop_unused(counts, slots, first, end, length, mask, routes)
            else:
                left, right = start + (needed - 1) * stride, start + (2 * needed - 1) * stride
                lengths = bands.split_own_list(
                    slots, first, end, length, routes, pointer(lists, left), pointer(lists, right)
                )
                others -= needed == d
            for k in range(others):
                listed = pointer(lists, node[_LISTS] + (k + 1 if k + 1 < d else 0) * node[_STRIDE])
                left, right = start + k * stride, start + (needed + k) * stride
                lengths = send(listed, 0, length, routes, pointer(lists, left), pointer(lists, right))
            _halve(node, pointer(scratch.nodes, top + 1), d, lengths, needed, free)
            top += 1
    for level in range(tested_from, deepest + 1):
        for larger in range(2):
            products = pointer(scratch.products, level, larger)
            for lane in range(LANES):
                out[lane] += ((size >> level) + larger) * math.log(products[lane])
                products[lane] = 1.0
    return True


class SharedTree:
    """For up to LANES resamples of one size, as `counts` (resamples, rows) of bytes."""

    def __init__(self, counts: np.ndarray, axes: int) -> None:
        self._counts, self._axes, self._room = counts, axes, 1
        self._size, self._step = int(counts[0].sum()), min(SLACK, 255 // int(counts.max()))
        self._scratch = _scratch(counts, axes, self._room)

    def mean_entropy(
        self, trees: np.ndarray, values: np.ndarray, orders: np.ndarray, extremes: np.ndarray
    ) -> np.ndarray:
        """(resamples,): the mean over `trees` (trees, d), each a list of axes.

        `values` is (axes, rows), and `orders` sorts each axis. `extremes` (axes, 2, resamples) has the least and
        the greatest value in each resample.
        """
        lanes = len(self._counts)
        while True:
            self._scratch.faces[_EXTREMES:, :lanes], totals = extremes.reshape(-1, lanes), np.zeros(LANES)
            if _grow_trees(trees, values, orders, self._size, self._step, self._scratch, totals):
                return totals[:lanes] / (self._size * len(trees))
            self._room *= 2  # the bands are long, as when a resample has few of the rows
            self._scratch = _scratch(self._counts, self._axes, self._room)
