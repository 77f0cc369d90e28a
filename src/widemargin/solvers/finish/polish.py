"""Polishing: the choice among points that rounding, or the problem itself, leaves equally good."""

import math
from collections.abc import Callable

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.crammer_singer import CrammerSingerProblem
from ...problem.dual import ROUNDING_BETA, BoxDual, clip, is_clearly_free, middle_intercept
from ...problem.problem import Problem
from ...problem.solution import Candidate
from . import polish_crammer_singer

LEAST_FACTOR = 1e-6  # a point that must shrink further is no better than the origin


@compiled
def _snap(dual: BoxDual, limits: Array, beta: Array, out: Array) -> int:
    """Clip beta, with rounding-sized entries set to 0. Returns how many rows are clearly free."""
    mean_size = 0.0
    for i in range(len(beta)):
        mean_size += abs(beta[i])
    mean_size /= len(beta)
    free = 0
    for i in range(len(beta)):
        value = clip(beta[i], dual.low[i], dual.high[i])
        usual = min(limits[i], mean_size)
        bound = dual.high[i] if value > 0 else -dual.low[i]
        out[i] = value if abs(value) > ROUNDING_BETA * usual else 0.0
        free += is_clearly_free(abs(value), usual, bound)
    return free


def _with_middle_intercept(problem: Problem, point: Candidate) -> Candidate:
    """With every row at a breakpoint, a whole interval of b is optimal."""
    dual = problem.dual
    bounds = np.where(point.beta > 0, dual.high, dual.low)
    beta = np.where(abs(point.beta) > abs(bounds) / 2, bounds, 0.0)
    residuals = dual.target - problem.design.dot(point.w)
    b = middle_intercept(residuals, beta, dual.low, dual.high, dual.epsilon)
    return point._replace(b=b, beta=beta) if math.isfinite(b) else point


def with_best_intercept(problem: Problem, point: Candidate) -> Candidate:
    """For a regression in which equal rows hold the tube from both sides.

    A narrower tube cannot take those in. But it leaves the others room for b to suit them.
    """
    centre = problem.target_centre
    residuals = (problem.y - centre) - problem.design.dot(point.w)
    return point._replace(b=centre + problem.loss.constant_intercept(residuals, problem.costs))


def _polished_box(problem: Problem, point: Candidate) -> Candidate:
    beta = np.empty_like(point.beta)
    limits = problem.penalty.beta_limits(problem.costs, point.w)
    free = _snap(problem.dual, limits, point.beta, beta)
    point = point._replace(beta=beta)
    if free == 0 and point.finished and problem.loss.piecewise_linear and problem.fit_intercept:
        point = _with_middle_intercept(problem, point)
    return point._replace(beta=problem.balanced(point.beta))


def _best_factor(convex: Callable[[float], float]) -> float:
    """The best among 1, 1/2, 1/4, ... and 0."""
    factor = 1.0
    least = convex(factor)
    while factor > LEAST_FACTOR:
        value = convex(factor / 2)
        if not value < least:
            break
        factor, least = factor / 2, value
    return 0.0 if convex(0.0) < least else factor


def _shortened(problem: Problem, point: Candidate) -> Candidate:
    """A point that was cut short may overshoot: scale (w, b) and beta back while that helps."""
    w, b, beta, _ = point
    products = problem.design.dot(w)
    v = problem.design.tdot(beta)
    primal = _best_factor(lambda t: problem.objective(t * w, problem.margins(t * products, t * b)))
    dual = _best_factor(lambda t: -problem.dual_objective(t * beta, t * v))
    return Candidate(primal * w, primal * b, dual * beta)


def polished(problem: Problem, point: Candidate) -> Candidate:
    """Make beta feasible and its rounding-sized entries zero, and centre a loose intercept."""
    if not point.finite:  # a route that broke down has found nothing
        return Candidate(*problem.origin(), np.zeros_like(point.beta))
    if isinstance(problem, CrammerSingerProblem):
        point = polish_crammer_singer.polished(problem, point)
    elif problem.has_box_dual:
        point = _polished_box(problem, point)
    else:
        point = point._replace(beta=problem.balanced(point.beta))
    return point if point.finished else _shortened(problem, point)
