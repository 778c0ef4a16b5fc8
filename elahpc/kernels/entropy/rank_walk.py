"""Finds the median of a node by walking along an axis of the whole sample, 64 rows at a step.

A table lists the rows in the order of that axis, by their 16-bit ranks along another one. A node is a box of
ranks, so two tables tell which rows are in it. Given how many of its rows lie before some place, its middle
ones are a short walk away.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

from elahpc.kernels.simd.count_vectors import lowest_bit
from elahpc.kernels.simd.intrinsics import INDEX, SimdEmitter, compiles, target_has
from elahpc.kernels.simd.lowering import INLINED

STEP = 64
"""Tables are read up to this many positions before their start and after their end."""

Window = tuple[int, int, int]
"""Where a table begins, the lowest rank that belongs to the node, and how many ranks do."""


def _inside(tables: np.ndarray, index: int, windows: tuple[Window, Window]) -> int:
    """Bit k tells whether the row at `index + k` is within both windows."""
    within = [
        tables[start + index :][np.arange(STEP)] - np.uint16(low) < width for start, low, width in windows
    ]
    return int(np.packbits(within[0] & within[1], bitorder="little").view("<i8")[0])


def _ones(bits: int) -> int:
    return (bits % 2**STEP).bit_count()


def _without_lowest(bits: int, how_many: int) -> int:
    for _ in range(how_many):
        bits = bits % 2**STEP & bits - 1
    return bits


def prefetch(array: np.ndarray, at: int) -> None:
    """A hint that this part of the array will be read soon."""


@register_jitable(**INLINED)
def walk_to_middle(
    tables: np.ndarray, windows: tuple[Window, Window], index: int, under: int, count: int
) -> tuple[int, int]:
    """The positions of a node's two middle rows, equal if it has one. `under` rows lie before `index`."""
    wanted = (count - 1) >> 1
    if under > wanted:
        bits = 0
        while under > wanted:
            index -= STEP
            bits = _inside(tables, index, windows)
            under -= _ones(bits)
    else:
        bits = _inside(tables, index, windows)
        while under + _ones(bits) <= wanted:
            under += _ones(bits)
            index += STEP
            bits = _inside(tables, index, windows)
    bits = _without_lowest(bits, wanted - under)
    before = index + lowest_bit(bits)
    bits = _without_lowest(bits, ~count & 1)
    while not bits:
        index += STEP
        bits = _inside(tables, index, windows)
    return before, index + lowest_bit(bits)


@compiles(_inside)
def _(typing: Any, tables: Any, index: Any, windows: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        simd, bits = SimdEmitter(context, builder, tables, arguments[0], otherwise=128), INDEX(0)
        sides = [cgutils.unpack_tuple(builder, side) for side in cgutils.unpack_tuple(builder, arguments[2])]
        for offset in range(0, STEP, simd.lanes):
            within = []
            for start, low, width in sides:
                ranks = simd.load(builder.add(builder.add(start, arguments[1]), INDEX(offset)))
                above = builder.sub(ranks, simd.broadcast(low))
                within.append(builder.icmp_unsigned("<", above, simd.broadcast(width)))
            bits = builder.or_(bits, builder.shl(simd.number(builder.and_(*within)), INDEX(offset)))
        return bits

    return types.int64(tables, types.int64, types.UniTuple(types.UniTuple(types.int64, 3), 2)), generate


@compiles(_ones)
def _(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, values: builder.ctpop(*values)


@compiles(_without_lowest)
def _(typing: Any, bits: Any, how_many: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        if target_has(context, "bmi2"):
            kind = ir.FunctionType(INDEX, [INDEX, INDEX])
            deposit = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.bmi.pdep.64")
            return builder.call(deposit, [builder.shl(INDEX(-1), arguments[1]), arguments[0]])
        left = cgutils.alloca_once_value(builder, arguments[0])
        with cgutils.for_range(builder, arguments[1]):
            builder.store(builder.and_(builder.load(left), builder.sub(builder.load(left), INDEX(1))), left)
        return builder.load(left)

    return types.int64(types.int64, types.int64), generate


@compiles(prefetch)
def _(typing: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        SimdEmitter(context, builder, array, arguments[0], otherwise=0).prefetch(arguments[1])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate
