"""Newton's method on the augmented Lagrangian, for both hinges: the route that always finishes.

Each round minimises a smoothed hinge (see `smoothed`), takes its slopes as the new multipliers,
and sharpens it by raising the penalty sigma. A row's penalty is sigma times its cost over the
median cost. Once the partition of the rows stands still, a round is a step of iterative refinement
on its KKT equations, and the finite penalty keeps dependent rows from making them singular.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..machine.arrays import EPSILON, Array
from ..problem.certificate import Candidate, primal_objective
from ..problem.joint import JointProblem
from ..problem.problem import Problem
from .budget import Budget
from .joint.lagrangian import JointLagrangian
from .lagrangian import Lagrangian

MOST_ROUNDS = 150
LAXITY = 0.1  # a round may end once a step gains less than this share of what the round has
SETTLED = 1e-7  # the error below which the slacks are no longer recomputed from w


class Round(NamedTuple):
    """Where a round ended."""

    point: Candidate
    slack: Array  # 1 - y f; the next round overwrites it
    error: float  # the largest violation of the KKT conditions, in units of the margin
    sigma: float
    next_sigma: float
    last: bool


def _first_sigma(problem: Problem, cost: float) -> float:
    """A penalty at which the first round is an easy one: nearly least squares on wide data."""
    n = len(problem.costs)
    some = problem.design.rows(np.arange(0, n, 1 + n // 64))
    squares = some.column_squares(np.full(some.shape[0], 1 / some.shape[0]))
    squares = np.sort(squares[squares > 0])
    if len(squares) == 0:
        return min(cost, 1.0)
    if isinstance(problem, JointProblem) or min(problem.design.shape) > 200:
        # With many unknowns the steps crawl under a sharp hinge, so the heavy columns set the pace.
        return min(cost, float(300 / squares.sum()), 1e100)
    # The median column stands for all, so that a few huge ones do not set the pace, unless it is
    # so small beside them that it may be mere rounding.
    typical = max(squares[len(squares) // 2] * len(squares), 1e-10 * squares[-1])
    return min(cost, float(300 / typical), 1e100)


def _growth(steps: int, settled: bool) -> float:
    """The factor on the penalty. The easier the last round was, the bolder the next."""
    if steps <= 3:
        return 4 if not settled else 100 if steps <= 1 else 10
    return 3 if steps <= 10 else 2


def rounds(
    problem: Problem,
    start: Candidate | None,
    budget: Budget,
    sigma: float | None = None,
    laxity: float = LAXITY,
) -> Iterator[Round]:
    """Each round's end. The last is finished, or else is the best that a round reached."""
    lagrangian = (
        JointLagrangian(problem, start, budget)
        if isinstance(problem, JointProblem)
        else Lagrangian(problem, start, budget)
    )
    cost = math.inf if lagrangian.ridge else lagrangian.cost
    sigma = sigma or _first_sigma(problem, cost)
    last_error, last_mismatch, stalled, failures = math.inf, math.inf, 0, 0
    best, least = None, (math.inf, math.inf)
    budget.begin("Newton")
    for number in range(MOST_ROUNDS):
        if last_error > SETTLED:
            lagrangian.refresh()
        steps, exact = lagrangian.minimise(sigma, laxity, predict=last_error < 1)
        error, mismatch = lagrangian.errors(sigma)
        merit, slack = error + mismatch, lagrangian.slack
        point = Candidate(lagrangian.w, lagrangian.b, lagrangian.alpha)
        budget.report(problem, lambda: point)  # noqa: B023
        rough = lagrangian.system.rough
        finished = (
            error <= 1e-12 if rough else exact and error <= 4 * EPSILON
        ) and mismatch <= 1e-13
        finished = finished or (
            merit < 20 * budget.good_enough**0.5 and budget.satisfied(problem, point)
        )
        rank = (
            (merit, 0.0) if merit < 1e-4 else (1.0, primal_objective(problem, point.w, 1 - slack))
        )
        stalled = 0 if merit < least[0] / 2 or (least[0] > 1e-9 and error > 1e-14) else stalled + 1
        if best is None or finished or rank <= least:
            best, least = point, rank
        overshot = lagrangian.beaten and least[0] < 1e-4  # a smaller penalty will finish it
        lagrangian.system.strained &= not overshot
        failures += overshot or steps == lagrangian.most_steps or (steps == 0 and not exact)
        stuck = stalled >= 4 or failures >= 8 or number == MOST_ROUNDS - 1 or not merit < math.inf
        stuck |= lagrangian.beaten
        if finished or stuck or not budget.allows():
            best = best._replace(finished=finished or (stuck and least[0] <= 1e-9))
            yield Round(best, slack, error, sigma, sigma, last=True)
            return
        following = sigma
        # The penalty multiplies the margins' rounding into alpha, which shows as mismatch.
        noisy = mismatch > max(1e-11, 3 * error) and error < (1e-4 if number >= 12 else 1e-7)
        if overshot or steps == lagrangian.most_steps:
            following /= 10
        elif noisy:
            following /= 10 if mismatch > last_mismatch / 100 else 1
        elif error > (0.03 if rough else 1e-3) * last_error or number == 0:
            following *= _growth(max(steps, 2 * rough), settled=exact or sigma < cost)
            if sigma < cost / 2:  # the bounds come into play there, so do not leap past
                following = min(following, cost)
        yield Round(point, slack, error, sigma, following, last=False)
        if (error > 0.8 * last_error and sigma >= cost) or number >= 12:
            laxity /= 10  # rounds that end early are quick, but only exact ones must converge
        sigma, last_error, last_mismatch = following, error, mismatch


def solve(
    problem: Problem, start: Candidate | None, budget: Budget, sigma: float | None = None
) -> Candidate:
    return deque(rounds(problem, start, budget, sigma), maxlen=1)[0].point
