"""The outer loop of a fit whose penalty has an L1 part.

A round minimises a smooth loss on a working set of columns. Then a scan of X' beta finds the
columns that must join it. Under a loss with kinks, each round also takes the slopes as the new
multipliers and raises sigma. That is the proximal point method on the dual, which on a linear
programme ends in finitely many rounds.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...problem.problem import Problem
from ...problem.proof.gap import certify_on_the_way
from ...problem.solution import Candidate
from ..budget import Budget
from .newton import ProximalNewton, Stage
from .schedule import L1Schedule, first_sigma
from .working_set import WorkingColumns

MOST_ROUNDS = 300
# On dense data, while the last scan found nothing and the working set is unsolved
ROUNDS_BETWEEN_SCANS = 4
ROUNDING_GAP = 1e-11  # one that more rounds could not better


class Magnitudes(NamedTuple):
    """What the frame knows of the data."""

    offsets: Array  # that were taken off the caller's columns
    longest: float  # the largest squared length of a row
    shares: Array | float = 1.0  # of sigma, that each row may have


def _first_v(problem: Problem, beta: Array) -> Array:
    """v = X' beta, by which the first columns are chosen. If beta is 0, the targets stand in."""
    if not beta.any():
        beta = problem.y - problem.y.mean() if problem.fit_intercept else problem.y
    return problem.design.tdot(beta)


class _Best:
    """Once the rounds only stir the rounding, the gap says which of them ended best."""

    def __init__(self, problem: Problem, point: Candidate) -> None:
        self.problem = problem
        self.point = point
        self.gap = math.inf

    def consider(self, point: Candidate) -> None:
        gap = certify_on_the_way(self.problem, point).gap
        if gap <= self.gap:
            self.point, self.gap = point, gap


def solve(
    problem: Problem, point: Candidate, budget: Budget, magnitudes: Magnitudes, stage: Stage
) -> Candidate:
    v = _first_v(problem, point.beta)
    sigma = first_sigma(problem, point.beta, v, magnitudes.longest)
    schedule = L1Schedule(problem, sigma)
    newton = ProximalNewton(problem, point.beta, budget, stage, magnitudes.shares)
    working = WorkingColumns(problem.design, is_close=stage is Stage.LAST)
    best = _Best(problem, point)
    violators = 1  # the columns outside the working set that must join it
    for number in range(MOST_ROUNDS):
        if violators:
            design = working.choose(point.w, v)
            columns = working.columns
            newton.adopt(design, point.w[columns], point.b, magnitudes.offsets[columns])
        if not schedule.is_settled:
            newton.refresh()
        outcome = newton.minimise(schedule.sigma, schedule.forcing_term)
        found = Candidate(working.among_all(newton.w), newton.b, newton.rows.beta.copy())
        # In the middle of a round, beta can be far from feasible.
        if outcome.is_too_hard or not (found.finite and math.isfinite(outcome.error)):
            return point._replace(finished=False)
        point = found
        budget.report(problem, point)
        if budget.limit:
            return point

        is_solved = schedule.is_solved(outcome, has_new_columns=violators > 0)
        is_due = newton.step_solver.sweeps or number % ROUNDS_BETWEEN_SCANS == 0
        if violators or is_solved or outcome.is_far or is_due:
            v = working.scan(point.beta)
            violators = working.violators(v, problem.penalty.l1)
        if not violators and (is_solved or schedule.stalls):
            point = point._replace(w=working.among_all(newton.w_without_rounding()), finished=True)
            if not schedule.stalls:
                return point
            best.consider(point)
            if is_solved or best.gap <= ROUNDING_GAP:
                return best.point
        if not violators and budget.may_end_at(problem, point):
            return point._replace(finished=True)
        schedule.advance(outcome, lacks_many_columns=violators > int(np.count_nonzero(point.w)))
        if schedule.is_stuck:
            break
    best.consider(point)
    return best.point._replace(finished=False)
