"""A second look at a certificate that may owe its small gap to lucky rounding."""

import math

import numpy as np

from ..machine.arrays import EPSILON, squared_length
from ..problem.certificate import Candidate, Evidence, certify, certify_precisely, primal_objective
from ..problem.losses import LOGISTIC
from ..problem.problem import Problem
from .tidy import HAIRS


def doubtful(
    problem: Problem, point: Candidate, evidence: Evidence, radius: float, room: float
) -> bool:
    """Whether rounding could hide `room` of the gap. `radius` bounds the rows' lengths."""
    w, total = point.w if problem.scale is None else point.w * problem.scale, point.alpha.sum()
    blur = EPSILON * (1 + np.abs(point.b).max() + math.sqrt(squared_length(w)) * radius)
    room = room * evidence.primal - 2 * total * blur - (EPSILON * total * radius) ** 2
    if room > 0 and blur * problem.costs.sum() > room:
        room -= primal_objective(problem, point.w, evidence.margins - blur) - evidence.primal
    return not room > 0


def _twice_checked(problem: Problem, point: Candidate) -> tuple[Candidate, Evidence]:
    both = certify([problem], [point])[0], certify_precisely(problem, point)
    return point, max(both, key=lambda evidence: evidence.gap)


def settled(problem: Problem, point: Candidate, evidence: Evidence) -> tuple[Candidate, Evidence]:
    """The point, lengthened until its margins clear their rounding, and its true gap."""
    hairs = [0.0]
    if not (problem.loss is LOGISTIC or problem.hard):
        low, high = problem.design.column_ranges()
        blur = 2 * EPSILON * (abs(point.w) @ np.maximum(high, -low) + abs(point.b)).max()
        margins, ladder = evidence.margins - blur, (0.0, *HAIRS)
        best = np.argmin(
            [primal_objective(problem, (1 + h) * point.w, (1 + h) * margins) for h in ladder]
        )
        hairs = list(ladder[best::-1])
    found = []
    for hair in hairs:
        found.append(
            _twice_checked(problem, point._replace(w=(1 + hair) * point.w, b=(1 + hair) * point.b))
        )
        if found[-1][1].gap <= 3e-9:
            break
    return min(found, key=lambda pair: pair[1].gap)
