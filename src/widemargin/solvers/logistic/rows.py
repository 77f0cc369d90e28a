"""The rows' share of the logistic objective: its derivatives, and the best step along a line.

The multipliers are alpha = costs / (1 + exp(y f)). A step's size is the most that it moves a score.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..newton.line_search import MOST_TRIALS

QUADRATIC_STEP = 1e-4  # below this size the loss is as good as quadratic: a search sees rounding
FLAT_SHARE = 0.05  # of the first slope: a derivative this small is as good as the root
NARROW_BRACKET = 1e-3  # relative to its lower end
TIMID_TRIAL = 0.05  # a relative change in the length, below which bisection gains more


class Rows(NamedTuple):
    """An entry for each row. For many problems, all but `costs` have a row of those for each."""

    costs: Array
    y: Array
    margins: Array
    beta: Array
    curvature: Array


@inlined
def one_of(rows: Rows, k: int) -> Rows:
    return Rows(rows.costs, rows.y[k], rows.margins[k], rows.beta[k], rows.curvature[k])


def first_line(problem: Problem, start: Candidate | None) -> tuple[Array, float]:
    """The w and b to begin with: the start's, or the best constant model's."""
    if start is not None:
        return start.w, start.b
    return np.zeros(problem.design.shape[1]), problem.constant_intercept(0.0)


@inlined
def likelihoods(margin: float) -> tuple[float, float]:
    """The probabilities of the wrong label and of the right one."""
    odds = math.exp(-abs(margin))  # against the likelier label, which cannot overflow
    likelier = 1 / (1 + odds)
    if margin > 0:
        return odds * likelier, likelier
    return likelier, odds * likelier


@compiled
def differentiate(rows: Rows, df: Array, t: float) -> tuple[float, float]:
    """Set beta and the curvature to those at the scores f + t df.

    Returns by how much that raises the first derivative along df, and the second derivative.
    """
    costs, y, margins, beta, curvature = rows
    rise = 0.0
    second = 0.0
    for i in range(len(df)):
        wrong, right = likelihoods(margins[i] + t * y[i] * df[i])
        new_beta = y[i] * costs[i] * wrong
        rise += (beta[i] - new_beta) * df[i]
        beta[i] = new_beta
        curvature[i] = costs[i] * wrong * right
        second += curvature[i] * df[i] * df[i]
    return rise, second


@inlined
def _next_trial(t: float, newton: float, low: float, high: float) -> float:
    """Newton's length if it is of use, and otherwise the middle of the bracket."""
    if high == math.inf:
        return newton if newton > low else 2 * low
    if low < newton < high and abs(newton - t) > TIMID_TRIAL * t:
        return newton
    return (low + high) / 2


@inlined
def _line_search(rows: Rows, df: Array, slope: float, squared_step: float, t: float) -> float:
    """The best length, from a first trial t. Beta and the curvature are left at it."""
    low = 0.0
    high = math.inf
    total_rise = 0.0
    for _ in range(MOST_TRIALS):
        rise, second = differentiate(rows, df, t)
        total_rise += rise
        first = slope + t * squared_step + total_rise
        if first < 0:
            low = t
        else:
            high = t
        if not abs(first) > -FLAT_SHARE * slope or high - low < NARROW_BRACKET * low:
            return t
        t = _next_trial(t, t - first / (squared_step + second), low, high)
    differentiate(rows, df, t)
    return t


@compiled
def step(rows: Rows, df: Array, slope: float, squared_step: float) -> tuple[float, float]:
    """Move the rows as far as is best along a direction. Returns the length, and the step's size.

    The direction moves the scores by df. `slope` is the objective's, and `squared_step` is |dw|^2.
    """
    second = squared_step
    largest = 0.0
    for i in range(len(df)):
        second += rows.curvature[i] * df[i] * df[i]
        largest = max(largest, abs(df[i]))
    t = -slope / second
    if not 0 < t < math.inf:
        t = 1.0
    if t * largest > QUADRATIC_STEP:
        t = _line_search(rows, df, slope, squared_step, t)
    else:
        differentiate(rows, df, t)
    for i in range(len(df)):
        rows.margins[i] += t * rows.y[i] * df[i]
    return t, t * largest
