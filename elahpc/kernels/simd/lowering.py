"""Teaching Numba a function by its LLVM instructions. That compiles far faster than a jitted helper does."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

INLINED: Any = {"forceinline": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
"""The options of a helper that only kernels call."""


class Vector(types.Type):
    """LLVM's own vector, which compiles for any processor: to AVX-512, AVX2 or NEON registers."""

    def __init__(self, element: types.Type, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def define(function: Any, result: Callable[..., Any], emit: Callable[..., Any], *patterns: tuple) -> None:
    """`result(*types)` is the type of `function`, or None. `emit` writes its instructions."""

    class Template(AbstractTemplate):
        def generic(self, arguments: tuple, keywords: dict) -> Any:
            kinds = [types.unliteral(kind) for kind in arguments]
            kind = result(*kinds)
            return None if kind is None else kind(*kinds)

    infer_global(function)(Template)
    for pattern in patterns or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *pattern)(emit)


def last_vector(*kinds: Any) -> Any:
    return next((kind for kind in reversed(kinds) if isinstance(kind, Vector)), None)


def as_vector(context: Any, builder: Any, value: Any, kind: Any, target: Vector) -> Any:
    """A scalar in every lane; a vector as it is."""
    if isinstance(kind, Vector):
        return value
    empty, word = context.get_value_type(target)(None), ir.IntType(32)
    first = builder.insert_element(empty, context.cast(builder, value, kind, target.element), word(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(word, target.lanes)(None))


def lanewise(function: Any, emit: Callable[..., Any], *patterns: tuple, result: Any = None) -> None:
    """Define `function` by `emit(builder, *vectors)`. Scalars take the type of the last vector."""

    def kind_of(*kinds: Any) -> Any:
        vector = last_vector(*kinds)
        return vector and (result(vector) if result else vector)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = last_vector(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(as_vector(context, builder, value, kind, target) for value, kind in pairs))

    define(function, kind_of, lower, *patterns)


def call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    """Call an LLVM intrinsic that is named after the type of its vector."""
    vector = next(value.type for value in values if isinstance(value.type, ir.VectorType))
    kind = ir.FunctionType(result, [value.type for value in values])
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), values, **options)


def address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Of the element of an array at an index, which is filled up with zeros."""
    index = [context.cast(builder, *pair, types.intp) for pair in zip(values[1:], kinds[1:], strict=True)]
    index += [context.get_constant(types.intp, 0)] * (kinds[0].ndim - len(index))
    array = context.make_array(kinds[0])(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, kinds[0], array, index, wraparound=False)


def gathered(builder: Any, values: Any, indices: Any, lanes: int) -> Any:
    """`values[indices[:lanes]]` for two pointers. Single loads mostly beat the gather instruction."""
    word, found = ir.IntType(64), None
    for lane in map(word, range(lanes)):
        value = builder.load(
            builder.gep(values, [builder.zext(builder.load(builder.gep(indices, [lane])), word)])
        )
        found = builder.insert_element(found or ir.VectorType(value.type, lanes)(None), value, lane)
    return found


def _operator(functions: list[Any], emit: Callable[..., Any], result: Any = None) -> None:
    for function in functions:
        sides = [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]
        lanewise(function, emit, *sides, result=result)


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        if isinstance(left.type.element, ir.IntType):
            return getattr(builder, name)(left, right)
        return getattr(builder, f"f{name}")(left, right, flags=("contract",))

    return emit


def _comparison(function: Any, sign: str) -> None:
    _operator(
        [function], lambda b, x, y: b.fcmp_ordered(sign, x, y), lambda v: Vector(types.boolean, v.lanes)
    )


_operator([operator.add, operator.iadd], _arithmetic("add"))
_operator([operator.sub, operator.isub], _arithmetic("sub"))
_operator([operator.mul], _arithmetic("mul"))
_operator([operator.truediv], lambda builder, left, right: builder.fdiv(left, right))
_operator([operator.and_], lambda builder, left, right: builder.and_(left, right))
_operator([operator.or_], lambda builder, left, right: builder.or_(left, right))
_comparison(operator.lt, "<")
_comparison(operator.le, "<=")
_comparison(operator.gt, ">")
_comparison(operator.eq, "==")
lanewise(abs, lambda builder, vector: call(builder, "fabs", vector.type, vector), (Vector,))
