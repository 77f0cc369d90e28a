"""A fit under a penalty with an L1 part: by rounds, and an interior point where those are slow."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...problem.problem import Problem
from ...problem.proof.gap import certify_on_the_way
from ...problem.solution import Candidate
from ..budget import Budget
from . import interior, rounds, through_origin, ties
from .newton import Stage
from .rounds import Magnitudes

# The interior point's usual cost is lowered to this times the usual beta, or the costs' rounding
# would swamp beta. The last rounds mostly make up for that. If they fail, the second is tried.
CAPS = 1e4, 1e8
# A beta that is this share of its row's lowered cost, and this many times the usual one, is held
# back by that cost.
HELD_SHARE = 1e-3
HELD_SIZE = 10


def _constant_start(problem: Problem) -> Candidate:
    b = 0.0 if problem.has_box_dual else problem.constant_intercept(0.0)
    return Candidate(np.zeros(problem.design.shape[1]), b, np.zeros(len(problem.y)))


def _usual_beta(problem: Problem, point: Candidate) -> float:
    return float(abs(point.beta).mean()) or problem.penalty.l1


def _under_a_cap(
    problem: Problem, start: Candidate, budget: Budget, cap: float
) -> tuple[Candidate, Candidate]:
    """The interior point; and the same with the betas that the cap held back at their true size."""
    usual_beta = _usual_beta(problem, start)
    share = min(1.0, cap * usual_beta / float(np.median(problem.costs)))
    costs = np.full(len(problem.y), cap * usual_beta) if problem.hard else share * problem.costs
    capped = replace(problem, costs=costs)
    point = interior.solve(capped, start._replace(beta=np.clip(start.beta, *capped.bounds)), budget)
    if problem.hard:
        return point, point
    is_held = abs(point.beta) >= np.maximum(HELD_SHARE * costs, HELD_SIZE * usual_beta)
    beta = np.where(is_held, point.beta / share, point.beta)
    return point, point._replace(beta=np.clip(beta, *problem.bounds))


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
        capped, uncapped = _under_a_cap(problem, point, budget, cap)
        yield uncapped
        # Rounds raise a squared loss's betas with ease, but not those that must stop at a bound.
        close = uncapped if problem.loss.piecewise_linear else capped
        yield rounds.solve(problem, close, budget, magnitudes, Stage.LAST)
        if np.median(problem.costs) <= cap * _usual_beta(problem, point):
            return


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
    return min(unfinished, key=lambda found: certify_on_the_way(problem, found).primal)
