"""A second look at a certificate that may owe its small gap to lucky rounding."""

import math

import numpy as np

from ...machine.arrays import EPSILON, squared_length
from ..problem import Problem
from ..solution import Candidate
from .gap import Evidence, certify, certify_precisely
from .stretch import STRETCHES, best_stretch

SAFE_GAP = 3e-9  # far enough within the default tol that no other stretch need be tried


def could_hide(
    problem: Problem, point: Candidate, evidence: Evidence, radius: float, spare_gap: float
) -> bool:
    """Whether the rounding of the products could hide `spare_gap`. No row is longer than `radius`.

    Each score is off by at most e = eps (1 + |b| + |w| radius), and X' beta by eps mass radius,
    where mass = sum(|beta|). So the dual is off by at most 2 mass e and the penalty's share, and
    the primal by what lowering every margin by e would cost.
    """
    length = math.sqrt(squared_length(problem.penalty.standardised(point.w)))
    mass = abs(point.beta).sum()
    score_error = EPSILON * (problem.margin_size + np.abs(point.b).max() + length * radius)
    dual_error = 2 * mass * score_error
    dual_error += problem.penalty.dual_error(EPSILON * mass * radius, evidence.primal)
    left = spare_gap * evidence.primal - dual_error
    if not left > 0:
        return True
    if score_error * problem.costs.sum() <= left:  # which spares most fits a pass over the rows
        return False
    primal_error = problem.objective(point.w, evidence.margins - score_error) - evidence.primal
    return not primal_error < left


def _stretches_to_try(problem: Problem, point: Candidate, evidence: Evidence) -> list[float]:
    """From the one that is best if every margin is rounded the wrong way, down to none."""
    if not problem.stretchable:
        return [0.0]
    low, high = problem.design.column_ranges()
    largest_terms = abs(point.w) @ np.maximum(high, -low) + abs(point.b)
    worst_margins = evidence.margins - 2 * EPSILON * largest_terms.max()
    stretches = (0.0, *STRETCHES)
    best = best_stretch(problem, point.w, worst_margins, stretches)
    return list(stretches[best::-1])


def checked_precisely(
    problem: Problem, point: Candidate, evidence: Evidence
) -> tuple[Candidate, Evidence]:
    """The point, stretched until its margins clear their rounding, and its true gap.

    That is the worse of the gaps in float64 and in twice its precision.
    """
    tried = []
    for h in _stretches_to_try(problem, point, evidence):
        longer = point.stretched(1 + h)
        both = certify(problem, longer), certify_precisely(problem, longer)
        worse = max(both, key=lambda found: found.gap)
        tried.append((longer, worse))
        if worse.gap <= SAFE_GAP:
            break
    return min(tried, key=lambda pair: pair[1].gap)
