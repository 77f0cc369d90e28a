"""A rough hyperplane for tall data, close enough for `screening` to take over.

Very tall data gets it from a sample and a few smoothed Newton steps, each one scan of X.
Otherwise it comes from the first of Newton's rounds on all rows.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..design import Ramp
from ..design.passes import ramp
from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..problem.certificate import Candidate
from ..problem.losses import HINGE
from ..problem.problem import Problem
from . import newton
from .budget import Budget
from .system import NewtonSystem

ROUGH = 0.15  # the margin error from which screening pays
BAND = 2.5  # the working set reaches this many errors from the margin
SPARE = 0.8  # the share of a storage's room that the first working set may take


class Estimate(NamedTuple):
    point: Candidate
    margins: Array
    error: float  # about how far the margins may still move
    sigma: float  # the penalty to go on with
    sums: Array | None = None  # each class's rows times point.alpha, with the sum of alpha last

    @classmethod
    def after(cls, end: newton.Round) -> "Estimate":
        return cls(end.point, 1 - end.slack, end.error, end.next_sigma)


def sample_size(problem: Problem) -> int:
    return 400 + 60 * problem.design.shape[1]


def _leaves_room(problem: Problem, end: newton.Round) -> bool:
    """Whether the working set that would follow can be copied, with some to spare."""
    room, alpha = problem.design.row_copy_limit, end.point.alpha
    if len(alpha) <= room:
        return True
    near = (abs(end.slack) <= BAND * end.error) | (
        alpha != np.where(end.slack > 0, problem.upper, 0)
    )
    return bool(np.count_nonzero(near) <= SPARE * room)


def _rough(problem: Problem, start: Candidate | None, budget: Budget, error: float) -> newton.Round:
    """Newton's rounds on all rows, until the margins are settled to `error`."""
    for end in newton.rounds(problem, start, budget):
        if end.error <= error and _leaves_room(problem, end):
            break
    return end


def _from_sample(problem: Problem, budget: Budget) -> Candidate:
    n, size = len(problem.y), sample_size(problem)
    # One row from each stretch, so that rows sorted by class give both classes their share.
    offsets = np.random.default_rng(budget.settings.seed).integers(n // size, size=size)
    sample = problem.rows(np.arange(size) * n // size + offsets)
    if min(np.count_nonzero(sample.y > 0), np.count_nonzero(sample.y < 0)) < 10:
        return Candidate(np.zeros(problem.design.shape[1]), 0.0, np.zeros(0))
    budget.begin("sample")
    sample = replace(sample, design=sample.design.at_hand(), costs=sample.costs * (n / size))
    return _rough(sample, None, budget, 0.7).point


@compiled
def _slopes(margins: Array, costs: Array, low: float, high: float, alpha: Array) -> None:
    for i in range(len(margins)):
        alpha[i] = costs[i] * ramp(margins[i], low, high)


def _smoothed(problem: Problem, start: Candidate, budget: Budget) -> Estimate | None:
    """Newton steps on a hinge that is rounded off less and less; None if they go uphill.

    The gradient is exact, from one scan. The Hessian comes from a sample of the rows on the bend.
    """
    design, y, costs = problem.design, problem.y, problem.costs
    (n, d), w, b = design.shape, start.w, start.b
    width, ceiling, size = 0.5, math.inf, 3 * sample_size(problem)
    small = min(max(n / 25, 2 * size), SPARE * design.row_copy_limit)
    for _ in range(12):
        if not budget.allows():
            break
        budget.spend(1)
        ends = 1 - width / 2, 1 + width / 2
        fetch, loss, count, sums, bend, bend_costs = design.scan(w, y, costs, Ramp(b, *ends), size)
        if not (w @ w / 2 + loss <= ceiling and 4 * d < count < n / 2):
            break
        ceiling, pull = w @ w / 2 + loss, sums[1] - sums[0]
        g_b = -float(pull[-1]) if problem.fit_intercept else 0.0
        system = NewtonSystem(bend, problem.fit_intercept, budget)
        dw, db = system.solve(bend_costs, 1 / width, w - pull[:-1], g_b)
        moved = math.sqrt(np.mean((bend.dot(dw) + db) ** 2))
        # The next scan is not worth its cost once the working set would be a small part of X.
        error = 2 * moved + width / 8
        if count * 2 * BAND * error / width <= small:
            margins, alpha = fetch(), np.empty(n)
            _slopes(margins, costs, *ends, alpha)
            sigma = float(costs[:: 1 + n // 64].mean()) / error
            return Estimate(Candidate(w, b, alpha), margins, error, sigma, sums)
        w, b, width = w + dw, b + db, min(width, max(width / 5, 2 * moved))
    return None


def approach(problem: Problem, start: Candidate | None, budget: Budget) -> Estimate | Candidate:
    """An estimate; or the final point, where the first rounds already ended the matter."""
    n = len(problem.y)
    if n >= 12 * sample_size(problem):
        rough = start or _from_sample(problem, budget)
        smooth = problem.loss is HINGE and not problem.hard
        if smooth and (estimate := _smoothed(problem, rough, budget)) is not None:
            return estimate
        start = start or rough._replace(alpha=np.zeros(n))
    end = _rough(problem, start, budget, ROUGH)
    return end.point if end.last else Estimate.after(end)
