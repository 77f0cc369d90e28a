"""Newton's method for the logistic loss, with an exact line search, run until rounding stops it.

The multipliers are alpha = costs / (1 + exp(y f)). A step costs two products with X and one Newton
system (see `system`).
"""

import math

import numpy as np

from ..machine.arrays import EPSILON, Array
from ..machine.compiled import compiled
from ..problem.certificate import Candidate
from ..problem.problem import Problem
from .budget import Budget
from .system import NewtonSystem

MOST_STEPS = 2000


@compiled
def _derivatives(margins: Array, q: Array, t: float, costs: Array, out: Array) -> None:
    """alpha and the curvature, at margins + t q."""
    for i in range(len(q)):
        margin = margins[i] + t * q[i]
        small = math.exp(-abs(margin))
        share = 1 / (1 + small)
        out[0, i] = costs[i] * (small * share if margin > 0 else share)
        out[1, i] = costs[i] * small * share * share


def _line_search(
    margins: Array, q: Array, costs: Array, state: Array, slope: float, bend: float
) -> float:
    """The length of the best step. It leaves `state` at that length."""
    before, squares = state[0].copy(), q * q
    t, low, high = 1.0, 0.0, math.inf
    for _ in range(100):
        _derivatives(margins, q, t, costs, state)
        first = slope + t * bend + float((before - state[0]) @ q)
        low, high = (t, high) if first < 0 else (low, t)
        if not abs(first) > -0.01 * slope or high - low < 1e-3 * low:
            return t
        guess = t - first / (bend + state[1] @ squares)
        middle = 2 * low if high == math.inf else (low + high) / 2
        t = (
            guess
            if low < guess < high and (high == math.inf or abs(guess - t) > 0.05 * t)
            else middle
        )
    _derivatives(margins, q, t, costs, state)
    return t


def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    design, y, costs = problem.design, problem.y, problem.costs
    w, b = (np.zeros(design.shape[1]), 0.0) if start is None else (start.w, start.b)
    margins, state = y * (design.dot(w) + b), np.empty((2, len(y)))
    _derivatives(margins, margins, 0.0, costs, state)
    alpha, curvature = state
    system = NewtonSystem(design, problem.fit_intercept, budget)
    last_size, finished = math.inf, False
    budget.begin("Newton")
    for _ in range(MOST_STEPS):
        if finished or not budget.allows():
            break
        g = w - design.tdot(alpha * y)
        g_b = -float(alpha @ y) if problem.fit_intercept else 0.0
        dw, db = system.solve(curvature, 1.0, g, g_b, 0.1 if last_size > 0.3 else 3e-3)
        slope = float(g @ dw) + g_b * db
        if not slope < 0:
            finished = slope == 0
            break
        q = y * (design.dot(dw) + db)
        size = float(abs(q).max())
        if size > 1e-4:
            t = _line_search(margins, q, costs, state, slope, float(dw @ dw))
        else:  # the loss is as good as quadratic here, and a search would only see rounding
            t = 1.0
            _derivatives(margins, q, t, costs, state)
        w, b, margins = w + t * dw, b + t * db, margins + t * q
        budget.spend(1)
        point = Candidate(w, b, alpha)
        budget.report(problem, lambda: point)  # noqa: B023
        finished = size <= 1e4 * EPSILON or last_size / 2 < size < 1e-7
        finished = finished or (
            -slope <= budget.good_enough * float(w @ w) and budget.satisfied(problem, point)
        )
        last_size = size
    return Candidate(w, b, alpha, finished)
