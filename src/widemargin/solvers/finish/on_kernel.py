"""Carries a solution over to a given kernel, where the model is beta alone, and proves it there.

A solver on the kernel's factor needs beta less accurately than w, and its scores are rounded
otherwise than K beta. Where that spoils the gap, the rows on the margin are solved again on K, for
a margin that clears the rounding. About one in six of the stress campaign's kernels comes to that.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...machine.arrays import EPSILON, Array
from ...problem.crammer_singer import CrammerSingerProblem
from ...problem.dual import AT_BREAKPOINT
from ...problem.problem import Problem
from ...problem.proof.gap import Evidence, best_of
from ...problem.proof.on_kernel import certify_on_kernel
from ...problem.proof.stretch import STRETCHES
from ...problem.solution import Candidate, InseparableError, Solution
from ..cholesky import MOST_FACTORED, Cholesky
from .causes import CAUSES
from .record import TIGHT_GAP

CLEARANCES = (0, 0, 1, 4, 16)  # in roundings of a score. The first two only refine
HULLS_MEET = 16 * EPSILON  # a squared distance, beside the longest row's, that K cannot show
LEAST_RIDGE = 1e-13  # of the diagonal, so that dependent rows have a factor


class _Margins(NamedTuple):
    """An equation for each free multiplier: direction . its row's scores + ridge beta = target.

    The multiplier moves its row's beta along that direction, which has an entry for each class.
    """

    rows: Array
    directions: Array
    targets: Array
    ridges: Array
    sides: Array  # the sign of a change in the left side that takes the row clear of any loss


def _box_margins(problem: Problem, beta: Array) -> _Margins:
    dual = problem.dual
    bounds = np.where(beta > 0, dual.high, -dual.low)
    free = np.flatnonzero((beta != 0) & (abs(beta) < (1 - AT_BREAKPOINT) * bounds))
    sides = np.sign(beta[free])
    targets = dual.target[free] - sides * dual.epsilon
    return _Margins(free, np.ones((len(free), 1)), targets, dual.ridge[free], sides)


def _crammer_singer_margins(problem: CrammerSingerProblem, beta: Array) -> _Margins:
    """A row's own class leads each free rival by 1; or if it is at its cost, those rivals tie."""
    k, n = beta.shape
    is_at_cost = beta[problem.codes, np.arange(n)] >= (1 - AT_BREAKPOINT) * problem.costs
    leaders = np.where(is_at_cost, beta.argmin(axis=0), problem.codes)
    rivals, rows = np.nonzero((beta < 0) & (np.arange(k)[:, None] != leaders))
    directions = np.eye(k)[leaders[rows]] - np.eye(k)[rivals]
    leads = np.where(is_at_cost[rows], 0.0, 1.0)
    return _Margins(rows, directions, leads, np.zeros(len(rows)), leads)


def _refined(problem: Problem, point: Candidate, margins: _Margins) -> Iterator[Candidate]:
    """Steps of iterative refinement on the equations, and on sum(beta) = 0."""
    rows, directions, targets, ridges, sides = margins
    if not 0 < len(rows) <= MOST_FACTORED:
        return
    kernel = problem.design.kernel()
    block = kernel.among(rows).array()
    block += block.diagonal().mean() if problem.fit_intercept else 0.0  # see `gram.state`
    block *= directions @ directions.T
    factor = Cholesky(problem.design, block, ridges + LEAST_RIDGE * block.diagonal())
    per_b = factor.solve_each(directions.T)  # the steps, for a fall of 1 in each class's b
    B, b = np.atleast_2d(point.beta), np.atleast_1d(point.b)
    rounding = kernel.score_errors(B)[rows] + EPSILON * (abs(b).max() + abs(targets))
    for clearance in CLEARANCES:
        scores = kernel.times(B)[:, rows].T + b
        left_sides = np.vecdot(directions, scores) + ridges * B[0, rows]
        step = factor.solve(targets + sides * clearance * rounding - left_sides)
        if problem.fit_intercept:
            totals = B.sum(axis=1) + step @ directions
            if not np.isfinite(totals).all():
                return
            change_in_b = np.linalg.lstsq(per_b @ directions, totals)[0]
            step -= change_in_b @ per_b
            b = b + change_in_b
        B = B.copy()
        np.add.at(B.T, rows, step[:, None] * directions)
        beta = problem.feasible(B.reshape(point.beta.shape))
        yield point._replace(b=b if point.beta.ndim == 2 else b[0], beta=beta)


def _and_refined(problem: Problem, point: Candidate) -> Iterator[Candidate]:
    yield point
    if isinstance(problem, CrammerSingerProblem):
        yield from _refined(problem, point, _crammer_singer_margins(problem, point.beta))
    elif problem.has_box_dual:
        yield from _refined(problem, point, _box_margins(problem, point.beta))


def _stretched(problem: Problem, point: Candidate) -> Iterator[Candidate]:
    for h in STRETCHES:
        yield point.stretched(1 + h)._replace(beta=problem.feasible((1 + h) * point.beta))


def _best_nearby(
    problem: Problem, point: Candidate, tol: float, goal: float
) -> tuple[Candidate, Evidence]:
    judge = partial(certify_on_kernel, problem, tol)
    best, evidence = best_of(_and_refined(problem, point), judge, goal)
    if evidence.gap <= goal or not problem.loss.has_margin:
        return best, evidence
    origins = [point] if best is point else [best, point]
    longer = chain.from_iterable(_stretched(problem, origin) for origin in origins)
    return min((best, evidence), best_of(longer, judge, goal), key=lambda found: found[1].gap)


def require_hulls_apart(problem: Problem, beta: Array, number: int) -> None:
    """Under a hard margin. A factor can keep them apart by less than K's own rounding."""
    kernel = problem.design.kernel()
    witness = problem.witness(abs(beta))
    signed = witness * problem.y
    if np.vdot(signed, kernel.times(signed)) <= HULLS_MEET * kernel.norms.max():
        raise InseparableError(number, witness)


def carried_over(problem: Problem, solution: Solution, tol: float) -> Solution:
    status = solution.certificate.status
    was_cut_short = status in ("iteration_limit", "time_limit")
    goal = math.inf if was_cut_short else min(tol, TIGHT_GAP)
    point = Candidate(solution.w, solution.b, solution.beta)
    best, evidence = _best_nearby(problem, point, tol, goal)
    otherwise = status if was_cut_short else "precision_limit"
    certificate = evidence.certificate(tol, otherwise, solution.certificate.route)
    is_about_y = solution.cause in (CAUSES["full_tube"], CAUSES["target_offset"])
    cause = solution.cause if was_cut_short or is_about_y else CAUSES["kernel_rounding"]
    if certificate.status == "optimal":
        cause = ""
    return solution._replace(b=best.b, beta=best.beta, certificate=certificate, cause=cause)
