"""The finish for ill-conditioned sparse data: block pivots, each solved by `sparse_gram`.

A pivot solves the KKT equations of the free rows as if they had no bounds. Then it fixes those that
left the box, and frees all the violators. Two nearly equal rows with opposite labels would leap far
outside, and mislead the others. So each step also pays a proximal term, which fades as the
partition settles. The pivots can cycle, and then they give up.
"""

import math

import numpy as np

from ...machine.arrays import Array
from ...problem.proof.gap import certify_on_the_way
from ..sparse_gram.equations import RowEquations
from .free_rows import LEAST_RIDGE
from .partition import KKT_TOLERANCE, Partition, is_solved, mark_free, on_one_side
from .sweeps import Descent

MOST_PIVOTS = 60
PATIENCE = 12  # pivots in a row that may fail to move fewer rows than any before
JITTER = 1e-10  # times a row's squared length: the least proximal term, for dependent rows
FIRST_PROXIMAL = 0.01  # times the median row's squared length
FADING = 2  # of the proximal term, at each pivot
FADING_WHEN_SETTLED = 100
SETTLED_MOVES = 10  # rows that change sides in a pivot
# The residual to solve to: this share of the first, and less as the share of moved rows falls.
ROUGH_ACCURACY = 0.03
GOAL_PER_MOVED_SHARE = 0.3
FINE_ACCURACY = 1e-5  # once no row moves


def _goal(rhs: Array, moved: int) -> float:
    largest = float(abs(rhs).max())
    goal = FINE_ACCURACY * largest
    if moved:
        goal = min(ROUGH_ACCURACY * largest, GOAL_PER_MOVED_SHARE * moved / len(rhs))
    return max(goal, KKT_TOLERANCE / 4)


class _Pivots:
    def __init__(self, descent: Descent, norms: Array) -> None:
        self.descent = descent
        self.problem = descent.problem
        self.jitter = JITTER * norms + LEAST_RIDGE
        self.proximal = FIRST_PROXIMAL * float(np.median(norms) or norms.mean() or 1)
        self.free = np.zeros(len(norms), bool)
        self.moved = self._mark_free(self.problem.design.dot(descent.w)).free
        self.solved = False

    def _mark_free(self, products: Array) -> Partition:
        descent = self.descent
        found = mark_free(self.problem.dual, descent.beta, descent.b, products, self.free)
        return Partition(*found)

    def pivot(self) -> None:
        descent, problem = self.descent, self.problem
        free = np.flatnonzero(self.free)
        rows, dual, beta = problem.design.rows(free), problem.dual.take(free), descent.beta[free]
        residuals = dual.target - (rows.dot(descent.w) + descent.b) - dual.ridge * beta
        low, high, rhs = on_one_side(dual, beta, residuals)
        ridge = dual.ridge + self.jitter[free] + self.proximal
        equations = RowEquations(rows, ridge, problem.fit_intercept, descent.budget)
        total = problem.tally(descent.beta).total
        goal = _goal(rhs, self.moved)
        step, db, _ = equations.solve(rhs, -total, lambda _, __, left: abs(left).max() <= goal)
        descent.w += rows.tdot(step)
        descent.b += db

        # The violators are those of the unbounded step, since clipping upsets the heavy columns.
        unbounded = beta + step
        descent.beta[free] = np.clip(unbounded, low, high)
        overshoot = unbounded - descent.beta[free]
        was_free = self.free.copy()
        partition = self._mark_free(problem.design.dot(descent.w))
        self.free[free[overshoot != 0]] = False
        descent.w -= rows.tdot(overshoot)

        self.moved = int(np.count_nonzero(self.free != was_free))
        self.solved = not overshoot.any() and is_solved(problem, descent.beta, partition)
        self.proximal /= FADING if self.moved > SETTLED_MOVES else FADING_WHEN_SETTLED

    def run(self) -> None:
        budget = self.descent.budget
        fewest_moved = math.inf
        patience = PATIENCE
        for _ in range(MOST_PIVOTS):
            if self.solved or patience == 0 or not (self.free.any() and budget.allows()):
                return
            budget.begin("block pivots")
            self.pivot()
            budget.spend(1)
            budget.report(self.problem, self.descent.point)
            patience = PATIENCE if self.moved < fewest_moved else patience - 1
            fewest_moved = min(fewest_moved, self.moved)


def finish(descent: Descent, norms: Array) -> bool:
    """Whether the KKT conditions were met. If not, the descent is left no worse than it was."""
    before = descent.point()
    pivots = _Pivots(descent, norms)
    pivots.run()
    if not pivots.solved:
        old, new = (certify_on_the_way(descent.problem, at) for at in (before, descent.point()))
        if not new.gap < old.gap:
            descent.w, descent.b, descent.beta, _ = before
    return pivots.solved
