"""The augmented Lagrangian method, with Newton steps inside: the route that always finishes.

Each round minimises a smoothed loss (see `lagrangian`), takes its slopes as the new multipliers,
and sharpens it by raising the parameter sigma. Once the partition of the rows stands still, a round
is a step of iterative refinement on its KKT equations, and the finite sigma keeps dependent rows
from making them singular. A fit takes some tens of Newton steps. Violations are in units of the
margin.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...machine.arrays import Array
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from .box import BoxLagrangian
from .lagrangian import Lagrangian
from .schedule import MOST_FAILURES, NEARLY_SOLVED, SETTLED, RoundOutcome, SigmaSchedule

MOST_ROUNDS = 150
FORCING_TERM = 0.1  # a round may end once a step gains less than this share of what the round has
ACCEPTED_ERROR = 1e-9  # one that counts as finished, if the rounds can get no further
ROUNDING_VIOLATION = 1e-14  # below which a round that gains nothing has stalled, whatever its error
MOST_STALLS = 4  # rounds in a row that fail to halve an error of that size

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


class _Best:
    """The best point so far, and whether better ones have stopped coming."""

    def __init__(self) -> None:
        self.point: Candidate | None = None
        self.error = math.inf  # 1 for any point that is not nearly solved
        self.objective = math.inf  # which then decides
        self.stalls = 0

    def consider(self, lagrangian: Lagrangian, point: Candidate, outcome: RoundOutcome) -> None:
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


def _run_round(lagrangian: Lagrangian, schedule: SigmaSchedule, number: int) -> RoundOutcome:
    if schedule.last_violation > SETTLED:
        lagrangian.refresh()
    predict = schedule.last_violation < 1
    steps, reached_minimum = lagrangian.minimise(schedule.sigma, schedule.forcing_term, predict)
    out_of_steps = steps == lagrangian.most_steps
    errors = lagrangian.rows.violation(schedule.sigma), lagrangian.mismatch()
    inexact = lagrangian.system.inexact
    return RoundOutcome(number, steps, reached_minimum, out_of_steps, inexact, *errors)


def _meets_loose_tol(
    problem: Problem, point: Candidate, outcome: RoundOutcome, budget: Budget
) -> bool:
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
    schedule = SigmaSchedule(lagrangian, sigma, forcing_term)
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
