"""The augmented Lagrangian of a `BoxDual`.

With last round's multipliers a, let z = a + sigma (target - f) for each row. The objective is
|w|^2 / 2 plus a smooth loss whose slope is -beta, where beta is z, shrunk by sigma epsilon and
clipped to the box. So only the rows that end up free have curvature. A ridge divides both a and
sigma by 1 + sigma ridge. A Newton step costs one product with X, one `system` and a line search.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.dual import clip, shrink, tally
from ...problem.problem import ROUNDED_TOTAL, Problem
from ...problem.solution import Candidate
from ..budget import Budget
from .lagrangian import Direction, Errors, Lagrangian, Step, is_a_change
from .line_search import best_length
from .system import NewtonSystem


class _Rows(NamedTuple):
    """The state of every row during a round."""

    low: Array
    high: Array
    weights: Array
    threshold: float  # sigma epsilon, at a weight of 1
    anchor: Array  # a
    z: Array
    beta: Array
    curvature: Array  # the weight on a free row, and otherwise 0
    residuals: Array  # target - f
    change: Array  # in beta, at the last step


@inlined
def _project(z: float, threshold: float, low: float, high: float) -> tuple[float, bool]:
    """The beta for this z, and whether it is free."""
    shrunk = shrink(z, threshold)
    free = (shrunk > low) & (shrunk < high) & (abs(z) >= threshold)
    return clip(shrunk, low, high), free


@compiled
def _begin(rows: _Rows, damping: float, sigma: float, predict: bool) -> None:
    low, high, weights, threshold, anchor, z, beta, curvature, residuals, change = rows
    for i in range(len(z)):
        anchor[i] = beta[i]
        z[i] = damping * beta[i] + sigma * weights[i] * residuals[i]
    for i in range(len(z)):
        if not predict:
            beta[i], free = _project(z[i], threshold * weights[i], low[i], high[i])
            curvature[i] = weights[i] if free else 0.0
        elif curvature[i] > 0:  # it stays free, and on its side of 0
            beta[i] = z[i] - np.copysign(threshold * weights[i], beta[i])
        change[i] = beta[i]


@compiled
def _derivatives(rows: _Rows, df: Array, t_sigma: float) -> tuple[float, float]:
    """See `best_length`."""
    low, high, weights, threshold, _, z, beta, _, _, _ = rows
    first = 0.0
    second = 0.0
    for i in range(len(df)):
        rate = weights[i] * df[i]
        new, free = _project(z[i] - t_sigma * rate, threshold * weights[i], low[i], high[i])
        first += (beta[i] - new) * df[i]
        second += rate * df[i] if free else 0.0
    return first, second


@compiled
def _move_rows(
    rows: _Rows, df: Array, sigma: float, slope: float, squared_step: float, predict: bool
) -> tuple[float, int, bool, float]:
    """Take the best step along a direction that moves the scores by df. Returns a `Step`."""
    low, high, weights, threshold, anchor, z, beta, curvature, residuals, change = rows
    uphill = predict and not (slope < 0 and slope + _derivatives(rows, df, 0.0)[0] < 0)
    t = 0.0 if uphill else best_length(_derivatives, rows, df, sigma, slope, squared_step)
    squared_df = 0.0
    for i in range(len(df)):
        residuals[i] -= t * df[i]
        z[i] -= t * sigma * weights[i] * df[i]
        squared_df += df[i] * df[i]
    crossed = 0
    progress = 0.0
    moved = 0.0
    mass = 0.0
    for i in range(len(df)):
        old, weight = beta[i], weights[i]
        new, free = _project(z[i], threshold * weight, low[i], high[i])
        was_free = curvature[i] > 0
        crossed += (free != was_free) | ((new != old) & (not free))
        progress += (new - anchor[i]) ** 2 / weight
        moved += abs(new - old)
        mass += abs(new)
        beta[i] = new
        change[i] = new - old
        curvature[i] = weight if free else 0.0
    return t, crossed, is_a_change(moved, mass, t * t * squared_df, len(df)), progress / sigma


@compiled
def _intercept_gradient(rows: _Rows) -> float:
    mass, total, _ = tally(rows.beta, rows.low, rows.high)
    if abs(total) >= ROUNDED_TOTAL * mass:
        return -total
    for curvature in rows.curvature:
        if curvature > 0:
            return -total
    return 0.0  # b is on a flat, which rounding must not tilt


@compiled
def _errors(rows: _Rows, sigma: float, gradient: Array, zero_total: bool) -> tuple[float, float]:
    """The fields of `Errors`."""
    largest_move = 0.0
    for i in range(len(rows.beta)):
        largest_move = max(largest_move, abs(rows.beta[i] - rows.anchor[i]) / rows.weights[i])
    mass, total, _ = tally(rows.beta, rows.low, rows.high)
    mismatch = abs(total) if zero_total else 0.0
    for slope in gradient:
        mismatch += slope * slope
    if mass == 0:
        return largest_move / sigma, 0.0 if mismatch == 0 else 1.0
    return largest_move / sigma, mismatch / mass


class BoxLagrangian(Lagrangian):
    system: NewtonSystem

    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        super().__init__(problem, start, budget)
        dual = problem.dual
        self.system = NewtonSystem(problem.design, problem.fit_intercept, budget)
        # A ridge falls as the cost rises, so times the row's weight it is the same for all rows.
        self.ridge = float(dual.ridge[0] * self.weights[0])
        self.smooth_loss = self.ridge > 0
        self.rows = _Rows(dual.low, dual.high, self.weights, 0.0, *np.zeros((6, len(problem.y))))
        if start is not None:
            self.rows.beta[:] = start.beta

    @property
    def beta(self) -> Array:
        return self.rows.beta.copy()

    @property
    def residuals(self) -> Array:
        return self.rows.residuals

    def margins(self) -> Array:
        problem = self.problem
        return problem.loss.margins(problem.y, problem.dual.target - self.rows.residuals)

    def refresh(self) -> None:
        scores = self.problem.design.dot(self.w) + self.b
        np.subtract(self.problem.dual.target, scores, out=self.rows.residuals)

    def errors(self, sigma: float) -> Errors:
        return Errors(*_errors(self.rows, sigma, self.gradient, self.problem.fit_intercept))

    def _begin(self, sigma: float, predict: bool) -> float:
        damping = 1 / (1 + sigma * self.ridge)
        damped_sigma = damping * sigma
        self.rows = self.rows._replace(threshold=damped_sigma * self.problem.dual.epsilon)
        _begin(self.rows, damping, damped_sigma, predict)
        return damped_sigma

    def _change_in_v(self) -> Array:
        return self.problem.design.tdot(self.rows.change)

    def _direction(self, sigma: float) -> Direction:
        g = self.gradient
        g_b = _intercept_gradient(self.rows) if self.problem.fit_intercept else 0.0
        dw, db = self.system.solve(self.rows.curvature, sigma, g, g_b)
        return Direction(dw, db, float(g.dot(dw)) + g_b * db)

    def _move_rows(self, direction: Direction, sigma: float, predict: bool) -> Step:
        dw, db, slope = direction
        df = self.problem.design.dot(dw)
        df += db
        return Step(*_move_rows(self.rows, df, sigma, slope, float(dw.dot(dw)), predict))
