"""A hint to the processor, for loops in a random order, whose next reads it cannot guess."""

from typing import Any

from .compiled import intrinsic


@intrinsic
def prefetch(array: Any, at: Any) -> Any:
    """Start to bring an entry of a contiguous array into cache. It need not exist."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        to_read, into_every_level, as_data = word(0), word(3), word(1)
        builder.call(function, [address, to_read, into_every_level, as_data])

    return types.void(array, types.intp), generate
