"""The augmented Lagrangian of a `BoxDual`: |w|^2 / 2 plus the smoothed loss of `box_rows`.

A Newton step costs two products with X, one `system` and a line search.
"""

import numpy as np

from ...machine.arrays import Array, squared_length
from ...problem.dual import tally
from ...problem.problem import ROUNDED_TOTAL, Problem
from ...problem.solution import Candidate
from ..budget import Budget
from .box_rows import BoxRows
from .lagrangian import Direction, Lagrangian
from .system import NewtonSystem


class BoxLagrangian(Lagrangian):
    system: NewtonSystem
    rows: BoxRows

    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        super().__init__(problem, start, budget)
        n, d = problem.design.shape
        # Dense moments are formed only once, at the price of one step by conjugate gradients.
        may_iterate = not problem.design.is_dense or d > 2 * n
        self.system = NewtonSystem(problem.design, problem.fit_intercept, budget, may_iterate)
        # A ridge falls as the cost rises, so times the row's weight it is the same for all rows.
        self.ridge = float(problem.dual.ridge[0] * self.weights[0])
        self.smooth_loss = self.ridge > 0
        beta = np.zeros(n) if start is None else start.beta
        self.rows = BoxRows.of(problem.dual, self.weights, beta)

    @property
    def beta(self) -> Array:
        return self.rows.beta.copy()

    @property
    def residuals(self) -> Array:
        return self.rows.above + self.problem.dual.epsilon

    def margins(self) -> Array:
        problem = self.problem
        return problem.loss.margins(problem.y, problem.dual.target - self.residuals)

    def refresh(self) -> None:
        self.rows.set_scores(self._scores(self.w, self.b))

    def mismatch(self) -> float:
        mass, total, _ = tally(self.rows.beta, self.rows.low, self.rows.high)
        mismatch = squared_length(self.gradient)
        if self.problem.fit_intercept:
            mismatch += abs(total)
        return mismatch / mass if mass else float(mismatch != 0)

    def _scores(self, w: Array, b: float) -> Array:
        scores = self.problem.design.dot(w)
        scores += b
        return scores

    def _change_in_v(self) -> Array:
        return self.problem.design.tdot(self.rows.change)

    def _intercept_gradient(self) -> float:
        if not self.problem.fit_intercept:
            return 0.0
        rows = self.rows
        mass, total, _ = tally(rows.beta, rows.low, rows.high)
        if abs(total) < ROUNDED_TOTAL * mass and not rows.free.any():
            return 0.0  # b is on a flat, which rounding must not tilt
        return -total

    def _direction(self, sigma: float) -> Direction:
        g, g_b = self.gradient, self._intercept_gradient()
        # With sigma apart, a row's curvature changes only if it changes sides.
        damped_sigma = sigma / (1 + sigma * self.ridge)
        dw, db = self.system.solve(self.weights * self.rows.free, damped_sigma, g, g_b)
        return Direction(dw, db, float(g.dot(dw)) + g_b * db)
