"""Calls SciPy's BLAS and LAPACK from compiled code."""

from typing import Any

from .compiled import intrinsic
from .native.routines import symbol_of_routine


@intrinsic
def call(name: Any, arguments: Any) -> Any:
    """Call a routine, such as "syrk", in the precision of its first array.

    `arguments` is a tuple, and all are passed by reference. Returns the last one's value after
    the call, which is LAPACK's `info`.
    """
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    float_type = next(kind.dtype for kind in arguments if isinstance(kind, types.Array))
    precision = "s" if float_type == types.float32 else "d"
    symbol = symbol_of_routine(precision + name.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def pointer_to(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            fortran_type = float_type if isinstance(kind, types.Float) else types.int32
            scalar = context.cast(builder, value, kind, fortran_type)
            return cgutils.alloca_once_value(builder, scalar)

        _, kinds = signature.args
        _, packed = values
        unpacked = cgutils.unpack_tuple(builder, packed)
        pointers = [pointer_to(kind, value) for kind, value in zip(kinds, unpacked, strict=True)]
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        routine = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        builder.call(routine, [builder.bitcast(pointer, cgutils.voidptr_t) for pointer in pointers])
        return builder.load(pointers[-1])

    return types.int32(name, arguments), generate
