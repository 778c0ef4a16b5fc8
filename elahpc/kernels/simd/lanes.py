"""SIMD vectors of sixteen floats, for kernels whose loops the compiler does not vectorise well.

Inside a kernel, `load`, `spread` and `full` give LLVM's own vectors, which compile for any processor: to
AVX-512, AVX2 or NEON registers. Arithmetic, comparisons, `&` and `|` work on them, with a scalar on either
side. With the JIT switched off, the bodies below run instead, on NumPy arrays and with bounds checks.
There `+=` works in place, so do not use it on a vector that has two names.
"""

import ctypes
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from elahpc.kernels.simd.lowering import Vector, address, as_vector, call, define, lanewise

LANES = 16
_EXP_FLOOR = -100.0


def aligned(shape: tuple[int, ...], value: float | None = 0.0, dtype: type = np.float64) -> np.ndarray:
    """Like `np.full`, or `np.empty` for None. It starts on a cache line, so that no vector straddles two."""
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, dtype=np.uint8)
    array = np.ndarray(shape, dtype, raw, -ctypes.addressof(ctypes.c_char.from_buffer(raw)) % 64)  # type: ignore[arg-type]
    if value is not None:
        array.fill(value)
    return array


def tiled(rows: np.ndarray, padding: float, dtype: type = np.float64) -> np.ndarray:
    """From (rows, columns) to (tiles, columns, LANES). A tile is sixteen rows, one in each lane."""
    whole, rest = divmod(len(rows), LANES)
    tiles = aligned((whole + bool(rest), rows.shape[1], LANES), padding, dtype)
    tiles[:whole] = rows[: whole * LANES].reshape(whole, LANES, rows.shape[1]).transpose(0, 2, 1)
    tiles[whole:, :, :rest] = rows[whole * LANES :].T
    return tiles


def padded(array: np.ndarray) -> np.ndarray:
    """From (..., columns) to (..., blocks, LANES), filled up with zeros."""
    blocks = aligned((*array.shape[:-1], -(-array.shape[-1] // LANES), LANES))
    blocks.reshape(*array.shape[:-1], -1)[..., : array.shape[-1]] = array
    return blocks


def _checked(index: tuple[int, ...]) -> tuple[int, ...]:
    """NumPy would count a negative index from the end, but the compiled code does not."""
    if min(index, default=0) < 0:
        raise IndexError(f"negative index {index}")
    return index


def load(array: np.ndarray, *index: int) -> Any:
    """The last axis of a C-contiguous `array`, which has length LANES, at `index` on the other axes."""
    return array[_checked(index)].copy()


def spread(array: np.ndarray, *index: int) -> Any:
    """`full(array[index])`, without the test for a negative index."""
    return np.full(LANES, array[_checked(index)])


def gather_four(values: Any, starts: Any, target: Any) -> None:
    """Takes pointers. Writes four vectors, whose lanes hold the four `values` from each of `starts` on."""
    target[np.arange(4 * LANES)] = values[starts[np.arange(LANES)] + np.c_[:4]].ravel()


def store(values: Any, array: np.ndarray, *index: int) -> None:
    array[_checked(index)] = values


def append(values: Any, keep: Any, array: np.ndarray, at: int) -> None:
    """Write the lanes to `keep` side by side, from `array[at]` on."""
    array[at + np.arange(keep.sum())] = values[keep]


def full(value: Any) -> Any:
    return np.full(LANES, value)


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return np.where(condition, chosen, otherwise)


def minimum(left: Any, right: Any) -> Any:
    return np.where(left < right, left, right)


def maximum(left: Any, right: Any) -> Any:
    return np.where(left > right, left, right)


def sqrt(values: Any) -> Any:
    return np.sqrt(values)


def exp(values: Any) -> Any:
    """For float64 values up to 0, to eleven digits. Lower values than -100 count as -100."""
    return np.exp(np.maximum(values, _EXP_FLOOR))


def total(values: Any) -> Any:
    return values.sum()


def least(values: Any) -> Any:
    return values.min()


def count(condition: Any) -> int:
    return int(condition.sum())


def _held_by(array: Any) -> Any:
    return Vector(array.dtype, LANES) if array.layout == "C" else None


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = context.get_value_type(signature.return_type).as_pointer()
    return builder.load(builder.bitcast(address(context, builder, signature.args, values), pointer), align=4)


def _spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = builder.load(address(context, builder, signature.args, values))
    return as_vector(context, builder, value, signature.args[0].dtype, signature.return_type)


def _gather_four(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Each quarter of the lanes is a 4 × 4 transposition, which is cheap on any processor."""
    values, starts, target = arguments
    word, element = ir.IntType(32), values.type.pointee

    def shuffled(left: Any, right: Any, places: Any) -> Any:
        return builder.shuffle_vector(left, right, ir.VectorType(word, len(places))(list(places)))

    def row(lane: int) -> Any:
        start = builder.zext(builder.load(builder.gep(starts, [word(lane)])), ir.IntType(64))
        four = builder.bitcast(builder.gep(values, [start]), ir.VectorType(element, 4).as_pointer())
        return builder.load(four, align=4)

    def quarters(lane: int) -> Any:
        halves = [shuffled(row(first), row(first + 4), range(8)) for first in (lane, lane + 8)]
        return shuffled(halves[0], halves[1], range(LANES))

    def interleaved(left: Any, right: Any) -> list[Any]:
        places = [first + k for first in range(0, LANES, 4) for k in (0, LANES, 1, LANES + 1)]
        return [shuffled(left, right, [place + shift for place in places]) for shift in (0, 2)]

    even, odd = interleaved(quarters(0), quarters(2)), interleaved(quarters(1), quarters(3))
    for index, vector in enumerate(interleaved(even[0], odd[0]) + interleaved(even[1], odd[1])):
        place = builder.gep(target, [word(index * LANES)])
        builder.store(vector, builder.bitcast(place, vector.type.as_pointer()), align=4)
    return context.get_dummy_value()


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = address(context, builder, signature.args[1:], values[1:])
    builder.store(values[0], builder.bitcast(place, values[0].type.as_pointer()), align=4)
    return context.get_dummy_value()


def _append(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = address(context, builder, signature.args[2:], values[2:])
    call(builder, "masked.compressstore", ir.VoidType(), values[0], place, values[1])
    return context.get_dummy_value()


def _full(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return as_vector(context, builder, values[0], signature.args[0], signature.return_type)


def _exp(builder: Any, x: Any) -> Any:
    """2^k e^r with |r| ≤ ln 2 / 2. Adding 1.5 · 2^52 rounds to k and leaves it in the low bits."""
    integers = ir.VectorType(ir.IntType(64), LANES)

    def fused(a: Any, b: Any, c: Any) -> Any:
        return call(builder, "fmuladd", x.type, a, b, c)

    x = builder.select(builder.fcmp_ordered(">", x, x.type(_EXP_FLOOR)), x, x.type(_EXP_FLOOR))
    rounded = fused(x, x.type(1 / math.log(2)), x.type(1.5 * 2**52))
    rest = fused(builder.fsub(rounded, x.type(1.5 * 2**52)), x.type(-math.log(2)), x)
    series = x.type(1 / math.factorial(9))
    for order in reversed(range(9)):
        series = fused(series, rest, x.type(1 / math.factorial(order)))
    exponent = builder.shl(builder.bitcast(rounded, integers), integers(52))
    return builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), x.type)


def _total(builder: Any, x: Any) -> Any:
    return call(builder, "vector.reduce.fadd", x.type.element, x.type.element(0), x, fastmath=("reassoc",))


def _count(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.ctpop(builder.bitcast(mask, ir.IntType(LANES))), ir.IntType(64))


define(load, lambda array, *index: _held_by(array), _load)
define(spread, lambda array, *index: _held_by(array), _spread)
define(store, lambda values, array, *index: types.none if values == _held_by(array) else None, _store)
define(append, lambda values, keep, array, at: types.none if values == _held_by(array) else None, _append)
define(gather_four, lambda values, starts, target: types.none if values == target else None, _gather_four)
define(full, lambda value: Vector(value, LANES), _full)
lanewise(where, lambda builder, *vectors: builder.select(*vectors))
lanewise(minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
lanewise(maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
lanewise(sqrt, lambda builder, x: call(builder, "sqrt", x.type, x))
lanewise(exp, _exp)
lanewise(total, _total, result=lambda vector: vector.element)
lanewise(least, lambda b, x: call(b, "vector.reduce.fmin", x.type.element, x), result=lambda v: v.element)
lanewise(count, _count, result=lambda _: types.int64)
