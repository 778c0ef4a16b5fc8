"""Loops over lists of unsigned words, written in vector instructions for AVX-512, AVX2 or any processor.

The Python bodies of `partition`, `sift` and `scan` say what they do, and run when the JIT is off.
Numba's cache does not notice edits here: delete the `__pycache__` folder after one.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

SLACK = 16
"""A vector is read or written whole, up to this many words past the end of a list."""

_RANK = 2**21 - 1  # drops the bits that shifting a signed word brings in
_INDEX = ir.IntType(64)
_INLINED: Any = {"forceinline": True, "_nrt": False}


def _below(cell: np.ndarray, shift: int, limit: int) -> np.ndarray:
    return cell << cell.dtype.type(shift) < int(limit) % 2**64


def partition(
    words: np.ndarray, source: int, count: int, left: int, right: int, shift: int, limit: int
) -> None:
    """Copy `count` words of `source` in order: to `left` if `word << shift < limit`, else to `right`."""
    cell = words[source : source + count]
    below = _below(cell, shift, limit)
    words[left : left + below.sum()] = cell[below]
    words[right : right + count - below.sum()] = cell[~below]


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
    cell = words[source : source + count]
    under, over = _below(cell, shift, low), ~_below(cell, shift, high)
    for start, chosen in ((left, under), (middle, ~under & ~over), (right, over)):
        words[start : start + chosen.sum()] = cell[chosen]
    return int(under.sum()), count - int(under.sum() + over.sum())


def scan(words: np.ndarray, source: int, count: int, shift: int, limit: int) -> tuple[int, int, int]:
    """How many shifted words are below `limit`, the largest of those, and the smallest of the others."""
    cell = words[source : source + count] << words.dtype.type(shift)
    below = _below(cell, 0, limit)
    return int(below.sum()), int(cell[below].max(initial=0)), int(cell[~below].min(initial=cell.max()))


@register_jitable(**_INLINED)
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


class _Vectors:
    """Emits operations on vectors of one array's words."""

    def __init__(
        self, context: Any, builder: ir.IRBuilder, kind: Any, array: ir.Value, otherwise: int
    ) -> None:
        features, self.bits = context.codegen().magic_tuple()[2].split(","), kind.dtype.bitwidth
        width = 512 if "+avx512f" in features else 256 if "+avx2" in features else otherwise
        self.lanes = max(1, width // self.bits)
        self.type = ir.VectorType(ir.IntType(self.bits), self.lanes)
        self._builder, self._data = builder, context.make_array(kind)(context, builder, array).data

    def call(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self._builder.call(cgutils.get_or_insert_function(self._builder.module, kind, name), arguments)

    def typed(self, name: str) -> str:
        return f"llvm.{name}.v{self.lanes}i{self.bits}"

    def stride(self, source: ir.Value, count: ir.Value) -> Any:
        return cgutils.for_range_slice(
            self._builder, source, self._builder.add(source, count), _INDEX(self.lanes)
        )

    def _address(self, at: ir.Value) -> ir.Value:
        return self._builder.bitcast(self._builder.gep(self._data, [at]), self.type.as_pointer())

    def load(self, at: ir.Value) -> ir.Value:
        return self._builder.load(self._address(at), align=self.bits // 8, typ=self.type)

    def store(self, vector: ir.Value, at: ir.Value) -> None:
        self._builder.store(vector, self._address(at), align=self.bits // 8)

    def broadcast(self, value: ir.Value) -> ir.Value:
        word = self._builder.trunc(value, self.type.element)
        first = self._builder.insert_element(self.type(None), word, cgutils.int32_t(0))
        return self._builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, self.lanes)(None))

    def number(self, mask: ir.Value) -> ir.Value:
        """The mask's lanes as the bits of an integer."""
        return self._builder.zext(self._builder.bitcast(mask, ir.IntType(self.lanes)), _INDEX)

    def append(self, vector: ir.Value, keep: ir.Value, end: ir.Value) -> None:
        """Store the lanes that `keep` marks at the index that `end` points to, and move that on."""
        builder, at = self._builder, self._builder.load(end)
        self.store(self.compress(vector, keep), at)
        builder.store(builder.add(at, builder.ctpop(self.number(keep))), end)

    def compress(self, vector: ir.Value, keep: ir.Value) -> ir.Value:
        """Move the lanes that `keep` marks to the front, in order."""
        if self.lanes == 1:
            return vector
        if self.lanes * self.bits == 512:
            return self.call(self.typed("x86.avx512.mask.compress"), self.type, vector, vector, keep)
        # AVX2 cannot compress, but it can permute 32-bit lanes by a line from a table.
        builder, dwords, parts = self._builder, ir.VectorType(cgutils.int32_t, 8), self.bits // 32
        masks = range(1 << self.lanes)
        orders = [dwords(sorted(range(8), key=lambda lane: not mask >> lane // parts & 1)) for mask in masks]
        table = cgutils.global_constant(builder, "compress_orders", ir.ArrayType(dwords, len(masks))(orders))
        order = builder.load(builder.gep(table, [_INDEX(0), self.number(keep)]))
        moved = self.call("llvm.x86.avx2.permd", dwords, builder.bitcast(vector, dwords), order)
        return builder.bitcast(moved, self.type)


@intrinsic
def _partition(
    typing: Any, words: Any, source: Any, count: Any, left: Any, right: Any, shift: Any, limit: Any
) -> Any:
    """Words read past the end of the list land past the ends of its halves, so no lane needs masking."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        vectors = _Vectors(context, builder, words, arguments[0], otherwise=0)
        lefts, rights = (cgutils.alloca_once_value(builder, start) for start in arguments[3:5])
        shifts, limits = map(vectors.broadcast, arguments[5:])
        with vectors.stride(*arguments[1:3]) as (at, _):
            loaded, low, high = vectors.load(at), builder.load(lefts), builder.load(rights)
            below = builder.icmp_unsigned("<", builder.shl(loaded, shifts), limits)
            vectors.store(vectors.compress(loaded, below), low)
            vectors.store(vectors.compress(loaded, builder.not_(below)), high)
            moved = builder.ctpop(vectors.number(below))
            builder.store(builder.add(low, moved), lefts)
            builder.store(builder.add(high, builder.sub(_INDEX(vectors.lanes), moved)), rights)
        return context.get_dummy_value()

    return types.none(words, *[types.int64] * 6), generate


@intrinsic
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
        vectors = _Vectors(context, builder, words, arguments[0], otherwise=0)
        ends = [cgutils.alloca_once_value(builder, start) for start in arguments[3:6]]
        shifts, *limits = map(vectors.broadcast, arguments[6:])
        with vectors.stride(*arguments[1:3]) as (at, _):
            loaded = vectors.load(at)
            under, not_over = (
                builder.icmp_unsigned("<", builder.shl(loaded, shifts), limit) for limit in limits
            )
            for keep, end in zip(
                (under, builder.xor(under, not_over), builder.not_(not_over)), ends, strict=True
            ):
                vectors.append(loaded, keep, end)
        moved = [builder.sub(builder.load(ends[k]), arguments[3 + k]) for k in range(2)]
        return context.make_tuple(builder, signature.return_type, moved)

    return types.UniTuple(types.int64, 2)(words, *[types.int64] * 8), generate


@intrinsic
def _scan(typing: Any, words: Any, source: Any, count: Any, shift: Any, limit: Any) -> Any:
    """Less the limit, the words below it wrap around to the top: one maximum and one minimum find both."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        vectors = _Vectors(context, builder, words, arguments[0], otherwise=128)
        kind, end, limits = vectors.type, builder.add(*arguments[1:3]), vectors.broadcast(arguments[4])
        starts = {"umax": kind(None), "umin": builder.not_(kind(None))}
        extremes = {name: cgutils.alloca_once_value(builder, start) for name, start in starts.items()}
        under = cgutils.alloca_once_value(builder, _INDEX(0))
        with vectors.stride(*arguments[1:3]) as (at, _):
            loaded = builder.shl(vectors.load(at), vectors.broadcast(arguments[3]))
            inside = builder.icmp_unsigned(
                "<", kind(list(range(vectors.lanes))), vectors.broadcast(builder.sub(end, at))
            )
            below = builder.and_(inside, builder.icmp_unsigned("<", loaded, limits))
            builder.store(builder.add(builder.load(under), builder.ctpop(vectors.number(below))), under)
            for name, extreme in extremes.items():
                offsets = builder.select(inside, builder.sub(loaded, limits), starts[name])
                builder.store(
                    vectors.call(vectors.typed(name), kind, builder.load(extreme), offsets), extreme
                )
        results = [builder.load(under)]
        for name, extreme in extremes.items():
            offset = vectors.call(vectors.typed(f"vector.reduce.{name}"), kind.element, builder.load(extreme))
            results.append(
                builder.zext(builder.add(offset, builder.trunc(arguments[4], kind.element)), _INDEX)
            )
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(types.int64, 3)(words, *[types.int64] * 4), generate


@overload(partition, strict=False, jit_options=_INLINED)
def _compiled_partition(*kinds: Any) -> Any:
    return lambda *arguments: _partition(*arguments)


@overload(sift, strict=False, jit_options=_INLINED)
def _compiled_sift(*kinds: Any) -> Any:
    return lambda *arguments: _sift(*arguments)


@overload(scan, strict=False, jit_options=_INLINED)
def _compiled_scan(*kinds: Any) -> Any:
    return lambda *arguments: _scan(*arguments)
