"""The augmented Lagrangian method, with Newton steps inside: the route that always finishes.

Each round minimises a smoothed loss (see `lagrangian`), takes its slopes as the new multipliers,
and sharpens it by raising the parameter sigma. Once the partition of the rows stands still, a round
is a step of iterative refinement on its KKT equations, and the finite sigma keeps dependent rows
from making them singular. Violations are in units of the margin.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...machine.arrays import EPSILON, Array
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from .box import BoxLagrangian
from .lagrangian import SAMPLED_ROWS, Lagrangian

MOST_ROUNDS = 150
FORCING_TERM = 0.1  # a round may end once a step gains less than this share of what the round has
SLOW_ROUNDS = 12  # from here on the fit is a hard one, and rounds are solved ever more exactly

# A larger sigma needs fewer rounds, but each takes more Newton steps. These factors on it, and the
# step counts that choose between them, were tuned on the benchmark's data.
HARD_ROUND_STEPS = 10
EASY_ROUND_STEPS = 3
GROWTH_AFTER_HARD_ROUND = 2
GROWTH_AFTER_USUAL_ROUND = 3
GROWTH_AFTER_EARLY_END = 4
GROWTH_AFTER_EASY_ROUND = 10
GROWTH_WHEN_SETTLED = 100

# sigma times a row's usual squared length in the first round, which is then nearly least squares.
FIRST_SHARPNESS = 300
LARGEST_FIRST_SIGMA = 1e100
ROUNDING_COLUMN = 1e-10  # a column's mean square over the largest, below which it may be rounding

# A fit is finished at a violation of rounding's size, or the second if conjugate gradients gave the
# steps, and this mismatch.
FINISHED_VIOLATION = 4 * EPSILON
FINISHED_VIOLATION_IF_INEXACT = 1e-12
FINISHED_MISMATCH = 1e-13
NEARLY_SOLVED = 1e-4  # the error from which it, and not the objective, says which point is best
SETTLED = 1e-7  # the violation below which the residuals are no longer recomputed from w
ACCEPTED_ERROR = 1e-9  # one that counts as finished, if the rounds can get no further
ROUNDING_VIOLATION = 1e-14
MOST_STALLS = 4  # rounds in a row that fail to halve an error of that size
MOST_FAILURES = 8  # rounds that ran out of steps, or could take none
NOISY_MISMATCH = 1e-11  # from here sigma may be multiplying the residuals' rounding into beta

Kind = Callable[[Problem, Candidate | None, Budget], Lagrangian]


class Round(NamedTuple):
    """Where a round ended."""

    point: Candidate
    residuals: Array  # target - f
    margins: Callable[[], Array]  # valid until the next round
    violation: float  # the largest of the KKT conditions
    sigma: float
    next_sigma: float
    last: bool


class _Outcome(NamedTuple):
    number: int
    steps: int
    reached_minimum: bool
    out_of_steps: bool
    iterated: bool  # whether conjugate gradients gave the steps, and not a factorisation
    violation: float
    mismatch: float

    @property
    def error(self) -> float:
        return self.violation + self.mismatch

    @property
    def meets_kkt(self) -> bool:
        if not self.mismatch <= FINISHED_MISMATCH:
            return False
        if self.iterated:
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


class _Schedule:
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

    def _growth(self, outcome: _Outcome) -> float:
        """The factor on sigma. The fewer steps the last round took, the bolder the next."""
        if outcome.steps > HARD_ROUND_STEPS:
            return GROWTH_AFTER_HARD_ROUND
        if outcome.steps > EASY_ROUND_STEPS:
            return GROWTH_AFTER_USUAL_ROUND
        bounds_are_active = self.sigma >= self.bounding_sigma
        if bounds_are_active and not outcome.reached_minimum:  # so few steps do not show it easy
            return GROWTH_AFTER_EARLY_END
        partition_stands_still = outcome.steps <= 1 and not outcome.iterated
        if partition_stands_still and not bounds_are_active:  # or a leap may throw rows at them
            return GROWTH_WHEN_SETTLED
        return GROWTH_AFTER_EASY_ROUND

    def _is_noisy(self, outcome: _Outcome) -> bool:
        """Whether the mismatch, which is sigma times the residuals' rounding, is what is left."""
        small = NEARLY_SOLVED if outcome.number >= SLOW_ROUNDS else SETTLED
        dominates = outcome.mismatch > max(NOISY_MISMATCH, 3 * outcome.violation)
        return dominates and outcome.violation < small

    def _next_sigma(self, outcome: _Outcome, too_sharp: bool) -> float:
        if too_sharp:
            return self.sigma / 10
        if self._is_noisy(outcome):
            is_falling = outcome.mismatch <= self.last_mismatch / 100
            return self.sigma if is_falling else self.sigma / 10
        good_rate = 0.03 if outcome.iterated else 1e-3  # of the violation, at this sigma
        if outcome.number > 0 and not outcome.violation > good_rate * self.last_violation:
            return self.sigma
        grown = self.sigma * self._growth(outcome)
        if self.sigma < self.bounding_sigma / 2:  # do not leap past where the bounds come into play
            return min(grown, self.bounding_sigma)
        return grown

    def advance(self, outcome: _Outcome, too_sharp: bool) -> None:
        # Rounds that end early are quick, but only exact ones are sure to converge.
        barely_fell = outcome.violation > 0.8 * self.last_violation
        if (barely_fell and self.sigma >= self.bounding_sigma) or outcome.number >= SLOW_ROUNDS:
            self.forcing_term /= 10
        self.sigma = self._next_sigma(outcome, too_sharp)
        self.last_violation = outcome.violation
        self.last_mismatch = outcome.mismatch


class _Best:
    """The best point so far, and whether better ones have stopped coming."""

    def __init__(self) -> None:
        self.point: Candidate | None = None
        self.error = math.inf  # 1 for any point that is not nearly solved
        self.objective = math.inf  # which then decides
        self.stalls = 0

    def consider(self, lagrangian: Lagrangian, point: Candidate, outcome: _Outcome) -> None:
        far_from_rounding = self.error > ACCEPTED_ERROR and outcome.violation > ROUNDING_VIOLATION
        halved = outcome.error < self.error / 2
        self.stalls = 0 if halved or far_from_rounding else self.stalls + 1
        if outcome.error < NEARLY_SOLVED:
            rank = outcome.error, 0.0
        else:
            rank = 1.0, lagrangian.problem.objective(point.w, lagrangian.margins())
        if self.point is None or rank <= (self.error, self.objective):
            self.point = point
            self.error, self.objective = rank


def _run_round(lagrangian: Lagrangian, schedule: _Schedule, number: int) -> _Outcome:
    if schedule.last_violation > SETTLED:
        lagrangian.refresh()
    predict = schedule.last_violation < 1
    steps, reached_minimum = lagrangian.minimise(schedule.sigma, schedule.forcing_term, predict)
    out_of_steps = steps == lagrangian.most_steps
    errors = lagrangian.rows.violation(schedule.sigma), lagrangian.mismatch()
    inexact = lagrangian.system.inexact
    return _Outcome(number, steps, reached_minimum, out_of_steps, inexact, *errors)


def _meets_loose_tol(problem: Problem, point: Candidate, outcome: _Outcome, budget: Budget) -> bool:
    """The gap goes about as the error's square, which says when it is worth its two passes."""
    worth_a_look = outcome.error < 20 * math.sqrt(budget.early_gap)
    return worth_a_look and budget.may_end_at(problem, point)


def rounds(
    problem: Problem,
    start: Candidate | None,
    budget: Budget,
    sigma: float | None = None,
    forcing_term: float = FORCING_TERM,
    kind: Kind = BoxLagrangian,
) -> Iterator[Round]:
    """Each round's end. The last is finished, or else is the best that a round reached."""
    lagrangian = kind(problem, start, budget)
    schedule = _Schedule(lagrangian, sigma, forcing_term)
    best = _Best()
    failures = 0
    budget.begin("Newton")
    for number in range(MOST_ROUNDS):
        sigma = schedule.sigma
        outcome = _run_round(lagrangian, schedule, number)
        point = Candidate(lagrangian.w, lagrangian.b, lagrangian.beta)
        end = Round(
            point, lagrangian.residuals, lagrangian.margins, outcome.violation, sigma, sigma, True
        )
        budget.report(problem, point)
        if outcome.meets_kkt or _meets_loose_tol(problem, point, outcome, budget):
            yield end._replace(point=point._replace(finished=True))
            return

        best.consider(lagrangian, point, outcome)
        assert best.point is not None
        overshot = lagrangian.lost_precision and best.error < NEARLY_SOLVED
        if overshot:  # a smaller sigma will finish it
            lagrangian.system.imprecise = False
        too_sharp = overshot or outcome.out_of_steps
        if too_sharp or (outcome.steps == 0 and not outcome.reached_minimum):
            failures += 1
        gave_up = best.stalls >= MOST_STALLS or failures >= MOST_FAILURES
        broke_down = lagrangian.lost_precision or not outcome.error < math.inf
        stuck = gave_up or broke_down or number == MOST_ROUNDS - 1
        if stuck or not budget.allows():
            finished = stuck and best.error <= ACCEPTED_ERROR
            yield end._replace(point=best.point._replace(finished=finished))
            return

        schedule.advance(outcome, too_sharp)
        yield end._replace(next_sigma=schedule.sigma, last=False)


def solve(
    problem: Problem,
    start: Candidate | None,
    budget: Budget,
    sigma: float | None = None,
    kind: Kind = BoxLagrangian,
) -> Candidate:
    ends = rounds(problem, start, budget, sigma, kind=kind)
    return next(end.point for end in ends if end.last)
