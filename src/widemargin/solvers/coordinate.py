"""Dual coordinate descent with shrinking, then an exact finish: the route for large sparse data.

A sweep minimises the dual over one alpha at a time while keeping w = X' (alpha y), and passes over
rows that sit firmly at a bound (Hsieh et al., 2008). The intercept is the multiplier of
alpha . y = 0 in an augmented Lagrangian. Sweeps find the support set quickly and then crawl, so the
KKT equations on the free rows go to conjugate gradients, with a block pivot whenever a row turns
out to be misplaced. Nothing costs more than a pass over the non-zeros.
"""

import math
from typing import NamedTuple

import numpy as np

from ..design.rows import Rows, axpy, dot
from ..machine.arrays import Array
from ..machine.compiled import kernel
from ..problem.certificate import Candidate
from ..problem.problem import Problem
from .budget import Budget
from .conjugate import ConjugateGradients

ROUNDING = 1e-11  # the margin error at which the finish is done
GOALS=(1e-2,1e-3,1e-4)
DEBUG=False
RHO=0.05
CGF=1e-3


class _State(NamedTuple):
    y: Array
    upper: Array
    ridge: Array
    norms: Array
    alpha: Array
    w: Array
    order: Array  # the rows, those still being swept first
    scalars: Array  # b, alpha . y, the penalty on it, and the last sweep's largest violation
    counters: Array  # the rows still being swept, and the random generator's state


@kernel
def _shuffle(order: Array, count: int, seed: int) -> int:
    for k in range(count - 1, 0, -1):
        seed = seed * 6364136223846793005 + 1442695040888963407
        other = (((seed >> 33) & 0x7FFFFFFF) * (k + 1)) >> 31
        order[k], order[other] = order[other], order[k]
    return seed


@kernel
def _sweeps(rows: Rows, state: _State, goal: float, limit: int) -> tuple[int, bool]:
    """Sweep until no row is misplaced by more than `goal`. Returns (sweeps, reached)."""
    y, alpha, upper, w, order = state.y, state.alpha, state.upper, state.w, state.order
    b, excess, penalty, worst = state.scalars[0], state.scalars[1], state.scalars[2], state.scalars[3]
    count, seed, reached, sweeps = state.counters[0], state.counters[1], False, 0
    while sweeps < limit and not reached:
        seed, whole = _shuffle(order, count, seed), count == len(y)
        firm, worst, kept = worst * SHR, 0.0, 0
        for k in range(count):
            i = order[k]
            pull = 1 - y[i] * (dot(rows, i, w) + b) - state.ridge[i] * alpha[i]
            held = (alpha[i] == 0 and pull < 0) or (alpha[i] == upper[i] and pull > 0)
            if not (held and abs(pull) > firm):
                order[k], order[kept] = order[kept], i
                kept += 1
            if not held:
                worst = max(worst, abs(pull))
                bend = state.norms[i] + state.ridge[i] + penalty
                new = min(max(alpha[i] + pull / max(bend, 1e-300), 0.0), upper[i])
                change, alpha[i] = (new - alpha[i]) * y[i], new
                axpy(rows, i, change, w)
                excess += change
                b += penalty * change
        b += penalty * excess
        worst = max(worst, abs(penalty * excess))
        reached = whole and worst <= goal
        count = len(y) if worst <= goal else kept
        sweeps += 1
    state.scalars[0], state.scalars[1], state.scalars[3] = b, excess, worst
    state.counters[0], state.counters[1] = count, seed
    return sweeps, reached

SHR=0.5

def _descend(problem: Problem, state: _State, goal: float, most: int, budget: Budget) -> bool:
    rows, stride = problem.design.local(), 1 + 3 * 10**7 // (problem.design.stored + len(state.y))
    reached = False
    while most > 0 and not reached and (limit := budget.allows(min(most, stride))):
        sweeps, reached = _sweeps(rows, state, goal, limit)
        budget.spend(sweeps)
        most -= sweeps
        budget.report(problem, lambda: _point(state))
    return reached


def _point(state: _State) -> Candidate:
    return Candidate(state.w.copy(), float(state.scalars[0]), state.alpha.copy())


def _finish(problem: Problem, point: Candidate, norms: Array, budget: Budget) -> Candidate:
    """Block pivots, each solved only as far as its partition deserves. Unfinished if they stall."""
    design, y, upper, ridge = problem.design, problem.y, problem.upper, problem.ridge
    w, b, alpha, _ = point
    least, patience, members, solver = math.inf, 4, np.empty(0, np.intp), None
    while patience > 0 and budget.allows():
        pull = 1 - y * (design.dot(w) + b) - ridge * alpha
        free = ((alpha > 0) | (pull > ROUNDING)) & ((alpha < upper) | (pull < -ROUNDING))
        excess = float(alpha @ y) if problem.fit_intercept else 0.0
        error = float(abs(pull[free]).max(initial=0))
        if error <= ROUNDING and abs(excess) <= 1e-13 * alpha.sum():
            return Candidate(w, b, alpha, finished=True)
        if not free.any():
            break
        least, patience = min(least, error), patience - (not error < least / 2)
        previous, members = members, np.flatnonzero(free)
        steady = np.array_equal(previous, members)
        if solver is None or not steady:
            own = norms[members]
            jitter = 1e-9 * (own + own.mean()) + 1e-300
            solver = ConjugateGradients(design.rows(members), ridge[members] + jitter, own, problem.fit_intercept)
        rhs = (pull * y)[members]
        goal = max(0 if steady else CGF**2 * float(rhs @ rhs), ROUNDING**2 / 4)
        ends = (y * -alpha)[members], (y * (upper - alpha))[members]
        step, db = solver.solve(rhs, -excess, 1.0, goal, 2000, (np.minimum(*ends), np.maximum(*ends)))
        if DEBUG: print(f"  free {len(members)} err {error:.1e} cg {solver.iterations} it {budget.iterations}")
        budget.begin("conjugate gradients")
        budget.spend(1)
        new = alpha.copy()
        inside = np.clip(alpha[members] + step * y[members], 0, upper[members])
        new[members] = np.where(step == ends[1], upper[members], inside)
        w, b, alpha = w + design.tdot((new - alpha) * y), b + db, new
        budget.report(problem, lambda: Candidate(w, b, alpha))  # noqa: B023
        patience *= solver.converged
    return point


def solve(problem: Problem, start: Candidate | None, budget: Budget, norms: Array) -> Candidate:
    """`norms` holds the rows' squared lengths."""
    design, y = problem.design, problem.y
    n, d = design.shape
    alpha, b = (np.zeros(n), 0.0) if start is None else (start.alpha.copy(), start.b)
    w = np.zeros(d) if start is None else design.tdot(alpha * y)
    penalty = RHO * float(np.median(norms + problem.ridge) or norms.mean() or 1) * problem.fit_intercept
    scalars, counters = np.array([b, alpha @ y, penalty, np.inf]), np.array([n, budget.settings.seed])
    state = _State(y, problem.upper, problem.ridge, norms, alpha, w, np.arange(n), scalars, counters)
    budget.begin("coordinate descent")
    for goal in GOALS:
        reached = _descend(problem, state, goal, 1000, budget)
        point = _point(state)
        if budget.satisfied(problem, point):
            return point._replace(finished=True)
        if state.scalars[3] > 10 * GOALS[0]:  # too far off for the partition to mean anything
            break
        point = _finish(problem, point, norms, budget)
        if point.finished or not reached:
            break
    return point
