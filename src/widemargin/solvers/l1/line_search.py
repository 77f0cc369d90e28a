"""The search along a step for the minimum of a convex function, from its slope alone."""

from collections.abc import Callable

NEARLY_FLAT = 0.1  # of the first slope: one this small is as good as the minimum's
NARROW = 0.1  # a bracket's relative width, at which the rest gains little
MOST_TRIALS = 40


def best_length(slope_at: Callable[[float], float], first_slope: float, noise: float) -> float:
    """A length from 0 to 1 that lowers the function, and the whole step if that does.

    A slope below `noise` may be rounding.
    """
    high, high_slope = 1.0, slope_at(1.0)
    if high_slope <= noise:
        return 1.0
    if not first_slope < 0:
        return 0.0
    low, low_slope = 0.0, first_slope
    t = 0.5
    for trial in range(MOST_TRIALS):
        slope = slope_at(t)
        if trial == 0 and slope + high_slope < 0:  # their mean bounds the whole step's change
            return 1.0
        if slope <= 0:
            low, low_slope = t, slope
        else:
            high, high_slope = t, slope
        if low_slope >= NEARLY_FLAT * first_slope or high - low <= NARROW * low:
            break
        share = low_slope / (low_slope - high_slope)  # the secant's, which may hug an end
        t = low + (high - low) * min(0.9, max(0.1, share))
    return low
