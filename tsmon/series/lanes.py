"""A Numba value that holds 32 floats side by side, for kernels that do 32 like jobs at once.

LLVM maps it onto whatever vector registers the machine has. A loop over lanes would vectorise
too, but only through memory, whereas these values stay in registers from one step to the next.
Nothing here checks bounds: a caller pads its arrays by LANES.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from tsmon.arrays import Floats
from tsmon.compiled import kernel

LANES = 32
Lanes = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(signature: Any, emit: Callable[..., Any]) -> Any:
    """An intrinsic whose code is `emit(builder, *arguments)`."""

    def typed(*_: Any) -> Any:
        return signature, lambda context, builder, _, arguments: emit(builder, *arguments)

    # Numba reads the number of arguments from the definition.
    definitions = [
        lambda context, a: typed(),
        lambda context, a, b: typed(),
        lambda context, a, b, c: typed(),
    ]
    return intrinsic(definitions[len(signature.args) - 1])


def _fill(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _multiply_add(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    name = f"llvm.fmuladd.v{LANES}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _above(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


def _pick(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    bits = builder.trunc(mask, ir.IntType(LANES))
    return builder.select(builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES)), a, b)


_BINARY = _LANES(_LANES, _LANES)

fill = _operation(_LANES(types.float64), _fill)
add = _operation(_BINARY, lambda builder, a, b: builder.fadd(a, b))
subtract = _operation(_BINARY, lambda builder, a, b: builder.fsub(a, b))
multiply = _operation(_BINARY, lambda builder, a, b: builder.fmul(a, b))
multiply_add = _operation(_LANES(_LANES, _LANES, _LANES), _multiply_add)
# Where either is NaN, these two give b.
least = _operation(_BINARY, lambda ir, a, b: ir.select(ir.fcmp_ordered("<", a, b), a, b))
most = _operation(_BINARY, lambda ir, a, b: ir.select(ir.fcmp_ordered(">", a, b), a, b))
# A mask with a bit for each lane in which a > b; and a where a mask's bit is set, or else b.
above = _operation(types.int64(_LANES, _LANES), _above)
pick = _operation(_LANES(types.int64, _LANES, _LANES), _pick)


def _address(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, arguments[0])
    index = cgutils.unpack_tuple(builder, arguments[1]) if kinds[0].ndim > 1 else [arguments[1]]
    first = cgutils.get_item_pointer(context, builder, kinds[0], array, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


def _index_type(array: Any) -> Any:
    if array.dtype != types.float64 or array.layout != "C":
        raise TypeError(f"lanes need a contiguous float64 array, not {array}")
    return types.intp if array.ndim == 1 else types.UniTuple(types.intp, array.ndim)


def _load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, arguments), align=8)

    return _LANES(array, _index_type(array)), emit


def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature.args, arguments), align=8)
        return context.get_dummy_value()

    return types.void(array, _index_type(array), _LANES), emit


# The LANES numbers that start at `array[index]`.
load = intrinsic(_load)
store = intrinsic(_store)


@kernel
def aligned(rows: int) -> Floats:
    """Room for `rows` of lanes, starting on a cache line so that no load straddles two."""
    room = np.zeros(rows * LANES + 8)
    skip = -np.int64(room.ctypes.data) % 64 // 8
    return room[skip : skip + rows * LANES]
