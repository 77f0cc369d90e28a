"""Newton's method on the augmented Lagrangian, for both hinges: the route that always finishes.

Keep multipliers a and a penalty s_i, proportional to the row's cost. With z = a + s (1 - y f), a
round minimises the smooth objective whose loss has slope -clip(z, 0, upper), by Newton steps with
an exact line search. Then a = clip(z, 0, upper), and s grows. Only the rows with 0 < z < upper
have curvature. Once that set stands still, each round is a step of iterative refinement on the KKT
equations of the partition, and s keeps dependent rows from making them singular.

A step costs one product with X and one Newton system (see `system`).
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..machine.arrays import EPSILON, Array
from ..machine.compiled import kernel
from ..problem.certificate import Candidate, primal_objective
from ..problem.problem import Problem, tally
from .budget import Budget
from .system import NewtonSystem

MOST_ROUNDS = 150
LAXITY = 0.1  # a round may end once a step gains less than this share of what the round has
SETTLED = 1e-7  # the error below which the slacks are no longer recomputed from w
DEBUG=False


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


class Round(NamedTuple):
    """Where a round ended."""

    point: Candidate
    slack: Array  # 1 - y f; the next round overwrites it
    error: float  # the largest violation of the KKT conditions, in units of the margin
    sigma: float
    next_sigma: float
    last: bool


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
    """The root of the derivative along a step that moves the margins by q. It is piecewise linear."""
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
    """How far the margins are from the KKT conditions, and how far w and b are from alpha."""
    total, excess, _ = tally(rows.alpha, rows.y, rows.upper)
    largest, mismatch = 0.0, abs(excess) * fit_intercept
    for i in range(len(rows.y)):
        largest = max(largest, abs(rows.alpha[i] - rows.anchor[i]) / rows.weights[i])
    for slope in g:
        mismatch += slope * slope
    return largest / sigma, mismatch / total if mismatch != 0 else 0.0


def _first_sigma(problem: Problem, cost: float) -> float:
    """A penalty at which the first round is an easy one: nearly least squares on wide data."""
    n = len(problem.y)
    some = problem.design.rows(np.arange(0, n, 1 + n // 64))
    squares = some.column_squares(np.full(some.shape[0], 1 / some.shape[0]))
    squares = np.sort(squares[squares > 0])
    # The median column stands for all, so that a few huge ones do not set the pace.
    typical = squares[len(squares) // 2] * len(squares) if len(squares) else 1.0
    return min(cost, float(300 / typical), 1e100)


def _growth(steps: int, settled: bool) -> float:
    """The factor on the penalty. The easier the last round was, the bolder the next."""
    if steps <= 3:
        return 4 if not settled else 100 if steps <= 1 else 10
    return 3 if steps <= 10 else 2


class _Descent:
    """The point, and the Newton steps of a round."""

    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        (n, d), costs = problem.design.shape, problem.costs
        self.problem, self.budget, self.system = problem, budget, NewtonSystem(problem, budget)
        some = np.sort(costs[:: 1 + n // 64])
        self.cost = float(some[len(some) // 2])
        weights = np.ones(n) if problem.hard else costs / self.cost
        self.ridge = float(problem.ridge[0] * weights[0])
        self.rows = _Rows(problem.y, problem.upper, weights, *np.zeros((6, n)))
        self.w, self.b = (np.zeros(d), 0.0) if start is None else (start.w, start.b)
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


def rounds(
    problem: Problem,
    start: Candidate | None,
    budget: Budget,
    sigma: float | None = None,
    laxity: float = LAXITY,
) -> Iterator[Round]:
    """Each round's end. The last is finished, or else is the best that a round reached."""
    descent = _Descent(problem, start, budget)
    cost = math.inf if descent.ridge else descent.cost
    sigma = sigma or _first_sigma(problem, cost)
    last_error, stalled, failures = math.inf, 0, 0
    best, least = None, (math.inf, math.inf)
    budget.begin("Newton")
    for number in range(MOST_ROUNDS):
        if last_error > SETTLED:
            descent.refresh()
        steps, exact = descent.minimise(sigma, laxity, predict=last_error < 1)
        error, mismatch = _errors(descent.rows, sigma, descent.g, problem.fit_intercept)
        merit, slack = error + mismatch, descent.rows.slack
        point = Candidate(descent.w, descent.b, descent.rows.alpha.copy())
        budget.report(problem, lambda: point)  # noqa: B023
        finished = exact and error <= 4 * EPSILON and mismatch <= 1e-13
        finished = finished or (merit < 20 * budget.good_enough**0.5 and budget.satisfied(problem, point))
        rank = (merit, 0.0) if merit < 1e-4 else (1.0, primal_objective(problem, point.w, 1 - slack))
        stalled = 0 if merit < least[0] / 2 or (least[0] > 1e-9 and error > 1e-14) else stalled + 1
        if best is None or finished or rank <= least:
            best, least = point, rank
        failures += steps == descent.most_steps or (steps == 0 and not exact)
        if DEBUG: print(f"  sigma {sigma:.1e} steps {steps} J {np.count_nonzero(descent.rows.curvature)} err {error:.1e} mis {mismatch:.1e} {exact}")
        stuck = stalled >= 4 or failures >= 8 or number == MOST_ROUNDS - 1 or not merit < math.inf
        if finished or stuck or not budget.allows():
            best = best._replace(finished=finished or (stuck and least[0] <= 1e-9))
            yield Round(best, slack, error, sigma, sigma, last=True)
            return
        following = sigma
        if steps == descent.most_steps:
            following /= 10
        elif error > 1e-3 * last_error or number == 0:
            following *= _growth(steps, settled=exact or sigma < cost)
            if sigma < cost / 2:  # the bounds come into play there, so do not leap past
                following = min(following, cost)
        yield Round(point, slack, error, sigma, following, last=False)
        if (error > 0.8 * last_error and sigma >= cost) or number >= 12:
            laxity /= 10  # rounds that end early are quick, but only exact ones must converge
        sigma, last_error = following, error


def solve(
    problem: Problem, start: Candidate | None, budget: Budget, sigma: float | None = None
) -> Candidate:
    return deque(rounds(problem, start, budget, sigma), maxlen=1)[0].point
