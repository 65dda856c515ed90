"""SIMD vectors of sixteen 32-bit lanes, for kernels. Numba does not vectorise such short loops by itself.

LLVM splits the operations up where the processor's vectors are narrower. Vectors of float32 support `+`, `-`, `*` and
`max`, with each other and with scalars.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

LANES = 16

intrinsic: Any = extending.intrinsic  # callers leave out the first argument, which type checkers cannot know

_INT = ir.IntType(32)
_VECTORS = {types.float32: ir.VectorType(ir.FloatType(), LANES), types.int32: ir.VectorType(_INT, LANES)}


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


_floats, _integers = _Lanes(types.float32), _Lanes(types.int32)
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTORS[kind.dtype]))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


def _is_supported_array(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype in _VECTORS and array.layout == "C"


def _splat(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, _VECTORS[types.int32](None))


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Return `LANES` values of a C-contiguous array, from the flat index `start`. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, vector = _address(context, builder, signature, arguments), _VECTORS[array.dtype]
        return builder.load(builder.bitcast(address, vector.as_pointer()), align=4, typ=vector)

    return (_Lanes(array.dtype)(array, types.intp), build) if _is_supported_array(array) else None


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write a vector into a C-contiguous array, from the flat index `start`. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=4)

    return (types.void(array, types.intp, _Lanes(array.dtype)), build) if _is_supported_array(array) else None


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """Broadcast a scalar to every lane. An int32 gives lanes of int32, and any other number lanes of float32."""
    lanes = _integers if value == types.int32 else _floats
    return lanes(lanes.dtype), lambda context, builder, signature, arguments: _splat(builder, arguments[0])


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """Return the sum of the lanes of a float32 vector."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), arguments[0].type])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(reduce, [ir.FloatType()(-0.0), arguments[0]], fastmath=("fast",))

    return types.float32(_floats), build


@intrinsic
def highest(_: Any, lanes: Any) -> Any:
    """Return the maximum of the lanes of a float32 vector."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [arguments[0].type])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fmax.v{LANES}f32")
        return builder.call(reduce, arguments, fastmath=("fast",))

    return types.float32(_floats), build


@intrinsic
def above(_: Any, lanes: Any, bar: Any, otherwise: Any) -> Any:
    """Keep the lanes that are above `bar`, and take the others from `otherwise`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", arguments[0], arguments[1]), arguments[0], arguments[2])

    return _floats(_floats, _floats, _floats), build


@intrinsic
def add_pair_products(_: Any, sums: Any, a: Any, b: Any) -> Any:
    """Take each int32 of `a` and `b` as two int16, and add both their products to its sum."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves, widened = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(lanes, halves), widened) for lanes in arguments[1:]))
        places = (_VECTORS[types.int32](list(range(first, 2 * LANES, 2))) for first in (0, 1))
        return builder.add(arguments[0], builder.add(*(builder.shuffle_vector(products, products, p) for p in places)))

    return _integers(_integers, _integers, _integers), build


@intrinsic
def as_floats(_: Any, lanes: Any) -> Any:
    """Convert a vector of int32 to float32."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], _VECTORS[types.float32])

    return _floats(_integers), build


def _overload_operator(operation: Callable[..., Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return instruction(builder, *(_splat(builder, value) for value in arguments))

        return _floats(*(kind if kind == _floats else types.float32 for kind in (a, b))), build

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if _floats in (a, b) else None)


_overload_operator(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=("fast",)))
_overload_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=("fast",)))
_overload_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=("fast",)))
_overload_operator(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
