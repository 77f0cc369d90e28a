"""How block pivots are damped, how exactly each is solved, and when they give up.

Two nearly equal rows with opposite labels would leap far out of their bounds, and mislead the
others. So each step also pays a proximal term, which fades as the partition settles.
"""

import math

import numpy as np

from ...machine.arrays import Array
from ...problem.dual import KKT_TOLERANCE
from .free_rows import LEAST_RIDGE

MOST_PIVOTS = 60
PATIENCE = 14  # pivots in a row that may fail to move fewer multipliers than any before
LEAST_PROXIMAL = 1e-10  # times a row's squared length, for dependent rows
FIRST_PROXIMAL = 0.01  # times the median row's squared length
FADING = 2  # of the proximal term, at each pivot
FADING_WHEN_SETTLED = 100
SETTLED_MOVES = 10  # multipliers that change sides in a pivot
# The residual to solve to: this share of the first, and less as the share that moves falls.
ROUGH_ACCURACY = 0.03
GOAL_PER_MOVED_SHARE = 0.3
FINE_ACCURACY = 1e-5  # once none moves


class Schedule:
    def __init__(self, norms: Array) -> None:
        """`norms` holds the rows' squared lengths."""
        self._norms = norms
        self._proximal = FIRST_PROXIMAL * float(np.median(norms) or norms.mean() or 1)
        self._moved = math.inf
        self._fewest_moved = math.inf
        self._patience = PATIENCE
        self._pivots = 0

    @property
    def goes_on(self) -> bool:
        return self._pivots < MOST_PIVOTS and self._patience > 0

    def ridge(self, rows: Array) -> Array:
        """The next pivot's proximal term, for these rows."""
        return self._proximal + LEAST_PROXIMAL * self._norms[rows] + LEAST_RIDGE

    def goal(self, residuals: Array, tolerance: float = KKT_TOLERANCE) -> float:
        """The largest residual that the next pivot may leave of these."""
        largest = float(abs(residuals).max())
        goal = FINE_ACCURACY * largest
        if self._moved:
            moved_share = self._moved / len(residuals)
            goal = min(ROUGH_ACCURACY * largest, GOAL_PER_MOVED_SHARE * moved_share)
        return max(goal, tolerance / 4)

    def advance(self, moved: int) -> None:
        """After a pivot in which so many multipliers changed sides."""
        self._pivots += 1
        self._moved = moved
        self._patience = PATIENCE if moved < self._fewest_moved else self._patience - 1
        self._fewest_moved = min(self._fewest_moved, moved)
        self._proximal /= FADING if moved > SETTLED_MOVES else FADING_WHEN_SETTLED
