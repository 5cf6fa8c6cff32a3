"""One register of single-precision numbers, as a value that compiled loops can load, store and do arithmetic on.

Numba will not keep a tile of sums in registers unless told how, and at our sizes BLAS and LAPACK spend most of their
time on packing and on calls. LLVM turns these operations into whatever the processor has.
"""

import operator
from typing import Any, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model

# Eight sums and their operands must fit in the registers: so they do with AVX-512, with AVX2 and on Arm.
LANES = 16 if "+avx512f" in (cast(Any, numba.config).CPU_FEATURES or codegen.get_host_cpu_features()) else 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_intrinsic: Any = intrinsic


class _Lanes(types.Type):
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = [*values[1:3], *[values[1].type(0)] * (signature.args[0].ndim - 2)]
    return cgutils.get_item_pointer(context, builder, signature.args[0], array, index)


@_intrinsic
def load(_: Any, array: Any, i: Any, j: Any) -> Any:
    """The `LANES` numbers that begin at `array[i, j]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _LANES(array, types.intp, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, i: Any, j: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[3], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.void(array, types.intp, types.intp, _LANES), emit


@_intrinsic
def repeat(_: Any, array: Any, i: Any, j: Any) -> Any:
    """`array[i, j]` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number, lane = builder.load(_address(context, builder, signature, values)), ir.IntType(32)
        first = builder.insert_element(_VECTOR(None), number, lane(0))
        return builder.shuffle_vector(first, first, ir.VectorType(lane, LANES)(None))

    return _LANES(array, types.intp, types.intp), emit


@_intrinsic
def inverse_root(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
        return builder.fdiv(_VECTOR([1.0] * LANES), builder.call(root, values))

    return _LANES(_LANES), emit


def _define(operation: Any, instruction: str) -> None:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _, builder, __, values: getattr(builder, instruction)(
            *values, flags=["contract"]
        )

    overload(operation)(lambda left, right: (lambda left, right: apply(left, right)) if left == _LANES else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
