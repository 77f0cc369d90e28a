"""Sweeps while they converge; otherwise ADMM to find the free rows, and Newton's rounds on those.

ADMM first runs with one step for all rows, until that is of the right size. Each later round gives
the rows near the margin their own steps, with less doubt than the last. In all that is about
2 n d^2 operations in float32, and a hundred iterations.
"""

from dataclasses import replace

import numpy as np

from ...machine.arrays import Array
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget, Job
from ..coordinate import descent
from ..newton import rounds
from ..newton.lagrangian import SAMPLED_ROWS
from . import shapes
from .iterations import Matrix, iterate
from .steps import Distances

# With one step for all. These constants and the next were tuned on 5,000 x 1,500 of three
# kinds. The optimum is flat.
FIRST_SHARPNESS = 10  # the first step, times a row's usual squared length
SHORT_RUN = 10  # iterations
MOST_SHORT_RUNS = 8
RIGHT_SIZE = 3  # the factor within which a step is

# With a step for each row
LONG_RUN = 25
MOST_ROUNDS = 5
FIRST_DOUBT = 0.1  # see `Distances.own_steps`
DOUBT_FALL = 5
FIRST_NEAR_SHARE = 0.2
NEAR_SHARE_FALL = 2
# Rows that still change sides, for each column: few enough to lower the doubt, and to stop.
SETTLING = 0.1
SETTLED = 0.005
SMOOTH_ROWS_PER_COLUMN = 2  # free under a ridge. With more, few Newton steps are needed anyway

# Newton's first sigma, over `Distances.ratio`. A large one spares factorisations, but takes a few
# steps for each misplaced row.
SHARPNESS_IF_SETTLED = 1000
SHARPNESS_OTHERWISE = 10


def _first_step(problem: Problem) -> float:
    n, d = problem.design.shape
    sample = problem.design.rows(np.arange(0, n, 1 + n // SAMPLED_ROWS)).panel(0, d)
    squared_length = sample.var(axis=0).sum()
    return float(min(np.median(problem.costs), FIRST_SHARPNESS / squared_length))


def _with_one_step(matrix: Matrix, step: float, point: Candidate, budget: Budget) -> Candidate:
    problem = matrix.problem
    no_extras = np.zeros(len(problem.y))
    for run in range(MOST_SHORT_RUNS):
        matrix.set_steps(step, no_extras)
        if matrix.is_too_coarse:
            break
        point, _ = iterate(matrix, point, SHORT_RUN, budget)
        budget.report(problem, point)
        better_step = Distances(problem, matrix.weights, point).usual_step()
        has_right_size = step / RIGHT_SIZE < better_step < step * RIGHT_SIZE
        if (run > 0 and has_right_size) or not (better_step > 0 and budget.allows()):
            break
        step = better_step
    return point


def _with_own_steps(matrix: Matrix, point: Candidate, budget: Budget) -> tuple[Candidate, float]:
    """The point, and the sigma with which Newton's rounds should go on."""
    problem = matrix.problem
    d = problem.design.shape[1]
    distances = Distances(problem, matrix.weights, point)
    if distances.ridge and distances.free_rows > SMOOTH_ROWS_PER_COLUMN * d:
        return point, SHARPNESS_IF_SETTLED * distances.ratio
    doubt, near_share = FIRST_DOUBT, FIRST_NEAR_SHARE
    for _ in range(MOST_ROUNDS):
        if not (point.finite and budget.allows()):
            break
        matrix.set_steps(*distances.own_steps(doubt, near_share))
        point, crossed = iterate(matrix, point, LONG_RUN, budget)
        budget.report(problem, point)
        distances = Distances(problem, matrix.weights, point)
        if crossed <= SETTLED * d:
            return point, SHARPNESS_IF_SETTLED * distances.ratio
        if crossed <= SETTLING * d:
            doubt /= DOUBT_FALL
            near_share /= NEAR_SHARE_FALL
    return point, SHARPNESS_OTHERWISE * distances.ratio


def _by_admm(
    problem: Problem, start: Candidate | None, budget: Budget
) -> tuple[Candidate, float | None]:
    """The point, and Newton's sigma; or None, if float32 is not enough."""
    budget.begin("ADMM")
    point = start or Candidate(*problem.origin(), np.zeros(len(problem.y)))
    step = _first_step(problem)
    matrix = Matrix(problem, step)
    point = _with_one_step(matrix, step, point, budget)
    return (point, None) if matrix.is_too_coarse else _with_own_steps(matrix, point, budget)


def _on_converted(problem: Problem) -> Problem:
    return replace(problem, design=problem.design.converted())


def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    """It is left unfinished if float32 is not enough, or a hard margin may not exist."""
    problem = _on_converted(problem)
    point, sigma = _by_admm(problem, start, budget)
    if sigma is None or not (point.finite and budget.allows()):
        return point
    if problem.hard and problem.margins(problem.design.dot(point.w), point.b).min() <= 0:
        return point
    return rounds.solve(problem, point, budget, sigma)


def after_sweeps(
    problem: Problem, start: Candidate | None, budget: Budget, norms: Array
) -> Candidate:
    """`norms` holds the rows' squared lengths. Tall data is left unfinished, for screening."""
    problem = _on_converted(problem)
    point = descent.try_briefly(Job(problem, start, budget), norms)
    if point.finished or not (budget.allows() and shapes.suits(problem)):
        return point
    return solve(problem, start, budget)
