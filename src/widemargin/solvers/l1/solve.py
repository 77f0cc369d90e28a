"""A fit under a penalty with an L1 part: by rounds, and an interior point where those are slow."""

from dataclasses import replace

import numpy as np

from ...machine.arrays import Array, scattered
from ...problem.problem import Problem
from ...problem.proof.gap import certify_on_the_way
from ...problem.solution import Candidate
from ..budget import Budget
from ..cholesky import MOST_FACTORED
from . import interior, rounds
from .steps import FEW_COLUMNS

COLUMNS_PER_WEIGHT = 8  # that the interior point method gets, since it cannot add one as it goes
# Its costs are first capped at this times the usual beta, or their rounding would swamp beta.
CAP_FACTOR = 1e4
MOST_CAPS = 2  # the second is so many times the first; a third solves nothing more


def _constant_start(problem: Problem) -> Candidate:
    b = 0.0 if problem.has_box_dual else problem.constant_intercept(0.0)
    return Candidate(np.zeros(problem.design.shape[1]), b, np.zeros(len(problem.y)))


def _on_columns(problem: Problem, columns: Array, budget: Budget) -> Candidate:
    design = problem.design
    d = design.shape[1]
    if len(columns) < d:
        design = design.columns(columns)
    point = interior.solve(replace(problem, design=design.fetched()), budget)
    return point._replace(w=scattered(point.w, columns, d))


def _by_interior_point(problem: Problem, point: Candidate, budget: Budget) -> Candidate:
    """On the columns that look likeliest at this point, and on more until no other violates."""
    design = problem.design
    n, d = design.shape
    columns = np.flatnonzero(point.w)
    size = max(FEW_COLUMNS, COLUMNS_PER_WEIGHT * len(columns))
    # A sparse Gram matrix costs little beside its factor, however many columns go into it.
    if n <= MOST_FACTORED and (2 * size >= d or not design.is_dense):
        size = d
    priority = abs(design.tdot(point.beta))
    while min(n, d, size) <= MOST_FACTORED:
        priority[columns] = np.inf
        columns = np.sort(np.argsort(-priority)[:size])
        point = _on_columns(problem, columns, budget)
        priority = abs(design.tdot(point.beta))
        priority[columns] = 0
        if priority.max() <= problem.penalty.l1 or budget.limit:
            break
        size += size // 2
    return point


def _under_a_cap(problem: Problem, point: Candidate, budget: Budget) -> Candidate:
    """The interior point method, with the cap on the costs raised while it holds a row back."""
    cap = abs(point.beta).mean() or problem.penalty.l1
    for _ in range(MOST_CAPS):
        cap *= CAP_FACTOR
        capped = replace(problem, costs=np.minimum(problem.costs, cap))
        point = _by_interior_point(capped, point, budget)
        is_held_back = (abs(point.beta) == cap) & (problem.costs > cap)
        if budget.limit or not is_held_back.any():
            break
    return point


def solve(
    problem: Problem, start: Candidate | None, budget: Budget, magnitudes: rounds.Magnitudes
) -> Candidate:
    budget.begin("proximal Newton")
    point = rounds.solve(
        problem, start or _constant_start(problem), budget, magnitudes, is_close=False
    )
    if point.finished or budget.limit or not problem.has_box_dual:
        return point
    close = _under_a_cap(problem, point, budget)
    last = rounds.solve(problem, close, budget, magnitudes, is_close=True)
    if last.finished:
        return last
    return min(point, close, last, key=lambda found: certify_on_the_way(problem, found).primal)
