"""Newton's rounds on the rows near the margin, confirmed by a scan of them all.

Given a rough (w, b), the rows well outside the street are dropped, each class's clear violators
are merged into one weighted mean row, and Newton's rounds run on what is left. That working
problem bounds the true one from below, and equals it while no screened row contradicts its guess.
So a solution that a scan confirms is exact. Otherwise the rows that were guessed wrongly join.
In all that costs about ten passes over X.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine import blas
from ...machine.arrays import Array
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..newton import rounds as newton
from .estimate import BAND, estimate, estimate_after, sample_size
from .working_set import RoughSolution, WorkingSet, violations

MOST_WORKING_SETS = 40
SAMPLED_ROWS = 20_000  # from which the band's width is judged
LEAST_SAMPLED_RANK = 10  # a smaller order statistic is too noisy
FEWEST_ROWS = 1000  # and three for each column: on 2,000 x 10 screening only just breaks even
NARROWING = 4  # of the error, which makes a smaller working set worth posing
STEP_OVERHEAD = 1e5  # the cost of a Newton step's Python
FLOPS_PER_READ = 10


class _Checked(NamedTuple):
    """A working problem's round, and what a scan of all the rows said of it."""

    end: newton.Round
    residuals: Array
    violators: int


def _newton_step_cost(design: Design) -> float:
    """In entries of X that could be read meanwhile."""
    passes = 3 * design.stored
    factorisation = blas.cholesky_flops(design.shape[1]) / FLOPS_PER_READ
    return passes + factorisation + STEP_OVERHEAD


def _local_rounds(
    local: Problem, start: Candidate, budget: Budget, sigma: float, error: float
) -> Iterator[newton.Round]:
    """Newton's rounds on a working problem. One that is itself tall is screened in its turn.

    That saves a fifth of the time on 1,000,000 x 5, and passes and memory on any tall data.
    """
    is_tall = len(local.y) > 2 * sample_size(local)
    for end in newton.rounds(local, start, budget, sigma):
        if is_tall and not end.last and end.violation < error / NARROWING:
            point = _Screening(local, estimate_after(end), budget).run()
            yield end._replace(point=point, violation=end.violation / NARROWING, last=True)
            return
        yield end


class _Screening:
    def __init__(self, problem: Problem, first: RoughSolution, budget: Budget) -> None:
        self.problem = problem
        self.budget = budget
        self.working = WorkingSet(problem, first)
        self.first_sigma = first.sigma
        self.point = first.point
        self.residuals = first.residuals
        self.error = first.error
        self.sigma = first.sigma
        d = problem.design.shape[1]
        self.least_rows = 100 + 2 * d  # a few times as many as can lie on the margin

    def _band(self) -> float:
        """Wide enough for the error, and for `least_rows`."""
        stride = 1 + len(self.residuals) // SAMPLED_ROWS
        distances = abs(abs(self.residuals[::stride]) - self.problem.dual.epsilon)
        rank = min(len(distances) - 1, max(LEAST_SAMPLED_RANK, self.least_rows // stride))
        return max(BAND * self.error, float(np.partition(distances, rank)[rank]))

    def _solve_locally(self, local: Problem, start: Candidate, band: float) -> _Checked:
        """Until the rounds end, a scan finds violators, or a much smaller set would do."""
        budget, design = self.budget, self.problem.design
        step_cost = _newton_step_cost(local.design)
        could_shrink = len(local.y) > 3 * self.least_rows
        last_scan = budget.iterations
        for end in _local_rounds(local, start, budget, self.sigma, self.error):
            # Look at all the rows no more often than the rounds themselves have paid for.
            work_since_scan = (budget.iterations - last_scan) * step_cost
            if not end.last and work_since_scan < 2 * design.stored:
                continue
            last_scan = budget.iterations
            checked = _Checked(end, *self.working.check(end.point))
            budget.report(self.problem, lambda: self.working.expand(end.point))  # noqa: B023
            narrower_band_would_do = NARROWING * BAND * end.violation < band
            if checked.violators or (could_shrink and narrower_band_would_do):
                break
        return checked

    def _widen(self, checked: _Checked, band: float) -> None:
        """Violators must not be met with a band and a sigma that suit a settled partition."""
        end, residuals, violators = checked
        sizes = np.empty(len(residuals))
        violations(self.problem.dual, residuals, self.point.beta, sizes)
        sizes = sizes[sizes > 0]
        usual = float(np.median(sizes)) if len(sizes) else band
        d = self.problem.design.shape[1]
        self.error = max(self.error, min(usual, band * violators / d))
        self.sigma = min(end.sigma, max(self.first_sigma, end.sigma * end.violation / self.error))
        self.least_rows += self.least_rows // 4

    def run(self) -> Candidate:
        self.budget.begin("screening")
        for _ in range(MOST_WORKING_SETS):
            band = self._band()
            if not self.working.choose(self.point, self.residuals, band):
                break
            local, start = self.working.pose(self.point)
            if np.ptp(local.y) == 0:  # only one class is left
                break
            checked = self._solve_locally(local, start, band)
            end = checked.end
            confirmed = checked.violators == 0
            finished = end.point.finished and confirmed
            self.point = self.working.expand(end.point)._replace(finished=finished)
            if self.budget.limit or (end.last and confirmed):
                return self.point
            self.residuals = checked.residuals
            self.error = end.violation
            self.sigma = end.next_sigma
            if not confirmed:
                self._widen(checked, band)
        return newton.solve(self.problem, self.point, self.budget, self.first_sigma)


def pays(design: Design) -> bool:
    """Whether a working set would be much smaller than the whole."""
    n, d = design.shape
    return n >= FEWEST_ROWS + 3 * d


def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    first = estimate(problem, start, budget)
    if isinstance(first, Candidate):
        return first
    return _Screening(problem, first, budget).run()
