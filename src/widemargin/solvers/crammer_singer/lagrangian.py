"""The augmented Lagrangian of the joint problem.

A class's lead is its score, plus 1 if it is a rival. With last round's multipliers a, let
z = a - sigma lead for each row and class. The smooth loss has the slopes -beta, where beta is z
projected onto the row's simplex. Only a row with two or more free classes has curvature.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...machine.arrays import Array, squared_length
from ...machine.compiled import compiled
from ...problem.crammer_singer import CrammerSingerProblem
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..newton.lagrangian import Direction, Errors, Lagrangian, Step, is_a_change
from ..newton.line_search import best_length
from .simplex import project, project_on_face
from .system import JointSystem


class _Rows(NamedTuple):
    """The state of every row. The matrices have a row for each, and a column for each class."""

    codes: Array
    costs: Array
    weights: Array
    anchor: Array  # a
    z: Array
    beta: Array
    leads: Array  # less any one number for each row
    change: Array  # in beta, at the last step
    free: Array
    trial_z: Array  # scratch for one row
    trial_beta: Array
    trial_free: Array


@compiled
def _begin(rows: _Rows, sigma: float, predict: bool) -> None:
    n, k = rows.z.shape
    for i in range(n):
        leads, z, beta = rows.leads[i], rows.z[i], rows.beta[i]
        best = -math.inf
        for c in range(k):
            best = max(best, leads[c])
        for c in range(k):
            leads[c] -= best  # the free classes' are then near 0, where they have most digits
        for c in range(k):
            rows.anchor[i, c] = beta[c]
            z[c] = beta[c] - sigma * rows.weights[i] * leads[c]
        if predict:
            project_on_face(z, rows.codes[i], rows.costs[i], rows.free[i], beta)
        else:
            project(z, rows.codes[i], rows.costs[i], rows.free[i], beta)
        for c in range(k):
            rows.change[i, c] = beta[c]


@compiled
def _derivatives(rows: _Rows, dF: Array, t_sigma: float) -> tuple[float, float]:
    """See `best_length`."""
    z, new, free = rows.trial_z, rows.trial_beta, rows.trial_free
    first = 0.0
    second = 0.0
    for i in range(len(dF)):
        df, old_z, old = dF[i], rows.z[i], rows.beta[i]
        for c in range(len(df)):
            z[c] = old_z[c] - t_sigma * rows.weights[i] * df[c]
        count = project(z, rows.codes[i], rows.costs[i], free, new)
        total = 0.0
        squares = 0.0
        for c in range(len(df)):
            first += (old[c] - new[c]) * df[c]
            free_df = df[c] if free[c] else 0.0
            total += free_df
            squares += free_df * free_df
        second += rows.weights[i] * max(0.0, squares - total * total / count)
    return first, second


@compiled
def _move_rows(
    rows: _Rows, dF: Array, sigma: float, slope: float, squared_step: float, predict: bool
) -> tuple[float, int, bool, float]:
    """Take the best step along a direction that moves the scores by dF. Returns a `Step`."""
    n, k = dF.shape
    new, now_free = rows.trial_beta, rows.trial_free
    uphill = predict and not (slope < 0 and slope + _derivatives(rows, dF, 0.0)[0] < 0)
    t = 0.0 if uphill else best_length(_derivatives, rows, dF, sigma, slope, squared_step)
    crossed = 0
    progress = 0.0
    moved = 0.0
    mass = 0.0
    squared_df = 0.0
    for i in range(n):
        z, beta, free, weight = rows.z[i], rows.beta[i], rows.free[i], rows.weights[i]
        for c in range(k):
            rows.leads[i, c] += t * dF[i, c]
            z[c] -= t * sigma * weight * dF[i, c]
            squared_df += dF[i, c] * dF[i, c]
        project(z, rows.codes[i], rows.costs[i], now_free, new)
        for c in range(k):
            crossed += now_free[c] != free[c]
            progress += (new[c] - rows.anchor[i, c]) ** 2 / weight
            moved += abs(new[c] - beta[c])
            mass += abs(new[c])
            rows.change[i, c] = new[c] - beta[c]
            beta[c] = new[c]
            free[c] = now_free[c]
    return t, crossed, is_a_change(moved, mass, t * t * squared_df, n), progress / sigma


class JointLagrangian(Lagrangian):
    system: JointSystem

    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        assert isinstance(problem, CrammerSingerProblem)
        super().__init__(problem, start, budget)
        k, n = problem.y.shape
        self.own = np.arange(n), problem.codes  # the index of each row's own class
        self.system = JointSystem(problem, self.weights, budget)
        anchor, z, beta, leads, change = np.zeros((5, n, k))
        if start is not None:
            beta[:] = start.beta.T
        free = np.zeros((n, k), bool)
        matrices = anchor, z, beta, leads, change, free
        scratch = np.empty(k), np.empty(k), np.empty(k, bool)
        self.rows = _Rows(problem.codes, problem.costs, self.weights, *matrices, *scratch)

    @property
    def has_many_unknowns(self) -> bool:
        return True

    def _relative_scores(self, W: Array, b: Any) -> Array:
        """(n, k): the scores, less each row's own."""
        F = np.add(self.problem.design.dot(W).T, b, order="C")
        F -= F[self.own][:, None]
        return F

    def refresh(self) -> None:
        self.rows.leads[:] = self._relative_scores(self.w, self.b) + 1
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

    def _begin(self, sigma: float, predict: bool) -> float:
        _begin(self.rows, sigma, predict)
        return sigma

    def _change_in_v(self) -> Array:
        return self.problem.design.tdot(np.ascontiguousarray(self.rows.change.T))

    def _intercept_gradient(self) -> Array:
        if not self.problem.fit_intercept:
            return np.zeros(len(self.w))
        return -np.asfortranarray(self.rows.beta).sum(axis=0)  # in this order, NumPy sums pairwise

    def _direction(self, sigma: float) -> Direction:
        mass = float(abs(self.rows.beta).sum())
        return self.system.solve(
            self.rows.free, mass, sigma, self.gradient, self._intercept_gradient()
        )

    def _move_rows(self, direction: Direction, sigma: float, predict: bool) -> Step:
        dW, db, slope = direction
        dF = self._relative_scores(dW, db)
        return Step(*_move_rows(self.rows, dF, sigma, slope, squared_length(dW), predict))

    def errors(self, sigma: float) -> Errors:
        beta = self.rows.beta
        largest_move = (abs(beta - self.rows.anchor).max(axis=1) / self.weights).max()
        mismatch = abs(self._intercept_gradient()).max() + squared_length(self.gradient)
        if mismatch:
            mismatch /= abs(beta).sum() or mismatch
        return Errors(float(largest_move / sigma), float(mismatch))
