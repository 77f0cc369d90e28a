"""Newton's method on the augmented Lagrangian, for both hinges: the route that always finishes.

Keep multipliers a and a penalty s_i, proportional to the row's cost. With z = a + s (1 - y f), a
round minimises the smooth objective whose loss has slope -clip(z, 0, upper), by Newton steps with
an exact line search. Then a = clip(z, 0, upper), and s grows. Only the rows with 0 < z < upper
have curvature. Once that set stands still, each round is a step of iterative refinement on the KKT
equations of the partition, and s keeps dependent rows from making them singular.

A step costs one product with X and one Newton system (see `system`).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..machine.arrays import EPSILON, Array
from ..machine.compiled import kernel
from ..problem.certificate import Candidate, Evidence, weigh
from ..problem.problem import Problem
from .budget import Budget
from .system import NewtonSystem

MOST_ROUNDS = 120
MOST_STEPS = 200  # in one round
ETA=0.1
GROW=(100,10,8,5)
START=300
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
    margins: Array
    change: Array  # in alpha y, at the last step


class Round(NamedTuple):
    """Where a round ended."""

    point: Candidate
    evidence: Evidence  # an estimate, unless the point is finished
    error: float  # the largest violation of the KKT conditions, in units of the margin
    sigma: float
    next_sigma: float
    last: bool


@kernel
def _begin(
    rows: _Rows, scores: Array, b: float, damping: float, scale: float, predict: bool
) -> float:
    """Start a round from the current alpha. Returns how far rounding had moved the margins.

    To `predict` is to keep the last round's partition for one step, ignoring the bounds.
    """
    drift = 0.0
    for i in range(len(scores)):
        margin, was_inside = rows.y[i] * (scores[i] + b), rows.curvature[i] > 0
        drift = max(drift, abs(margin - rows.margins[i]) if was_inside else 0.0)
        z = damping * rows.alpha[i] + scale * rows.weights[i] * (1 - margin)
        rows.margins[i], rows.anchor[i], rows.z[i] = margin, rows.alpha[i], z
        if predict:
            rows.alpha[i] = z if was_inside else rows.alpha[i]
        else:
            rows.alpha[i] = min(max(z, 0.0), rows.upper[i])
            rows.curvature[i] = rows.weights[i] if 0 < z < rows.upper[i] else 0.0
        rows.change[i] = rows.alpha[i] * rows.y[i]
    return drift


@kernel
def _line_search(rows: _Rows, q: Array, scale: float, slope: float, bend: float) -> float:
    """The root of the derivative along a step that moves the margins by q. It is piecewise linear."""
    z, weights, upper, alpha = rows.z, rows.weights, rows.upper, rows.alpha
    t, low, high, at_low, at_high = 1.0, 0.0, math.inf, slope, 0.0
    for attempt in range(200):
        first, second = slope + t * bend, bend
        for i in range(len(q)):
            pull, top = scale * weights[i] * q[i], upper[i]
            moved = z[i] - t * pull
            first += (alpha[i] - min(max(moved, 0.0), top)) * q[i]
            second += pull * q[i] * ((moved > 0) & (moved < top))
        if not abs(first) > -LS * slope:
            break
        if first < 0:
            low, at_low = t, first
        else:
            high, at_high = t, first
        if high - low <= 1e-14 * low:
            return high
        t -= first / second
        if not low < t < high:
            if high == math.inf:
                t = 4 * low
            elif attempt % 2:
                t = math.sqrt(low * high) if low > 0 else high / 16
            else:
                t = low + (high - low) * at_low / (at_low - at_high)
    return t

LS=1e-2

@kernel
def _advance(
    rows: _Rows, q: Array, db: float, scale: float, slope: float, bend: float
) -> tuple[float, int, float, float]:
    """Step along a direction whose scores are q + db: all the way if `slope` is 0, else to the best.

    Returns the step's length, the rows that changed sides, its size in margins (a root mean square
    over the rows with curvature), and how far alpha now is from the anchor, as an objective.
    """
    y, upper, weights, anchor, z, alpha, curvature, margins, change = rows
    for i in range(len(q)):
        q[i] = y[i] * (q[i] + db)
    t = _line_search(rows, q, scale, slope, bend) if slope < 0 else 1.0
    crossed, progress, squares, count = 0, 0.0, 0.0, 0
    for i in range(len(q)):
        margins[i] += t * q[i]
        z[i] -= t * scale * weights[i] * q[i]
    for i in range(len(q)):
        old, top, weight = alpha[i], upper[i], weights[i]
        new, inside = min(max(z[i], 0.0), top), (z[i] > 0) & (z[i] < top)
        crossed += (inside != (curvature[i] > 0)) | ((new != old) & ~inside)
        progress += (new - anchor[i]) ** 2 / weight
        squares += q[i] * q[i] * inside
        count += inside
        alpha[i], change[i], curvature[i] = new, (new - old) * y[i], weight * inside
    return t, crossed, t * math.sqrt(squares / count) if count else math.inf, progress / scale


def _first_sigma(problem: Problem, cost: float) -> float:
    """A penalty at which the first round is an easy one: nearly least squares on wide data."""
    n, d = problem.design.shape
    some = problem.design.rows(np.arange(0, n, 1 + n // 64))
    squares = some.column_squares(np.full(some.shape[0], 1 / some.shape[0]))
    squares = np.sort(squares[squares > 0])
    # The median column stands for all, so that a few huge ones do not set the pace.
    typical = squares[len(squares) // 2] * len(squares) if len(squares) else 1.0
    return min(cost, START / float(typical))


def _growth(steps: int) -> float:
    """The easier the last round was, the bolder the next."""
    return GROW[0] if steps <= 1 else GROW[1] if steps <= 3 else GROW[2] if steps <= 10 else GROW[3]


def rounds(
    problem: Problem, start: Candidate | None, budget: Budget, sigma: float | None = None
) -> Iterator[Round]:
    """Each round's end, until the point is finished, rounding stalls it, or the budget is spent."""
    design, y, costs = problem.design, problem.y, problem.costs
    n, d = design.shape
    cost = float(np.sort(costs[:: 1 + n // 64])[len(costs[:: 1 + n // 64]) // 2])
    weights = np.ones(n) if problem.hard else costs / cost
    ridge = float(problem.ridge[0] * weights[0])
    sigma = sigma or _first_sigma(problem, math.inf if ridge else cost)
    rows = _Rows(y, problem.upper, weights, *np.zeros((6, n)))
    w, b = np.zeros(d), 0.0
    if start is not None:
        w, b, rows.alpha[:] = start.w, start.b, start.alpha
    system, last_error, least_gap, stalled = NewtonSystem(problem), math.inf, math.inf, 0
    laxity = ETA
    budget.begin("Newton")
    for number in range(MOST_ROUNDS):
        damping = 1 / (1 + sigma * ridge)
        scale, predict = damping * sigma, last_error < 1 and laxity > ETA / 50
        drift = _begin(rows, design.dot(w), b, damping, scale, predict)
        noise = 4 * max(drift, EPSILON * (1 + abs(b)))
        v, steps, exact = design.tdot(rows.change), 0, False
        while steps < MOST_STEPS and budget.allows():
            g, g_b = w - v, -float(rows.alpha @ y) if problem.fit_intercept else 0.0
            dw, db = system.solve(rows.curvature, scale, g, g_b)
            slope = float(g @ dw) + g_b * db
            if not (slope < 0 or predict):
                exact = slope == 0
                break
            t, crossed, size, progress = _advance(
                rows, design.dot(dw), db, scale, 0.0 if predict else slope, float(dw @ dw)
            )
            w, b, v = w + t * dw, b + t * db, v + design.tdot(rows.change)
            budget.spend(1)
            steps += 1
            exact = (crossed == 0 and abs(t - 1) < 1e-3) or size <= noise
            if exact or (-slope <= laxity * progress and not predict):
                break
            predict = False
        alpha = rows.alpha.copy()
        error = float((abs(alpha - rows.anchor) / weights).max()) / sigma
        evidence = weigh(problem, w, rows.margins, alpha, v)
        stalled = 0 if evidence.gap < least_gap / 2 or least_gap > 1e-11 else stalled + 1
        least_gap = min(least_gap, evidence.gap)
        point = Candidate(w, b, alpha, (exact and error <= noise) or stalled >= 4)
        if evidence.gap <= budget.good_enough and budget.satisfied(problem, point):
            point = point._replace(finished=True)
        budget.report(problem, lambda: point)  # noqa: B023
        last = point.finished or not budget.allows() or not error < math.inf
        following = sigma * _growth(steps) if error > 1e-3 * last_error or number == 0 else sigma
        if sigma < cost / 2 and not ridge:  # the bounds come into play here, so do not leap past
            following = min(following, cost)
        if DEBUG: print(f"  sigma {sigma:.1e} steps {steps} J {np.count_nonzero(rows.curvature)} err {error:.1e} noise {noise:.1e} gap {evidence.gap:.1e} {exact}")
        yield Round(point, evidence, error, sigma, following, last or number == MOST_ROUNDS - 1)
        if last:
            return
        if error > 0.8 * last_error and sigma >= cost or number >= 12:
            laxity /= 10  # rounds that end early are quick, but only exact ones must converge
        sigma, last_error = following, error


def solve(
    problem: Problem, start: Candidate | None, budget: Budget, sigma: float | None = None
) -> Candidate:
    """The finished point, or else the best that a round reached."""
    best, least = None, math.inf
    for end in rounds(problem, start, budget, sigma):
        if best is None or end.point.finished or end.evidence.primal <= least:
            best, least = end.point, end.evidence.primal
    assert best is not None
    return best
