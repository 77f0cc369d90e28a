"""How sharp each round's loss is, and when the rounds on a working set are over."""

import math

from ...machine.arrays import Array
from ...problem.problem import Problem
from ..newton.schedule import (
    FINISHED_VIOLATION,
    FORCING_FALL,
    GOOD_RATE,
    GROWTH_AFTER_USUAL_ROUND,
    LARGEST_FIRST_SIGMA,
    MOST_FAILURES,
    SETTLED,
    usual_growth,
)
from .newton import MOST_STEPS, L1Outcome

FIRST_SIGMA = 10  # in units of the usual beta
# Sigma times the ridge: from which a squared loss is smooth enough by itself; the same for a warm
# start; and at which sigma leaves the loss as it is.
SMOOTH = 1
SMOOTH_IF_STARTED = 0.05
NO_SMOOTHING = 1e30
FORCING_TERM = 0.01  # see `ProximalNewton.minimise`
SLOW_ROUNDS = 20  # from here on the fit is a hard one, and rounds are solved ever more exactly
LAGGING = 100  # the columns' error over the rows', from which a sharper loss is of no help
STALLING_ERROR = 1e-9  # below which an error that fails to halve may be rounding
MOST_STALLS = 8  # rounds in a row that fail to halve an error of that size


def _mean_ridge(problem: Problem) -> float:
    return float(problem.dual.ridge.mean()) if problem.has_box_dual else 0.0


def _unless_smooth(sigma: float, ridge: float, smooth: float) -> float:
    return NO_SMOOTHING / ridge if sigma * ridge > smooth else sigma


def first_sigma(problem: Problem, beta: Array, v: Array, longest: float) -> float:
    """From a start's beta. Without one, v is X' y, and shows the beta at which w leaves 0."""
    if beta.any():
        sigma = FIRST_SIGMA * float(abs(beta[beta != 0]).mean())
        return _unless_smooth(sigma, _mean_ridge(problem), SMOOTH_IF_STARTED)
    sigma = min(float(problem.costs.mean()), LARGEST_FIRST_SIGMA)
    largest_v = float(abs(v).max())
    if largest_v == 0 or longest == 0:
        return 1.0 if problem.hard else sigma
    usual_beta = problem.penalty.l1 / largest_v + problem.penalty.l2 / longest
    return min(FIRST_SIGMA * usual_beta, sigma)


class L1Schedule:
    def __init__(self, problem: Problem, sigma: float) -> None:
        self.ridge = _mean_ridge(problem)
        self.sigma = sigma
        self.last_violation = math.inf
        self.least_error = math.inf
        self.stalls = 0
        self.forcing_term = FORCING_TERM
        self.rounds = 0
        self.failures = 0

    @property
    def is_settled(self) -> bool:
        return self.last_violation <= SETTLED

    @property
    def is_stuck(self) -> bool:
        return self.failures >= MOST_FAILURES

    def is_solved(self, outcome: L1Outcome, has_new_columns: bool) -> bool:
        """Whether the working set's KKT conditions hold, as far as rounding lets them."""
        if has_new_columns:
            self.least_error = math.inf
        error = max(outcome.violation, outcome.error)
        has_stalled = self.least_error / 2 <= error < STALLING_ERROR
        self.stalls = self.stalls + 1 if has_stalled else 0
        self.least_error = min(self.least_error, error)
        is_exact = outcome.is_stationary and outcome.violation <= FINISHED_VIOLATION
        return is_exact or self.stalls >= MOST_STALLS

    def advance(self, outcome: L1Outcome, lacks_many_columns: bool) -> None:
        fell_quickly = self.rounds > 0 and outcome.violation <= GOOD_RATE * self.last_violation
        is_sharp_enough = fell_quickly or outcome.violation <= FINISHED_VIOLATION
        columns_lag = outcome.error > LAGGING * outcome.violation and not outcome.is_stationary
        self.rounds += 1
        if self.rounds > SLOW_ROUNDS:
            self.forcing_term /= FORCING_FALL
        if outcome.steps == MOST_STEPS:
            self.failures += 1
            self.sigma /= GROWTH_AFTER_USUAL_ROUND
        elif not (is_sharp_enough or columns_lag or lacks_many_columns):
            self.sigma *= usual_growth(outcome.steps)
        self.sigma = _unless_smooth(self.sigma, self.ridge, SMOOTH)
        self.last_violation = outcome.violation
