"""A rough hyperplane for tall data, close enough for screening to take over.

Very tall data gets it from a sample and a few Newton steps on a smoothed hinge, each one scan of X.
Otherwise it comes from the first of Newton's rounds on all rows. Errors are in units of the margin.
"""

import math
from dataclasses import replace

import numpy as np

from ...design import Ramp
from ...design.passes import ramp
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..newton.lagrangian import SAMPLED_ROWS
from ..newton.rounds import Round, rounds
from ..newton.system import NewtonSystem
from .working_set import RoughSolution, mark_near

SCREENING_ERROR = 0.15  # from which screening pays
SAMPLE_ERROR = 0.7  # a sample's own solution is about this far from the whole's
BAND = 2.5  # the working set reaches this many errors from the margin
COPY_SHARE = 0.8  # of what a storage lets be copied, so that the first working set can still grow
VERY_TALL = 12  # rows over the sample's, from which it saves time: 2.7 times at 100,000 x 50
LEAST_CLASS_SIZE = 10  # in a sample that says anything of the boundary
MOST_SCANS = 12
FIRST_WIDTH = 0.5  # of the bend that rounds the hinge off
MOST_NARROWING = 5  # of that bend in one scan
SMALL_SHARE = 1 / 25  # of the rows: a working set that costs less than another scan would


def estimate_after(end: Round) -> RoughSolution:
    return RoughSolution(end.point, end.residuals.copy(), end.violation, end.next_sigma)


def sample_size(problem: Problem) -> int:
    """Rows enough to place a hyperplane roughly."""
    return 400 + 60 * problem.design.shape[1]


def _can_be_copied(problem: Problem, end: Round) -> bool:
    """Whether the working set that would follow can."""
    limit = problem.design.row_copy_limit
    near = np.empty(len(problem.y), bool)
    if len(near) <= limit:
        return True
    mark_near(problem.dual, end.residuals, end.point.beta, BAND * end.violation, near)
    return bool(np.count_nonzero(near) <= COPY_SHARE * limit)


def _by_rounds(problem: Problem, start: Candidate | None, budget: Budget, error: float) -> Round:
    """Newton's rounds on all rows, until the margins are settled to `error`."""
    for end in rounds(problem, start, budget):
        if end.violation <= error and _can_be_copied(problem, end):
            break
    return end


def _from_sample(problem: Problem, budget: Budget) -> Candidate:
    """Only its w and b are of use."""
    n, size = len(problem.y), sample_size(problem)
    # One row from each stretch, so that rows sorted by class give both classes their share.
    offsets = np.random.default_rng(budget.settings.seed).integers(n // size, size=size)
    sample = problem.rows(np.arange(size) * n // size + offsets)
    positives = np.count_nonzero(sample.y > 0)
    if problem.loss.has_margin and min(positives, size - positives) < LEAST_CLASS_SIZE:
        return Candidate(*problem.origin(), np.zeros(0))
    budget.begin("sample")
    sample = replace(sample, design=sample.design.at_hand(), costs=sample.costs * (n / size))
    return _by_rounds(sample, None, budget, SAMPLE_ERROR).point


@compiled
def _multipliers(
    y: Array, costs: Array, low: float, high: float, margins: Array, beta: Array
) -> None:
    """Set beta to the smoothed hinge's slopes, and turn the margins into residuals."""
    for i in range(len(margins)):
        beta[i] = y[i] * costs[i] * ramp(margins[i], low, high)
        margins[i] = y[i] * (1 - margins[i])


def _by_scans(problem: Problem, start: Candidate, budget: Budget) -> RoughSolution | None:
    """Newton steps on a hinge that is rounded off less and less; None if they go uphill.

    The gradient is exact, from one scan. The Hessian comes from a sample of the rows on the bend.
    On 100,000 rows, this makes a fit about twice as quick as Newton's rounds do.
    """
    design, y, costs = problem.design, problem.y, problem.costs
    n, d = design.shape
    hessian_rows = 3 * sample_size(problem)
    small = min(max(SMALL_SHARE * n, 2 * hessian_rows), COPY_SHARE * design.row_copy_limit)
    w, b = start.w, start.b
    width = FIRST_WIDTH
    last_objective = math.inf
    for _ in range(MOST_SCANS):
        if not budget.allows():
            break
        budget.spend(1)
        low, high = 1 - width / 2, 1 + width / 2
        scan = design.scan(w, y, costs, Ramp(b, low, high), hessian_rows)
        objective = w @ w / 2 + scan.loss
        bend_is_usable = 4 * d < scan.on_bend < n / 2  # rows enough for a Hessian, and not most
        if not (objective <= last_objective and bend_is_usable):
            break
        last_objective = objective

        signed_sums = scan.sums[1] - scan.sums[0]  # X' beta, and last sum(beta)
        g_b = -float(signed_sums[-1]) if problem.fit_intercept else 0.0
        system = NewtonSystem(scan.bend, problem.fit_intercept, budget)
        dw, db = system.solve(scan.bend_costs, 1 / width, w - signed_sums[:-1], g_b)
        moved = math.sqrt(np.mean((scan.bend.dot(dw) + db) ** 2))
        error = 2 * moved + width / 8  # the step that is still to come, and the smoothing's bias

        rows_in_band = scan.on_bend * 2 * BAND * error / width
        if rows_in_band <= small:
            residuals, beta = scan.margins(), np.empty(n)
            _multipliers(y, costs, low, high, residuals, beta)
            sigma = float(costs[:: 1 + n // SAMPLED_ROWS].mean()) / error
            return RoughSolution(Candidate(w, b, beta), residuals, error, sigma, scan.sums)
        w, b = w + dw, b + db
        width = min(width, max(width / MOST_NARROWING, 2 * moved))
    return None


def estimate(
    problem: Problem, start: Candidate | None, budget: Budget
) -> RoughSolution | Candidate:
    """An estimate; or the final point, where the first rounds already ended the matter."""
    n = len(problem.y)
    if n >= VERY_TALL * sample_size(problem):
        rough = start or _from_sample(problem, budget)
        is_soft_hinge = problem.stretchable and problem.loss.piecewise_linear
        found = _by_scans(problem, rough, budget) if is_soft_hinge else None
        if found is not None:
            return found
        start = start or rough._replace(beta=np.zeros(n))
    end = _by_rounds(problem, start, budget, SCREENING_ERROR)
    return end.point if end.last else estimate_after(end)
