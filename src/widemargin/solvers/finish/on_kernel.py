"""Carries a solution from a kernel's factor over to the kernel itself, and proves it there.

The scores K beta are rounded otherwise than those on the factor. Where that spoils the gap, the
rows on the margin are solved again on K, for a margin that clears the rounding.
"""

from collections.abc import Iterator

import numpy as np

from ...design.host.factored import FactoredKernel
from ...machine import blas
from ...machine.arrays import EPSILON, Array
from ...problem.dual import AT_BREAKPOINT
from ...problem.problem import Problem
from ...problem.proof.on_kernel import certify_on_kernel
from ...problem.proof.stretch import STRETCHES
from ...problem.solution import Candidate, Solution
from .record import CAUSES, TIGHT_GAP

CLEARANCES = (0, 0, 1, 4, 16)  # in roundings of a score. The first two only refine
LEAST_RIDGE = 1e-13  # of the diagonal, so that dependent rows have a factor
CAUSE = (
    "C times the kernel's values is so large that their rounding hides the rest. Use a smaller C, "
    "or compute the kernel in float64 from standardised features"
)


def _refined(problem: Problem, K: Array, point: Candidate) -> Iterator[Candidate]:
    """Steps of iterative refinement on the free rows' equations."""
    dual = problem.dual
    beta, b = point.beta, point.b
    bounds = np.where(beta > 0, dual.high, -dual.low)
    free = np.flatnonzero((beta != 0) & (abs(beta) < (1 - AT_BREAKPOINT) * bounds))
    m = len(free)
    if m == 0:
        return
    rows = K[free]
    block = rows.take(free, axis=1)
    shift = block.diagonal().mean() if problem.fit_intercept else 0.0  # see `gram.state`
    block += shift
    R = np.empty((m, m))
    blas.factorise_sum(block, 1.0, m, dual.ridge[free] + LEAST_RIDGE * block.diagonal(), R)
    per_b = np.ones(m)
    blas.solve_factored(R, m, per_b)
    rounding = EPSILON * (abs(rows) @ abs(beta) + abs(b) + abs(dual.target[free]))
    sides = np.sign(beta[free])
    for clearance in CLEARANCES:
        aims = dual.target[free] + sides * (clearance * rounding - dual.epsilon)
        step = aims - b - rows @ beta - dual.ridge[free] * beta[free]
        blas.solve_factored(R, m, step)
        if problem.fit_intercept:
            change_in_b = step.sum() / per_b.sum()
            step -= change_in_b * per_b
            b += change_in_b
        beta = beta.copy()
        beta[free] += step
        yield point._replace(b=b, beta=problem.feasible(beta))


def _alternatives(problem: Problem, K: Array, point: Candidate) -> Iterator[Candidate]:
    if problem.has_box_dual:
        yield from _refined(problem, K, point)
    if problem.stretchable or problem.hard:
        for h in STRETCHES:
            yield point.stretched(1 + h)._replace(beta=problem.feasible((1 + h) * point.beta))


def carried_over(problem: Problem, solution: Solution, tol: float) -> Solution:
    design = problem.design
    assert isinstance(design, FactoredKernel)
    K = design.kernel()
    best = Candidate(solution.w, solution.b, solution.beta)
    evidence = certify_on_kernel(problem, K, best)
    status = solution.certificate.status
    was_cut_short = status in ("iteration_limit", "time_limit")
    is_tight = evidence.gap <= min(tol, TIGHT_GAP)
    for point in () if is_tight or was_cut_short else _alternatives(problem, K, best):
        found = certify_on_kernel(problem, K, point)
        if found.gap < evidence.gap:
            best, evidence = point, found
        if evidence.gap <= min(tol, TIGHT_GAP):
            break
    otherwise = status if was_cut_short else "precision_limit"
    certificate = evidence.certificate(tol, otherwise, solution.certificate.route)
    is_about_y = solution.cause in (CAUSES["full_tube"], CAUSES["target_offset"])
    cause = solution.cause if was_cut_short or is_about_y else CAUSE
    if certificate.status == "optimal":
        cause = ""
    return solution._replace(b=best.b, beta=best.beta, certificate=certificate, cause=cause)
