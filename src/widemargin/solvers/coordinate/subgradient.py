"""Averaged stochastic subgradients on the primal (Pegasos: Shalev-Shwartz et al., 2011).

At step t one row's slope g = -C_i d loss / d f stands for all n, and w = (1 - 1/t) w + n g x / t.
So w is v / t, where v sums the terms n g x, and a step costs one dot and one axpy. The answer is
the average over the later half of the epochs. Each row's average slope is a beta within its bounds,
which gives the lower bound. The gap falls as 1 / t at best, so this solver is for study.
"""

import math
from typing import NamedTuple

import numpy as np

from ...design.rows import Rows, axpy, dot
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.dual import BoxDual, clip, shrink
from ...problem.problem import Problem
from ...problem.proof.gap import certify
from ...problem.solution import Candidate
from ..budget import Budget

EPOCHS = 1000  # unless there is a max_iter
ENTRIES_BETWEEN_CHECKS = 10**7  # read in compiled code between two looks at the budget
SAFETY = 0.99  # on tol, since the final proof rounds in its own way


class _Sums(NamedTuple):
    v: Array
    lag: Array  # each term of v times the steps of the window before it
    slopes: Array  # each row's, summed over the window


class _Clock(NamedTuple):
    b: float
    t: float
    steps: float  # in this window
    sum_of_t: float  # over this window
    sum_of_tb: float


@inlined
def _slope(dual: BoxDual, logistic: bool, i: int, score: float) -> float:
    """Minus the derivative of row i's cost times its loss: the beta that the score asks for."""
    y, low, high = dual.target[i], dual.low[i], dual.high[i]
    if logistic:
        return (low + high) / (1 + math.exp(y * score))
    residual = shrink(y - score, dual.epsilon)
    if dual.ridge[i] > 0:
        return clip(residual / dual.ridge[i], low, high)
    if residual == 0:
        return 0.0
    return high if residual > 0 else low


@compiled
def _steps(
    rows: Rows,
    dual: BoxDual,
    logistic: bool,
    b_rate: float,
    sums: _Sums,
    order: Array,
    clock: _Clock,
) -> tuple[float, float, float, float, float]:
    """One step for each row of `order`. Returns the fields of the clock after them."""
    b, t, steps, sum_of_t, sum_of_tb = clock
    n = len(dual.target)
    for i in order:
        slope = _slope(dual, logistic, i, dot(rows, i, sums.v) / t + b)
        t += 1
        if slope != 0:
            axpy(rows, i, n * slope, sums.v)
            axpy(rows, i, n * slope * steps, sums.lag)
            sums.slopes[i] += slope
            b += b_rate * n * slope / t
        steps += 1
        sum_of_t += t
        sum_of_tb += t * b
    return b, t, steps, sum_of_t, sum_of_tb


def _windows(epochs: int) -> list[int]:
    """Lengths that double, and sum to `epochs`."""
    return [*_windows(epochs // 2), epochs - epochs // 2] if epochs else []


class _Best:
    """Any (w, b) and any beta bound the optimum, so the best of each is kept."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.point = Candidate(*problem.origin(), np.zeros(len(problem.y)))
        self.primal = math.inf
        self.dual = -math.inf

    def consider(self, w: Array, b: float, beta: Array) -> None:
        beta = self.problem.feasible(beta)
        found = certify(self.problem, Candidate(w, b, beta))
        if found.primal < self.primal:
            self.primal = found.primal
            self.point = self.point._replace(w=w, b=b)
        if found.dual > self.dual:
            self.dual = found.dual
            self.point = self.point._replace(beta=beta)


def _b_rate(problem: Problem, norms: Array) -> float:
    """The step on b over that on w: a typical direction's, but enough to cross the street."""
    if not problem.fit_intercept:
        return 0.0
    return float(max(norms.mean() / min(problem.design.shape), 2 / problem.costs.sum()))


def solve(problem: Problem, _: Candidate | None, budget: Budget, norms: Array) -> Candidate:
    """`norms` holds the rows' squared lengths. It always starts from zero."""
    n, d = problem.design.shape
    logistic = not problem.has_box_dual
    # The logistic loss borrows the form of a box for its labels and costs.
    dual = (
        BoxDual(problem.y, *problem.bounds, np.zeros(n), 0.0, False) if logistic else problem.dual
    )
    rows = problem.design.local()
    b_rate = _b_rate(problem, norms)
    steepest = n * float((problem.costs * (norms + b_rate)).max())
    first_t = 1 + problem.loss.step_curvature * steepest  # so that no step overshoots
    clock = _Clock(0.0, first_t, 0.0, 0.0, 0.0)
    sums = _Sums(np.zeros(d), np.zeros(d), np.zeros(n))
    all_slopes = np.zeros(n)
    best = _Best(problem)
    rng = np.random.default_rng(budget.settings.seed)
    pieces = 1 + problem.design.stored // ENTRIES_BETWEEN_CHECKS
    budget.begin("subgradients")
    budget.most_iterations = budget.most_iterations or EPOCHS
    windows = _windows(budget.most_iterations)
    while budget.allows():
        window = windows.pop(0)
        sums.lag[:] = 0
        sums.slopes[:] = 0
        clock = _Clock(clock.b, clock.t, 0.0, 0.0, 0.0)
        while clock.steps < window * n and budget.allows():
            for order in np.array_split(rng.permutation(n), pieces):
                if budget.allows():
                    clock = _Clock(*_steps(rows, dual, logistic, b_rate, sums, order, clock))
            budget.spend(1)
            budget.report(problem, best.point)
        if clock.steps == 0:
            break
        all_slopes += sums.slopes
        mean_w = (clock.steps * sums.v - sums.lag) / clock.sum_of_t
        best.consider(mean_w, clock.sum_of_tb / clock.sum_of_t, sums.slopes * n / clock.steps)
        best.consider(sums.v / clock.t, clock.b, all_slopes * n / clock.t)  # the last point
        if best.primal - best.dual <= SAFETY * budget.settings.tol * best.primal:
            break
    return best.point
