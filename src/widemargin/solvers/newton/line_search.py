"""The search for the root of a piecewise linear derivative, along a Newton step.

It is Newton's method in the step's length t, safeguarded by a bracket around the root.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ...machine.arrays import Array
from ...machine.compiled import inlined

Rows = TypeVar("Rows")

FLAT_SHARE = 0.01  # of the first slope: a derivative this small is as good as the root
NARROW = 1e-14  # a bracket's relative width, at which it has no more digits
SHORTEST = 1e-30  # a step that is no step
MOST_TRIALS = 100


class _End(NamedTuple):
    """One end of the bracket."""

    t: float
    derivative: float


@inlined
def _inside(low: _End, high: _End, trial: int) -> float:
    """A length to try when Newton's has left the bracket."""
    if high.t == math.inf:
        return 4 * low.t
    if trial % 2 == 0:  # the secant, which is exact on one linear piece
        share = low.derivative / (low.derivative - high.derivative)
        return low.t + (high.t - low.t) * share
    return math.sqrt(low.t * high.t) if low.t > 0 else high.t / 16  # the root may be far smaller


@inlined
def best_length(
    derivatives: Callable[[Rows, Array, float], tuple[float, float]],
    rows: Rows,
    change: Array,
    sigma: float,
    slope: float,
    squared_step: float,
) -> float:
    """The t that minimises the Lagrangian along a step that moves the scores by `change`.

    `slope` is the derivative at 0, and `squared_step` is |dw|^2. The function gives, at t sigma,
    what the rows add to the first derivative, and per unit of sigma to the second.
    """
    low = _End(0.0, slope)
    high = _End(math.inf, 0.0)
    t = 1.0
    for trial in range(MOST_TRIALS):
        rows_first, rows_second = derivatives(rows, change, t * sigma)
        first = rows_first + (slope + t * squared_step)
        second = squared_step + sigma * rows_second
        if not abs(first) > -FLAT_SHARE * slope:
            break
        if first < 0:
            low = _End(t, first)
        else:
            high = _End(t, first)
        if high.t - low.t <= NARROW * low.t or high.t < SHORTEST:
            return high.t
        t -= first / second
        if not low.t < t < high.t:
            t = _inside(low, high, trial)
    return t
