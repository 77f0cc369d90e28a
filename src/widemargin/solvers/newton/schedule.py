"""How sharp each round's loss is: sigma, and how exactly the round is solved.

A larger sigma needs fewer rounds, but each takes more Newton steps. So it grows with their ease.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import EPSILON
from .lagrangian import SAMPLED_ROWS, Lagrangian

# These factors on sigma, and the step counts that choose one, were tuned on the benchmark's data.
HARD_ROUND_STEPS = 10
EASY_ROUND_STEPS = 3
GROWTH_AFTER_HARD_ROUND = 2
GROWTH_AFTER_USUAL_ROUND = 3
GROWTH_AFTER_EARLY_END = 4
GROWTH_AFTER_EASY_ROUND = 10
GROWTH_WHEN_SETTLED = 100
SIGMA_FALL = 10  # after a round that was too sharp

# sigma times a row's usual squared length in the first round, which is then nearly least squares.
FIRST_SHARPNESS = 300
LARGEST_FIRST_SIGMA = 1e100
ROUNDING_COLUMN = 1e-10  # a column's mean square over the largest, below which it may be rounding

SLOW_ROUNDS = 12  # from here on the fit is a hard one, and rounds are solved ever more exactly
FORCING_FALL = 10  # of the forcing term, in each such round
# The share of the violation that a round may leave, for its sigma to be sharp enough.
GOOD_RATE = 1e-3
GOOD_RATE_IF_INEXACT = 0.03
SLOW_RATE = 0.8  # the same share, from which rounds that end early have stopped helping

# A fit is finished at a violation of rounding's size, or the second if conjugate gradients gave the
# steps, and this mismatch.
FINISHED_VIOLATION = 4 * EPSILON
FINISHED_VIOLATION_IF_INEXACT = 1e-12
FINISHED_MISMATCH = 1e-13
NEARLY_SOLVED = 1e-4  # the error from which it, and not the objective, says which point is best
SETTLED = 1e-7  # the violation below which the residuals are no longer recomputed from w
MOST_FAILURES = 8  # rounds that ran out of steps, or could take none
NOISY_MISMATCH = 1e-11  # from here sigma may be multiplying the residuals' rounding into beta


class RoundOutcome(NamedTuple):
    number: int
    steps: int
    reached_minimum: bool
    out_of_steps: bool
    inexact: bool  # see `lagrangian.System`
    violation: float
    mismatch: float

    @property
    def error(self) -> float:
        return self.violation + self.mismatch

    @property
    def meets_kkt(self) -> bool:
        if not self.mismatch <= FINISHED_MISMATCH:
            return False
        if self.inexact:
            return self.violation <= FINISHED_VIOLATION_IF_INEXACT
        return self.reached_minimum and self.violation <= FINISHED_VIOLATION


def _usual_squared_length(lagrangian: Lagrangian) -> float:
    """Of a row, from a sample. 0 if the sample is all zeros."""
    design = lagrangian.problem.design
    n = design.shape[0]
    sample = design.rows(np.arange(0, n, 1 + n // SAMPLED_ROWS))
    squares = sample.column_squares(np.full(sample.shape[0], 1 / sample.shape[0]))
    squares = np.sort(squares[squares > 0])
    if len(squares) == 0 or lagrangian.has_many_unknowns:  # the heavy columns must set the pace
        return float(squares.sum())
    # The median column stands for all, so that a few huge ones do not set it.
    return float(max(squares[len(squares) // 2] * len(squares), ROUNDING_COLUMN * squares[-1]))


def usual_growth(steps: int) -> float:
    """The factor on sigma. The fewer steps the last round took, the bolder the next."""
    if steps > HARD_ROUND_STEPS:
        return GROWTH_AFTER_HARD_ROUND
    return GROWTH_AFTER_USUAL_ROUND if steps > EASY_ROUND_STEPS else GROWTH_AFTER_EASY_ROUND


class SigmaSchedule:
    """How sigma and the forcing term change from round to round."""

    def __init__(self, lagrangian: Lagrangian, sigma: float | None, forcing_term: float) -> None:
        # The sigma from which a violation of 1 takes a beta to its bound: the usual C.
        self.bounding_sigma = math.inf if lagrangian.smooth_loss else lagrangian.median_cost
        self.sigma = sigma or self._first_sigma(lagrangian)
        self.forcing_term = forcing_term
        self.last_violation = math.inf
        self.last_mismatch = math.inf

    def _first_sigma(self, lagrangian: Lagrangian) -> float:
        length = _usual_squared_length(lagrangian)
        easy = FIRST_SHARPNESS / length if length else 1.0
        return min(self.bounding_sigma, easy, LARGEST_FIRST_SIGMA)

    def _growth(self, outcome: RoundOutcome) -> float:
        if outcome.steps > EASY_ROUND_STEPS:
            return usual_growth(outcome.steps)
        bounds_are_active = self.sigma >= self.bounding_sigma
        if bounds_are_active and not outcome.reached_minimum:  # so few steps do not show it easy
            return GROWTH_AFTER_EARLY_END
        partition_stands_still = outcome.steps <= 1 and not outcome.inexact
        if partition_stands_still and not bounds_are_active:  # or a leap may throw rows at them
            return GROWTH_WHEN_SETTLED
        return GROWTH_AFTER_EASY_ROUND

    def _is_noisy(self, outcome: RoundOutcome) -> bool:
        """Whether the mismatch, which is sigma times the residuals' rounding, is what is left."""
        small = NEARLY_SOLVED if outcome.number >= SLOW_ROUNDS else SETTLED
        dominates = outcome.mismatch > max(NOISY_MISMATCH, 3 * outcome.violation)
        return dominates and outcome.violation < small

    def _next_sigma(self, outcome: RoundOutcome, too_sharp: bool) -> float:
        if too_sharp:
            return self.sigma / SIGMA_FALL
        if self._is_noisy(outcome):
            is_falling = outcome.mismatch <= self.last_mismatch / 100
            return self.sigma if is_falling else self.sigma / SIGMA_FALL
        good_rate = GOOD_RATE_IF_INEXACT if outcome.inexact else GOOD_RATE
        if outcome.number > 0 and not outcome.violation > good_rate * self.last_violation:
            return self.sigma
        grown = self.sigma * self._growth(outcome)
        if self.sigma < self.bounding_sigma / 2:  # do not leap past where the bounds come into play
            return min(grown, self.bounding_sigma)
        return grown

    def advance(self, outcome: RoundOutcome, too_sharp: bool) -> None:
        # Rounds that end early are quick, but only exact ones are sure to converge.
        barely_fell = outcome.violation > SLOW_RATE * self.last_violation
        if (barely_fell and self.sigma >= self.bounding_sigma) or outcome.number >= SLOW_ROUNDS:
            self.forcing_term /= FORCING_FALL
        self.sigma = self._next_sigma(outcome, too_sharp)
        self.last_violation = outcome.violation
        self.last_mismatch = outcome.mismatch
