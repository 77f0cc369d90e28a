"""Arithmetic on one problem, or on a multiple of LANES at once in the processor's vector registers.

The weights are interleaved: column j's lie together, so a non-zero meets eight in each line of
cache. Eight problems then cost about as much as two, and forty as much as five.
"""

import math

import numpy as np

from ...design.rows import Rows, axpy, column, dot, entry, line
from ...machine.arrays import Array
from ...machine.compiled import inlined
from ...machine.simd_sums import LANES, add_lanes

LN_2 = math.log(2)
LEAST_EXPONENT = -700.0  # below which the exponential is taken as 0
# Of Taylor's series, from the last. They give every digit within ln(2) / 2 of 0.
COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
# Float64's bias. Added to a whole number, this leaves the field of an exponent in the lowest bits.
TO_EXPONENT = 2.0**52 + 1023
MANTISSA_BITS = 52


@inlined
def dot_each(rows: Rows, i: int, W: Array, out: Array) -> None:
    """Row i times each problem's weights."""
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
    """Add row i to each problem's weights, times that problem's factor."""
    if len(factors) == 1:
        axpy(rows, i, factors[0], W)
        return
    values, columns = line(rows, i)
    for p in range(len(values)):
        j = column(columns, p)
        value = entry(rows, values[p], j)
        for first in range(0, len(factors), LANES):
            add_lanes(W, len(factors) * np.intp(j) + first, value, factors, first)


@inlined
def exp_of_negative(x: float) -> float:
    """exp(x) for x <= 0. A loop that calls the C library's could not be vectorised."""
    doublings = np.rint(max(x, LEAST_EXPONENT) * (1 / LN_2))
    rest = x - doublings * LN_2
    odd = even = 0.0  # two short chains of products are quicker than one long one
    for place in range(0, len(COEFFICIENTS), 2):
        odd = odd * (rest * rest) + COEFFICIENTS[place]
        even = even * (rest * rest) + COEFFICIENTS[place + 1]
    bits = np.float64(doublings + TO_EXPONENT).view(np.int64) << MANTISSA_BITS
    power_of_two = np.int64(bits).view(np.float64)
    return 0.0 if x < LEAST_EXPONENT else float((even + rest * odd) * power_of_two)
