"""Sums of short rows, kept in vector registers.

The compiler vectorises a loop for long arrays, and leaves its last few dozen entries to scalar
code. In the small systems of resampling those are most of the entries. With a plain loop in its
place, a permutation test takes 1.1 to 1.4 times as long.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .arrays import Array
from .compiled import compiled

LANES = 8


def _splat(builder: Any, value: Any) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, LANES), None)
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    return builder.shuffle_vector(
        builder.insert_element(blank, value, zeros.type.element(0)), blank, zeros
    )


@intrinsic(prefer_literal=True)
def _add_strip(_: Any, vectors: Any, M: Any, rows: Any, factors: Any, span: Any, out: Any) -> Any:
    """`add_rows` on the columns span[0] to span[1], which fill at most so many vectors."""
    count, index = vectors.literal_value, ir.IntType(64)
    wide, stored = (ir.VectorType(kind, LANES) for kind in (ir.DoubleType(), ir.FloatType()))
    stored = wide if M.dtype == types.float64 else stored

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrix, listed, weights, target = (
            context.make_array(signature.args[k])(context, builder, values[k]) for k in (1, 2, 3, 5)
        )
        first, last = cgutils.unpack_tuple(builder, values[4])

        def address(base: Any, kind: Any, k: int) -> Any:
            return builder.bitcast(builder.gep(base, [starts[k]]), kind.as_pointer())

        # The last vector steps back to end at `last`. All sums are loaded before any is stored, so
        # the entries that two vectors share come out the same in both.
        starts = [builder.add(first, index(LANES * k)) for k in range(count - 1)]
        starts.append(builder.sub(last, index(LANES)))
        sums = [
            cgutils.alloca_once_value(builder, builder.load(address(target.data, wide, k), align=8))
            for k in range(count)
        ]
        width = builder.extract_value(matrix.shape, 1)
        with cgutils.for_range(builder, weights.nitems) as loop:
            number = builder.load(builder.gep(listed.data, [loop.index]))
            row = builder.gep(matrix.data, [builder.mul(number, width)])
            factor = _splat(builder, builder.load(builder.gep(weights.data, [loop.index])))
            for k, total in enumerate(sums):
                entries = builder.load(address(row, stored, k), align=4)
                entries = entries if stored is wide else builder.fpext(entries, wide)
                term = builder.fmul(factor, entries, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for k, total in enumerate(sums):
            builder.store(builder.load(total), address(target.data, wide, k), align=8)

    return types.void(vectors, M, rows, factors, span, out), generate


@compiled
def add_rows(M: Array, rows: Array, factors: Array, first: int, last: int, out: Array) -> None:
    """out[first:last] += factors @ M[rows[: len(factors)], first:last], for a row-major M."""
    while last - first > 5 * LANES:
        _add_strip(4, M, rows, factors, (first, first + 4 * LANES), out)
        first += 4 * LANES
    span, vectors = (first, last), (last - first + LANES - 1) // LANES
    if last - first < LANES:
        for j in range(first, last):
            total = out[j]
            for p in range(len(factors)):
                total += factors[p] * M[np.uintp(rows[p]), np.uintp(j)]
            out[j] = total
    elif vectors <= 2:
        _add_strip(2, M, rows, factors, span, out)
    elif vectors == 3:
        _add_strip(3, M, rows, factors, span, out)
    elif vectors == 4:
        _add_strip(4, M, rows, factors, span, out)
    else:
        _add_strip(5, M, rows, factors, span, out)
