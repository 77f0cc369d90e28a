"""Which rows are free, for the two ways to finish after the sweeps."""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.dual import KKT_TOLERANCE, BoxDual, violation
from ...problem.problem import ROUNDED_TOTAL, Problem
from .sweeps import Descent


class Partition(NamedTuple):
    violation: float  # the largest
    free: int  # how many rows are
    newly_free: int
    residuals: Array


@compiled
def _mark_free(
    dual: BoxDual, beta: Array, b: float, residuals: Array, free: Array
) -> tuple[float, int, int]:
    """The residuals come as the products X w. Returns the first fields of a `Partition`."""
    worst = 0.0
    count = 0
    new = 0
    for i in range(len(beta)):
        residuals[i] = dual.target[i] - (residuals[i] + b) - dual.ridge[i] * beta[i]
        error = violation(residuals[i], beta[i], dual.low[i], dual.high[i], dual.epsilon)
        at_kink = (beta[i] == 0) & (dual.epsilon > 0)
        inside = (dual.low[i] < beta[i]) & (beta[i] < dual.high[i]) & (not at_kink)
        is_free = inside | (error > KKT_TOLERANCE)
        worst = max(worst, error if is_free else 0.0)
        count += is_free
        new += is_free & (not free[i])
        free[i] = is_free
    return worst, count, new


def mark_free(descent: Descent, free: Array) -> Partition:
    """Update the mask of the rows that are free, or should be."""
    problem = descent.problem
    residuals = problem.design.dot(descent.w)
    worst, count, new = _mark_free(problem.dual, descent.beta, descent.b, residuals, free)
    return Partition(worst, count, new, residuals)


def on_one_side(dual: BoxDual, beta: Array, residuals: Array) -> tuple[Array, Array, Array]:
    """(low, high, residuals), with each row held to one side of 0, where |beta| is linear."""
    if dual.epsilon == 0:
        return dual.low, dual.high, residuals
    above = np.where(beta == 0, residuals, beta) > 0
    low, high = np.where(above, 0, dual.low), np.where(above, dual.high, 0)
    return low, high, residuals - np.where(above, dual.epsilon, -dual.epsilon)


def is_solved(problem: Problem, beta: Array, partition: Partition) -> bool:
    mass, total, _ = problem.tally(beta)
    is_balanced = not problem.fit_intercept or abs(total) <= ROUNDED_TOTAL * mass
    return partition.violation <= KKT_TOLERANCE and is_balanced
