"""A second look at a certificate that may owe its small gap to lucky rounding."""

import math
from functools import partial

import numpy as np

from ...machine.arrays import EPSILON, squared_length
from ..problem import Problem
from ..solution import Candidate
from .gap import Evidence, best_of, certify, evidence_from, precise_products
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


def _true_evidence(problem: Problem, point: Candidate) -> Evidence:
    """The worse of the gaps in float64 and in twice its precision."""
    plain = certify(problem, point)
    precise = evidence_from(problem, point, *precise_products(problem, problem.design, point))
    return max(plain, precise, key=lambda evidence: evidence.gap)


def checked_precisely(
    problem: Problem, point: Candidate, evidence: Evidence
) -> tuple[Candidate, Evidence]:
    """The point, stretched until its margins clear their rounding, and its true gap."""
    points = (point.stretched(1 + h) for h in _stretches_to_try(problem, point, evidence))
    return best_of(points, partial(_true_evidence, problem), SAFE_GAP)
