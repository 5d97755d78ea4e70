"""A float32 vector that lives in a register, for loops that the compiler does not vectorise well by itself.

Each function's body says in NumPy what it does, and is what runs under NUMBA_DISABLE_JIT. Its decorator gives the
LLVM instructions that replace it inside a kernel. Vectors take + - * / and treat a number as that number in every
lane. Nothing is reordered, so a result does not depend on the optimiser. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from priorbench.core.kernels.runtime.jit import Function

Vector = Any

_CPU_FEATURES = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
LANES = 16 if "+avx512f" in _CPU_FEATURES else 8
_CACHE_LINE = 64

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType(f"float32x{LANES}")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return -(-count // LANES) * LANES


def aligned_zeros(*shape: int) -> np.ndarray:
    """float32 zeros that start on a cache line: a load that straddles two lines costs double."""
    size = 4 * int(np.prod(shape))
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(np.float32).reshape(shape)


def compiled_as(emit: Callable[..., Any], result: types.Type = _vector) -> Callable[[Function], Function]:
    """Inside kernels, replace a function by `emit(builder, *arguments)`.

    Leading arguments `array, index` reach `emit` as one pointer; other floats reach it as vectors.
    """

    def register(function: Function) -> Function:
        declare(function, lambda kinds: result)
        lower_builtin(function, types.VarArg(types.Any))(_lowering(emit))
        return function

    return register


def declare(function: Callable[..., Any], result_for: Callable[[tuple], types.Type | None]) -> None:
    """Tell Numba the type that `function` returns for its arguments' types; None where it does not apply."""

    class Signature(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, kinds: tuple, keywords: dict) -> Any:
            result = result_for(kinds)
            return None if result is None else result(*map(types.unliteral, kinds))

    infer_global(function, types.Function(Signature))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: tuple) -> Any:
        arguments = list(zip(values, signature.args, strict=True))
        operands = []
        if arguments and isinstance(signature.args[0], types.Array):
            (array, kind), index, *arguments = arguments
            data = context.make_array(kind)(context, builder, array).data
            operands.append(builder.gep(data, [context.cast(builder, *index, types.intp)]))
        for value, kind in arguments:
            if isinstance(kind, types.Float):
                single = builder.insert_element(
                    _FLOATS(None), context.cast(builder, value, kind, types.float32), _INT(0)
                )
                value = shuffle(builder, single, single, [0] * LANES)
            operands.append(value)
        result = emit(builder, *operands)
        return context.get_dummy_value() if signature.return_type == types.none else result

    return lower


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *operands: Any) -> Any:
    """Emit a call to an LLVM intrinsic or a C function."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _lanewise(name: str) -> Callable[..., Any]:
    return lambda builder, *operands: call(builder, f"llvm.{name}.v{LANES}f32", _FLOATS, *operands)


def shuffle(builder: ir.IRBuilder, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(lanes))


def _register_arithmetic(name: str, emit: Callable[..., Any]) -> None:
    operands = [(_vector, _vector), (_vector, types.Float), (types.Float, _vector)]
    for function in getattr(operator, name), getattr(operator, f"i{name}"):
        declare(function, lambda kinds: _vector if _vector in kinds else None)
        for kinds in operands:
            lower_builtin(function, *kinds)(_lowering(emit))


_register_arithmetic("add", ir.IRBuilder.fadd)
_register_arithmetic("sub", ir.IRBuilder.fsub)
_register_arithmetic("mul", ir.IRBuilder.fmul)
_register_arithmetic("truediv", ir.IRBuilder.fdiv)


@compiled_as(lambda builder, value: value)
def splat(value: float) -> Vector:
    return np.full(LANES, value, np.float32)


@compiled_as(lambda builder, at: builder.load(builder.bitcast(at, _FLOATS.as_pointer()), align=4))
def load(array: np.ndarray, index: int) -> Vector:
    """The lanes from a flat `index` into a C-ordered float32 array."""
    return array.reshape(-1)[index + np.arange(LANES)]


@compiled_as(lambda builder, at, v: builder.store(v, builder.bitcast(at, _FLOATS.as_pointer()), align=4), types.none)
def store(array: np.ndarray, index: int, vector: Vector) -> None:
    array.reshape(-1)[index + np.arange(LANES)] = vector


def _emit_prefetch(builder: ir.IRBuilder, at: Any) -> None:
    read = _INT(0)
    second_level = _INT(2)
    data = _INT(1)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), builder.bitcast(at, cgutils.voidptr_t), read, second_level, data)


@compiled_as(_emit_prefetch, types.none)
def prefetch(array: np.ndarray, index: int) -> None:
    """Hint that `index` is read soon. It may lie outside the array."""


@compiled_as(_lanewise("fmuladd"))
def fma(a: Vector, b: Vector, c: Vector) -> Vector:
    return (a * b + c).astype(np.float32)


@compiled_as(_lanewise("sqrt"))
def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


@compiled_as(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
def at_most(vector: Vector, limit: Vector) -> Vector:
    return np.minimum(vector, limit, dtype=np.float32)


@compiled_as(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
def at_least(vector: Vector, limit: Vector) -> Vector:
    return np.maximum(vector, limit, dtype=np.float32)


def _emit_total(builder: ir.IRBuilder, vector: Any) -> Any:
    while vector.type.count > 1:
        half = vector.type.count // 2
        low = shuffle(builder, vector, vector, list(range(half)))
        high = shuffle(builder, vector, vector, list(range(half, 2 * half)))
        vector = builder.fadd(low, high)
    return builder.fpext(builder.extract_element(vector, _INT(0)), ir.DoubleType())


@compiled_as(_emit_total, types.float64)
def total(vector: Vector) -> float:
    return float(vector.sum())


def _emit_push_totals(builder: ir.IRBuilder, queue: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def fold(first: Any, second: Any, pattern: list[int], gap: int) -> Any:
        lanes = [group + lane for group in range(0, LANES, 4) for lane in pattern]
        return builder.fadd(*(shuffle(builder, first, second, [lane + by for lane in lanes]) for by in (0, gap)))

    # A transposition that adds as it goes: each group of four lanes ends with a share of a, b, c and d, in order.
    pairs = [0, LANES, 1, LANES + 1]
    sums = fold(fold(a, b, pairs, 2), fold(c, d, pairs, 2), [0, 1, LANES, LANES + 1], 2)
    for distance in (4, 8)[: LANES // 8]:
        sums = builder.fadd(sums, shuffle(builder, sums, sums, [lane ^ distance for lane in range(LANES)]))
    return shuffle(builder, queue, sums, list(range(4, LANES + 4)))


@compiled_as(_emit_push_totals)
def push_totals(queue: Vector, a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    """Drop the first four lanes of `queue` and append the totals of four vectors."""
    return np.append(queue[4:], np.sum([a, b, c, d], axis=1))


_MANTISSA_BITS = 23
_ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))


def _emit_ldexp(builder: ir.IRBuilder, vector: Any, power: Any) -> Any:
    shifted = builder.shl(builder.fptosi(power, _INTS), _INTS([_MANTISSA_BITS] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(vector, _INTS), shifted), _FLOATS)


@compiled_as(_emit_ldexp)
def ldexp(vector: Vector, power: Vector) -> Vector:
    """`vector * 2**power`, for whole powers and results in the normal range."""
    return (vector.view(np.int32) + (power.astype(np.int32) << _MANTISSA_BITS)).view(np.float32)


def _emit_nearest_power(builder: ir.IRBuilder, vector: Any) -> Any:
    above = builder.sub(builder.bitcast(vector, _INTS), _INTS([_ROOT_HALF_BITS] * LANES))
    return builder.sitofp(builder.ashr(above, _INTS([_MANTISSA_BITS] * LANES)), _FLOATS)


@compiled_as(_emit_nearest_power)
def nearest_power(vector: Vector) -> Vector:
    """`round(log2(vector))`, for positive numbers in the normal range."""
    return ((vector.view(np.int32) - _ROOT_HALF_BITS) >> _MANTISSA_BITS).astype(np.float32)
