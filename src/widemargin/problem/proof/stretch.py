"""Lengthening (w, b) by a rounding error, so that the rows on the margin clear it.

A margin of 1 - 1e-16 times a large cost is a real loss, and can make the whole gap. A stretch of
1 + h removes it, and raises the penalty by a share of only 2 h.
"""

from functools import partial
from typing import TypeVar

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import inlined
from ..problem import Problem
from ..solution import Candidate
from .gap import Evidence, best_of, certify

Size = TypeVar("Size", float, Array)

# The values of h to try. The largest still leaves a gap within the default tol.
STRETCHES = (1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 4e-9)
SMALL_GAP = 1e-9  # one that is not worth another pass over the data
NO_SLACK = 1e-10  # a shortfall of the least margin that is a solver's error


@inlined
def clearing(error: Size) -> Size:
    """The factor that lifts a margin of 1 - error to 1, and as far again for its rounding."""
    return 1 + 2 * error


def best_stretch(problem: Problem, w: Array, margins: Array, stretches: tuple[float, ...]) -> int:
    """The place of the h with the least objective. It needs no product with X."""
    return int(np.argmin([problem.objective((1 + h) * w, (1 + h) * margins) for h in stretches]))


def stretched(problem: Problem, point: Candidate, evidence: Evidence) -> tuple[Candidate, Evidence]:
    """The point with the stretch that proves most, or as it is if none helps."""
    if not problem.stretchable:
        return point, evidence
    best = best_stretch(problem, point.w, evidence.margins, STRETCHES)
    # The next stretch up goes first, since it leaves room for the rounding of the products.
    points = (point.stretched(1 + h) for h in reversed(STRETCHES[best : best + 2]))
    longer, found = best_of(points, partial(certify, problem), min(SMALL_GAP, evidence.gap))
    return (longer, found) if found.gap < evidence.gap else (point, evidence)


def to_hard_margins(least_margins: Array, gaps: Array) -> tuple[Array, Array]:
    """For many proved fits: the factors that leave them no slack at all, and their gaps then.

    A fit without slack is the answer for every larger C too. One with real slack gets NaN.
    """
    least = np.where(least_margins > 1 - NO_SLACK, least_margins, np.nan)
    factors = (1 + STRETCHES[0]) / least
    return factors, gaps + 2 * (factors - 1)
