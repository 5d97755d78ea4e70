"""32 floats as one value, for loops that LLVM would vectorise narrowly or not at all.

In a kernel a value is an LLVM vector, which the compiler splits into the widest registers that the processor has, and
`+ - * /` work on two of them. Under NUMBA_DISABLE_JIT it is a NumPy array, and the bodies below run as written.
Arrays are flat float64, and nothing checks their bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model

from priorbench.core.kernels.runtime.jit import Function, kernel
from priorbench.core.kernels.runtime.simd import declare, shuffle

LANES = 32
PARTS = 8  # running sums keep this many partial results: one cache line

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_FUSE = ("contract",)  # a * b + c may be one instruction
# The polynomial that equals 2 ** -x at the 12 Chebyshev points of [-1/2, 1/2], highest power first.
_HALF_POWER = (
    -4.4558179083360645e-10,
    7.074194297288521e-09,
    -1.0178057087733941e-07,
    1.3215432535912375e-06,
    -1.5252733841556773e-05,
    0.00015403530463724353,
    -0.001333355814640647,
    0.009618129107587256,
    -0.055504108664821625,
    0.24022650695910158,
    -0.6931471805599453,
    1.0,
)
# Adding this rounds a float to an integer, and leaves that integer plus the exponent's bias in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1023


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _compiles_to(emit: Callable[..., Any], result: types.Type, *arguments: Any) -> Callable[[Function], Function]:
    """In kernels, a call with these argument types becomes the instructions of `emit(builder, *values)`."""

    def fits(given: tuple) -> bool:
        return len(given) == len(arguments) and all(map(isinstance, given, arguments))

    def register(function: Function) -> Function:
        declare(function, lambda given: result if fits(given) else None)

        @lower_builtin(function, *arguments)
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: tuple) -> Any:
            plain = [
                context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            emitted = emit(builder, *plain)
            return context.get_dummy_value() if result is types.none else emitted

        return function

    return register


def _pointer(builder: ir.IRBuilder, data: Any, at: Any, count: int = LANES) -> Any:
    return builder.bitcast(builder.gep(data, [at]), ir.VectorType(ir.DoubleType(), count).as_pointer())


def _emit_spread(builder: ir.IRBuilder, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), value, ir.IntType(32)(0))
    return shuffle(builder, first, first, [0] * LANES)


def _emit_gather(builder: ir.IRBuilder, data: Any, shift: Any, places: Any, at: Any) -> Any:
    # Plain loads, since the processor's own gather is very slow on some models.
    data = builder.gep(data, [shift])
    places = builder.gep(places, [at])
    vector = _VECTOR(ir.Undefined)
    for lane in map(ir.IntType(32), range(LANES)):
        place = builder.load(builder.gep(places, [lane]))
        vector = builder.insert_element(vector, builder.load(builder.gep(data, [place])), lane)
    return vector


def _emit_transpose(builder: ir.IRBuilder, data: Any, shift: Any, places: Any, at: Any, target: Any, to: Any) -> None:
    data = builder.gep(data, [shift])
    places = builder.gep(places, [at])
    target = builder.gep(target, [to])
    for first in range(0, LANES, PARTS):
        starts = [builder.load(builder.gep(places, [ir.IntType(32)(first + row)])) for row in range(PARTS)]
        block = [builder.load(_pointer(builder, data, start, PARTS), align=8) for start in starts]
        for bit in (1, 2, 4):  # each round swaps one bit of the row's number with that bit of the column's
            low = [column + (PARTS - bit) * bool(column & bit) for column in range(PARTS)]
            picks = low, [lane + bit for lane in low]
            block = [shuffle(builder, block[i & ~bit], block[i | bit], picks[bool(i & bit)]) for i in range(PARTS)]
        for column, vector in enumerate(block):
            builder.store(vector, _pointer(builder, target, ir.IntType(32)(column * LANES + first), PARTS), align=8)


def _emit_add_products(builder: ir.IRBuilder, data: Any, at: Any, left: Any, right: Any) -> None:
    pointer = _pointer(builder, data, at, PARTS)
    total = builder.load(pointer, align=8)
    for start in range(0, LANES, PARTS):
        part = list(range(start, start + PARTS))
        product = builder.fmul(shuffle(builder, left, left, part), shuffle(builder, right, right, part), flags=_FUSE)
        total = builder.fadd(total, product, flags=_FUSE)
    builder.store(total, pointer, align=8)


def _emit_shift_to_exponent(builder: ir.IRBuilder, value: Any) -> Any:
    integers = ir.VectorType(ir.IntType(64), LANES)
    return builder.bitcast(builder.shl(builder.bitcast(value, integers), ir.Constant(integers, [52] * LANES)), _VECTOR)


def _emit_arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=_FUSE)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _compiles_to(_emit_arithmetic(_instruction), _lanes, _LanesType, _LanesType)(getattr(operator, _name))


@_compiles_to(lambda b, data, at: b.load(_pointer(b, data, at), align=8), _lanes, types.Array, types.Integer)
def load(array: np.ndarray, at: int) -> np.ndarray:
    return array[at : at + LANES].copy()


@_compiles_to(
    lambda b, data, at, value: b.store(value, _pointer(b, data, at), align=8),
    types.none,
    types.Array,
    types.Integer,
    _LanesType,
)
def store(array: np.ndarray, at: int, value: np.ndarray) -> None:
    array[at : at + LANES] = value


@_compiles_to(_emit_gather, _lanes, types.Array, types.Integer, types.Array, types.Integer)
def gather(array: np.ndarray, shift: int, places: np.ndarray, at: int) -> np.ndarray:
    """The values that lie `shift` beyond the flat positions listed in `places` from `at` on."""
    return array.reshape(-1)[shift:][places[at : at + LANES]]


@_compiles_to(_emit_transpose, types.none, *(types.Array, types.Integer) * 3)
def transpose(array: np.ndarray, shift: int, places: np.ndarray, at: int, target: np.ndarray, to: int) -> None:
    """Store PARTS gathers, from `shift` on, one after another at `to`. It reads whole runs, and is much faster."""
    for column in range(PARTS):
        store(target, to + column * LANES, gather(array, shift + column, places, at))


@_compiles_to(_emit_spread, _lanes, types.Float)
def spread(value: float) -> np.ndarray:
    return np.full(LANES, value)


@_compiles_to(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), _lanes, _LanesType, _LanesType)
def smaller(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.minimum(left, right)


@_compiles_to(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), _lanes, _LanesType, _LanesType)
def larger(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.maximum(left, right)


@_compiles_to(_emit_add_products, types.none, types.Array, types.Integer, _LanesType, _LanesType)
def add_products(sums: np.ndarray, at: int, left: np.ndarray, right: np.ndarray) -> None:
    """Add the dot product of two values to the PARTS partial sums at `at`."""
    sums[at : at + PARTS] += (left * right).reshape(-1, PARTS).sum(axis=0)


@_compiles_to(_emit_shift_to_exponent, _lanes, _LanesType)
def shift_to_exponent(value: np.ndarray) -> np.ndarray:
    """The floats whose exponent fields are the lowest bits of `value`."""
    return (value.view(np.uint64) << np.uint64(52)).view(np.float64)


@kernel(inline=True)
def half_to_the(power: np.ndarray) -> np.ndarray:
    """2 ** -power for power ≥ -900, to the last bit or two; powers above 900 count as 900."""
    power = smaller(power, spread(900.0))
    rounded = spread(_ROUNDER) - power
    rest = power - (spread(_ROUNDER) - rounded)
    series = spread(0.0)
    for coefficient in _HALF_POWER:
        series = series * rest + spread(coefficient)
    return series * shift_to_exponent(rounded)


@kernel(inline=True)
def take_sum(sums: np.ndarray, at: int) -> float:
    """The total of the partial sums at `at`, which are cleared for their next use."""
    total = 0.0
    for part in range(PARTS):
        total += sums[at + part]
        sums[at + part] = 0.0
    return total


def _emit_add_four(builder: ir.IRBuilder, data: Any, at: Any, *values: Any) -> None:
    added = ir.VectorType(ir.DoubleType(), 4)(None)
    for lane, value in enumerate(values):
        added = builder.insert_element(added, value, ir.IntType(32)(lane))
    pointer = _pointer(builder, data, at, 4)
    builder.store(builder.fadd(builder.load(pointer, align=8), added), pointer, align=8)


@_compiles_to(_emit_add_four, types.none, types.Array, types.Integer, *[types.Float] * 4)
def add_four(sums: np.ndarray, at: int, first: float, second: float, third: float, fourth: float) -> None:
    """Add four numbers to the neighbours from `at` on, in one instruction."""
    sums[at : at + 4] += first, second, third, fourth


def aligned(size: int) -> np.ndarray:
    """Uninitialised floats that start on a cache line; a vector that straddles two lines loads at half the speed."""
    spare = np.empty(size + PARTS)
    start = -spare.ctypes.data // 8 % PARTS
    return spare[start : start + size]
