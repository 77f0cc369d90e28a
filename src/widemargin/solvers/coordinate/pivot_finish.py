"""The finish for ill-conditioned sparse data: block pivots, each solved by `sparse_gram`.

A pivot solves the KKT equations of the free rows as if they had no bounds. Then it fixes those that
left the box, and frees all the violators. The pivots can cycle, and then their `schedule` ends.
"""

import numpy as np

from ...machine.arrays import Array
from ...problem.proof.gap import certify_on_the_way
from ..sparse_gram.equations import RowEquations
from ..sparse_gram.reuse import Preconditioners
from .partition import is_solved, mark_free, on_one_side
from .schedule import Schedule
from .sweeps import Descent


def _pivot(
    descent: Descent, is_free: Array, schedule: Schedule, preconditioners: Preconditioners
) -> bool:
    """Move the point, and update the mask. Returns whether the KKT conditions are met."""
    problem = descent.problem
    free = np.flatnonzero(is_free)
    rows, dual, beta = problem.design.rows(free), problem.dual.take(free), descent.beta[free]
    residuals = dual.target - (rows.dot(descent.w) + descent.b) - dual.ridge * beta
    low, high, rhs = on_one_side(dual, beta, residuals)
    ridge = dual.ridge + schedule.ridge(free)
    times_inverse = preconditioners.of(free, rows, ridge)
    equations = RowEquations(rows, ridge, problem.fit_intercept, descent.budget, times_inverse)
    total = problem.tally(descent.beta).total
    goal = schedule.goal(rhs)
    step, db, _ = equations.solve(rhs, -total, lambda _, __, left: abs(left).max() <= goal)
    descent.w += rows.tdot(step)
    descent.b += db

    # The violators are those of the unbounded step, since clipping moves every other score.
    unbounded = beta + step
    descent.beta[free] = np.clip(unbounded, low, high)
    overshoot = unbounded - descent.beta[free]
    was_free = is_free.copy()
    partition = mark_free(descent, is_free)
    is_free[free[overshoot != 0]] = False
    descent.w -= rows.tdot(overshoot)
    schedule.advance(int(np.count_nonzero(is_free != was_free)))
    return not overshoot.any() and is_solved(problem, descent.beta, partition)


def finish(descent: Descent, norms: Array) -> bool:
    """Whether the KKT conditions were met. If not, the descent is left no worse than it was."""
    problem, budget = descent.problem, descent.budget
    before = descent.point()
    schedule = Schedule(norms)
    preconditioners = Preconditioners(norms)
    is_free = np.zeros(len(norms), bool)
    mark_free(descent, is_free)
    while schedule.goes_on and is_free.any() and budget.allows():
        budget.begin("block pivots")
        solved = _pivot(descent, is_free, schedule, preconditioners)
        budget.spend(1)
        budget.report(problem, descent.point)
        if solved:
            return True
    gap_before = certify_on_the_way(problem, before).gap
    if not certify_on_the_way(problem, descent.point()).gap < gap_before:
        descent.w, descent.b, descent.beta, _ = before
    return False
