"""The usual finish after the sweeps: conjugate gradients on the free rows, inside their box.

It never goes uphill, and nothing in it costs more than a pass over the non-zeros.
"""

import math

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...problem.dual import KKT_TOLERANCE, BoxDual
from .free_rows import FreeRows
from .partition import Partition, is_solved, mark_free, on_one_side
from .sweeps import Descent

PATIENCE = 6  # pivots in a row that may fail to halve the violation
# Iterations of conjugate gradients in one finish. Between these, as many as a factorisation costs.
FEWEST_ITERATIONS = 300
MOST_ITERATIONS = 10_000
MOST_SPARSE_ITERATIONS = 600  # which cost as much as `pivot_finish`, the next thing to try
# A sparse system that takes more for a rough goal would pass MOST_SPARSE_ITERATIONS for the exact.
MOST_ROUGH_ITERATIONS = 150
# The working set is a copy of the free rows, and of the fixed ones that are so near the margin that
# a pivot may free them: within this multiple of the largest violation, and this distance at most.
NEAR_FACTOR = 3
NEAR_DISTANCE = 0.05
SMALL_VIOLATION = 0.03  # from here on few rows change sides
SETTLED_VIOLATION = 1e-4  # from here on the partition is taken as final, and is solved exactly
SETTLED_SHARE = 0.01  # of the free rows: if no more are new, the partition is nearly final
# The share of the violation that a pivot may leave, before the partition is nearly final and after.
ROUGH_FORCING_TERM = 0.1
FINE_FORCING_TERM = 1e-3


def _goal(partition: Partition) -> float:
    """The residual to solve to. A partition that is still changing needs only a rough one."""
    error = partition.violation
    if error < SETTLED_VIOLATION:
        forcing_term = 0.0
    elif error < SMALL_VIOLATION or partition.newly_free < SETTLED_SHARE * partition.free:
        forcing_term = FINE_FORCING_TERM
    else:
        forcing_term = ROUGH_FORCING_TERM
    return max(forcing_term * error, KKT_TOLERANCE / 2)


class ConjugateFinish:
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
        iterations_per_factorisation = min(design.shape) ** 3 // (design.stored + 1)
        most = MOST_ITERATIONS if design.is_dense else MOST_SPARSE_ITERATIONS
        self.iterations_left = min(most, FEWEST_ITERATIONS + iterations_per_factorisation)

    def _choose_working_set(self, partition: Partition) -> None:
        """Set `working_set`, and the design, the dual and the equations of those rows."""
        problem = self.descent.problem
        distances = abs(abs(partition.residuals) - problem.dual.epsilon)  # from the margin
        near = distances < min(NEAR_FACTOR * partition.violation, NEAR_DISTANCE)
        self.working_set = np.flatnonzero(self.free | near)
        self.design = problem.design.rows(self.working_set)
        self.dual = problem.dual.take(self.working_set)
        norms = self.norms[self.working_set]
        self.equations = FreeRows(self.design, self.dual.ridge, norms, problem.fit_intercept)

    def _iterate(self, is_rough: bool) -> None:
        """Until the goal is reached. If that takes too long, no iterations are left."""
        allowed = self.iterations_left
        if is_rough and not self.design.is_dense:
            allowed = min(allowed, MOST_ROUGH_ITERATIONS)
        taken, reached = 0, False
        while not reached and taken < allowed and self.descent.budget.allows():
            limit = min(self.equations.between_checks, allowed - taken)
            iterations, reached = self.equations.iterate(limit)
            taken += iterations
        if reached:
            self.iterations_left -= taken
        else:
            self.iterations_left = 0

    def _pivot(self, partition: Partition) -> None:
        descent = self.descent
        problem, budget = descent.problem, descent.budget
        goal = _goal(partition)
        total = problem.tally(descent.beta).total if problem.fit_intercept else 0.0
        beta = descent.beta[self.working_set]
        low, high, rhs = on_one_side(self.dual, beta, partition.residuals[self.working_set])
        down, up = low - beta, high - beta
        self.equations.pose(self.free[self.working_set], rhs, -total, down, up, goal)
        budget.begin("conjugate gradients")
        self._iterate(is_rough=goal > KKT_TOLERANCE)
        budget.spend(1)
        step, db = self.equations.answer()
        moved = np.clip(beta + step, low, high)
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
            partition = mark_free(descent, self.free)
            if is_solved(problem, descent.beta, partition):
                return True
            if partition.free == 0:
                break
            patience = PATIENCE if partition.violation < least_violation / 2 else patience - 1
            least_violation = min(least_violation, partition.violation)
            if np.count_nonzero(self.free[self.working_set]) < partition.free:
                self._choose_working_set(partition)
            self._pivot(partition)
            budget.report(problem, descent.point)
        return False
