"""SIMD vectors of unsigned counts, with a lane for each replicate, and the bare pointers that they load from.

`+`, `-`, `&` and `|` work on these vectors, and wrap around. With the JIT off, the bodies below run instead,
on NumPy arrays and with bounds checks.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from elahpc.kernels.simd.lowering import Vector, address, as_vector, call, define, gathered, lanewise

LANES = 128  # with more, the loops' vectors no longer fit in the sixteen registers of AVX2
GROUP = 8
"""Floats are too wide to take all lanes at once, so they come in groups of this many lanes."""
_WORD = ir.IntType(64)


def pointer(array: np.ndarray, *index: int) -> Any:
    """The elements of a C-contiguous array from `index` on. A kernel reads these with no test for a negative
    index, and keeps no shape in its registers."""
    return array.reshape(-1)[np.ravel_multi_index(index + (0,) * (array.ndim - len(index)), array.shape) :]


def load(source: Any, row: int) -> Any:
    """From a `pointer` to rows of LANES elements."""
    return source[row * LANES + np.arange(LANES)]


def store(vector: Any, target: Any, row: int) -> None:
    target[row * LANES + np.arange(LANES)] = vector


def like(target: Any, value: Any) -> Any:
    """A vector or a scalar as a vector of the elements that `target` points to. Narrowing drops high bits."""
    return np.broadcast_to(value, LANES).astype(target.dtype)


def minimum(left: Any, right: Any) -> Any:
    return np.minimum(left, right)


def capped_sum(left: Any, right: Any) -> Any:
    return left + np.minimum(right, ~left)


def excess(left: Any, right: Any) -> Any:
    """`left - right`, or 0 if that is negative."""
    return left - np.minimum(left, right)


def has_any(vector: Any) -> bool:
    return bool(vector.any())


def largest(vector: Any) -> int:
    return int(vector.max())


def bits(group: Any) -> int:
    """A group of truths as the bits of an integer."""
    return sum(int(truth) << lane for lane, truth in enumerate(group))


def truths(number: int) -> Any:
    """The inverse of `bits`. LLVM makes poor code of truths that outlive a branch, so they travel as bits."""
    return number >> np.arange(GROUP) & 1 == 1


def busy_groups(mask: Any) -> int:
    """Bit g tells whether any byte of group g is set."""
    return sum(int(group.any()) << index for index, group in enumerate(mask.reshape(-1, GROUP)))


def lowest_bit(bits: int) -> int:
    """The position of the lowest bit that is set."""
    return int(bits & -bits).bit_length() - 1


def load_group(source: Any, group: int) -> Any:
    """Floats, or the truth of bytes."""
    found = source[group * GROUP + np.arange(GROUP)]
    return found != 0 if found.dtype == np.uint8 else found


def store_group(vector: Any, target: Any, group: int) -> None:
    """Floats, or truths as bytes with all bits set."""
    target[group * GROUP + np.arange(GROUP)] = vector * 255 if vector.dtype == bool else vector


def gather_group(values: Any, indices: Any, group: int) -> Any:
    return values[indices[group * GROUP + np.arange(GROUP)]]


def _row(context: Any, builder: Any, kinds: Any, values: Any, lanes: int = LANES) -> Any:
    vector = context.get_value_type(Vector(kinds[0].dtype, lanes))
    row = context.cast(builder, values[1], kinds[1], types.intp)
    first = builder.gep(values[0], [builder.mul(row, row.type(lanes))])
    return builder.bitcast(first, vector.as_pointer())


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return address(context, builder, signature.args, values)


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_row(context, builder, signature.args, values), align=1)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[0], _row(context, builder, signature.args[1:], values[1:]), align=1)
    return context.get_dummy_value()


def _like(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = as_vector(context, builder, values[1], signature.args[1], signature.return_type)
    target = context.get_value_type(signature.return_type)
    return (builder.zext if target.element.width > vector.type.element.width else builder.trunc)(
        vector, target
    )


def _group_of(source: Any) -> Vector:
    return Vector(types.boolean if source.dtype == types.uint8 else source.dtype, GROUP)


def _load_group(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    found = builder.load(_row(context, builder, signature.args, values, GROUP), align=1)
    is_mask = signature.return_type.element == types.boolean
    return builder.icmp_signed("<", found, found.type(None)) if is_mask else found


def _store_group(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector, place = values[0], _row(context, builder, signature.args[1:], values[1:], GROUP)
    if signature.args[0].element == types.boolean:
        vector = builder.sext(vector, ir.VectorType(ir.IntType(8), GROUP))
    builder.store(vector, place, align=1)
    return context.get_dummy_value()


def _gather_group(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return gathered(builder, values[0], builder.gep(values[1], [builder.mul(values[2], _WORD(GROUP))]), GROUP)


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), _WORD)


def _truths(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(builder.trunc(values[0], ir.IntType(GROUP)), ir.VectorType(ir.IntType(1), GROUP))


def _busy_groups(builder: Any, mask: Any) -> Any:
    groups = builder.bitcast(mask, ir.VectorType(_WORD, LANES // GROUP))
    return _bits(builder, builder.icmp_unsigned("!=", groups, groups.type(None)))


def _has_any(builder: Any, vector: Any) -> Any:
    words = builder.bitcast(vector, ir.VectorType(_WORD, LANES * vector.type.element.width // 64))
    return builder.icmp_unsigned("!=", call(builder, "vector.reduce.or", _WORD, words), _WORD(0))


def _largest(builder: Any, vector: Any) -> Any:
    return builder.zext(call(builder, "vector.reduce.umax", vector.type.element, vector), _WORD)


define(pointer, lambda array, *index: types.CPointer(array.dtype) if array.layout == "C" else None, _pointer)
define(load, lambda source, row: Vector(source.dtype, LANES), _load)
define(store, lambda vector, target, row: types.none if vector.element == target.dtype else None, _store)
define(like, lambda target, value: Vector(target.dtype, LANES), _like)
lanewise(minimum, lambda builder, *sides: call(builder, "umin", sides[0].type, *sides))
lanewise(capped_sum, lambda builder, *sides: call(builder, "uadd.sat", sides[0].type, *sides))
lanewise(excess, lambda builder, *sides: call(builder, "usub.sat", sides[0].type, *sides))
lanewise(has_any, _has_any, result=lambda _: types.boolean)
lanewise(largest, _largest, result=lambda _: types.int64)
lanewise(bits, _bits, result=lambda _: types.int64)
define(truths, lambda number: Vector(types.boolean, GROUP), _truths)
lanewise(busy_groups, _busy_groups, result=lambda _: types.int64)
define(
    lowest_bit, lambda bits: types.int64, lambda _, builder, __, bits: builder.cttz(*bits, cgutils.true_bit)
)
define(load_group, lambda source, group: _group_of(source), _load_group)
define(
    store_group,
    lambda vector, target, group: types.none if vector == _group_of(target) else None,
    _store_group,
)
define(gather_group, lambda values, indices, group: _group_of(values), _gather_group)
