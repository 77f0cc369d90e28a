"""An exponential that vectorises. A loop that calls the C library's goes an entry at a time."""

import math

import numpy as np

from ...machine.compiled import inlined

LN_2 = math.log(2)
LEAST_EXPONENT = -700.0  # below which the exponential is taken as 0
# Of Taylor's series, from the last. They give every digit within ln(2) / 2 of 0.
COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
# Float64's bias. Added to a whole number, this leaves the field of an exponent in the lowest bits.
TO_EXPONENT = 2.0**52 + 1023
MANTISSA_BITS = 52


@inlined
def exp_of_negative(x: float) -> float:
    """exp(x) for x <= 0."""
    doublings = np.rint(max(x, LEAST_EXPONENT) * (1 / LN_2))
    rest = x - doublings * LN_2
    odd = even = 0.0  # two short chains of products are quicker than one long one
    for place in range(0, len(COEFFICIENTS), 2):
        odd = odd * (rest * rest) + COEFFICIENTS[place]
        even = even * (rest * rest) + COEFFICIENTS[place + 1]
    bits = np.float64(doublings + TO_EXPONENT).view(np.int64) << MANTISSA_BITS
    power_of_two = np.int64(bits).view(np.float64)
    return 0.0 if x < LEAST_EXPONENT else float((even + rest * odd) * power_of_two)
