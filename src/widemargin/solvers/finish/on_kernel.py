"""Carries a solution from a kernel's factor over to the kernel itself, and proves it there.

The scores K beta are rounded otherwise than those on the factor. Where that spoils the gap, the
rows on the margin are solved again on K, for a margin that clears the rounding. About one
in six of the stress campaign's kernels comes to that.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...machine.arrays import EPSILON, Array
from ...problem.dual import AT_BREAKPOINT
from ...problem.problem import Problem
from ...problem.proof.gap import best_of
from ...problem.proof.on_kernel import certify_on_kernel
from ...problem.proof.stretch import STRETCHES
from ...problem.solution import Candidate, Solution
from ..cholesky import Cholesky
from .causes import CAUSES
from .record import TIGHT_GAP

CLEARANCES = (0, 0, 1, 4, 16)  # in roundings of a score. The first two only refine
LEAST_RIDGE = 1e-13  # of the diagonal, so that dependent rows have a factor


def _refined(problem: Problem, K: Array, point: Candidate) -> Iterator[Candidate]:
    """Steps of iterative refinement on the free rows' equations."""
    dual = problem.dual
    beta, b = point.beta, point.b
    bounds = np.where(beta > 0, dual.high, -dual.low)
    free = np.flatnonzero((beta != 0) & (abs(beta) < (1 - AT_BREAKPOINT) * bounds))
    if len(free) == 0:
        return
    rows = K[free]
    block = rows.take(free, axis=1)
    shift = block.diagonal().mean() if problem.fit_intercept else 0.0  # see `gram.state`
    block += shift
    factor = Cholesky(problem.design, block, dual.ridge[free] + LEAST_RIDGE * block.diagonal())
    per_b = factor.solve(np.ones(len(free)))  # the change in the free betas, for a fall of 1 in b
    rounding = EPSILON * (abs(rows) @ abs(beta) + abs(b) + abs(dual.target[free]))
    sides = np.sign(beta[free])
    for clearance in CLEARANCES:
        wanted_scores = dual.target[free] + sides * (clearance * rounding - dual.epsilon)
        residuals = wanted_scores - b - rows @ beta - dual.ridge[free] * beta[free]
        step = factor.solve(residuals)
        if problem.fit_intercept:
            change_in_b = step.sum() / per_b.sum()
            step -= change_in_b * per_b
            b += change_in_b
        beta = beta.copy()
        beta[free] += step
        yield point._replace(b=b, beta=problem.feasible(beta))


def _points_to_try(problem: Problem, K: Array, point: Candidate) -> Iterator[Candidate]:
    yield point
    if problem.has_box_dual:
        yield from _refined(problem, K, point)
    if problem.stretchable or problem.hard:
        for h in STRETCHES:
            yield point.stretched(1 + h)._replace(beta=problem.feasible((1 + h) * point.beta))


def carried_over(problem: Problem, solution: Solution, tol: float) -> Solution:
    status = solution.certificate.status
    was_cut_short = status in ("iteration_limit", "time_limit")
    goal = math.inf if was_cut_short else min(tol, TIGHT_GAP)
    K = problem.design.kernel()
    points = _points_to_try(problem, K, Candidate(solution.w, solution.b, solution.beta))
    best, evidence = best_of(points, partial(certify_on_kernel, problem, K), goal)
    otherwise = status if was_cut_short else "precision_limit"
    certificate = evidence.certificate(tol, otherwise, solution.certificate.route)
    is_about_y = solution.cause in (CAUSES["full_tube"], CAUSES["target_offset"])
    cause = solution.cause if was_cut_short or is_about_y else CAUSES["kernel_rounding"]
    if certificate.status == "optimal":
        cause = ""
    return solution._replace(b=best.b, beta=best.beta, certificate=certificate, cause=cause)
