"""Coordinate descent, then an exact finish: the route for large sparse data.

The `sweeps` find the support set quickly and then crawl. So the KKT equations on the free rows go
to conjugate gradients (`free_rows`), with a block pivot whenever another row turns out to violate
the KKT conditions. Nothing costs more than a pass over the non-zeros.
"""

import math
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.dual import BoxDual, violation
from ...problem.problem import ROUNDED_TOTAL, Problem
from ...problem.proof.gap import certify_on_the_way
from ...problem.solution import Candidate
from ..budget import Budget
from .free_rows import FreeRows
from .sweeps import Descent

KKT_TOLERANCE = 2e-11  # the violation, in units of the margin, at which the finish is done
# The first sweeps hand over to the finish at this violation, or after so many. Each later attempt
# asks for a tenth of the one, in four times the other.
HANDOVER = 0.03
SWEEPS = 40
ATTEMPTS = 3
HOPELESS_GAP = 0.5  # after an attempt: the sweeps are far too slow, or the classes inseparable
PATIENCE = 6  # pivots in a row that may fail to halve the violation
# Iterations of conjugate gradients in one finish. Between these, as many as a factorisation costs.
FEWEST_ITERATIONS = 300
MOST_ITERATIONS = 10_000
# The working set is a copy of the free rows, and of the fixed ones that are so near the margin that
# a pivot may free them: within this multiple of the largest violation, and this distance at most.
NEAR_FACTOR = 3
NEAR_DISTANCE = 0.05
SETTLED_VIOLATION = 1e-4  # from here on the partition is taken as final, and is solved exactly
SETTLED_SHARE = 0.01  # of the free rows: if no more are new, the partition is nearly final


class _Partition(NamedTuple):
    violation: float  # the largest
    free: int  # how many rows are
    newly_free: int


@compiled
def _partition(
    dual: BoxDual, beta: Array, b: float, residuals: Array, free: Array
) -> tuple[float, int, int]:
    """Turn the products X w into residuals, and mark the rows that are free or should be.

    Returns the fields of a `_Partition`.
    """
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


def _goal(partition: _Partition) -> float:
    """The residual to solve to. A partition that is still changing needs only a rough one."""
    error = partition.violation
    if error < SETTLED_VIOLATION:
        forcing_term = 0.0
    elif error < HANDOVER or partition.newly_free < SETTLED_SHARE * partition.free:
        forcing_term = 1e-3
    else:
        forcing_term = 0.1
    return max(forcing_term * error, KKT_TOLERANCE / 2)


def _on_one_side(dual: BoxDual, beta: Array, residuals: Array) -> tuple[Array, Array, Array]:
    """(low, high, residuals), with each row held to one side of 0, where |beta| is linear."""
    if dual.epsilon == 0:
        return dual.low, dual.high, residuals
    above = np.where(beta == 0, residuals, beta) > 0
    low, high = np.where(above, 0, dual.low), np.where(above, dual.high, 0)
    return low, high, residuals - np.where(above, dual.epsilon, -dual.epsilon)


class _Finish:
    """Solve on the free rows, free any that then violate the KKT conditions, and repeat."""

    # Of the working set
    design: Design
    dual: BoxDual
    equations: FreeRows

    def __init__(self, descent: Descent, norms: Array) -> None:
        design = descent.problem.design
        self.descent = descent
        self.norms = norms
        self.free = np.zeros(len(norms), bool)
        self.working_set = np.empty(0, np.intp)
        factorisation = min(design.shape) ** 3 // (design.stored + 1)
        self.iterations_left = min(MOST_ITERATIONS, FEWEST_ITERATIONS + factorisation)

    def _choose_working_set(self, residuals: Array, largest_violation: float) -> None:
        """Set `working_set`, and the design, the dual and the equations of those rows."""
        problem = self.descent.problem
        distances = abs(abs(residuals) - problem.dual.epsilon)  # from the margin, or a tube's edge
        near = distances < min(NEAR_FACTOR * largest_violation, NEAR_DISTANCE)
        self.working_set = np.flatnonzero(self.free | near)
        self.design = problem.design.rows(self.working_set)
        self.dual = problem.dual.take(self.working_set)
        norms = self.norms[self.working_set]
        self.equations = FreeRows(self.design, self.dual.ridge, norms, problem.fit_intercept)

    def _pivot(self, residuals: Array, total: float, goal: float) -> None:
        descent, budget = self.descent, self.descent.budget
        beta = descent.beta[self.working_set]
        low, high, rhs = _on_one_side(self.dual, beta, residuals[self.working_set])
        down, up = low - beta, high - beta
        self.equations.pose(self.free[self.working_set], rhs, -total, down, up, goal)
        budget.begin("conjugate gradients")
        reached = False
        while not reached and self.iterations_left > 0 and budget.allows():
            limit = min(self.equations.between_checks, self.iterations_left)
            iterations, reached = self.equations.iterate(limit)
            self.iterations_left -= iterations
        budget.spend(1)
        step, db = self.equations.answer()
        moved = np.minimum(np.maximum(beta + step, low), high)
        moved = np.where(step == up, high, np.where(step == down, low, moved))  # exactly there
        descent.w += self.design.tdot(moved - beta)
        descent.beta[self.working_set] = moved
        descent.b += db

    def run(self) -> bool:
        """Whether the KKT conditions were met before it stalled."""
        descent = self.descent
        problem, budget = descent.problem, descent.budget
        least_violation = math.inf
        patience = PATIENCE
        while patience > 0 and self.iterations_left > 0 and budget.allows():
            residuals = problem.design.dot(descent.w)
            found = _partition(problem.dual, descent.beta, descent.b, residuals, self.free)
            partition = _Partition(*found)
            mass, total, _ = problem.tally(descent.beta)
            if not problem.fit_intercept:
                total = 0.0
            if partition.violation <= KKT_TOLERANCE and abs(total) <= ROUNDED_TOTAL * mass:
                return True
            if partition.free == 0:
                break
            patience = PATIENCE if partition.violation < least_violation / 2 else patience - 1
            least_violation = min(least_violation, partition.violation)
            if np.count_nonzero(self.free[self.working_set]) < partition.free:
                self._choose_working_set(residuals, partition.violation)
            self._pivot(residuals, total, _goal(partition))
            budget.report(problem, descent.point)
        return False


def solve(problem: Problem, start: Candidate | None, budget: Budget, norms: Array) -> Candidate:
    """`norms` holds the rows' squared lengths."""
    descent = Descent(problem, start, budget)
    budget.begin("coordinate descent")
    for attempt in range(ATTEMPTS):
        descent.sweep(norms, goal=HANDOVER / 10**attempt, most=SWEEPS * 4**attempt)
        if budget.may_end_at(problem, descent.point()) or _Finish(descent, norms).run():
            return descent.point()._replace(finished=True)
        if certify_on_the_way(problem, descent.point()).gap > HOPELESS_GAP:
            break
    return descent.point()
