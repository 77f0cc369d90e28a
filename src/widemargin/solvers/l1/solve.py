"""A fit under a penalty with an L1 part: by rounds, and an interior point where those are slow."""

from collections.abc import Iterator

import numpy as np

from ...problem.problem import Problem
from ...problem.proof.gap import certify_on_the_way
from ...problem.solution import Candidate
from ..budget import Budget
from . import rounds, through_origin, ties
from .huge_costs import Lowered
from .newton import Stage
from .rounds import Magnitudes

# See `Lowered`. The last rounds mostly make up for the first. If they fail, the second is tried.
CAPS = 1e4, 1e8


def _constant_start(problem: Problem) -> Candidate:
    b = 0.0 if problem.has_box_dual else problem.constant_intercept(0.0)
    return Candidate(np.zeros(problem.design.shape[1]), b, np.zeros(len(problem.y)))


def _attempts(
    problem: Problem, start: Candidate, budget: Budget, magnitudes: Magnitudes
) -> Iterator[Candidate]:
    """Each is for a problem that the earlier ones left unfinished."""
    point = rounds.solve(problem, start, budget, magnitudes, Stage.FIRST)
    yield point
    if not problem.has_box_dual:
        return
    if through_origin.applies(problem):
        yield through_origin.solve(problem, budget)
    for cap in CAPS:
        lowered = Lowered(problem, point, cap, budget)
        yield lowered.point
        # Rounds raise a squared loss's betas with ease, but not those that must stop at a bound.
        close = lowered.at_true_size() if problem.loss.piecewise_linear else lowered.point
        yield rounds.solve(problem, close, budget, magnitudes, Stage.LAST)
        yield lowered.without_penalty()
        if lowered.share == 1:
            return


def _best_of(problem: Problem, points: list[Candidate]) -> Candidate:
    """The best w and b, with the best beta."""
    found = [certify_on_the_way(problem, point) for point in points]
    primals = np.nan_to_num([evidence.primal for evidence in found], nan=np.inf)
    duals = np.nan_to_num([evidence.dual for evidence in found], nan=-np.inf)
    return points[primals.argmin()]._replace(beta=points[duals.argmax()].beta)


def solve(
    problem: Problem, start: Candidate | None, budget: Budget, magnitudes: Magnitudes
) -> Candidate:
    budget.begin("proximal Newton")
    unfinished = []
    for point in _attempts(problem, start or _constant_start(problem), budget, magnitudes):
        if point.finished:
            return ties.shortest_optimum(problem, point)
        unfinished.append(point)
        if budget.limit:
            break
    return _best_of(problem, unfinished)
