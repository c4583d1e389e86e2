"""Sixteen float32 lanes as one value inside a kernel, with +, -, * and /.

Numba vectorises long loops by itself, but cannot keep a short row in registers from one loop to the next.
LLVM splits these vectors to fit whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model

from slipmap.core.compiled import Array

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def aligned(array: Array) -> Array:
    """A float32 copy in which each row of lanes fills one cache line, and does not straddle two."""
    room = np.empty(array.size + LANES, np.float32)
    start = -room.ctypes.data % (4 * LANES) // 4
    copy = room[start : start + array.size].reshape(array.shape)
    copy[:] = array
    return copy


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


def _load(_: Any, array: Any, row: Any) -> Any:
    return _LANES(array, types.int64), lambda *given: given[1].load(_address(*given), align=4)


def _store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    def emit(*given: Any) -> None:
        given[1].store(given[3][2], _address(*given), align=4)

    return types.void(array, types.int64, _LANES), emit


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)([0] * LANES))


def _unary(given: Any, result: Any, emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, one: (result(given), lambda context, builder, signature, values: emit(builder, *values)))


def _binary(result: Any, emit: Callable[..., Any]) -> Any:
    return intrinsic(
        lambda _, a, b: (result(_LANES, _LANES), lambda context, builder, signature, values: emit(builder, *values))
    )


def _call(builder: Any, name: str, result: Any, value: Any) -> Any:
    return builder.call(get_or_insert_function(builder.module, ir.FunctionType(result, [value.type]), name), [value])


def _least(builder: Any, lanes: Any) -> Any:
    bits = builder.bitcast(lanes, ir.VectorType(ir.IntType(32), LANES))
    return builder.bitcast(_call(builder, f"llvm.vector.reduce.smin.v{LANES}i32", ir.IntType(32), bits), ir.FloatType())


def _total(builder: Any, lanes: Any) -> Any:
    for half in (8, 4, 2, 1):
        shifted = ir.VectorType(ir.IntType(32), LANES)([(lane + half) % LANES for lane in range(LANES)])
        lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, shifted))
    return builder.extract_element(lanes, ir.IntType(32)(0))


def _at_most(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(LANES)), ir.IntType(64))


load: Any = intrinsic(_load)
"""load(array, n): the nth run of LANES numbers in a contiguous float32 array. Nothing is checked."""
store: Any = intrinsic(_store)
splat: Any = _unary(types.float32, _LANES, _splat)
"""One number in every lane."""
least: Any = _unary(_LANES, types.float32, _least)
"""The least lane, of lanes that are not negative."""
larger: Any = _binary(_LANES, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller: Any = _binary(_LANES, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
total: Any = _unary(_LANES, types.float32, _total)
"""The sum of the lanes, in a fixed order."""
at_most: Any = _binary(types.int64, _at_most)
"""An integer with a bit for each lane, set where the first is at most the second."""
lowest_bit: Any = _unary(types.int64, types.int64, lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0)))
magnitude: Any = _unary(_LANES, _LANES, lambda builder, lanes: _call(builder, f"llvm.fabs.v{LANES}f32", _VECTOR, lanes))


def _teach(operation: Any, instruction: str) -> None:
    apply = _binary(_LANES, lambda builder, a, b: getattr(builder, instruction)(a, b))
    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


for _operation, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _teach(_operation, _instruction)
