"""The search for the root of a piecewise linear derivative, along a Newton step."""

import math

from ..machine.compiled import inlined

Bracket = tuple[float, float, float, float]  # lengths on both sides of the root, and their slopes


@inlined
def narrowed(
    t: float, bracket: Bracket, attempt: int, slope: float, first: float, second: float
) -> tuple[float, Bracket, bool]:
    """(The next length, the bracket, done), from the derivatives at t and the slope at 0."""
    low, high, at_low, at_high = bracket
    if not abs(first) > -0.01 * slope:
        return t, bracket, True
    if first < 0:
        low, at_low = t, first
    else:
        high, at_high = t, first
    if high - low <= 1e-14 * low or high < 1e-30:
        return high, bracket, True
    t -= first / second
    if not low < t < high:
        if high == math.inf:
            t = 4 * low
        elif attempt % 2:
            t = math.sqrt(low * high) if low > 0 else high / 16
        else:
            t = low + (high - low) * at_low / (at_low - at_high)
    return t, (low, high, at_low, at_high), False
