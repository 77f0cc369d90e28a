"""A scan of all the rows: how far each is from the KKT conditions, or how firmly it is held."""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import EPSILON, Array
from ...machine.compiled import compiled
from ...problem.dual import KKT_TOLERANCE, BoxDual, best_gain
from ...problem.problem import ROUNDED_TOTAL
from .point import Descent

SMALLEST_SCALE = 1e-3  # the tolerance shrinks with the scores, until it nears the rounding of b
ROUNDINGS = 4  # of a free row's term in its score: its beta can be placed no more finely
# A row is near unless it is held by more than this multiple of the largest violation, which is kept
# within these shares of the scale.
NEAR_FACTOR = 3
NEAR_DISTANCES = 0.003, 0.05


class Partition(NamedTuple):
    residuals: Array
    gains: Array  # each row's violation, or minus how firmly it is held at its breakpoint
    violation: float  # the largest
    scale: float  # of the scores less b. It is 1, but for a small C, which shrinks them all
    tolerance: float  # the violation that may remain
    total: float  # sum(beta), or 0 if that is free
    is_balanced: bool
    room: float  # in all the free rows

    @property
    def can_balance(self) -> bool:
        """Whether the free rows could take up the total."""
        return self.room > abs(self.total)

    @property
    def band(self) -> float:
        """How firmly a row may be held, and still be near the margin."""
        least, most = NEAR_DISTANCES
        return min(max(NEAR_FACTOR * self.violation, least * self.scale), most * self.scale)

    @property
    def is_solved(self) -> bool:
        return self.is_balanced and self.violation <= self.tolerance


@compiled
def _measure(
    dual: BoxDual, beta: Array, b: float, residuals: Array, gains: Array
) -> tuple[float, float, float, float, float]:
    """The residuals come as the products X w.

    Returns the largest violation, the products' range, the largest |beta|, and the largest and the
    sum of `Descent.room`.
    """
    least = most = residuals[0]
    worst = largest = largest_room = all_room = 0.0
    for i in range(len(beta)):
        least, most = min(least, residuals[i]), max(most, residuals[i])
        residuals[i] = dual.target[i] - (residuals[i] + b) - dual.ridge[i] * beta[i]
        gains[i] = best_gain(dual, i, residuals[i], beta[i])
        worst = max(worst, gains[i])
        largest = max(largest, abs(beta[i]))
        room = min(beta[i] - dual.low[i], dual.high[i] - beta[i], abs(beta[i]))
        largest_room = max(largest_room, room)
        all_room += room
    return worst, most - least, largest, largest_room, all_room


def scan(descent: Descent) -> Partition:
    problem, beta = descent.problem, descent.beta
    mass, total, _ = problem.tally(beta)
    residuals = problem.design.dot(descent.w) if mass else np.zeros(len(beta))
    gains = np.empty(len(beta))
    measures = _measure(problem.dual, beta, descent.b, residuals, gains)
    worst, spread, largest, largest_room, room = measures
    if not math.isfinite(mass + spread):  # NaN would pass for no violation
        worst = math.inf
    scale = min(1.0, max(spread, largest * descent.usual_norm))  # the terms count if they cancel
    rounding = ROUNDINGS * EPSILON * largest_room * descent.usual_norm
    tolerance = max(KKT_TOLERANCE * max(scale, SMALLEST_SCALE), rounding)
    total = total if problem.fit_intercept else 0.0
    is_balanced = abs(total) <= ROUNDED_TOTAL * mass
    return Partition(residuals, gains, worst, scale, tolerance, total, is_balanced, room)


def free_rows(descent: Descent, partition: Partition) -> Array:
    """The mask of the rows that are free, or should be."""
    return (descent.room() > 0) | (partition.gains > partition.tolerance)


def on_one_side(dual: BoxDual, beta: Array, residuals: Array) -> tuple[Array, Array, Array]:
    """(low, high, residuals), with each row held to one side of 0, where |beta| is linear."""
    if dual.epsilon == 0:
        return dual.low, dual.high, residuals
    above = np.where(beta == 0, residuals, beta) > 0
    low, high = np.where(above, 0, dual.low), np.where(above, dual.high, 0)
    return low, high, residuals - np.where(above, dual.epsilon, -dual.epsilon)
