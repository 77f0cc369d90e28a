"""The finish for ill-conditioned sparse data: block pivots, each solved by `sparse_gram`.

A pivot solves the KKT equations of the free rows as if they had no bounds. Then it fixes those that
left the box, and frees all the violators. The pivots can cycle, and then their `schedule` ends.
"""

import numpy as np

from ...problem.proof.gap import certify_on_the_way
from ..sparse_gram.equations import MOST_ITERATIONS, RowEquations
from ..sparse_gram.reuse import Preconditioners
from .partition import free_rows, on_one_side, scan
from .point import Descent
from .schedule import Schedule

# Where sweeps could go on instead, the pivots stop at the first sign that they will not settle: a
# solve that takes longer than this, or many moves that are not fewer than this share of the last.
HASTY_ITERATIONS = 120
FEW_MOVES = 20
SETTLING_SHARE = 0.8


class _Pivots:
    def __init__(self, descent: Descent, most_iterations: int) -> None:
        self.descent = descent
        self.most_iterations = most_iterations
        self.schedule = Schedule(descent.norms)
        self.preconditioners = Preconditioners(descent.norms)
        partition = scan(descent)
        self.tolerance = partition.tolerance
        self.is_free = free_rows(descent, partition)
        self.moved = len(self.is_free)  # rows, by the last pivot
        self.is_settling = True

    def pivot(self) -> bool:
        """Move the point, and update the mask. Returns whether the KKT conditions are met."""
        descent, schedule = self.descent, self.schedule
        problem = descent.problem
        free = np.flatnonzero(self.is_free)
        rows, dual, beta = problem.design.rows(free), problem.dual.take(free), descent.beta[free]
        residuals = dual.target - (rows.dot(descent.w) + descent.b) - dual.ridge * beta
        low, high, rhs = on_one_side(dual, beta, residuals)
        ridge = dual.ridge + schedule.ridge(free)
        times_inverse = self.preconditioners.of(free, rows, ridge)
        equations = RowEquations(rows, ridge, problem.fit_intercept, descent.budget, times_inverse)
        total = problem.tally(descent.beta).total
        goal = schedule.goal(rhs, self.tolerance)
        step, db, reached_goal = equations.solve(
            rhs, -total, lambda _, __, left: abs(left).max() <= goal, self.most_iterations
        )
        descent.w += rows.tdot(step)
        descent.b += db

        # The violators are those of the unbounded step, since clipping moves every other score.
        unbounded = beta + step
        descent.beta[free] = np.clip(unbounded, low, high)
        overshoot = unbounded - descent.beta[free]
        partition = scan(descent)
        is_free = free_rows(descent, partition)
        is_free[free[overshoot != 0]] = False
        descent.w -= rows.tdot(overshoot)

        moved = int(np.count_nonzero(is_free != self.is_free))
        self.is_settling = reached_goal and moved <= max(FEW_MOVES, SETTLING_SHARE * self.moved)
        self.is_free, self.moved, self.tolerance = is_free, moved, partition.tolerance
        schedule.advance(moved)
        return not overshoot.any() and partition.is_solved


def finish(descent: Descent, is_patient: bool) -> bool:
    """Whether the KKT conditions were met. If not, the descent is left no worse than it was."""
    problem, budget = descent.problem, descent.budget
    before = descent.point()
    pivots = _Pivots(descent, MOST_ITERATIONS if is_patient else HASTY_ITERATIONS)
    while pivots.schedule.goes_on and pivots.is_free.any() and budget.allows():
        budget.begin("block pivots")
        solved = pivots.pivot()
        budget.spend(1)
        budget.report(problem, descent.point)
        if solved:
            return True
        if not (is_patient or pivots.is_settling):
            break
    gap_before = certify_on_the_way(problem, before).gap
    if not (is_patient and certify_on_the_way(problem, descent.point()).gap < gap_before):
        descent.move_to(before)
    return False
