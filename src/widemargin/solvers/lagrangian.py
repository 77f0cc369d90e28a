"""One round of `newton`: minimising the augmented Lagrangian over (w, b).

With multipliers a and penalties s, let z = a + s (1 - y f). The objective is |w|^2 / 2 plus a
smooth loss whose slope is -clip(z, 0, upper), so only the rows with 0 < z < upper have curvature.
A Newton step costs one product with X, one system (see `system`) and an exact line search.
"""

import math
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import kernel
from ..problem.certificate import Candidate
from ..problem.problem import Problem, tally
from .budget import Budget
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


@kernel
def _begin(rows: _Rows, damping: float, scale: float, predict: bool) -> None:
    """Start a round from the current alpha.

    To `predict` is to keep the last partition for one step, ignoring the bounds: a larger penalty
    throws out many rows that the step would only bring back.
    """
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


@kernel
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


@kernel
def _line_search(rows: _Rows, q: Array, scale: float, slope: float, bend: float) -> float:
    """The root of the piecewise linear derivative, along a step that moves the margins by q."""
    t, low, high, at_low, at_high = 1.0, 0.0, math.inf, slope, 0.0
    for attempt in range(100):
        first, second = _derivatives(rows, q, t * scale)
        first += slope + t * bend
        if not abs(first) > -0.01 * slope:
            break
        if first < 0:
            low, at_low = t, first
        else:
            high, at_high = t, first
        if high - low <= 1e-14 * low or high < 1e-30:
            return high
        t -= first / (bend + scale * second)
        if not low < t < high:
            if high == math.inf:
                t = 4 * low
            elif attempt % 2:
                t = math.sqrt(low * high) if low > 0 else high / 16
            else:
                t = low + (high - low) * at_low / (at_low - at_high)
    return t


@kernel
def _advance(
    rows: _Rows, q: Array, db: float, scale: float, slope: float, bend: float, predict: bool
) -> tuple[float, int, bool, float]:
    """Take the best step along a direction whose scores are q + db.

    Returns its length, the rows that changed sides, whether it changed more than rounding, and how
    far alpha now is from the anchor, in units of the objective.
    """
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


@kernel
def _intercept_slope(rows: _Rows) -> float:
    total, excess, _ = tally(rows.alpha, rows.y, rows.upper)
    if abs(excess) < 1e-14 * total:
        for curvature in rows.curvature:
            if curvature > 0:
                return -excess
        return 0.0  # b is on a flat, which rounding must not tilt
    return -excess


@kernel
def _errors(rows: _Rows, sigma: float, g: Array, fit_intercept: bool) -> tuple[float, float]:
    total, excess, _ = tally(rows.alpha, rows.y, rows.upper)
    largest, mismatch = 0.0, abs(excess) * fit_intercept
    for i in range(len(rows.y)):
        largest = max(largest, abs(rows.alpha[i] - rows.anchor[i]) / rows.weights[i])
    for slope in g:
        mismatch += slope * slope
    return largest / sigma, mismatch / total if mismatch != 0 else 0.0


class Lagrangian:
    """The point and its multipliers."""

    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        (n, d), costs = problem.design.shape, problem.costs
        self.problem, self.budget, self.system = problem, budget, NewtonSystem(problem, budget)
        some = np.sort(costs[:: 1 + n // 64])
        self.cost = float(some[len(some) // 2])
        weights = np.ones(n) if problem.hard else costs / self.cost
        self.ridge = float(problem.ridge[0] * weights[0])
        self.rows = _Rows(problem.y, problem.upper, weights, *np.zeros((6, n)))
        self.w: Array = np.zeros(d) if start is None else start.w
        self.b = 0.0 if start is None else start.b
        if start is not None:
            self.rows.alpha[:] = start.alpha
        self.most_steps = 100 + 2 * min(n, d, 200)

    def refresh(self) -> None:
        """Recompute the slacks. Late on, their rounding times the penalty would swamp alpha."""
        self.rows.slack[:] = 1 - self.problem.y * (self.problem.design.dot(self.w) + self.b)

    def minimise(self, sigma: float, laxity: float, predict: bool) -> tuple[int, bool]:
        """One round. Returns its steps, and whether it reached the minimum exactly."""
        design, rows, damping = self.problem.design, self.rows, 1 / (1 + sigma * self.ridge)
        scale, steps, quiet = damping * sigma, 0, 0
        _begin(rows, damping, scale, predict and self.budget.allows() > 0)
        g = self.g = self.w - design.tdot(rows.change)
        while steps < self.most_steps and self.budget.allows():
            g_b = _intercept_slope(rows) if self.problem.fit_intercept else 0.0
            dw, db = self.system.solve(rows.curvature, scale, g, g_b)
            slope = float(g.dot(dw)) + g_b * db
            if not (slope < 0 or predict):
                return steps, slope == 0
            t, crossed, changed, progress = _advance(
                rows, design.dot(dw), db, scale, slope, float(dw.dot(dw)), predict
            )
            dw *= t
            self.w, self.b = self.w + dw, self.b + t * db
            g += dw - design.tdot(rows.change)
            self.budget.spend(1)
            steps, quiet = steps + 1, 0 if crossed else quiet + 1
            exact = (crossed == 0 and abs(t - 1) < 1e-3) or not (changed or t == 0)
            if exact or quiet > 3 or (-slope <= laxity * progress and not predict):
                return steps, exact
            predict = False
        return steps, False

    def errors(self, sigma: float) -> tuple[float, float]:
        """How far the margins are from the KKT conditions, and how far w and b are from alpha."""
        return _errors(self.rows, sigma, self.g, self.problem.fit_intercept)
