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
GROW=(100,10,5,3)
START=30


class _Rows(NamedTuple):
    """The state of every row during a round."""

    y: Array
    upper: Array
    penalty: Array
    anchor: Array  # a
    z: Array
    alpha: Array
    curvature: Array
    margins: Array
    change: Array  # in alpha y, at the last step


class Round(NamedTuple):
    """Where a round ended."""

    point: Candidate
    evidence: Evidence  # an estimate, unless the point is finished
    v: Array  # X' (alpha y)
    sigma: float


@kernel
def _begin(rows: _Rows, scores: Array, b: float, penalty: Array, ridge: Array) -> float:
    """Start a round from the current alpha. Returns how far rounding had moved the margins."""
    drift = 0.0
    for i in range(len(scores)):
        margin = rows.y[i] * (scores[i] + b)
        if rows.curvature[i] > 0:
            drift = max(drift, abs(margin - rows.margins[i]))
        damping = 1 / (1 + penalty[i] * ridge[i])
        z = damping * (rows.alpha[i] + penalty[i] * (1 - margin))
        rows.margins[i], rows.anchor[i], rows.z[i] = margin, rows.alpha[i], z
        rows.penalty[i] = damping * penalty[i]
        rows.alpha[i] = min(max(z, 0.0), rows.upper[i])
        rows.curvature[i] = rows.penalty[i] if 0 < z < rows.upper[i] else 0.0
        rows.change[i] = rows.alpha[i] * rows.y[i]
    return drift


@kernel
def _line_search(rows: _Rows, q: Array, slope: float, bend: float) -> float:
    """The root of the derivative along a step that moves the margins by q. It is piecewise linear."""
    z, penalty, upper, alpha = rows.z, rows.penalty, rows.upper, rows.alpha
    t, low, high, at_low, at_high = 1.0, 0.0, math.inf, slope, 0.0
    for attempt in range(200):
        first, second = slope + t * bend, bend
        for i in range(len(q)):
            pull = penalty[i] * q[i]
            moved = z[i] - t * pull
            inside = (moved > 0) & (moved < upper[i])
            clipped = moved if inside else (upper[i] if moved > 0 else 0.0)
            first += (alpha[i] - clipped) * q[i]
            second += pull * q[i] if inside else 0.0
        if not abs(first) > -1e-4 * slope:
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


@kernel
def _advance(
    rows: _Rows, q: Array, db: float, slope: float, bend: float
) -> tuple[float, int, float, float]:
    """Take the best step along a direction whose scores are q + db.

    Returns its length, the rows that changed sides, its size in margins (a root mean square over
    the rows with curvature), and how far alpha now is from the anchor, in units of the objective.
    """
    y, z, penalty, upper, alpha = rows.y, rows.z, rows.penalty, rows.upper, rows.alpha
    for i in range(len(q)):
        q[i] = y[i] * (q[i] + db)
    t = _line_search(rows, q, slope, bend)
    crossed, progress, squares, count = 0, 0.0, 0.0, 0
    for i in range(len(q)):
        old, new = z[i], z[i] - t * penalty[i] * q[i]
        crossed += ((old > 0) != (new > 0)) | ((old < upper[i]) != (new < upper[i]))
        inside = (new > 0) & (new < upper[i])
        clipped = new if inside else (upper[i] if new > 0 else 0.0)
        rows.change[i] = (clipped - alpha[i]) * y[i]
        z[i], alpha[i] = new, clipped
        rows.curvature[i] = penalty[i] if inside else 0.0
        rows.margins[i] += t * q[i]
        progress += (clipped - rows.anchor[i]) ** 2 / penalty[i]
        squares += q[i] * q[i] if inside else 0.0
        count += inside
    return t, crossed, t * math.sqrt(squares / count) if count else math.inf, progress


def first_sigma(problem: Problem, weights: Array) -> float:
    """A penalty at which the first round is an easy one: nearly least squares on wide data."""
    n, d = problem.design.shape
    some = np.arange(0, n, 1 + n // 64)
    typical = float(np.median(problem.design.rows(some).squared_norms()))
    cost = float(problem.costs[0] / weights[0])
    sigma = min(cost, START * min(n, d) / typical / n * 10) if typical > 0 else cost
    return sigma if math.isfinite(sigma) else 1.0


def rounds(
    problem: Problem, start: Candidate | None, budget: Budget, sigma: float | None = None
) -> Iterator[Round]:
    """Each round's end, until the point is finished or the budget is."""
    design, y, costs = problem.design, problem.y, problem.costs
    n, d = design.shape
    uniform = problem.hard or costs.min() == costs.max()
    weights = np.ones(n) if uniform else costs / np.median(costs)
    sigma = sigma or first_sigma(problem, weights)
    rows = _Rows(y, problem.upper, *np.zeros((7, n)))
    w, b = np.zeros(d), 0.0
    if start is not None:
        w, b, rows.alpha[:] = start.w, start.b, start.alpha
    system, last_error = NewtonSystem(problem), math.inf
    budget.begin("Newton")
    for _ in range(MOST_ROUNDS):
        drift = _begin(rows, design.dot(w), b, sigma * weights, problem.ridge)
        noise = 4 * max(drift, EPSILON * (1 + abs(b)))
        v, steps, exact = design.tdot(rows.change), 0, False
        while steps < MOST_STEPS and budget.allows():
            g, g_b = w - v, -float(rows.alpha @ y) if problem.fit_intercept else 0.0
            dw, db = system.solve(rows.curvature, g, g_b)
            slope = float(g @ dw) + g_b * db
            if not slope < 0:
                exact = slope == 0
                break
            t, crossed, size, progress = _advance(rows, design.dot(dw), db, slope, float(dw @ dw))
            w, b, v = w + t * dw, b + t * db, v + design.tdot(rows.change)
            budget.spend(1)
            steps += 1
            exact = (crossed == 0 and abs(t - 1) < 1e-3) or size <= noise
            if exact or -slope <= ETA * progress:
                break
        alpha = rows.alpha.copy()
        error = float((abs(alpha - rows.anchor) / weights).max()) / sigma
        finished = exact and error <= noise
        point = Candidate(w, b, alpha, finished)
        budget.report(problem, lambda: point)  # noqa: B023
        evidence = weigh(problem, w, rows.margins, alpha, v)
        if DEBUG: print(f"  sigma {sigma:.1e} steps {steps} J {np.count_nonzero(rows.curvature)} err {error:.1e} noise {noise:.1e} gap {evidence.gap:.1e} {exact}")
        yield Round(point, evidence, v, sigma)
        if finished or budget.limit or not math.isfinite(error):
            return
        if error > 1e-3 * last_error:
            sigma *= GROW[0] if steps <= 1 else GROW[1] if steps <= 3 else GROW[2] if steps <= 10 else GROW[3]
        last_error = error

DEBUG=False

def solve(
    problem: Problem, start: Candidate | None, budget: Budget, sigma: float | None = None
) -> Candidate:
    """The finished point, or else the best that a round reached."""
    best, best_gap, stalled = None, math.inf, 0
    for end in rounds(problem, start, budget, sigma):
        gap = end.evidence.gap
        stalled = 0 if gap < best_gap / 2 or best_gap > 1e-11 else stalled + 1
        if best is None or gap <= best_gap or end.point.finished:
            best, best_gap = end.point, gap
        if stalled >= 4 or (gap <= budget.good_enough and budget.satisfied(problem, best)):
            return best._replace(finished=True)
    assert best is not None
    return best
