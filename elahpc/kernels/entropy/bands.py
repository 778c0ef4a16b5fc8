"""Finding a node's medians, and halving it, in all lanes at once.

A slot holds one row's count in each lane, as a row of bytes in `counts`. A node is a list of slots, sorted
along the axis that is split. Its *band* is the stretch of that list in which the lanes cross their medians.
`mask` marks the lanes in which the node exists; in the others, its slots may hold anything.

`found` has the three rows QUOTA, LOWER and UPPER, in bytes where the band allows and else in 32-bit words.
All arguments but the integers are `pointer`s. Lists are read up to SLACK slots past their end.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from elahpc.kernels.simd.count_vectors import (
    GROUP,
    LANES,
    busy_groups,
    capped_sum,
    excess,
    gather_group,
    has_any,
    largest,
    like,
    load,
    lowest_bit,
    minimum,
    store,
    store_group,
)
from elahpc.kernels.simd.lowering import INLINED
from elahpc.kernels.simd.slot_lists import GOES_LEFT, GOES_RIGHT, ONE_SLOT, RIGHT_IS_NEXT, send

int64: Any = np.int64  # Numba makes a float of the sum of a signed and an unsigned integer

SLACK = 16
QUOTA = 0
"""How many of the band's rows go left."""
LOWER, UPPER = 1, 2
"""Where in the band the two middle rows lie."""


@register_jitable(**INLINED)
def skip_to_band(counts: Any, slots: Any, count: int, step: int, mask: Any, found: Any) -> int:
    """Passes `step` slots at a time, whose sum must fit in a byte if `found` is wider. Fills QUOTA."""
    room, first = like(found, (count - 1) >> 1), 0
    while True:
        added = load(counts, slots[first])
        for k in range(1, step):
            added = capped_sum(added, load(counts, slots[first + k]))
        more = like(found, added & load(mask, 0))
        if has_any(excess(more, room)):
            store((room + (~count & 1)) * like(found, load(mask, 0) & 1), found, QUOTA)
            return first
        room, first = room - more, first + step


@register_jitable(**INLINED)
def cross_band(counts: Any, slots: Any, first: int, count: int, mask: Any, found: Any, valued: Any) -> int:
    """Fills LOWER and UPPER by counting the steps before each lane reaches them. Returns where it stopped.

    It also copies the band's values, which wait for memory while the vectors are busy. `valued` is the axis's
    values by row, the row of each slot, and room for the copy.
    """
    values, row_of, band_values = valued
    needed = load(found, QUOTA) + like(found, load(mask, 0) & 1)
    upper = both = like(found, 0)
    end, one = first, min(count, 1)  # of a literal 1, LLVM would make two instructions more
    while True:
        for k in range(4):
            band_values[end + k - first] = values[row_of[slots[end + k]]]
            needed = excess(needed, like(found, load(counts, slots[end + k])))
            upper, both = upper + minimum(needed, one), both + minimum(needed, 2)
        end += 4
        if not has_any(needed):
            store(upper if count & 1 else both - upper, found, LOWER)
            store(upper, found, UPPER)
            return end


@register_jitable(**INLINED)
def fill_medians(found: Any, band_values: Any, count: int, mask: Any, medians: Any) -> None:
    groups = busy_groups(load(mask, 0))
    while groups:
        group, groups = lowest_bit(groups), groups & groups - 1
        lower = gather_group(band_values, found, LOWER * LANES // GROUP + group)
        upper = lower if count & 1 else gather_group(band_values, found, UPPER * LANES // GROUP + group)
        store_group(0.5 * (lower + upper), medians, group)


@register_jitable(**INLINED)
def split_band(
    counts: Any, slots: Any, first: int, mask: Any, found: Any, row_of: Any, routes: Any, free: int, rows: int
) -> tuple[int, int]:
    """Gives each slot of the band one for each half, from `free` on. Returns its end, and the next free slot.

    It notes their `routes`. The sample's own `rows` slots serve the next tree too; any other is reused for
    its right half.
    """
    quota, active = load(found, QUOTA), load(mask, 0)
    end = first + 1 + largest(load(found, UPPER) * like(found, active & 1))
    for k in range(first, end):
        slot = int64(slots[k])
        whole = load(counts, slot) & active
        taken = minimum(like(found, whole), quota)
        quota, left = quota - taken, like(counts, taken)
        right, other = whole - left, slot if slot > rows else free + 1
        store(left, counts, free)
        store(right, counts, other)
        row_of[free] = row_of[other] = row_of[slot]
        flags = GOES_LEFT * has_any(left) + GOES_RIGHT * has_any(right) + RIGHT_IS_NEXT * (slot <= rows)
        routes[slot] = free * ONE_SLOT + flags
        free += 1 + (slot <= rows)
    return end, free


@register_jitable(**INLINED)
def split_own_list(
    slots: Any, first: int, end: int, length: int, routes: Any, left: Any, right: Any
) -> tuple[int, int]:
    """Copies the slots on both sides of the band, and notes their `routes`. Returns the lengths of both."""
    lefts, rights = send(slots, first, end, routes, left, right)
    for k in range(first):
        left[k] = slot = int64(slots[k])
        routes[slot] = slot * ONE_SLOT + GOES_LEFT
    for k in range(length - end):
        right[rights + k] = slot = int64(slots[end + k])
        routes[slot] = GOES_RIGHT
    return lefts, rights + length - end


@register_jitable(**INLINED)
def drop_unused(counts: Any, slots: Any, first: int, end: int, length: int, mask: Any, routes: Any) -> None:
    """Notes the `routes` of the slots on both sides of the band, leaving out those that no lane has."""
    for k in range(first):
        routes[slots[k]] = int64(slots[k]) * ONE_SLOT + has_any(load(counts, slots[k]) & load(mask, 0))
    for k in range(end, length):
        routes[slots[k]] = GOES_RIGHT * has_any(load(counts, slots[k]) & load(mask, 0))
