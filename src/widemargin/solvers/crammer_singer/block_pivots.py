"""The exact finish after the sweeps: `coordinate.pivot_finish`, for Crammer and Singer's problem.

A pivot solves the KKT equations of the free multipliers as if they had no bounds. Then it fixes
those that left their bounds, and frees the classes that lead. A finish takes about ten pivots.
"""

import math

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.crammer_singer import CrammerSingerProblem
from ...problem.dual import KKT_TOLERANCE
from ...problem.problem import ROUNDED_TOTAL
from ...problem.solution import Candidate
from ..budget import Budget
from ..cholesky import MOST_FACTORED
from ..coordinate.schedule import Schedule
from . import factored
from .curved_rows import CurvedRows
from .entries import Entries, EntryEquations
from .simplex import project_on_face

# A face with more unknowns than the model has weights is singular. From so many times as many, a
# pivot throws nearly all of them out of their bounds, and the next frees as many others.
MOST_UNKNOWNS_PER_WEIGHT = 2


@compiled
def _repartition(
    codes: Array, costs: Array, leads: Array, free: Array, beta: Array, scratch: Array
) -> tuple[int, float]:
    """Fix the multipliers that are beyond their bounds, and free the classes that lead.

    Returns how many changed sides, and the largest violation. The matrices are (n, k).
    """
    n, k = beta.shape
    moved = 0
    worst = 0.0
    for i in range(n):
        best_free = -math.inf
        least_free = math.inf
        for c in range(k):
            if free[i, c]:
                best_free = max(best_free, leads[i, c])
                least_free = min(least_free, leads[i, c])
        worst = max(worst, best_free - least_free)
        left_bounds = False
        for c in range(k):
            bound = costs[i] if c == codes[i] else 0.0
            if free[i, c] and beta[i, c] > bound:
                free[i, c] = False
                left_bounds = True
                moved += 1
            elif not free[i, c] and leads[i, c] > best_free + KKT_TOLERANCE:
                free[i, c] = True
                moved += 1
        if left_bounds:  # the row's free classes take up what the fixed ones give back
            for c in range(k):
                scratch[c] = beta[i, c]
            project_on_face(scratch, codes[i], costs[i], free[i], beta[i])
    return moved, worst


class _Pivots:
    def __init__(self, problem: CrammerSingerProblem, start: Candidate, norms: Array) -> None:
        self.problem = problem
        self.norms = norms
        self.iterations_pay = True  # until they prove slower than a factorisation
        self.is_rival = problem.y < 0
        self.W, self.b = start.w.copy(), start.b.copy()
        self.beta = start.beta.T.copy()
        self.free = np.ascontiguousarray((start.beta < np.where(self.is_rival, 0, problem.costs)).T)

    def point(self) -> Candidate:
        return Candidate(self.W.copy(), self.b.copy(), self.beta.T.copy())

    def _leads(self) -> Array:
        """(k, n)."""
        leads = self.problem.design.dot(self.W)
        leads += self.b[:, None]
        leads += self.is_rival
        return leads

    def _totals(self) -> Array:
        return np.ascontiguousarray(self.beta.T).sum(axis=1)  # along a row, NumPy sums pairwise

    def _factored_step(self, entries: Entries, rhs: Array, ridge: Array) -> tuple[Array, Array]:
        """Where conjugate gradients crawl, this takes under half the time of Newton's rounds."""
        curved = CurvedRows.of(self.problem, self.free, 1 / ridge)
        m, k = curved.free.shape
        index = entries.classes, np.searchsorted(curved.places, entries.rows)
        rhs_by_class = np.zeros((k, m))
        rhs_by_class[index] = rhs
        totals = self._totals()
        g_b = totals - curved.group_means @ totals  # no step can change a whole group's total
        U, _, minus_db = factored.solve_multipliers(
            curved,
            curved.design.gram(),
            heavy_columns=np.empty((0, m)),
            rhs=rhs_by_class,
            G_heavy=np.empty((k, 0)),
            g_b=g_b,
        )
        return U[index], -minus_db

    def _step(
        self, entries: Entries, rhs: Array, schedule: Schedule, budget: Budget
    ) -> tuple[Array, Array] | None:
        design, fit_intercept = self.problem.design, self.problem.fit_intercept
        ridge, totals = schedule.ridge(entries.rows), -self._totals()
        if self.iterations_pay:
            goal = schedule.goal(rhs)
            equations = EntryEquations(
                design, entries, self.norms[entries.rows], ridge, fit_intercept
            )
            limit = equations.limit(entries.unknowns)
            step, db, self.iterations_pay = equations.solve(
                rhs, totals, lambda _, left: abs(left).max() <= goal, limit, budget
            )
            if self.iterations_pay:
                return step, db
        if entries.unknowns > MOST_FACTORED or not (np.isfinite(rhs).all() and budget.allows()):
            return None
        return self._factored_step(entries, rhs, schedule.ridge(np.arange(len(self.norms))))

    def solve_on_face(self, schedule: Schedule, budget: Budget) -> bool:
        """False if that proves too costly, or is hopeless."""
        problem = self.problem
        entries = Entries.of(self.free)
        rows, classes = entries.rows, entries.classes
        if len(rows) == 0:
            return True
        if entries.unknowns > MOST_UNKNOWNS_PER_WEIGHT * (self.W.size + self.b.size):
            return False
        rhs = -entries.centred(self._leads()[classes, rows])
        found = self._step(entries, rhs, schedule, budget)
        if found is None:
            return False
        step, db = found
        change = np.zeros(problem.y.shape)
        change[classes, rows] = step
        self.beta[rows, classes] += step
        self.W += problem.design.tdot(change)
        self.b += db
        return True

    def repartition(self) -> tuple[int, float]:
        problem = self.problem
        leads = np.ascontiguousarray(self._leads().T)
        before = self.beta.copy()
        scratch = np.empty(len(self.b))
        found = _repartition(problem.codes, problem.costs, leads, self.free, self.beta, scratch)
        self.W += problem.design.tdot(np.ascontiguousarray((self.beta - before).T))
        return found

    def is_balanced(self) -> bool:
        if not self.problem.fit_intercept:
            return True
        return bool(abs(self._totals()).max() <= ROUNDED_TOTAL * abs(self.beta).sum())


def finish(
    problem: CrammerSingerProblem, start: Candidate, budget: Budget, norms: Array
) -> Candidate | None:
    """The optimum, or None if the pivots give up. The start's W must be its beta X."""
    pivots = _Pivots(problem, start, norms)
    schedule = Schedule(norms)
    while schedule.goes_on and budget.allows():
        budget.begin("block pivots")
        if not pivots.solve_on_face(schedule, budget):
            break
        moved, violation = pivots.repartition()
        schedule.advance(moved)
        budget.spend(1)
        budget.report(problem, pivots.point)
        if moved == 0 and violation <= KKT_TOLERANCE and pivots.is_balanced():
            return pivots.point()._replace(finished=True)
    return None
