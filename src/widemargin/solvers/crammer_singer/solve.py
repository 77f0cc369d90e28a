"""The ways to solve the problem: interior points, sweeps and block pivots, or Newton's rounds."""

from dataclasses import replace

import numpy as np

from ...machine.arrays import Array
from ...problem.crammer_singer import CrammerSingerProblem
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..newton import rounds
from ..newton.separability import SEPARATING_MARGIN
from . import block_pivots
from .copies import solve_merged
from .interior import solve as interior
from .lagrangian import CrammerSingerLagrangian
from .sweeps import CrammerSingerDescent

# The sweeps hand over at this violation, in units of the margin, or after so many.
HANDOVER = 0.03
SWEEPS = 60
# A sweep visits a few classes in each row, and the other methods all of them. So where the pivots
# fail on many classes, longer runs of sweeps give them a closer start, up to this length a class.
SWEEPS_PER_CLASS = 8
MORE_SWEEPS = 4  # the factor from one run to the next,
CLOSER = 30  # and that by which the violation is to fall
# Up to so many weights Newton's systems are small, and K has too low a rank for pivots. Beyond,
# pivots save from a third of a fit to more than half.
FEW_WEIGHTS = 500
USEFUL_VIOLATION = 1.0  # sweeps that end further off than the margin is wide are no start


def by_newton(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    return rounds.solve(problem, start, budget, kind=CrammerSingerLagrangian)


def _suits_interior_points(problem: CrammerSingerProblem) -> bool:
    return not problem.hard and interior.is_affordable(problem.design, len(problem.y))


def by_interior_points(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    """They have no use for a start. Newton's rounds take over if they find no exact finish."""
    assert isinstance(problem, CrammerSingerProblem)
    point = interior.solve(problem, budget)
    if point is not None and (point.finished or budget.limit):
        return point
    return by_newton(problem, point or start, budget)


def sweeps_separate(problem: Problem, budget: Budget) -> bool:
    """Whether a few sweeps show that a hard margin exists, which spares Newton's test of that."""
    assert isinstance(problem, CrammerSingerProblem)
    has_many_weights = len(problem.y) * problem.design.shape[1] > FEW_WEIGHTS
    if not (has_many_weights and problem.design.sweepable) or budget.settings.solver == "newton":
        return False
    problem = replace(problem, design=problem.design.fetched())
    descent = CrammerSingerDescent(problem, None, budget, problem.design.squared_norms())
    budget.begin("separability test")
    descent.sweep((1 - SEPARATING_MARGIN) / 2, SWEEPS)
    w, b, *_ = descent.point()
    return bool(problem.margins(problem.design.dot(w), b).min() > SEPARATING_MARGIN)


def _descend(
    problem: CrammerSingerProblem, start: Candidate | None, budget: Budget, norms: Array
) -> Candidate | None:
    """The optimum, a start for Newton's rounds, or nothing."""
    descent = CrammerSingerDescent(problem, start, budget, norms)
    budget.begin("coordinate descent")
    interior_follows = _suits_interior_points(problem)
    most_sweeps = SWEEPS if interior_follows else SWEEPS_PER_CLASS * len(problem.y)
    goal, sweeps = HANDOVER, SWEEPS
    while True:
        violation = descent.sweep(goal, sweeps)
        point = descent.point()
        if budget.may_end_at(problem, point):
            return point._replace(finished=True)
        is_useful = violation < USEFUL_VIOLATION
        goal, sweeps = min(goal, violation) / CLOSER, sweeps * MORE_SWEEPS
        is_last_run = sweeps > most_sweeps or budget.limit is not None
        if point.w.size > FEW_WEIGHTS and (is_useful or (is_last_run and not interior_follows)):
            finished = block_pivots.finish(problem, point, budget, norms)
            if finished is not None:
                return finished
        if is_last_run:
            return point if is_useful or budget.limit else None


def _descend_about_the_mean(
    problem: CrammerSingerProblem, start: Candidate | None, budget: Budget
) -> Candidate | None:
    """The mean row is K's largest eigenvector, and can treble the sweeps. Intercepts absorb it."""
    n = problem.design.shape[0]
    mean = problem.design.tdot(np.full(n, 1 / n))
    centred = replace(problem, design=problem.design.transformed(mean, 1.0))
    if start is not None:
        start = start._replace(b=start.b + start.w @ mean)
    point = _descend(centred, start, budget, centred.design.squared_norms())
    return None if point is None else point._replace(b=point.b - point.w @ mean)


def by_sweeps(problem: Problem, start: Candidate | None, budget: Budget, norms: Array) -> Candidate:
    """`norms` holds the rows' squared lengths. Another method takes over if the pivots fail."""
    assert isinstance(problem, CrammerSingerProblem)
    problem = replace(problem, design=problem.design.fetched())
    if problem.fit_intercept and not problem.design.omits_zeros:
        point = _descend_about_the_mean(problem, start, budget)
    else:
        point = _descend(problem, start, budget, norms)
    if point is not None and point.finished:
        return point
    has_many_weights = len(problem.y) * problem.design.shape[1] > FEW_WEIGHTS
    if has_many_weights and _suits_interior_points(problem) and not budget.limit:
        return by_interior_points(problem, point or start, budget)
    return solve_merged(by_newton, problem, point or start, budget)
