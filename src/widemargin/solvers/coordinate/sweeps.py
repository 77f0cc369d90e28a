"""Dual coordinate descent with shrinking (Hsieh et al., 2008).

A sweep minimises the dual over one beta at a time, while keeping w = X' beta. Shrinking passes over
the rows that sit firmly at a breakpoint. The intercept is the multiplier of sum(beta) = 0 in an
augmented Lagrangian with the parameter sigma. A sweep costs at most two passes over the non-zeros.
"""

import math
from typing import NamedTuple

import numpy as np

from ...design.rows import Rows, axpy, dot
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.dual import BoxDual, best_gain, clip, shrink
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from .order import shuffle

FIRM_SHARE = 0.3  # of the last sweep's worst violation: a row held by more than this is shrunk
SIGMA_SHARE = 0.02  # of a row's usual squared length. More would slow the steps, and less b.
SAMPLED_ROWS = 64  # from which that length is taken
LEAST_CURVATURE = 1e-300  # that of an empty row, whose beta goes straight to a bound
ENTRIES_BETWEEN_CHECKS = 3 * 10**7  # read in compiled code between two looks at the budget


class _Progress(NamedTuple):
    """What one sweep hands on to the next."""

    b: float
    total: float  # sum(beta)
    worst: float  # the last sweep's largest violation
    active: int  # how many rows, at the front of the order, are still being swept
    seed: int


class _Arrays(NamedTuple):
    norms: Array  # the rows' squared lengths
    beta: Array
    w: Array
    order: Array


@inlined
def _sweep(rows: Rows, dual: BoxDual, arrays: _Arrays, sigma: float, last: _Progress) -> _Progress:
    norms, beta, w, order = arrays
    b, total = last.b, last.total
    seed = shuffle(order, last.active, last.seed)
    firm = FIRM_SHARE * last.worst
    worst = 0.0
    kept = 0
    for place in range(last.active):
        i = order[place]
        residual = dual.target[i] - (dot(rows, i, w) + b) - dual.ridge[i] * beta[i]
        gain = best_gain(dual, i, residual, beta[i])
        if gain >= -firm:
            order[place] = order[kept]
            order[kept] = i
            kept += 1
        if gain > 0:
            worst = max(worst, gain)
            curvature = max(norms[i] + dual.ridge[i] + sigma, LEAST_CURVATURE)
            best = shrink(beta[i] + residual / curvature, dual.epsilon / curvature)
            new = clip(best, dual.low[i], dual.high[i])
            change = new - beta[i]
            beta[i] = new
            axpy(rows, i, change, w)
            total += change
            b += sigma * change
    b += sigma * total
    return _Progress(b, total, max(worst, abs(sigma * total)), kept, seed)


@compiled
def _sweeps(
    rows: Rows,
    dual: BoxDual,
    arrays: _Arrays,
    sigma: float,
    progress: _Progress,
    goal: float,
    limit: int,
) -> tuple[tuple[float, float, float, int, int], int, bool]:
    """Until no row's violation is above `goal`.

    Returns the fields of the progress, the number of sweeps, and whether the goal was reached.
    """
    n = len(arrays.beta)
    for sweep in range(limit):
        saw_all_rows = progress.active == n
        progress = _sweep(rows, dual, arrays, sigma, progress)
        if progress.worst <= goal:
            # The shrunk rows must be seen again before that counts.
            progress = _Progress(progress.b, progress.total, progress.worst, n, progress.seed)
            if saw_all_rows:
                return progress[:], sweep + 1, True
    return progress[:], limit, False


def intercept_sigma(curvatures: Array) -> float:
    """From each row's curvature in the dual."""
    sample = np.sort(curvatures[:: 1 + len(curvatures) // SAMPLED_ROWS])
    return SIGMA_SHARE * float(sample[len(sample) // 2] or curvatures.mean() or 1)


class Descent:
    """A point that sweeps improve. The finish may move it between two runs of them."""

    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        design = problem.design
        n, d = design.shape
        self.problem = problem
        self.budget = budget
        self.beta = np.zeros(n) if start is None else start.beta.copy()
        self.w = np.zeros(d) if start is None else design.tdot(self.beta)
        self.b = 0.0 if start is None else float(start.b)
        self._order = np.arange(n)
        self._seed = budget.settings.seed

    def point(self) -> Candidate:
        return Candidate(self.w.copy(), self.b, self.beta.copy())

    def sweep(self, norms: Array, goal: float, most: int) -> float:
        """Until no row's violation is above `goal`, or at most so many times. Returns the worst."""
        problem, budget = self.problem, self.budget
        n = len(self.beta)
        rows = problem.design.local()
        arrays = _Arrays(norms, self.beta, self.w, self._order)
        sigma = intercept_sigma(norms + problem.dual.ridge) if problem.fit_intercept else 0.0
        between_checks = 1 + ENTRIES_BETWEEN_CHECKS // (problem.design.stored + n)
        progress = _Progress(self.b, float(self.beta.sum()), math.inf, n, self._seed)
        reached = False
        while most > 0 and not reached and budget.allows():
            limit = budget.allows(min(most, between_checks))
            fields, sweeps, reached = _sweeps(
                rows, problem.dual, arrays, sigma, progress, goal, limit
            )
            progress = _Progress(*fields)
            self.b, self._seed = progress.b, progress.seed
            budget.spend(sweeps)
            most -= sweeps
            budget.report(problem, self.point)
        return progress.worst
