"""The two dense operations on which the Gibbs sampler spends its time, for use inside compiled loops."""

from typing import Any, cast

import llvmlite.binding
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

TILE = 8

# LAPACK's Cholesky, in place. Linking it by name lets Numba cache the loops that call it.
llvmlite.binding.add_symbol("helpers_spotrf", get_cython_function_address("scipy.linalg.cython_lapack", "spotrf"))
spotrf: Any = types.ExternalFunction("helpers_spotrf", types.void(*[types.voidptr] * 5))


@cast(Any, intrinsic)
def add_gram_tile(_: Any, gram: Any, rows: Any, count: Any, i: Any, j: Any) -> Any:
    """`gram[i:i+8, j:j+8] += rows[:count, i:i+8].T @ rows[:count, j:j+8]`, in float32.

    At these sizes BLAS spends most of its time packing, and Numba will not keep a tile in registers unless told how.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector, lane = ir.VectorType(ir.FloatType(), TILE), ir.IntType(32)
        count, i, j = values[2:]

        def address(which: int, row: Any, column: Any) -> Any:
            array = context.make_array(signature.args[which])(context, builder, values[which])
            return cgutils.get_item_pointer(context, builder, signature.args[which], array, [row, column])

        def eight(which: int, row: Any) -> Any:
            return builder.bitcast(address(which, row, j), vector.as_pointer())

        places = [builder.add(i, i.type(step)) for step in range(TILE)]
        sums = [cgutils.alloca_once_value(builder, builder.load(eight(0, place), align=4)) for place in places]
        with cgutils.for_range(builder, count) as loop:
            right = builder.load(eight(1, loop.index), align=4)
            for place, total in zip(places, sums):
                left = builder.insert_element(vector(None), builder.load(address(1, loop.index, place)), lane(0))
                left = builder.shuffle_vector(left, left, ir.VectorType(lane, TILE)(None))
                term = builder.fmul(left, right, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for place, total in zip(places, sums):
            builder.store(builder.load(total), eight(0, place), align=4)

    return types.void(gram, rows, types.intp, types.intp, types.intp), emit
