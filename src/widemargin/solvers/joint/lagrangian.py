"""One round of `newton` on the joint problem.

With multipliers a and penalties s, let z = a - s (f + [rival]) for each row and class. The smooth
loss has the slopes -beta, where beta is z projected onto the row's simplex. Only a row with two or
more free classes has curvature.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.certificate import Candidate
from ...problem.joint import JointProblem
from ..budget import Budget
from ..line_search import narrowed
from ..smoothed import Smoothed, Stride
from .simplex import level_out, project
from .system import JointSystem


class _Rows(NamedTuple):
    """The state of every row. The matrices have a row for each, and a column for each class."""

    codes: Array
    costs: Array
    weights: Array
    anchor: Array
    z: Array
    beta: Array
    lead: Array  # f + [rival], less any one number for each row
    change: Array  # in beta, at the last step
    free: Array
    trial: Array  # room for one row's z and beta
    trial_free: Array


@compiled
def _begin(rows: _Rows, scale: float, predict: bool) -> None:
    codes, costs, weights, anchor, z, beta, lead, change, free, _, _ = rows
    n, k = z.shape
    for i in range(n):
        top = -math.inf
        for c in range(k):
            top = max(top, lead[i, c])
        for c in range(k):
            lead[i, c] -= top  # the free classes' are then near 0, where they have most digits
        for c in range(k):
            anchor[i, c], z[i, c] = beta[i, c], beta[i, c] - scale * weights[i] * lead[i, c]
        if predict:
            level_out(z[i], codes[i], costs[i], free[i], beta[i])
        else:
            project(z[i], codes[i], costs[i], free[i], beta[i])
        for c in range(k):
            change[i, c] = beta[i, c]


@compiled
def _derivatives(rows: _Rows, Q: Array, reach: float) -> tuple[float, float]:
    """What the rows add to the slope, and per unit of penalty to the bend, at z - reach Q."""
    moved, new, free = rows.trial[0], rows.trial[1], rows.trial_free
    first, second = 0.0, 0.0
    for i in range(len(Q)):
        q, z, old, own = Q[i], rows.z[i], rows.beta[i], rows.codes[i]
        for c in range(len(q)):
            moved[c] = z[c] - reach * rows.weights[i] * q[c]
        count, total, squares = project(moved, own, rows.costs[i], free, new), 0.0, 0.0
        for c in range(len(q)):
            first += (old[c] - new[c]) * q[c]
            total += q[c] * free[c]
            squares += q[c] * q[c] * free[c]
        second += rows.weights[i] * max(0.0, squares - total * total / count)
    return first, second


@compiled
def _line_search(rows: _Rows, Q: Array, scale: float, slope: float, bend: float) -> float:
    t, bracket = 1.0, (0.0, math.inf, slope, 0.0)
    for attempt in range(100):
        first, second = _derivatives(rows, Q, t * scale)
        first += slope + t * bend
        t, bracket, done = narrowed(t, bracket, attempt, slope, first, bend + scale * second)
        if done:
            break
    return t


@compiled
def _advance(
    rows: _Rows, Q: Array, scale: float, slope: float, bend: float, predict: bool
) -> Stride:
    codes, costs, weights, anchor, z, beta, lead, change, free, trial, now = rows
    (n, k), new = z.shape, trial[1]
    uphill = predict and not (slope < 0 and slope + _derivatives(rows, Q, 0.0)[0] < 0)
    t = 0.0 if uphill else _line_search(rows, Q, scale, slope, bend)
    crossed, progress, moved, size, shifted = 0, 0.0, 0.0, 0.0, 0.0
    for i in range(n):
        for c in range(k):
            lead[i, c] += t * Q[i, c]
            z[i, c] -= t * scale * weights[i] * Q[i, c]
            shifted += Q[i, c] * Q[i, c]
        project(z[i], codes[i], costs[i], now, new)
        for c in range(k):
            crossed += now[c] != free[i, c]
            progress += (new[c] - anchor[i, c]) ** 2 / weights[i]
            moved += abs(new[c] - beta[i, c])
            size += abs(new[c])
            change[i, c], beta[i, c], free[i, c] = new[c] - beta[i, c], new[c], now[c]
    return t, crossed, moved > 1e-15 * size or t * t * shifted > 1e-26 * n, progress / scale


class JointLagrangian(Smoothed):
    def __init__(self, problem: JointProblem, start: Candidate | None, budget: Budget) -> None:
        super().__init__(problem, start, budget)
        k, n = problem.y.shape
        self.own, self.system = (
            (np.arange(n), problem.codes),
            JointSystem(problem, self.weights, budget),
        )
        state = *np.zeros((5, n, k)), np.zeros((n, k), bool), np.empty((2, k)), np.empty(k, bool)
        self.rows = _Rows(problem.codes, problem.costs, self.weights, *state)
        if start is not None:
            self.rows.beta[:] = (start.alpha * problem.y).T

    def _scores(self, W: Array, b: Any) -> Array:
        """(n, k): the scores, less each row's own."""
        F = np.add(self.problem.design.dot(W).T, b, order="C")
        F -= F[self.own][:, None]
        return F

    def refresh(self) -> None:
        self.rows.lead[:] = self._scores(self.w, self.b) + 1
        self.rows.lead[self.own] = 0

    @property
    def alpha(self) -> Array:
        return np.abs(self.rows.beta.T, order="C")

    @property
    def slack(self) -> Array:
        lead = self.rows.lead
        return lead.max(axis=1, where=self.problem.y.T < 0, initial=-np.inf) - lead[self.own]

    def _begin(self, sigma: float, predict: bool) -> float:
        _begin(self.rows, sigma, predict)
        return sigma

    def _pull(self) -> Array:
        return self.problem.design.tdot(np.ascontiguousarray(self.rows.change.T))

    def _direction(self, scale: float) -> tuple[Array, Any, float]:
        dW, db, g_b = self.system.solve(self.rows.free, self.rows.beta, scale, self.g)
        return dW, db, float(np.vdot(self.g, dW) + g_b @ db)

    def _advance(self, dw: Array, db: Any, scale: float, slope: float, predict: bool) -> Stride:
        bend = float(np.vdot(dw, dw))
        return _advance(self.rows, self._scores(dw, db), scale, slope, bend, predict)

    def errors(self, sigma: float) -> tuple[float, float]:
        beta = self.rows.beta
        largest = (abs(beta - self.rows.anchor).max(axis=1) / self.weights).max()
        excess = abs(np.asfortranarray(beta).sum(axis=0)).max() * self.problem.fit_intercept
        mismatch = excess + np.vdot(self.g, self.g)
        return float(largest / sigma), float(mismatch and mismatch / (abs(beta).sum() or mismatch))
