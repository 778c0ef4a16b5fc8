"""Loops over lists of unsigned words, written in vector instructions for AVX-512, AVX2 or any processor.

The Python bodies say what they do, and run when the JIT is off.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

from elahpc.kernels.simd.intrinsics import INDEX, SimdEmitter, compiles
from elahpc.kernels.simd.lowering import INLINED

SLACK = 16
"""A vector is read or written whole, up to this many words past the end of a list."""

_RANK = 2**21 - 1  # drops the bits that shifting a signed word brings in
_AHEAD = 64  # words between a write and what it prefetches


def _below(part: np.ndarray, shift: int, limit: int) -> np.ndarray:
    return part << part.dtype.type(shift) < int(limit) % 2**64


def _send(words: np.ndarray, part: np.ndarray, left: int, right: int, shift: int, limit: int) -> None:
    below = _below(part, shift, limit)
    words[left : left + below.sum()] = part[below]
    words[right : right + len(part) - below.sum()] = part[~below]


def partition(
    words: np.ndarray, source: int, count: int, left: int, right: int, shift: int, limit: int
) -> None:
    """Copy `count` words of `source` in order: to `left` if `word << shift < limit`, else to `right`."""
    _send(words, words[source : source + count], left, right, shift, limit)


def partition_pairs(
    words: np.ndarray,
    halves: np.ndarray,
    sources: tuple[int, int],
    count: int,
    left: int,
    right: int,
    limit: int,
) -> None:
    """`partition` of the 32-bit words whose upper and lower halves begin at `sources` in another array."""
    upper, lower = (halves[source : source + count].astype(np.uint32) for source in sources)
    _send(words, upper << 16 | lower, left, right, 0, limit)


def sift(
    words: np.ndarray,
    source: int,
    count: int,
    left: int,
    middle: int,
    right: int,
    shift: int,
    low: int,
    high: int,
) -> tuple[int, int]:
    """`partition` three ways, at `low` and `high`. Returns how many words went left, and to the middle.

    The SLACK words after the list must have all bits set.
    """
    part = words[source : source + count]
    under, over = _below(part, shift, low), ~_below(part, shift, high)
    for start, chosen in ((left, under), (middle, ~under & ~over), (right, over)):
        words[start : start + chosen.sum()] = part[chosen]
    return int(under.sum()), count - int(under.sum() + over.sum())


def scan(words: np.ndarray, source: int, count: int, shift: int, limit: int) -> tuple[int, int, int]:
    """How many shifted words are below `limit`, the largest of those, and the smallest of the others."""
    part = words[source : source + count] << words.dtype.type(shift)
    below = _below(part, 0, limit)
    return int(below.sum()), int(part[below].max(initial=0)), int(part[~below].min(initial=part.max()))


def count_below(words: np.ndarray, source: int, count: int, shift: int, ranks: tuple) -> tuple[int, ...]:
    """For each rank, how many 32-bit words have a lower one in the upper half of `word << shift`."""
    return tuple(int(_below(words[source : source + count], shift, int(rank) << 16).sum()) for rank in ranks)


@register_jitable(**INLINED)
def middle_ranks(
    words: np.ndarray, source: int, count: int, wanted: int, shift: int, spare: int, low: int, high: int
) -> tuple[int, int]:
    """The ranks on both sides of the cut that leaves `wanted` of a list's unsorted words below it.

    A word's rank is `word << shift >> spare`. Ranks are distinct, from `low` to under `high`.
    """
    under_low, under_high, tries = 0, count, 0
    guess = low + (high - low) * wanted // count
    while True:
        under, below, above = scan(words, source, count, shift, guess << spare)
        before, after = (below >> spare) & _RANK, (above >> spare) & _RANK
        if under == wanted:
            return before, after
        if under < wanted:
            low, under_low = after + 1, under + 1
        else:
            high, under_high = before, under - 1
        tries += 1
        if wanted - under_low < 2:
            guess = low
        elif under_high - wanted < 2:
            guess = high
        elif tries > 4 and tries % 2:  # interpolation alone can crawl
            guess = (low + high) // 2
        else:
            guess = low + int((high - low) * (wanted - under_low) / (under_high - under_low))


def _emit_sending(
    builder: ir.IRBuilder, simd: SimdEmitter, loaded: ir.Value, below: ir.Value, ends: list[ir.Value]
) -> None:
    """Words read past the end of the list land past the ends of its halves, so no lane needs masking."""
    below, (low, high) = simd.held(below), map(builder.load, ends)
    for at, keep in ((low, below), (high, builder.not_(below))):
        simd.prefetch_past(at, _AHEAD)
        simd.store(simd.compress(loaded, keep), at)
    moved = builder.ctpop(simd.number(below))
    builder.store(builder.add(low, moved), ends[0])
    builder.store(builder.add(high, builder.sub(INDEX(simd.lanes), moved)), ends[1])


@compiles(partition)
def _partition(
    typing: Any, words: Any, source: Any, count: Any, left: Any, right: Any, shift: Any, limit: Any
) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        simd = SimdEmitter(context, builder, words, arguments[0], otherwise=0)
        ends = [cgutils.alloca_once_value(builder, start) for start in arguments[3:5]]
        shifts, limits = map(simd.broadcast, arguments[5:])
        with simd.stride(*arguments[1:3]) as (at, _):
            simd.prefetch_past(at, 2 * _AHEAD)
            loaded = simd.load(at)
            below = builder.icmp_unsigned("<", builder.shl(loaded, shifts), limits)
            _emit_sending(builder, simd, loaded, below, ends)
        return context.get_dummy_value()

    return types.none(words, *[types.int64] * 6), generate


@compiles(partition_pairs)
def _partition_pairs(
    typing: Any, words: Any, halves: Any, sources: Any, count: Any, left: Any, right: Any, limit: Any
) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        simd = SimdEmitter(context, builder, words, arguments[0], otherwise=0)
        columns = SimdEmitter(context, builder, halves, arguments[1], lanes=simd.lanes)
        ends = [cgutils.alloca_once_value(builder, start) for start in arguments[4:6]]
        with simd.stride(INDEX(0), arguments[3]) as (at, _):
            indices = [builder.add(source, at) for source in cgutils.unpack_tuple(builder, arguments[2])]
            upper, lower = (builder.zext(columns.load(index), simd.type) for index in indices)
            for index in indices:
                columns.prefetch_past(index, 4 * _AHEAD)
            loaded = builder.or_(builder.shl(upper, simd.type(16)), lower)
            below = builder.icmp_unsigned("<", loaded, simd.broadcast(arguments[6]))
            _emit_sending(builder, simd, loaded, below, ends)
        return context.get_dummy_value()

    return types.none(words, halves, types.UniTuple(types.int64, 2), *[types.int64] * 4), generate


@compiles(sift)
def _sift(
    typing: Any,
    words: Any,
    source: Any,
    count: Any,
    left: Any,
    middle: Any,
    right: Any,
    shift: Any,
    low: Any,
    high: Any,
) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        simd = SimdEmitter(context, builder, words, arguments[0], otherwise=0)
        ends = [cgutils.alloca_once_value(builder, start) for start in arguments[3:6]]
        shifts, *limits = map(simd.broadcast, arguments[6:])
        with simd.stride(*arguments[1:3]) as (at, _):
            loaded = simd.load(at)
            under, not_over = (
                builder.icmp_unsigned("<", builder.shl(loaded, shifts), limit) for limit in limits
            )
            for keep, end in zip(
                (under, builder.xor(under, not_over), builder.not_(not_over)), ends, strict=True
            ):
                simd.append(loaded, keep, end)
        moved = [builder.sub(builder.load(ends[k]), arguments[3 + k]) for k in range(2)]
        return context.make_tuple(builder, signature.return_type, moved)

    return types.UniTuple(types.int64, 2)(words, *[types.int64] * 8), generate


@compiles(scan)
def _scan(typing: Any, words: Any, source: Any, count: Any, shift: Any, limit: Any) -> Any:
    """Less the limit, the words below it wrap around to the top: one maximum and one minimum find both."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        simd = SimdEmitter(context, builder, words, arguments[0], otherwise=128)
        kind, end, limits = simd.type, builder.add(*arguments[1:3]), simd.broadcast(arguments[4])
        starts = {"umax": kind(None), "umin": builder.not_(kind(None))}
        extremes = {name: cgutils.alloca_once_value(builder, start) for name, start in starts.items()}
        under = cgutils.alloca_once_value(builder, INDEX(0))
        with simd.stride(*arguments[1:3]) as (at, _):
            loaded = builder.shl(simd.load(at), simd.broadcast(arguments[3]))
            inside = builder.icmp_unsigned(
                "<", kind(list(range(simd.lanes))), simd.broadcast(builder.sub(end, at))
            )
            below = builder.and_(inside, builder.icmp_unsigned("<", loaded, limits))
            builder.store(builder.add(builder.load(under), builder.ctpop(simd.number(below))), under)
            for name, extreme in extremes.items():
                offsets = builder.select(inside, builder.sub(loaded, limits), starts[name])
                builder.store(simd.call(simd.typed(name), kind, builder.load(extreme), offsets), extreme)
        results = [builder.load(under)]
        for name, extreme in extremes.items():
            offset = simd.call(simd.typed(f"vector.reduce.{name}"), kind.element, builder.load(extreme))
            results.append(
                builder.zext(builder.add(offset, builder.trunc(arguments[4], kind.element)), INDEX)
            )
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(types.int64, 3)(words, *[types.int64] * 4), generate


@compiles(count_below)
def _count_below(typing: Any, words: Any, source: Any, count: Any, shift: Any, ranks: Any) -> Any:
    """Half-words are compared, which needs no shift: the other half meets a limit of 0, and never counts."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        simd = SimdEmitter(context, builder, words, arguments[0], otherwise=128)
        halves, index = ir.VectorType(ir.IntType(16), 2 * simd.lanes), builder.sub(INDEX(16), arguments[3])
        limits = [builder.shl(rank, index) for rank in cgutils.unpack_tuple(builder, arguments[4])]
        limits = [builder.bitcast(simd.broadcast(limit), halves) for limit in limits]
        tallies = [cgutils.alloca_once_value(builder, INDEX(0)) for _ in limits]

        def tally(at: ir.Value, inside: ir.Value) -> None:
            loaded = builder.bitcast(simd.load(at), halves)
            for limit, so_far in zip(limits, tallies, strict=True):
                below = builder.and_(simd.number(builder.icmp_unsigned("<", loaded, limit)), inside)
                builder.store(builder.add(builder.load(so_far), builder.ctpop(below)), so_far)

        whole = builder.and_(arguments[2], INDEX(-simd.lanes))
        with simd.stride(arguments[1], whole) as (at, _):
            tally(at, INDEX(-1))
        rest = builder.shl(builder.sub(arguments[2], whole), INDEX(1))
        tally(builder.add(arguments[1], whole), builder.not_(builder.shl(INDEX(-1), rest)))
        return context.make_tuple(builder, signature.return_type, map(builder.load, tallies))

    counts = types.UniTuple(types.int64, len(ranks))
    return counts(words, *[types.int64] * 3, counts), generate
