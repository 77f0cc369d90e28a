"""The augmented Lagrangian of a binary problem.

With multipliers a and penalties s, let z = a + s (1 - y f). The objective is |w|^2 / 2 plus a
smooth loss whose slope is -clip(z, 0, upper), so only the rows with 0 < z < upper have curvature.
A Newton step costs one product with X, one system (see `system`) and an exact line search.
"""

import math
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..problem.certificate import Candidate
from ..problem.problem import Problem, tally
from .budget import Budget
from .line_search import narrowed
from .smoothed import Smoothed, Stride
from .system import NewtonSystem


class _Rows(NamedTuple):
    """The state of every row during a round, whose penalty is s = scale * weights."""

    y: Array
    upper: Array
    weights: Array
    anchor: Array  # a
    z: Array
    alpha: Array
    curvature: Array  # the weight where 0 < z < upper, and otherwise 0
    slack: Array  # 1 - y f, of either sign
    change: Array  # in alpha y, at the last step


@compiled
def _begin(rows: _Rows, damping: float, scale: float, predict: bool) -> None:
    y, upper, weights, anchor, z, alpha, curvature, slack, change = rows
    for i in range(len(y)):
        anchor[i], z[i] = alpha[i], damping * alpha[i] + scale * weights[i] * slack[i]
    for i in range(len(y)):
        if predict:
            alpha[i] = z[i] if curvature[i] > 0 else alpha[i]
        else:
            alpha[i] = min(max(z[i], 0.0), upper[i])
            curvature[i] = weights[i] * ((z[i] > 0) & (z[i] < upper[i]))
        change[i] = alpha[i] * y[i]


@compiled
def _derivatives(rows: _Rows, q: Array, reach: float) -> tuple[float, float]:
    """What the rows add to the slope, and per unit of penalty to the bend, at z - reach q."""
    z, weights, upper, alpha = rows.z, rows.weights, rows.upper, rows.alpha
    first, second = 0.0, 0.0
    for i in range(len(q)):
        pull, top = weights[i] * q[i], upper[i]
        moved = z[i] - reach * pull
        first += (alpha[i] - min(max(moved, 0.0), top)) * q[i]
        second += pull * q[i] * ((moved > 0) & (moved < top))
    return first, second


@compiled
def _line_search(rows: _Rows, q: Array, scale: float, slope: float, bend: float) -> float:
    """The root of the piecewise linear derivative, along a step that moves the margins by q."""
    t, bracket = 1.0, (0.0, math.inf, slope, 0.0)
    for attempt in range(100):
        first, second = _derivatives(rows, q, t * scale)
        first += slope + t * bend
        t, bracket, done = narrowed(t, bracket, attempt, slope, first, bend + scale * second)
        if done:
            break
    return t


@compiled
def _advance(
    rows: _Rows, q: Array, db: float, scale: float, slope: float, bend: float, predict: bool
) -> Stride:
    """Take the best step along a direction whose scores are q + db."""
    y, upper, weights, anchor, z, alpha, curvature, slack, change = rows
    for i in range(len(q)):
        q[i] = y[i] * (q[i] + db)
    uphill = predict and not (slope < 0 and slope + _derivatives(rows, q, 0.0)[0] < 0)
    t = 0.0 if uphill else _line_search(rows, q, scale, slope, bend)
    crossed, progress, moved, size, shifted = 0, 0.0, 0.0, 0.0, 0.0
    for i in range(len(q)):
        slack[i] -= t * q[i]
        z[i] -= t * scale * weights[i] * q[i]
        shifted += q[i] * q[i]
    for i in range(len(q)):
        old, top, weight = alpha[i], upper[i], weights[i]
        new, inside = min(max(z[i], 0.0), top), (z[i] > 0) & (z[i] < top)
        crossed += (inside != (curvature[i] > 0)) | ((new != old) & ~inside)
        progress += (new - anchor[i]) ** 2 / weight
        moved += abs(new - old)
        size += new
        alpha[i], change[i], curvature[i] = new, (new - old) * y[i], weight * inside
    return t, crossed, moved > 1e-15 * size or t * t * shifted > 1e-26 * len(q), progress / scale


@compiled
def _intercept_slope(rows: _Rows) -> float:
    total, excess, _ = tally(rows.alpha, rows.y, rows.upper)
    if abs(excess) < 1e-14 * total:
        for curvature in rows.curvature:
            if curvature > 0:
                return -excess
        return 0.0  # b is on a flat, which rounding must not tilt
    return -excess


@compiled
def _errors(rows: _Rows, sigma: float, g: Array, fit_intercept: bool) -> tuple[float, float]:
    total, excess, _ = tally(rows.alpha, rows.y, rows.upper)
    largest, mismatch = 0.0, abs(excess) * fit_intercept
    for i in range(len(rows.y)):
        largest = max(largest, abs(rows.alpha[i] - rows.anchor[i]) / rows.weights[i])
    for slope in g:
        mismatch += slope * slope
    return largest / sigma, mismatch / total if total != 0 else 1.0 * (mismatch != 0)


class Lagrangian(Smoothed):
    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        super().__init__(problem, start, budget)
        self.system = NewtonSystem(problem.design, problem.fit_intercept, budget)
        self.ridge = float(problem.ridge[0] * self.weights[0])
        self.rows = _Rows(problem.y, problem.upper, self.weights, *np.zeros((6, len(problem.y))))
        if start is not None:
            self.rows.alpha[:] = start.alpha

    @property
    def alpha(self) -> Array:
        return self.rows.alpha.copy()

    @property
    def slack(self) -> Array:
        return self.rows.slack

    def refresh(self) -> None:
        self.rows.slack[:] = 1 - self.problem.y * (self.problem.design.dot(self.w) + self.b)

    def errors(self, sigma: float) -> tuple[float, float]:
        return _errors(self.rows, sigma, self.g, self.problem.fit_intercept)

    def _begin(self, sigma: float, predict: bool) -> float:
        damping = 1 / (1 + sigma * self.ridge)
        _begin(self.rows, damping, damping * sigma, predict)
        return damping * sigma

    def _pull(self) -> Array:
        return self.problem.design.tdot(self.rows.change)

    def _direction(self, scale: float) -> tuple[Array, float, float]:
        g_b = _intercept_slope(self.rows) if self.problem.fit_intercept else 0.0
        dw, db = self.system.solve(self.rows.curvature, scale, self.g, g_b)
        return dw, db, float(self.g.dot(dw)) + g_b * db

    def _advance(self, dw: Array, db: float, scale: float, slope: float, predict: bool) -> Stride:
        q = self.problem.design.dot(dw)
        return _advance(self.rows, q, db, scale, slope, float(dw.dot(dw)), predict)
