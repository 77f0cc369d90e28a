"""The usual finish after the sweeps: conjugate gradients on the free rows, inside their box.

An iteration reads the rows in order, and so costs a third of a sweep. But every row that reaches a
bound restarts them, so they wait until few rows still change sides.
"""

import numpy as np

from .free_rows import FreeRows
from .partition import Partition, free_rows, on_one_side
from .working_set import WorkingSet

# Iterations in all the rounds. Between these, as many as a factorisation costs.
FEWEST_ITERATIONS = 300
MOST_ITERATIONS = 10_000
MOST_SPARSE_ITERATIONS = 600
# A sparse system that takes more for a rough goal would pass MOST_SPARSE_ITERATIONS for the exact.
MOST_ROUGH_ITERATIONS = 150
ROUND_ITERATIONS = 10  # that a round is charged at least, since its scan costs as much
FINAL_VIOLATION = 1e-4  # of the scale. From here on the partition is taken as final
FORCING_TERM = 1e-3  # the share of the violation that a round may leave until then


class ConjugateFinish:
    def __init__(self, working_set: WorkingSet) -> None:
        self.working_set = working_set
        self.descent = working_set.descent
        design = self.descent.problem.design
        iterations_per_factorisation = min(design.shape) ** 3 // (design.stored + 1)
        most = MOST_ITERATIONS if design.is_dense else MOST_SPARSE_ITERATIONS
        self.has_begun = False
        self.iterations_left = min(most, FEWEST_ITERATIONS + iterations_per_factorisation)

    @property
    def has_given_up(self) -> bool:
        return self.iterations_left <= 0

    def _iterate(self, equations: FreeRows, is_rough: bool) -> None:
        """Until the goal is reached. If that takes too long, no iterations are left."""
        allowed = self.iterations_left
        if is_rough and not self.descent.problem.design.is_dense:
            allowed = min(allowed, MOST_ROUGH_ITERATIONS)
        taken, reached = 0, False
        while not reached and taken < allowed and self.descent.budget.allows():
            limit = min(self.working_set.passes_between_checks, allowed - taken)
            iterations, reached = equations.iterate(limit)
            taken += iterations
        if reached:
            self.iterations_left -= max(taken, ROUND_ITERATIONS)
        else:
            self.iterations_left = 0

    def run_round(self, partition: Partition) -> None:
        """Solve on the rows that are free, or should be."""
        descent, working_set = self.descent, self.working_set
        problem, budget = descent.problem, descent.budget
        working_set.choose(partition)
        rows, dual = working_set.rows, working_set.dual
        goal = partition.tolerance / 2
        is_rough = partition.violation > FINAL_VIOLATION * partition.scale
        if is_rough:
            goal = max(goal, FORCING_TERM * partition.violation)

        beta = descent.beta[rows]
        low, high, rhs = on_one_side(dual, beta, partition.residuals[rows])
        down, up = low - beta, high - beta
        norms = descent.norms[rows]
        equations = FreeRows(working_set.root, dual.ridge, norms, problem.fit_intercept)
        equations.pose(free_rows(descent, partition)[rows], rhs, -partition.total, down, up, goal)
        self.has_begun = True
        budget.begin("conjugate gradients")
        self._iterate(equations, is_rough)
        budget.spend(1)

        step, db = equations.answer()
        moved = np.clip(beta + step, low, high)
        moved = np.where(step == up, high, np.where(step == down, low, moved))  # exactly there
        descent.move_to(working_set.point_at(moved, db))
        budget.report(problem, descent.point)
