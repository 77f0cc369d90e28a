"""Newton's method for the logistic loss, with an exact line search, run until rounding stops it.

The multipliers are alpha = costs / (1 + exp(y f)). A step costs two products with X and one Newton
`system`. A step's size is the most that it moves a margin.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import EPSILON, Array
from ...machine.compiled import compiled
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from .line_search import FLAT_SHARE, MOST_TRIALS
from .system import NewtonSystem

MOST_STEPS = 2000
LARGE_STEP = 0.3  # after one, the optimum is still far, and a rough direction will do
ROUGH_ACCURACY = 0.1
FINE_ACCURACY = 3e-3
QUADRATIC_STEP = 1e-4  # below this the loss is as good as quadratic, and a search sees rounding
STALLED_STEP = 1e-7  # below this, a step that fails to halve is rounding
ROUNDING_STEP = 1e4 * EPSILON
NARROW_BRACKET = 1e-3  # relative to its lower end
TIMID_TRIAL = 0.05  # a relative change in the length, below which bisection gains more


class _Rows(NamedTuple):
    costs: Array
    margins: Array
    alpha: Array
    curvature: Array


@compiled
def _differentiate(rows: _Rows, dm: Array, t: float) -> None:
    """Set alpha and the curvature to those at margins + t dm."""
    for i in range(len(dm)):
        margin = rows.margins[i] + t * dm[i]
        odds = math.exp(-abs(margin))  # against the likelier label, which cannot overflow
        likelier = 1 / (1 + odds)
        rows.alpha[i] = rows.costs[i] * (odds * likelier if margin > 0 else likelier)
        rows.curvature[i] = rows.costs[i] * odds * likelier * likelier


def _next_trial(t: float, newton: float, low: float, high: float) -> float:
    """Newton's length if it is of use, and otherwise the middle of the bracket."""
    if high == math.inf:
        return newton if newton > low else 2 * low
    if low < newton < high and abs(newton - t) > TIMID_TRIAL * t:
        return newton
    return (low + high) / 2


def _line_search(rows: _Rows, dm: Array, slope: float, squared_step: float) -> float:
    """The best length for a step that moves the margins by dm. The rows are left at it."""
    first_alpha = rows.alpha.copy()
    squares = dm * dm
    t = 1.0
    low, high = 0.0, math.inf
    for _ in range(MOST_TRIALS):
        _differentiate(rows, dm, t)
        first = slope + t * squared_step + float((first_alpha - rows.alpha) @ dm)
        if first < 0:
            low = t
        else:
            high = t
        if not abs(first) > -FLAT_SHARE * slope or high - low < NARROW_BRACKET * low:
            return t
        second = squared_step + rows.curvature @ squares
        t = _next_trial(t, t - first / second, low, high)
    _differentiate(rows, dm, t)
    return t


def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    design, y = problem.design, problem.y
    w, b = problem.origin() if start is None else (start.w, start.b)
    rows = _Rows(problem.costs, problem.margins(design.dot(w), b), *np.empty((2, len(y))))
    _differentiate(rows, rows.margins, 0.0)
    system = NewtonSystem(design, problem.fit_intercept, budget)
    point = Candidate(w, b, rows.alpha * y)
    last_size = math.inf
    budget.begin("Newton")
    for _ in range(MOST_STEPS):
        if not budget.allows():
            break
        g = point.w - design.tdot(point.beta)
        g_b = -float(point.beta.sum()) if problem.fit_intercept else 0.0
        accuracy = ROUGH_ACCURACY if last_size > LARGE_STEP else FINE_ACCURACY
        dw, db = system.solve(rows.curvature, 1.0, g, g_b, accuracy)
        slope = float(g @ dw) + g_b * db
        if not slope < 0:
            return point._replace(finished=slope == 0)

        dm = y * (design.dot(dw) + db)
        size = float(abs(dm).max())
        if size > QUADRATIC_STEP:
            t = _line_search(rows, dm, slope, float(dw @ dw))
        else:
            t = 1.0
            _differentiate(rows, dm, t)
        rows.margins[:] += t * dm
        point = Candidate(point.w + t * dw, point.b + t * db, rows.alpha * y)
        budget.spend(1)
        budget.report(problem, point)

        stalled = last_size / 2 < size < STALLED_STEP
        worth_a_look = -slope <= budget.early_gap * float(point.w @ point.w)
        if size <= ROUNDING_STEP or stalled or (worth_a_look and budget.may_end_at(problem, point)):
            return point._replace(finished=True)
        last_size = size
    return point
