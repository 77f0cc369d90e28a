"""The line search of every Newton method here.

Along a step of length t, the objective is a quadratic in t plus the rows' loss, which is convex.
The search finds the root of its derivative by Newton's method in t, within a bracket around the
root. Each trial costs one pass over the rows' scores, and none over X.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ...machine.arrays import Array
from ...machine.compiled import inlined

Loss = TypeVar("Loss")

FLAT_SHARE = 0.01  # of the first slope: a derivative this small is as good as the root
NARROW = 1e-14  # a bracket's relative width, at which it has no more digits
SHORTEST = 1e-30  # a step that is no step
MOST_TRIALS = 100
# After so many, every fourth trial bisects. Newton's method could leap from end to end for ever.
UNGUARDED_TRIALS = 8


class _End(NamedTuple):
    """One end of the bracket."""

    t: float
    derivative: float


@inlined
def _inside(low: _End, high: _End, trial: int) -> float:
    """A length to try when Newton's is of no use."""
    if high.t == math.inf:
        return 4 * low.t
    if trial % 2 == 0:  # the secant, which is exact on one linear piece
        share = low.derivative / (low.derivative - high.derivative)
        return low.t + (high.t - low.t) * share
    return math.sqrt(low.t * high.t) if low.t > 0 else high.t / 16  # the root may be far smaller


@inlined
def best_length(
    derivatives: Callable[[Loss, Array, float], tuple[float, float]],
    loss: Loss,
    df: Array,
    slope: float,
    bend: float,
    t: float,
) -> float:
    """The length that minimises the objective along a step that moves the scores by df.

    `slope` is the objective's derivative at 0, `bend` is the quadratic's second derivative, and `t`
    is the first trial. `derivatives(loss, df, t)` returns how much the loss's first derivative has
    risen since 0, and its second derivative. Its last call is at the length that is returned.
    """
    low = _End(0.0, slope)
    high = _End(math.inf, 0.0)
    is_narrow = False
    for trial in range(MOST_TRIALS):
        rise, loss_bend = derivatives(loss, df, t)
        derivative = rise + (slope + t * bend)
        if not abs(derivative) > -FLAT_SHARE * slope:
            return t
        if derivative < 0:
            low = _End(t, derivative)
        else:
            high = _End(t, derivative)
        is_narrow = high.t - low.t <= NARROW * low.t or high.t < SHORTEST
        if is_narrow:
            break
        t -= derivative / (bend + loss_bend)
        must_bisect = trial >= UNGUARDED_TRIALS and trial % 4 == 3
        if must_bisect or not low.t < t < high.t:
            t = _inside(low, high, trial)
    t = high.t if is_narrow else low.t
    derivatives(loss, df, t)
    return t
