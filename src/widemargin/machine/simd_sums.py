"""Sums of short rows, kept in vector registers.

The compiler vectorises a loop for long arrays, and leaves its last few dozen entries to scalar
code. In the small systems of resampling those are most of the entries. With a plain loop in its
place, a permutation test takes 1.1 to 1.4 times as long.
"""

from typing import Any

import numpy as np

from .arrays import Array
from .compiled import compiled, intrinsic

LANES = 8  # numbers in a vector


def _splat(builder: Any, value: Any) -> Any:
    """A vector with this value in every lane."""
    from llvmlite import ir

    blank = ir.Constant(ir.VectorType(value.type, LANES), None)
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    in_first_lane = builder.insert_element(blank, value, zeros.type.element(0))
    return builder.shuffle_vector(in_first_lane, blank, zeros)


@intrinsic
def _add_strip(vectors: Any, M: Any, rows: Any, factors: Any, span: Any, out: Any) -> Any:
    """`add_rows` on the columns span[0] to span[1], which fill at most so many vectors."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    index = ir.IntType(64)
    doubles = ir.VectorType(ir.DoubleType(), LANES)
    stored = doubles if M.dtype == types.float64 else ir.VectorType(ir.FloatType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def array(argument: int) -> Any:
            return context.make_array(signature.args[argument])(context, builder, values[argument])

        def entry(vector: Any, position: Any) -> Any:
            return builder.load(builder.gep(vector.data, [position]))

        def address(base: Any, start: Any, kind: Any) -> Any:
            return builder.bitcast(builder.gep(base, [start]), kind.as_pointer())

        matrix, row_numbers, weights, target = array(1), array(2), array(3), array(5)
        first, last = cgutils.unpack_tuple(builder, values[4])
        # The last vector steps back to end at `last`. All sums are loaded before any is stored, so
        # the entries that two vectors share come out the same in both.
        starts = [builder.add(first, index(LANES * k)) for k in range(vectors.literal_value - 1)]
        starts.append(builder.sub(last, index(LANES)))
        places = [address(target.data, start, doubles) for start in starts]
        sums = [cgutils.alloca_once_value(builder, builder.load(at, align=8)) for at in places]

        width = builder.extract_value(matrix.shape, 1)
        with cgutils.for_range(builder, weights.nitems) as loop:
            row = builder.gep(matrix.data, [builder.mul(entry(row_numbers, loop.index), width)])
            factor = _splat(builder, entry(weights, loop.index))
            for start, total in zip(starts, sums, strict=True):
                entries = builder.load(address(row, start, stored), align=4)
                if stored is not doubles:
                    entries = builder.fpext(entries, doubles)
                term = builder.fmul(factor, entries, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for place, total in zip(places, sums, strict=True):
            builder.store(builder.load(total), place, align=8)

    return types.void(vectors, M, rows, factors, span, out), generate


@compiled
def add_rows(M: Array, rows: Array, factors: Array, first: int, last: int, out: Array) -> None:
    """out[first:last] += factors @ M[rows[: len(factors)], first:last], for a row-major M."""
    while last - first > 5 * LANES:
        _add_strip(4, M, rows, factors, (first, first + 4 * LANES), out)
        first += 4 * LANES
    span = first, last
    vectors = (last - first + LANES - 1) // LANES  # `_add_strip` needs it as a constant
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


@intrinsic
def add_lanes(target: Any, at: Any, factor: Any, source: Any, start: Any) -> Any:
    """target[at : at + LANES] += factor * source[start : start + LANES], in float64."""
    from llvmlite import ir
    from numba import types

    doubles = ir.VectorType(ir.DoubleType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def address(argument: int) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, values[argument])
            first = builder.gep(array.data, [values[argument + 1]])
            return builder.bitcast(first, doubles.as_pointer())

        place = address(0)
        entries = builder.load(address(3), align=8)
        term = builder.fmul(_splat(builder, values[2]), entries, flags=["contract"])
        total = builder.fadd(builder.load(place, align=8), term, flags=["contract"])
        builder.store(total, place, align=8)

    return types.void(target, types.intp, types.float64, source, types.intp), generate
