"""Sixteen float32 values as one, for kernels. Numba's own loops do not turn so short a run into vector instructions.

LLVM splits the operations up where the processor's vectors are narrower.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

LANES = 16

intrinsic: Any = extending.intrinsic  # callers leave out the first argument, which type checkers cannot know

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _suits(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Return the values of a contiguous array from flat index `start` on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_VECTOR)

    return (_lanes(array, types.intp), build) if _suits(array) else None


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return (types.void(array, types.intp, _lanes), build) if _suits(array) else None


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """Return one value in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), build


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(reduce, [ir.FloatType()(-0.0), arguments[0]], fastmath=("fast",))

    return types.float32(_lanes), build


@intrinsic
def above(_: Any, lanes: Any, bar: Any, otherwise: Any) -> Any:
    """Keep the lanes that are above `bar`, and take the others from `otherwise`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", arguments[0], arguments[1]), arguments[0], arguments[2])

    return _lanes(_lanes, _lanes, _lanes), build


@intrinsic
def _add(_: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, pair: builder.fadd(*pair, flags=("fast",))


@intrinsic
def _multiply(_: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, pair: builder.fmul(*pair, flags=("fast",))


overload(operator.add)(lambda a, b: (lambda a, b: _add(a, b)) if a == b == _lanes else None)
overload(operator.mul)(lambda a, b: (lambda a, b: _multiply(a, b)) if a == b == _lanes else None)
