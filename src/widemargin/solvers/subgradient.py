"""Averaged stochastic subgradients on the primal (Pegasos: Shalev-Shwartz et al., 2011).

At step t one row's slope a = -C_i loss'(y f) stands for all n, and w = (1 - 1/t) w + n a y x / t.
So w is v / t, where v sums those pulls, and a step costs one dot and one axpy. The answer is the
average over the later half of the epochs. Each row's average slope is a multiplier within its
bounds, which gives the lower bound. The gap falls as 1 / t at best, so this solver is for study.
"""

import math
from typing import NamedTuple

import numpy as np

from ..design.rows import Rows, axpy, dot
from ..machine.arrays import Array
from ..machine.compiled import compiled, inlined
from ..problem.certificate import Candidate, certify
from ..problem.losses import HINGE, LOGISTIC, SQUARED_HINGE
from ..problem.problem import Problem
from .budget import Budget

EPOCHS = 1000  # unless there is a max_iter
KINDS = (HINGE, SQUARED_HINGE, LOGISTIC)
BENDS = (0.25, 2.0, 0.25)  # each loss's largest curvature; the hinge borrows the logistic's


class _State(NamedTuple):
    y: Array
    costs: Array
    v: Array
    lag: Array  # each pull times the steps of the window before it
    slopes: Array  # each row's, summed over the window
    scalars: (
        Array  # b; t; the window's steps, its sum of t and of t b; the step on b over that on w
    )


@inlined
def _slope(kind: int, margin: float) -> float:
    if kind == 2:
        return 1 / (1 + math.exp(margin))
    return 0.0 if margin >= 1 else 1.0 if kind == 0 else 2 * (1 - margin)


@compiled
def _steps(rows: Rows, state: _State, order: Array, kind: int) -> None:
    b, t, steps, weight, level, reach = state.scalars
    y, n = state.y, len(state.y)
    for i in order:
        slope = state.costs[i] * _slope(kind, y[i] * (dot(rows, i, state.v) / t + b))
        t += 1
        if slope > 0:
            pull = n * slope * y[i]
            axpy(rows, i, pull, state.v)
            axpy(rows, i, pull * steps, state.lag)
            state.slopes[i] += slope
            b += reach * pull / t
        steps, weight, level = steps + 1, weight + t, level + t * b
    for k, value in enumerate((b, t, steps, weight, level)):
        state.scalars[k] = value


def _windows(epochs: int) -> list[int]:
    """Lengths that double, and sum to `epochs`."""
    return [*_windows(epochs // 2), epochs - epochs // 2] if epochs else []


class _Best:
    """Any (w, b) and any alpha bound the optimum, so the best of each is kept."""

    def __init__(self, problem: Problem) -> None:
        n, d = problem.design.shape
        self.problem, self.point = problem, Candidate(np.zeros(d), 0.0, np.zeros(n))
        self.primal, self.dual = math.inf, -math.inf

    def consider(self, w: Array, b: float, alpha: Array) -> None:
        alpha = self.problem.feasible(alpha)
        (found,) = certify([self.problem], [Candidate(w, b, alpha)])
        if found.primal < self.primal:
            self.primal, self.point = found.primal, self.point._replace(w=w, b=b)
        if found.dual > self.dual:
            self.dual, self.point = found.dual, self.point._replace(alpha=alpha)


def solve(problem: Problem, start: Candidate | None, budget: Budget, norms: Array) -> Candidate:
    """`norms` holds the rows' squared lengths. It always starts from zero."""
    (n, d), costs, kind = problem.design.shape, problem.costs, KINDS.index(problem.loss)
    # b moves as the weight of a typical direction would, but never too slowly to cross the street.
    reach = max(norms.mean() / min(n, d), 2 / costs.sum()) * problem.fit_intercept
    first = 1 + BENDS[kind] * n * float((costs * (norms + reach)).max())  # no step overshoots
    scalars = np.array([0, first, 0, 0, 0, reach])
    state = _State(problem.y, costs, np.zeros(d), np.zeros(d), np.zeros(n), scalars)
    rows, rng = problem.design.local(), np.random.default_rng(budget.settings.seed)
    best, every_slope, pieces = _Best(problem), np.zeros(n), 1 + problem.design.stored // 10**7
    budget.begin("subgradients")
    for window in _windows(budget.settings.max_iter or EPOCHS):
        state.lag[:] = state.slopes[:] = scalars[2:5] = 0
        while scalars[2] < window * n and budget.allows():
            for order in np.array_split(rng.permutation(n), pieces):
                if budget.allows():
                    _steps(rows, state, order, kind)
            budget.spend(1)
            budget.report(problem, lambda: best.point)
        _, t, steps, weight, level, _ = scalars
        if steps == 0:
            break
        every_slope += state.slopes
        best.consider(
            (steps * state.v - state.lag) / weight, level / weight, state.slopes * n / steps
        )
        best.consider(state.v / t, scalars[0], every_slope * n / t)  # the last w, and its own alpha
        if best.primal - best.dual <= budget.settings.tol * best.primal * 0.99:
            return best.point
    budget.limit = budget.limit or "iteration_limit"
    return best.point
