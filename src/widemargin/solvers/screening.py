"""The route for tall data, where only the few rows near the margin need a solver's attention.

Given a rough (w, b), the rows well outside the street are dropped, each class's clear violators
are merged into one weighted mean row, and Newton's rounds run on what is left. That working
problem bounds the true one from below, and equals it while no row is on the wrong side of its
guess. So a solution that a scan of all rows confirms is exact; otherwise the misplaced rows join.
"""

from collections.abc import Iterator

import numpy as np

from ..machine.arrays import Array
from ..problem.certificate import Candidate
from ..problem.problem import Problem
from . import newton
from .approach import BAND, Estimate, approach, sample_size
from .budget import Budget
from .working_set import WorkingSet


def _band(margins: Array, error: float, least_rows: int) -> float:
    """Wide enough for the error, and for a few times as many rows as can lie on the margin."""
    stride = 1 + len(margins) // 20_000
    distances = abs(margins[::stride] - 1)
    rank = min(len(distances) - 1, max(10, least_rows // stride))
    return max(BAND * error, float(np.partition(distances, rank)[rank]))


def _local_rounds(
    local: Problem, start: Candidate, budget: Budget, sigma: float, error: float
) -> Iterator[newton.Round]:
    """Newton's rounds on a working problem. One that is itself tall is screened in its turn."""
    for end in newton.rounds(local, start, budget, sigma):
        if not end.last and end.error < error / 4 and len(local.y) > 2 * sample_size(local):
            point = _screen(local, Estimate.after(end), budget)
            yield end._replace(point=point, error=end.error / 4, last=True)
            return
        yield end


def _screen(problem: Problem, estimate: Estimate, budget: Budget) -> Candidate:
    design, d = problem.design, problem.design.shape[1]
    (point, margins, error, sigma, _), least_rows = estimate, 100 + 2 * d
    working = WorkingSet(problem, estimate)
    budget.begin("screening")
    for _ in range(40):
        band = _band(margins, error, least_rows)
        if not working.choose(point, margins, band):
            break
        local, start = working.pose(point)
        size, checked = len(local.y), budget.iterations
        if np.ptp(local.y) == 0:
            break
        step_cost, misplaced, smaller = 3 * local.design.stored + d**3 / 30 + 1e5, 0, False
        for end in _local_rounds(local, start, budget, sigma, error):
            # Look at all the rows no more often than the rounds themselves have paid for.
            if not end.last and (budget.iterations - checked) * step_cost < 2 * design.stored:
                continue
            checked, (margins, misplaced) = budget.iterations, working.check(end.point)
            budget.report(problem, lambda: working.expand(end.point))  # noqa: B023
            smaller = size > 3 * least_rows and 4 * BAND * end.error < band
            if misplaced or smaller:
                break
        point = working.expand(end.point)._replace(finished=end.point.finished and not misplaced)
        if point.finished or budget.limit or (end.last and not misplaced):
            return point
        sigma, error = end.next_sigma, end.error
        if misplaced:  # they must not be met with a penalty that suits a settled partition
            wrong = np.where(margins < 1, point.alpha == 0, point.alpha == problem.upper)
            worst = np.median(abs(margins[wrong] - 1)) if wrong.any() else band
            error = max(error, min(worst, band * misplaced / d))
            sigma = min(end.sigma, max(estimate.sigma, end.sigma * end.error / error))
            least_rows += least_rows // 4
    return newton.solve(problem, point, budget, estimate.sigma)


def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    n, d = problem.design.shape
    if n < 1000 + 3 * d:
        return newton.solve(problem, start, budget)
    estimate = approach(problem, start, budget)
    return estimate if isinstance(estimate, Candidate) else _screen(problem, estimate, budget)
