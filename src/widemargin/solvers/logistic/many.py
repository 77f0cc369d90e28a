"""Many logistic problems on one Gram matrix, by Newton's method in a compiled loop.

At the optimum each row has alpha = cost / (1 + exp(u)), where u is its margin. So the unknowns are
the margins, and the equations are y u = K beta + b and sum(beta) = 0. With D = -d alpha / d u, a
step solves

    (K + 1 / D) step = y u - K beta - b,    and moves u by -y step / D.

Factoring that matrix costs m^3 / 3 on m training rows, so a factor is kept while D has changed
little. There is no line search: what does not converge is left unproved, for a plain fit.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.simd_sums import add_rows
from ...machine.threads import checkpoint
from ...problem.dual import clip
from ...problem.proof import logistic_on_gram
from ..gram.driver import WORK_BETWEEN_CHECKS
from ..gram.many import Answers, flat_problems
from ..gram.matrix import Gram
from .rows import likelihoods

MOST_STEPS = 80
FINISHED_RESIDUAL = 1e-11  # in the margins
STALLED_RESIDUAL = 1e-9  # below this, one that fails to halve is rounding
STALE_DRIFT = 0.5  # of a margin, which changes its D by at most so large a share
SLOW_RATE = 0.3  # of one residual over the last, from which a new factor pays
FARTHEST_MARGIN = 300.0  # beyond this D is as good as 0, and one over it could overflow


class Problems(NamedTuple):
    """A row of each array for each problem. A row of X that is held out has a cost of 0."""

    Y: Array
    costs: Array
    fit_intercept: bool


class _Matrix(NamedTuple):
    K: Array
    norms: Array
    shift: float  # added to all of K, which b absorbs; 0 without an intercept
    is_wide: bool


class _Scratch(NamedTuple):
    """`margins` and `scores` are of all rows, and the others of the training rows alone."""

    rows: Array
    R: Array
    margins: Array
    scores: Array  # K beta
    beta: Array
    curvature: Array  # D
    factored_margins: Array
    ones: Array  # the solution for a right-hand side of ones
    step: Array

    @classmethod
    def for_rows(cls, n: int) -> "_Scratch":
        return cls(np.empty(n, np.intp), np.empty((n, n)), *np.zeros((7, n)))


@inlined
def _lone_margin(cost: float, norm: float) -> float:
    """About the margin of a row that is orthogonal to all others, where alpha K_ii = u."""
    level = math.log1p(cost * norm)
    return level - math.log1p(level) * level / (1 + level)


@compiled
def _begin(
    matrix: _Matrix, problems: Problems, t: int, start: Array, scratch: _Scratch, related: bool
) -> int:
    """List the training rows, guess their margins, and return their number.

    The guess comes from `start`, or else from the last problem if that is `related`.
    """
    y, costs = problems.Y[t], problems.costs[t]
    m = 0
    for i in range(len(y)):
        if costs[i] == 0:
            continue
        scratch.rows[m] = i
        m += 1
        alpha = y[i] * start[i]
        if 0 < alpha < costs[i]:
            scratch.margins[i] = math.log((costs[i] - alpha) / alpha)
        elif related and problems.costs[t - 1, i] > 0:
            continue
        elif matrix.is_wide:
            scratch.margins[i] = _lone_margin(costs[i], matrix.norms[i])
        else:
            scratch.margins[i] = y[i] * scratch.scores[i] if related else 0.0
    return m


@compiled
def _evaluate(K: Array, y: Array, costs: Array, m: int, scratch: _Scratch) -> None:
    """beta, D and K beta at the margins."""
    for p in range(m):
        i = scratch.rows[p]
        margin = scratch.margins[i]
        wrong, right = likelihoods(clip(margin, -FARTHEST_MARGIN, FARTHEST_MARGIN))
        scratch.beta[p] = y[i] * costs[i] * wrong
        scratch.curvature[p] = costs[i] * wrong * right
    for i in range(len(K)):
        scratch.scores[i] = 0.0
    add_rows(K, scratch.rows, scratch.beta[:m], 0, len(K), scratch.scores)


@compiled
def _factor(matrix: _Matrix, m: int, scratch: _Scratch) -> bool:
    rows, R = scratch.rows, scratch.R
    for p in range(m):
        source, target, later = matrix.K[rows[p]], R[p, p:m], rows[p:m]
        for q in range(m - p):
            target[q] = source[np.uintp(later[q])] + matrix.shift
        target[0] += 1 / scratch.curvature[p]
        scratch.factored_margins[p] = scratch.margins[rows[p]]
        scratch.ones[p] = 1.0
    if not blas.factorise(R, m):
        return False
    blas.solve_factored(R, m, scratch.ones)
    return True


@compiled
def _find_step(y: Array, m: int, has_intercept: bool, b: float, scratch: _Scratch) -> float:
    """Set `step` to the change in beta. Returns a better b."""
    step = scratch.step
    for p in range(m):
        i = scratch.rows[p]
        step[p] = y[i] * scratch.margins[i] - scratch.scores[i] - b
    blas.solve_factored(scratch.R, m, step)
    if not has_intercept:
        return 0.0
    total = 0.0  # sum(beta + step), if b stayed as it is
    total_per_b = 0.0
    for p in range(m):
        total += scratch.beta[p] + step[p]
        total_per_b += scratch.ones[p]
    change = total / total_per_b
    for p in range(m):
        step[p] -= change * scratch.ones[p]
    return b + change


@compiled
def _largest_residual(y: Array, m: int, b: float, scratch: _Scratch) -> float:
    largest = 0.0
    for i in scratch.rows[:m]:
        largest = max(largest, abs(y[i] * scratch.margins[i] - scratch.scores[i] - b))
    return largest


@inlined
def _damped(change: float, margin: float, cost: float, norm: float) -> float:
    """Towards 0, alpha grows exponentially, so there the step is taken in alpha and not in u.

    That is needless as far as the row's alpha is too small to move its own score.
    """
    if change * margin >= 0 or abs(change) < STALE_DRIFT / 2:
        return change
    harmless = abs(margin) - math.log(cost * norm)
    return math.copysign(min(abs(change), max(harmless, math.log1p(abs(change)))), change)


@compiled
def _move(norms: Array, y: Array, costs: Array, m: int, scratch: _Scratch) -> float:
    """Returns the largest change of a margin since the factor was made."""
    drift = 0.0
    for p in range(m):
        i = scratch.rows[p]
        change = -y[i] * scratch.step[p] / scratch.curvature[p]
        scratch.margins[i] += _damped(change, scratch.margins[i], costs[i], norms[i])
        drift = max(drift, abs(scratch.margins[i] - scratch.factored_margins[p]))
    return drift


@compiled
def _newton(
    matrix: _Matrix, y: Array, costs: Array, m: int, scratch: _Scratch
) -> tuple[float, bool]:
    """From the margins in `scratch`. Returns b, and whether it converged."""
    b = 0.0
    last_residual = math.inf
    needs_factor = True
    _evaluate(matrix.K, y, costs, m, scratch)
    for _ in range(MOST_STEPS):
        if needs_factor and not _factor(matrix, m, scratch):
            break
        b = _find_step(y, m, matrix.shift > 0, b, scratch)
        drift = _move(matrix.norms, y, costs, m, scratch)
        _evaluate(matrix.K, y, costs, m, scratch)
        residual = _largest_residual(y, m, b, scratch)
        has_stalled = last_residual / 2 < residual <= STALLED_RESIDUAL
        if residual <= FINISHED_RESIDUAL or has_stalled:
            return b, True
        is_slow = not needs_factor and residual > SLOW_RATE * last_residual
        needs_factor = is_slow or drift > STALE_DRIFT
        last_residual = residual
    return b, False


@compiled
def _solve_each(
    matrix: _Matrix, problems: Problems, scratch: _Scratch, B: Array, F: Array, intercepts: Array
) -> None:
    """Each row of B comes as a start, or as zeros, and leaves as the answer. F gets the scores."""
    solved = False
    for t in range(len(B)):
        y = problems.Y[t]
        related = solved
        if solved:
            for i in range(len(y)):
                related &= y[i] == problems.Y[t - 1, i]
        m = _begin(matrix, problems, t, B[t], scratch, related)
        intercepts[t], solved = _newton(matrix, y, problems.costs[t], m, scratch)
        for i in range(len(y)):
            scratch.scores[i] += intercepts[t]
            F[t, i] = scratch.scores[i]
            B[t, i] = 0.0
        if solved:
            for p in range(m):
                B[t, scratch.rows[p]] = scratch.beta[p]


def solve(gram: Gram, problems: Problems, starts: Array | None) -> Answers:
    """`starts` has a beta for each problem. It need not be feasible."""
    n, d = gram.design.shape
    Y, costs, fit_intercept = problems
    matrix = _Matrix(gram.K, gram.norms, gram.typical if fit_intercept else 0.0, d >= n)
    scratch = _Scratch.for_rows(n)
    B = np.zeros(Y.shape) if starts is None else starts.copy()
    F = np.empty(Y.shape)
    intercepts = np.empty(len(Y))
    at_once = 1 + WORK_BETWEEN_CHECKS // n**3
    for first in range(0, len(Y), at_once):
        checkpoint()
        part = slice(first, first + at_once)
        some = Problems(Y[part], costs[part], fit_intercept)
        _solve_each(matrix, some, scratch, B[part], F[part], intercepts[part])
    proofs = logistic_on_gram.prove_all(Y, costs, fit_intercept, gram.norms, B, F, intercepts)
    proofs.gaps[flat_problems(F)] = np.inf  # a plain fit decides whether w is exactly 0
    return Answers(B, F, proofs, np.zeros(len(Y), bool))
