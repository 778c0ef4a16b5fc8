"""SIMD vectors of sixteen floats, for kernels whose loops the compiler does not vectorise well.

Inside a kernel, `load`, `spread` and `full` give LLVM's own vectors, which compile for any processor: to
AVX-512, AVX2 or NEON registers. Arithmetic, comparisons, `&` and `|` work on them, with a scalar on either
side. With the JIT switched off, the bodies below run instead, on NumPy arrays and with bounds checks.
There `+=` works in place, so do not use it on a vector that has two names.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

LANES = 16
_EXP_FLOOR = -100.0


def aligned(shape: tuple[int, ...], value: float = 0.0, dtype: type = np.float64) -> np.ndarray:
    """Like `np.full`, starting on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, dtype=np.uint8)
    array: np.ndarray = raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
    array.fill(value)
    return array


def tiled(rows: np.ndarray, padding: float, dtype: type = np.float64) -> np.ndarray:
    """From (rows, columns) to (tiles, columns, LANES). A tile is sixteen rows, one in each lane."""
    whole, rest = divmod(len(rows), LANES)
    tiles = aligned((whole + bool(rest), rows.shape[1], LANES), padding, dtype)
    tiles[:whole] = rows[: whole * LANES].reshape(whole, LANES, rows.shape[1]).transpose(0, 2, 1)
    tiles[whole:, :, :rest] = rows[whole * LANES :].T
    return tiles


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


class _Lanes(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), LANES))


_MASK = _Lanes(types.boolean)


def _first_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Lanes)), None)


def _define(function: Any, result: Callable[..., Any], emit: Callable[..., Any], *patterns: tuple) -> None:
    """Teach Numba `function`: `result(*types)` is its type, or None; `emit` writes its instructions."""

    class Template(AbstractTemplate):
        def generic(self, arguments: tuple, keywords: dict) -> Any:
            kinds = [types.unliteral(kind) for kind in arguments]
            kind = result(*kinds)
            return None if kind is None else kind(*kinds)

    infer_global(function)(Template)
    for pattern in patterns or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *pattern)(emit)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, target: _Lanes) -> Any:
    """A scalar in every lane; a vector as it is."""
    if isinstance(kind, _Lanes):
        return value
    empty, word = context.get_value_type(target)(None), ir.IntType(32)
    first = builder.insert_element(empty, context.cast(builder, value, kind, target.element), word(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(word, LANES)(None))


def _lanewise(function: Any, emit: Callable[..., Any], *patterns: tuple, result: Any = None) -> None:
    """Define `function` by `emit(builder, *vectors)`. Scalars take the type of the last vector."""

    def kind_of(*kinds: Any) -> Any:
        vector = _first_lanes(*reversed(kinds))
        return vector and (result(vector) if result else vector)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = _first_lanes(*reversed(signature.args))
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, value, kind, target) for value, kind in pairs))

    _define(function, kind_of, lower, *patterns)


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    """Call an LLVM intrinsic that is named after the type of its vector."""
    vector = next(value.type for value in values if isinstance(value.type, ir.VectorType))
    kind = ir.FunctionType(result, [value.type for value in values])
    full_name = f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), values, **options)


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Of the element of an array at an index, which is filled up with zeros."""
    index = [context.cast(builder, *pair, types.intp) for pair in zip(values[1:], kinds[1:], strict=True)]
    index += [context.get_constant(types.intp, 0)] * (kinds[0].ndim - len(index))
    array = context.make_array(kinds[0])(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, kinds[0], array, index, wraparound=False)


def _held_by(array: Any) -> Any:
    return _Lanes(array.dtype) if array.layout == "C" else None


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = context.get_value_type(signature.return_type).as_pointer()
    return builder.load(builder.bitcast(_address(context, builder, signature.args, values), pointer), align=4)


def _spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = builder.load(_address(context, builder, signature.args, values))
    return _as_lanes(context, builder, value, signature.args[0].dtype, signature.return_type)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature.args[1:], values[1:])
    builder.store(values[0], builder.bitcast(address, values[0].type.as_pointer()), align=4)
    return context.get_dummy_value()


def _append(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature.args[2:], values[2:])
    _call(builder, "masked.compressstore", ir.VoidType(), values[0], address, values[1])
    return context.get_dummy_value()


def _full(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _as_lanes(context, builder, values[0], signature.args[0], signature.return_type)


def _exp(builder: Any, x: Any) -> Any:
    """2^k e^r with |r| ≤ ln 2 / 2. Adding 1.5 · 2^52 rounds to k and leaves it in the low bits."""
    integers = ir.VectorType(ir.IntType(64), LANES)

    def fused(a: Any, b: Any, c: Any) -> Any:
        return _call(builder, "fmuladd", x.type, a, b, c)

    x = builder.select(builder.fcmp_ordered(">", x, x.type(_EXP_FLOOR)), x, x.type(_EXP_FLOOR))
    rounded = fused(x, x.type(1 / math.log(2)), x.type(1.5 * 2**52))
    rest = fused(builder.fsub(rounded, x.type(1.5 * 2**52)), x.type(-math.log(2)), x)
    series = x.type(1 / math.factorial(9))
    for order in reversed(range(9)):
        series = fused(series, rest, x.type(1 / math.factorial(order)))
    exponent = builder.shl(builder.bitcast(rounded, integers), integers(52))
    return builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), x.type)


def _total(builder: Any, x: Any) -> Any:
    return _call(builder, "vector.reduce.fadd", x.type.element, x.type.element(0), x, fastmath=("reassoc",))


def _count(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.ctpop(builder.bitcast(mask, ir.IntType(LANES))), ir.IntType(64))


def _operator(functions: list[Any], method: str, **options: Any) -> None:
    for function in functions:
        _lanewise(function, lambda builder, a, b: getattr(builder, method)(a, b, **options), *_EITHER_SIDE)


def _comparison(function: Any, sign: str) -> None:
    _lanewise(function, lambda b, x, y: b.fcmp_ordered(sign, x, y), *_EITHER_SIDE, result=lambda _: _MASK)


_EITHER_SIDE = [(_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)]
_operator([operator.add, operator.iadd], "fadd", flags=("contract",))
_operator([operator.sub, operator.isub], "fsub", flags=("contract",))
_operator([operator.mul], "fmul", flags=("contract",))
_operator([operator.truediv], "fdiv")
_operator([operator.and_], "and_")
_operator([operator.or_], "or_")
_comparison(operator.lt, "<")
_comparison(operator.le, "<=")
_comparison(operator.gt, ">")
_comparison(operator.eq, "==")
_define(load, lambda array, *index: _held_by(array), _load)
_define(spread, lambda array, *index: _held_by(array), _spread)
_define(store, lambda values, array, *index: types.none if values == _held_by(array) else None, _store)
_define(append, lambda values, keep, array, at: types.none if values == _held_by(array) else None, _append)
_define(full, _Lanes, _full)
_lanewise(where, lambda builder, *vectors: builder.select(*vectors))
_lanewise(minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_lanewise(maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_lanewise(sqrt, lambda builder, x: _call(builder, "sqrt", x.type, x))
_lanewise(exp, _exp)
_lanewise(total, _total, result=lambda vector: vector.element)
_lanewise(least, lambda b, x: _call(b, "vector.reduce.fmin", x.type.element, x), result=lambda v: v.element)
_lanewise(count, _count, result=lambda _: types.int64)
