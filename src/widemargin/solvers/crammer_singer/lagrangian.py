"""The augmented Lagrangian of Crammer and Singer's problem: |W|^2 / 2 plus the loss of `rows`.

A Newton step costs two products of X with k vectors, one `system` and a line search.
"""

from typing import Any

import numpy as np

from ...machine.arrays import Array, squared_length
from ...problem.crammer_singer import CrammerSingerProblem
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..newton.lagrangian import Direction, Lagrangian
from .rows import SimplexRows
from .system import CrammerSingerSystem


class CrammerSingerLagrangian(Lagrangian):
    system: CrammerSingerSystem
    rows: SimplexRows

    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        assert isinstance(problem, CrammerSingerProblem)
        super().__init__(problem, start, budget)
        k, n = problem.y.shape
        self.own = np.arange(n), problem.codes  # the index of each row's own class
        self.system = CrammerSingerSystem(problem, budget)
        beta = np.zeros((k, n)) if start is None else start.beta
        self.rows = SimplexRows.of(problem, self.weights, beta)

    @property
    def has_many_unknowns(self) -> bool:
        return True

    def _scores(self, W: Array, b: Any) -> Array:
        """(n, k): the scores, less each row's own."""
        F = np.add(self.problem.design.dot(W).T, b, order="C")
        F -= F[self.own][:, None]
        return F

    def refresh(self) -> None:
        self.rows.leads[:] = self._scores(self.w, self.b) + 1
        self.rows.leads[self.own] = 0

    @property
    def beta(self) -> Array:
        return self.rows.beta.T.copy()

    @property
    def residuals(self) -> Array:
        """1 less each row's margin."""
        leads = self.rows.leads
        best_rival = leads.max(axis=1, where=self.problem.y.T < 0, initial=-np.inf)
        return best_rival - leads[self.own]

    def margins(self) -> Array:
        return 1 - self.residuals

    def _change_in_v(self) -> Array:
        return self.problem.design.tdot(np.ascontiguousarray(self.rows.change.T))

    def _intercept_gradient(self) -> Array:
        if not self.problem.fit_intercept:
            return np.zeros(len(self.w))
        return -np.asfortranarray(self.rows.beta).sum(axis=0)  # in this order, NumPy sums pairwise

    def _direction(self, sigma: float) -> Direction:
        rows, g_b = self.rows, self._intercept_gradient()
        mass = float(abs(rows.beta).sum())
        return self.system.solve(rows.free, rows.sigmas, mass, self.gradient, g_b)

    def mismatch(self) -> float:
        mass = float(abs(self.rows.beta).sum())
        mismatch = float(abs(self._intercept_gradient()).max()) + squared_length(self.gradient)
        return mismatch / mass if mass else float(mismatch != 0)
