"""Dual coordinate descent (Yu, Huang and Lin, 2011): the route for large sparse data.

Each row keeps the margin that its alpha stands for, and an update brings that to the margin which
the row then has. The intercept is found as in `coordinate.sweeps`. No row ever reaches a bound, so
the sweeps converge at a steady rate, which soon tells whether Newton's method would be the quicker.
"""

from typing import NamedTuple

import numpy as np

from ...design.base import GramRoot
from ...design.passes import combinations
from ...design.rows import Rows, axpy, dot
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..coordinate.order import shuffle
from ..coordinate.sweeps import intercept_sigma
from .rows import likelihoods

FINISHED_VIOLATION = 1e-10  # in units of the margin
MOST_SWEEPS = 300  # which cost about what Newton's method does, where they are so slow
RATE_SWEEPS = 10  # over which the rate is measured
NO_ALPHA = 750.0  # a margin whose alpha is 0 in float64
SMALL_MOVE = 0.3  # of a row's margin: after so small a Newton step, little error is left
MOST_MOVES = 60  # in one row's update. Far from the root each is about 1 long


class _State(NamedTuple):
    y: Array
    costs: Array
    norms: Array  # the rows' squared lengths
    own_squares: Array  # the part of those that lies outside the columns of `w`
    implied: Array  # the margin at which the row's alpha would be right
    alpha: Array
    w: Array
    order: Array


@inlined
def _update(state: _State, i: int, margin: float, curvature: float) -> float:
    """Solve implied = margin + curvature (the change in alpha). Returns that change.

    Alpha is convex in the margin on one side of 0, and concave on the other. So Newton's method
    converges, if no step leaps over 0.
    """
    cost, old_alpha, implied = state.costs[i], state.alpha[i], state.implied[i]
    alpha = old_alpha
    right = 1 - alpha / cost
    for _ in range(MOST_MOVES):
        excess = implied - margin - curvature * (alpha - old_alpha)
        move = -excess / (1 + curvature * alpha * right)
        leaps = implied * (implied + move) < 0
        implied = 0.0 if leaps else implied + move
        wrong, right = likelihoods(implied)
        alpha = cost * wrong
        if abs(move) < SMALL_MOVE:
            break
    state.implied[i] = implied
    state.alpha[i] = alpha
    return alpha - old_alpha


@compiled
def _sweep(rows: Rows, state: _State, sigma: float, b: float) -> tuple[float, float]:
    """Returns b, and the largest violation of the KKT conditions."""
    y, alpha, w = state.y, state.alpha, state.w
    worst = 0.0
    for i in state.order:
        margin = y[i] * (dot(rows, i, w) + b) + state.own_squares[i] * alpha[i]
        worst = max(worst, abs(margin - state.implied[i]))
        change = y[i] * _update(state, i, margin, state.norms[i] + sigma)
        axpy(rows, i, change, w)
        b += sigma * change
    total = 0.0
    for i in range(len(y)):
        total += y[i] * alpha[i]
    return b + sigma * total, worst


def _is_too_slow(violations: list[float]) -> bool:
    """Whether the last sweeps' rate would leave the fit unfinished after MOST_SWEEPS."""
    if len(violations) < 2 * RATE_SWEEPS:
        return False
    recent = min(violations[-RATE_SWEEPS:])
    earlier = min(violations[:-RATE_SWEEPS])
    periods_left = (MOST_SWEEPS - len(violations)) / RATE_SWEEPS
    if not recent < earlier:
        return True
    return recent * (recent / earlier) ** periods_left > FINISHED_VIOLATION


def solve(
    problem: Problem, start: Candidate | None, budget: Budget, norms: Array, root: GramRoot
) -> Candidate:
    """`norms` holds the rows' squared lengths, and `root` is the design's."""
    design, y, costs = problem.design, problem.y, problem.costs
    n = len(y)
    alpha = np.zeros(n) if start is None else abs(start.beta)
    implied = np.clip(np.log(costs - alpha) - np.log(alpha), -NO_ALPHA, NO_ALPHA)
    w = np.zeros(root.width)
    combinations(root.A, 0, n, n, (y * alpha)[None], w[None])
    state = _State(y, costs, norms, root.diagonal, implied, alpha, w, np.arange(n))
    b = problem.constant_intercept(0.0) if start is None else float(start.b)
    sigma = intercept_sigma(norms) if problem.fit_intercept else 0.0

    def point() -> Candidate:
        return Candidate(design.tdot(y * alpha), b, y * alpha)

    seed = budget.settings.seed
    violations: list[float] = []
    budget.begin("coordinate descent")
    while budget.allows() and not _is_too_slow(violations):
        seed = shuffle(state.order, n, seed)
        b, worst = _sweep(root.A, state, sigma, b)
        violations.append(worst)
        budget.spend(1)
        budget.report(problem, point)
        worth_a_look = worst**2 <= budget.early_gap
        if worst <= FINISHED_VIOLATION or (worth_a_look and budget.may_end_at(problem, point())):
            return point()._replace(finished=True)
    return point()
