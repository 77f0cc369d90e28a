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
from ..machine.compiled import compiled
from ..problem.certificate import Candidate
from ..problem.problem import Problem, tally
from .budget import Budget, gap_at
from .conjugate import ConjugateGradients

ROUNDING = 2e-11  # the margin error at which the finish is done
HANDOVER = 0.03  # the margin error at which the first sweeps hand over to it
SWEEPS = 40  # or the count at which they do, as on raw word counts
PATIENCE = 6  # pivots in a row that may fail to halve the error
MOST_CONJUGATE = 10_000  # iterations in one finish; fewer where Newton's factors are cheap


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


@compiled
def shuffle(order: Array, count: int, seed: int) -> int:
    for k in range(count - 1, 0, -1):
        seed = seed * 6364136223846793005 + 1442695040888963407
        other = (((seed >> 33) & 0x7FFFFFFF) * (k + 1)) >> 31
        order[k], order[other] = order[other], order[k]
    return seed


@compiled
def _sweeps(rows: Rows, state: _State, goal: float, limit: int) -> tuple[int, bool]:
    """Sweep until no row is misplaced by more than `goal`. Returns (sweeps, reached)."""
    y, alpha, upper, w, order = state.y, state.alpha, state.upper, state.w, state.order
    b, excess, penalty, worst = state.scalars
    count, seed, reached, sweeps = state.counters[0], state.counters[1], False, 0
    while sweeps < limit and not reached:
        seed, whole = shuffle(order, count, seed), count == len(y)
        firm, worst, kept = 0.3 * worst, 0.0, 0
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


@compiled
def _classify(state: _State, pulls: Array, free: Array) -> tuple[float, int, int]:
    """Turn scores into each row's pull on its alpha, and mark the rows that are free to follow.

    Returns the largest pull among them, their count, and how many of them are new.
    """
    y, upper, ridge, alpha, b = state.y, state.upper, state.ridge, state.alpha, state.scalars[0]
    error, count, new = 0.0, 0, 0
    for i in range(len(y)):
        pull = pulls[i] = 1 - y[i] * (pulls[i] + b) - ridge[i] * alpha[i]
        loose = ((alpha[i] > 0) | (pull > ROUNDING)) & ((alpha[i] < upper[i]) | (pull < -ROUNDING))
        error, count, new = max(error, abs(pull) * loose), count + loose, new + (loose & ~free[i])
        free[i] = loose
    return error, count, new


def _finish(problem: Problem, state: _State, budget: Budget) -> bool:
    """Solve on the free rows, free any that are then misplaced, and repeat. False on a stall."""
    design, (y, upper, ridge, norms, alpha, w, _, scalars, _) = problem.design, state
    iterations = min(MOST_CONJUGATE, 300 + min(design.shape) ** 3 // (design.stored + 1))
    least, patience = math.inf, PATIENCE
    solver, members, free = None, np.empty(0, np.intp), np.zeros(len(y), bool)
    while patience > 0 and iterations > 0 and budget.allows():
        pulls = design.dot(w)
        error, count, new = _classify(state, pulls, free)
        total, excess, _ = tally(alpha, y, upper)
        excess *= problem.fit_intercept
        if error <= ROUNDING and abs(excess) <= 1e-14 * total:
            return True
        if count == 0:
            break
        least, patience = min(least, error), PATIENCE if error < least / 2 else patience - 1
        if solver is None or np.count_nonzero(free[members]) < count:
            members = np.flatnonzero(free | (abs(pulls) < min(3 * error, 0.05)))
            part, signs, top = design.rows(members), y[members], upper[members]
            solver = ConjugateGradients(part, ridge[members], norms[members], problem.fit_intercept)
        own = alpha[members]
        ends = -signs * own, signs * (top - own)
        box = np.minimum(*ends), np.maximum(*ends)
        solver.pose(free[members], pulls[members] * signs, -excess, *box)
        # A partition that is still changing does not deserve an exact solution.
        share = 0.0 if error < 1e-4 else 1e-3 if new < count / 100 or error < HANDOVER else 0.1
        goal, reached = max(share * error, ROUNDING / 2), False
        budget.begin("conjugate gradients")
        while not reached and iterations > 0 and budget.allows():
            done, reached = solver.iterate(goal, min(solver.stride, iterations))
            iterations -= done
        budget.spend(1)
        step, db = solver.answer()
        moved = np.where(step == ends[1], top, np.minimum(np.maximum(own + step * signs, 0), top))
        w += part.tdot((moved - own) * signs)
        alpha[members] = moved
        scalars[0] += db
        budget.report(problem, lambda: _point(state))
    return False


def solve(problem: Problem, start: Candidate | None, budget: Budget, norms: Array) -> Candidate:
    """`norms` holds the rows' squared lengths."""
    design, y = problem.design, problem.y
    n, d = design.shape
    alpha, b = (np.zeros(n), 0.0) if start is None else (start.alpha.copy(), start.b)
    w = np.zeros(d) if start is None else design.tdot(alpha * y)
    some = np.sort((norms + problem.ridge)[:: 1 + n // 64])
    penalty = 0.02 * float(some[len(some) // 2] or norms.mean() or 1) * problem.fit_intercept
    scalars, counters = np.array([b, 0, penalty, 0]), np.array([n, budget.settings.seed])
    state = _State(
        y, problem.upper, problem.ridge, norms, alpha, w, np.arange(n), scalars, counters
    )
    budget.begin("coordinate descent")
    for attempt in range(3):
        scalars[1], scalars[3], counters[0] = alpha @ y, np.inf, n
        _descend(problem, state, HANDOVER / 10**attempt, SWEEPS * 4**attempt, budget)
        if budget.satisfied(problem, _point(state)) or _finish(problem, state, budget):
            return _point(state)._replace(finished=True)
        if gap_at(problem, _point(state)) > 0.5:  # far too slow, or the classes are inseparable
            break
    return _point(state)
