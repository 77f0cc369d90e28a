"""A row's products with one vector, or with a multiple of LANES at once in vector registers.

The vectors are interleaved: column j's weights lie together, so a non-zero meets eight in each line
of cache. On sparse rows eight vectors then cost about as much as two.
"""

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import compiled, inlined
from ..machine.simd_sums import LANES, add_lanes
from .rows import Rows, axpy, column, dot, entry, line


@inlined
def dot_each(rows: Rows, i: int, W: Array, out: Array) -> None:
    """Row i times each vector."""
    if len(out) == 1:
        out[0] = dot(rows, i, W)
        return
    for lane in range(len(out)):
        out[lane] = 0.0
    values, columns = line(rows, i)
    for p in range(len(values)):
        j = column(columns, p)
        value = entry(rows, values[p], j)
        for first in range(0, len(out), LANES):
            add_lanes(out, first, value, W, len(out) * np.intp(j) + first)


@inlined
def axpy_each(rows: Rows, i: int, factors: Array, W: Array) -> None:
    """Add row i to each vector, times its own factor."""
    if len(factors) == 1:
        axpy(rows, i, factors[0], W)
        return
    values, columns = line(rows, i)
    for p in range(len(values)):
        j = column(columns, p)
        value = entry(rows, values[p], j)
        for first in range(0, len(factors), LANES):
            add_lanes(W, len(factors) * np.intp(j) + first, value, factors, first)


@compiled
def products(rows: Rows, n: int, W: Array, sums: Array, out: Array) -> None:
    """Fill out with the first vectors' products. `sums` is scratch, with an entry for each lane."""
    for i in range(n):
        dot_each(rows, i, W, sums)
        for lane in range(len(out)):
            out[lane, i] = sums[lane]
