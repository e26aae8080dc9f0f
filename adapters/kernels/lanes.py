"""Sixteen float32 numbers that a kernel treats as one value, kept in vector registers.

LLVM maps them to one AVX-512 register, two of AVX2 or four of NEON, so one source and one saved
layout serve every processor. Each lane is computed on its own, so a series gets the same bits
whichever series lie beside it. `+`, `-`, `*` and `/` work lane by lane. No lane may hold NaN.

An index is a tuple. It is never checked, trailing zeros may be left out, and the last number may
run on past its axis.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from sensorbench.adapters.kernels.compiling import subroutine

LANES = 16
IN_ONE_REGISTER = "+avx512f" in (config.CPU_FEATURES or codegen.get_host_cpu_features())
"""With AVX-512 the registers hold 32 such values, and with AVX2 or NEON only eight."""
Lanes: TypeAlias = Any
Singles: TypeAlias = NDArray[np.float32]

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_NO_NAN = ("nnan", "nsz")


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


@subroutine
def aligned(size: int) -> Singles:
    """Return zeros that begin on a cache line, so that no vector lies across two lines."""
    memory = np.zeros(size + LANES, np.float32)
    skip = -np.int64(memory.ctypes.data // 4) % LANES
    return memory[skip : skip + size]


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the sixteen numbers from `array[index]` on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _lanes(array, index), build


@_intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the lanes from `array[index]` on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.none(array, index, lanes), build


@_intrinsic
def spread(_: Any, array: Any, index: Any) -> Any:
    """Return `array[index]` in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, values)))

    return _lanes(array, index), build


@_intrinsic
def every(_: Any, number: Any) -> Any:
    """Return the number in every lane."""
    return _lanes(types.float32), lambda _, builder, __, values: _repeat(builder, values[0])


@_intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, in one instruction where the processor has it."""
    return _lanes(a, b, c), lambda _, builder, __, values: _call(builder, "fmuladd", values)


@_intrinsic
def lesser(_: Any, a: Any, b: Any) -> Any:
    """Return the smaller of each pair."""
    return _lanes(a, b), lambda _, builder, __, values: _choose(builder, *values, *values)


@_intrinsic
def greater(_: Any, a: Any, b: Any) -> Any:
    """Return the larger of each pair."""
    return _lanes(a, b), lambda _, builder, __, values: _choose(builder, *values[::-1], *values)


@_intrinsic
def if_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` in the lanes where a < b, and `otherwise` in the rest."""
    return _lanes(a, b, then, otherwise), lambda _, builder, __, values: _choose(builder, *values)


@_intrinsic
def any_below(_: Any, a: Any, b: Any) -> Any:
    """Tell whether a < b in any lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(a, b), build


def _reduction(name: str, *start: Any) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = ("reassoc", *_NO_NAN)
        return _call(builder, f"vector.reduce.{name}", [*start, *values], ir.FloatType(), flags)

    return _intrinsic(lambda _, lanes: (types.float32(lanes), build))


smallest = _reduction("fmin")
largest = _reduction("fmax")
total = _reduction("fadd", ir.FloatType()(0))


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(operation, _LanesType, _LanesType)(
        lambda _, builder, __, values: getattr(builder, instruction)(*values)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    if array_type.dtype != types.float32 or array_type.layout != "C":
        raise TypeError(f"Lanes need a C-ordered float32 array, not {array_type}.")
    index = [
        context.cast(builder, value, type_, types.intp)
        for value, type_ in zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    ]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    array = context.make_array(array_type)(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _repeat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _choose(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(
        builder.fcmp_ordered("<", a, b, flags=_NO_NAN), then, otherwise, flags=_NO_NAN
    )


def _call(builder: Any, name: str, values: Any, result: Any = _VECTOR, flags: Any = ()) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, values, fastmath=flags)
