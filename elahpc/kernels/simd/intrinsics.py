"""Emitting LLVM's SIMD instructions on integers, for AVX-512, AVX2 or any other processor."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from elahpc.kernels.simd.lowering import INLINED

INDEX = ir.IntType(64)


def compiles(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Marks a Numba intrinsic as what kernels run in place of `plain`, which runs when the JIT is off."""

    def register(definition: Callable[..., Any]) -> None:
        instructions = intrinsic(definition)

        @overload(plain, strict=False, jit_options=INLINED)
        def _(*kinds: Any) -> Any:
            return lambda *arguments: instructions(*arguments)

    return register


def target_has(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


class SimdEmitter:
    """Emits operations on vectors of the words of one array, or behind one pointer."""

    def __init__(
        self,
        context: Any,
        builder: ir.IRBuilder,
        kind: Any,
        array: ir.Value,
        otherwise: int = 0,
        lanes: int = 0,
    ) -> None:
        self.bits = kind.dtype.bitwidth
        width = 512 if target_has(context, "avx512f") else 256 if target_has(context, "avx2") else otherwise
        self.lanes = lanes or max(1, width // self.bits)
        self.type = ir.VectorType(ir.IntType(self.bits), self.lanes)
        is_pointer = isinstance(kind, types.CPointer)
        self._builder = builder
        self._data = array if is_pointer else context.make_array(kind)(context, builder, array).data

    def call(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self._builder.call(cgutils.get_or_insert_function(self._builder.module, kind, name), arguments)

    def typed(self, name: str) -> str:
        return f"llvm.{name}.v{self.lanes}i{self.bits}"

    def stride(self, source: ir.Value, count: ir.Value) -> Any:
        return cgutils.for_range_slice(
            self._builder, source, self._builder.add(source, count), INDEX(self.lanes)
        )

    def _address(self, at: ir.Value) -> ir.Value:
        return self._builder.bitcast(self._builder.gep(self._data, [at]), self.type.as_pointer())

    def load(self, at: ir.Value) -> ir.Value:
        return self._builder.load(self._address(at), align=self.bits // 8, typ=self.type)

    def store(self, vector: ir.Value, at: ir.Value) -> None:
        self._builder.store(vector, self._address(at), align=self.bits // 8)

    def prefetch(self, at: ir.Value) -> None:
        """Ask for the cache line at an index, which may lie outside the array."""
        pointer = self._builder.bitcast(self._address(at), cgutils.voidptr_t)
        self.call("llvm.prefetch.p0", ir.VoidType(), pointer, *map(cgutils.int32_t, (0, 3, 1)))

    def prefetch_past(self, at: ir.Value, words: int) -> None:
        """Prefetch inside a loop. It pays only with wide vectors."""
        if self.lanes >= 16:
            self.prefetch(self._builder.add(at, INDEX(words)))

    def broadcast(self, value: ir.Value) -> ir.Value:
        word = self._builder.trunc(value, self.type.element)
        first = self._builder.insert_element(self.type(None), word, cgutils.int32_t(0))
        return self._builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, self.lanes)(None))

    def number(self, mask: ir.Value) -> ir.Value:
        """The mask's lanes as the bits of an integer."""
        return self._builder.zext(self._builder.bitcast(mask, ir.IntType(mask.type.count)), INDEX)

    def held(self, mask: ir.Value) -> ir.Value:
        """The same mask, hidden from the optimiser.

        To invert it, LLVM would repeat the comparison, on the execution port that compression needs.
        """
        if self.lanes * self.bits != 512:
            return mask
        return self._builder.asm(ir.FunctionType(mask.type, [mask.type]), "", "=k,0", [mask], False)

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
        # AVX2 cannot compress, but it can permute 32-bit lanes by a row from a table.
        builder, dwords, parts = self._builder, ir.VectorType(cgutils.int32_t, 8), self.bits // 32
        masks = range(1 << self.lanes)
        orders = [dwords(sorted(range(8), key=lambda lane: not mask >> lane // parts & 1)) for mask in masks]
        table = cgutils.global_constant(builder, "compress_orders", ir.ArrayType(dwords, len(masks))(orders))
        order = builder.load(builder.gep(table, [INDEX(0), self.number(keep)]))
        moved = self.call("llvm.x86.avx2.permd", dwords, builder.bitcast(vector, dwords), order)
        return builder.bitcast(moved, self.type)
