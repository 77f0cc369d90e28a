"""The one box-constrained dual, which is all that most solvers know of a loss.

    minimise |X' beta|^2 / 2 + sum(ridge beta^2) / 2 + epsilon |beta|_1 - target . beta
    over low <= beta <= high, with a total of sum(beta) = 0 if there is an intercept.

The hinge has the target y, and the box from 0 to y C. Its square has the ridge 1 / 2C, and no
outer bound. Regression in a tube has a box on both sides of 0, and the tube's half-width epsilon.

A row's residual is target - f - ridge beta: how hard the objective draws its beta upwards. Its
breakpoints are low, high and, under an epsilon, 0. A row strictly between breakpoints is free.
"""

import math
from typing import NamedTuple

from ..machine.arrays import Array
from ..machine.compiled import compiled, inlined

SUMMED_AT_ONCE = 1024  # rows in a partial sum, so that rounding does not grow with n
# A beta this close to a breakpoint, relative to its size, is there but for a solver's error.
AT_BREAKPOINT = 1e-10
KKT_TOLERANCE = 2e-11  # a violation, in units of the margin, that pivots leave alone
ROUNDING_BETA = 1e-13  # a beta this small, beside the usual one, is the rounding of a 0


class BoxDual(NamedTuple):
    """The arrays have an entry for each row; for many problems, a row of them for each."""

    target: Array
    low: Array
    high: Array
    ridge: Array
    epsilon: float
    zero_total: bool  # whether sum(beta) must be 0

    def take(self, index: Array | slice | int) -> "BoxDual":
        """Some of the rows of one problem, or some of many problems."""
        arrays = self.target[index], self.low[index], self.high[index], self.ridge[index]
        return BoxDual(*arrays, self.epsilon, self.zero_total)


@inlined
def one_of(duals: BoxDual, number: int) -> BoxDual:
    """`take` for compiled code."""
    target, low, high, ridge, epsilon, zero_total = duals
    return BoxDual(target[number], low[number], high[number], ridge[number], epsilon, zero_total)


@inlined
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inlined
def shrink(value: float, threshold: float) -> float:
    """Soft thresholding: move the value towards 0 by the threshold."""
    return value - clip(value, -threshold, threshold)


@inlined
def upward_gain(residual: float, beta: float, epsilon: float) -> float:
    """How fast the objective falls as beta rises."""
    return residual - (epsilon if beta >= 0 else -epsilon)


@inlined
def downward_gain(residual: float, beta: float, epsilon: float) -> float:
    """How fast the objective falls as beta falls."""
    return -residual - (epsilon if beta <= 0 else -epsilon)


@inlined
def violation(residual: float, beta: float, low: float, high: float, epsilon: float) -> float:
    """One row's violation of the KKT conditions, in the units of the scores. At most 0 if none."""
    up = upward_gain(residual, beta, epsilon) if beta < high else 0.0
    down = downward_gain(residual, beta, epsilon) if beta > low else 0.0
    return max(up, down)


@inlined
def best_gain(dual: BoxDual, i: int, residual: float, beta: float) -> float:
    """Row i's violation; or if it has none, minus how firmly it is held at its breakpoint."""
    up = upward_gain(residual, beta, dual.epsilon) if beta < dual.high[i] else -math.inf
    down = downward_gain(residual, beta, dual.epsilon) if beta > dual.low[i] else -math.inf
    return max(up, down)


@inlined
def is_clearly_free(size: float, usual_size: float, bound: float) -> bool:
    """Whether a beta of this size is further from 0 and from its bound than a solver's error."""
    return (size > AT_BREAKPOINT * usual_size) & (size < (1 - AT_BREAKPOINT) * bound)


@inlined
def one_side(dual: BoxDual, i: int, above: bool) -> tuple[float, float, float]:
    """Row i's (target, low, high) on one side of 0, where epsilon |beta| only moves the target."""
    if above:
        return dual.target[i] - dual.epsilon, 0.0, dual.high[i]
    return dual.target[i] + dual.epsilon, dual.low[i], 0.0


class Tally(NamedTuple):
    mass: float  # sum(|beta|)
    total: float  # sum(beta)
    outside: int  # rows whose beta is not within its bounds


@compiled
def tally(beta: Array, low: Array, high: Array) -> tuple[float, float, int]:
    """The fields of a `Tally`."""
    mass = 0.0
    total = 0.0
    outside = 0
    for start in range(0, len(beta), SUMMED_AT_ONCE):
        part, lows, highs = beta[start : start + SUMMED_AT_ONCE], low[start:], high[start:]
        part_mass = 0.0
        part_total = 0.0
        for i in range(len(part)):
            part_mass += abs(part[i])
            part_total += part[i]
            outside += not ((part[i] >= lows[i]) & (part[i] <= highs[i]))
        mass += part_mass
        total += part_total
    return mass, total, outside


@compiled
def middle_intercept(
    residuals: Array, beta: Array, low: Array, high: Array, epsilon: float
) -> float:
    """With no row free, the midpoint of the b that they allow. The residuals are those of b = 0."""
    least = -math.inf
    most = math.inf
    for i in range(len(beta)):
        if beta[i] < high[i]:
            least = max(least, upward_gain(residuals[i], beta[i], epsilon))
        if beta[i] > low[i]:
            most = min(most, -downward_gain(residuals[i], beta[i], epsilon))
    return (least + most) / 2
