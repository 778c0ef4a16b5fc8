"""Sending a list of 32-bit slot numbers to two halves, in vector instructions where those exist.

The Python body says what it does, and runs when the JIT is off.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from elahpc.kernels.simd.intrinsics import INDEX, SimdEmitter
from elahpc.kernels.simd.lowering import define, gathered

GOES_LEFT, GOES_RIGHT, RIGHT_IS_NEXT = 1, 2, 4
ONE_SLOT = 8
"""A slot's *route* is ONE_SLOT times its number in the left half, plus those flags. In the right half it
keeps its own number, unless it takes the one after that in the left half."""


def send(slots: Any, first: int, end: int, routes: Any, left: Any, right: Any) -> tuple[int, int]:
    """Sends `slots[first:end]` by their routes, to `left[first]` and `right[0]` on. Returns both ends.

    All four are `pointer`s. Up to 15 elements past the end of each list are read or written.
    """
    own = slots[np.arange(first, end)]
    route = routes[own]
    lefts = (route // ONE_SLOT)[route & GOES_LEFT != 0]
    rights = np.where(route & RIGHT_IS_NEXT, route // ONE_SLOT + 1, own)[route & GOES_RIGHT != 0]
    left[first + np.arange(len(lefts))], right[np.arange(len(rights))] = lefts, rights
    return first + len(lefts), len(rights)


def _send(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
    slots, first, end, routes, *halves = arguments
    source, left, right = (SimdEmitter(context, builder, signature.args[0], at) for at in (slots, *halves))
    kind, ends = source.type, [cgutils.alloca_once_value(builder, start) for start in (first, INDEX(0))]
    with source.stride(first, builder.sub(end, first)) as (at, _):
        route = gathered(builder, routes, builder.gep(slots, [at]), source.lanes)
        inside = builder.icmp_signed(
            "<", kind(list(range(source.lanes))), source.broadcast(builder.sub(end, at))
        )
        goes_left, goes_right, is_next = (
            builder.icmp_unsigned(
                "!=", builder.and_(builder.select(inside, route, kind(None)), kind(flag)), kind(None)
            )
            for flag in (GOES_LEFT, GOES_RIGHT, RIGHT_IS_NEXT)
        )
        number = builder.udiv(route, kind(ONE_SLOT))
        on_right = builder.select(is_next, builder.add(number, kind(1)), source.load(at))
        left.append(number, goes_left, ends[0])
        right.append(on_right, goes_right, ends[1])
    return context.make_tuple(builder, signature.return_type, map(builder.load, ends))


define(send, lambda *kinds: types.UniTuple(types.int64, 2), _send)
