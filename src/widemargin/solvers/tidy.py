"""The last touches, which choose among points that rounding or the problem leave equally good."""

import math
from collections.abc import Callable

import numpy as np

from ..machine.arrays import Array, squared_length
from ..machine.compiled import compiled
from ..problem.certificate import Candidate, Evidence, certify, primal_objective
from ..problem.joint import JointProblem
from ..problem.losses import HINGE, LOGISTIC
from ..problem.problem import Problem
from .joint import tidy as joint

HAIRS = (1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 4e-9)


def _middle_intercept(problem: Problem, w: Array, full: Array) -> float:
    """With no row strictly between its bounds, b is free between two rows' edges."""
    edges = problem.y - problem.design.dot(w)
    pushes_up = (problem.y > 0) != full
    return float(edges[pushes_up].max(initial=-np.inf) + edges[~pushes_up].min(initial=np.inf)) / 2


@compiled
def _snap(alpha: Array, costs: Array, upper: Array, out: Array) -> int:
    """Clip alpha, with rounding-sized entries set to 0. Returns how many are well inside."""
    total, inside = 0.0, 0
    for i in range(len(alpha)):
        total += abs(alpha[i])
    for i in range(len(alpha)):
        scale, value = min(costs[i], total / len(alpha)), min(alpha[i], upper[i])
        out[i] = value if value > 1e-13 * scale else 0.0
        inside += (value > 1e-10 * scale) & (value < (1 - 1e-10) * upper[i])
    return inside


def canonical(problem: Problem, point: Candidate) -> Candidate:
    """Make alpha feasible and its rounding-sized entries zero, and centre a loose intercept."""
    w, b, alpha, finished = point
    if not point.finite:  # a route that broke down has found nothing
        return Candidate(*problem.origin(), np.zeros_like(alpha))
    if isinstance(problem, JointProblem):
        point = joint.canonical(problem, point)
        return point if finished else _shortened(problem, point)
    if problem.loss is not LOGISTIC:
        alpha = np.empty_like(alpha)
        loose = _snap(point.alpha, problem.costs, problem.upper, alpha) == 0
        if loose and finished and problem.loss is HINGE and problem.fit_intercept:
            full = alpha > problem.costs / 2
            if math.isfinite(middle := _middle_intercept(problem, w, full)):
                b, alpha = middle, np.where(full, problem.costs, 0.0)
    point = Candidate(w, b, problem.balanced(alpha), finished)
    return point if finished else _shortened(problem, point)


def stretched(problem: Problem, point: Candidate, evidence: Evidence) -> tuple[Candidate, Evidence]:
    """Lengthen (w, b) by a hair, where margins of 1 - 1e-16 times a large cost make the gap."""
    if problem.loss is LOGISTIC or problem.hard:
        return point, evidence
    w, margins = point.w, evidence.margins
    values = [primal_objective(problem, (1 + h) * w, (1 + h) * margins) for h in HAIRS]
    # The next hair up from the best leaves room for the rounding of the products.
    best = int(np.argmin(values))
    for hair in HAIRS[best : best + 2][::-1]:
        longer = point._replace(w=(1 + hair) * w, b=(1 + hair) * point.b)
        (new,) = certify([problem], [longer])
        if new.gap < min(evidence.gap, 1e-9):
            return longer, new
        if new.gap < evidence.gap:
            point, evidence = longer, new
    return point, evidence


def levelled(problem: Problem, point: Candidate, evidence: Evidence) -> tuple[Candidate, Evidence]:
    """Take the last rounding out of alpha . y, where a large offset in X makes a gap of it."""
    if isinstance(problem, JointProblem) or evidence.gap == math.inf:
        return point, evidence
    alpha = point.alpha.copy()
    i = np.minimum(alpha, problem.upper - alpha).argmax()
    alpha[i] -= problem.y[i] * math.fsum(alpha * problem.y)
    (new,) = certify([problem], [level := point._replace(alpha=alpha)])
    return (level, new) if new.gap < evidence.gap else (point, evidence)


def _shortened(problem: Problem, point: Candidate) -> Candidate:
    """A point that was cut short may overshoot: scale (w, b) and alpha back while that helps."""
    w, b, alpha, _ = point
    margins = problem.margins(problem.design.dot(w), b)
    length = squared_length(problem.design.tdot(alpha * problem.y))
    primal = _best_factor(lambda t: primal_objective(problem, t * w, t * margins))
    dual = _best_factor(lambda t: t * t * length / 2 - problem.gain(t * alpha))
    return Candidate(primal * w, primal * b, dual * alpha)


def _best_factor(convex: Callable[[float], float]) -> float:
    factor, least = 1.0, convex(1.0)
    while factor > 1e-6 and (value := convex(factor / 2)) < least:
        factor, least = factor / 2, value
    return 0.0 if convex(0.0) < least else factor
