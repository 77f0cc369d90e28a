"""The small problem that `screening` solves in place of a tall one."""

from dataclasses import replace

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..problem.certificate import Candidate
from ..problem.problem import Problem
from .approach import Estimate

OUTSIDE, NEAR, VIOLATOR = 0, 1, 2


@compiled
def _sort_rows(margins: Array, alpha: Array, upper: Array, band: float, places: Array) -> None:
    """Place every row. A row stays near until its alpha agrees with its margin."""
    for i in range(len(places)):
        outside = (margins[i] > 1 + band) & (alpha[i] == 0)
        violator = (margins[i] < 1 - band) & (alpha[i] == upper[i])
        places[i] = NEAR - outside + violator


@compiled
def _misplaced(scores: Array, b: float, y: Array, places: Array) -> int:
    """Turn the scores into margins, and count the rows on the wrong side of their guess."""
    count = 0
    for i in range(len(scores)):
        margin = scores[i] = y[i] * (scores[i] + b)
        count += ((places[i] == OUTSIDE) & (margin < 1 - 1e-13)) | (
            (places[i] == VIOLATOR) & (margin > 1 + 1e-13)
        )
    return count


@compiled
def _merge(places: Array, costs: Array, merged: Array, rows: Array, changes: Array) -> int:
    """Update each row's weight in the merged rows, and list the changes. Returns their count."""
    count = 0
    for i in range(len(places)):
        weight = costs[i] if places[i] == VIOLATOR else 0.0
        rows[count], changes[count] = i, weight - merged[i]
        count += weight != merged[i]
        merged[i] = weight
    return count


class WorkingSet:
    """The rows near the margin, followed by a merged row for each class that has violators."""

    def __init__(self, problem: Problem, estimate: Estimate) -> None:
        n, d = problem.design.shape
        self.whole, self.places = problem, np.empty(n, np.int8)
        self._classes = problem.y < 0, problem.y > 0
        known = estimate.sums is not None
        self._merged = estimate.point.alpha.copy() if known else np.zeros(n)
        self._sums = np.zeros((2, d + 1)) if estimate.sums is None else estimate.sums

    def choose(self, point: Candidate, margins: Array, band: float) -> bool:
        """Place the rows for this band. False if too many are near to be worth a copy."""
        _sort_rows(margins, point.alpha, self.whole.upper, band, self.places)
        self.near = np.flatnonzero(self.places == NEAR)
        return len(self.near) <= min(len(margins) / 2, self.whole.design.row_copy_limit)

    def pose(self, point: Candidate) -> tuple[Problem, Candidate]:
        """The working problem, and the point as a start for it."""
        whole, places = self.whole, self.places
        rows, changes = np.empty(len(places), np.intp), np.empty(len(places))  # mostly untouched
        count = _merge(places, whole.costs, self._merged, rows, changes)
        rows, near = rows[:count], whole.rows(self.near)
        positive, changed = whole.y[rows] > 0, whole.design.rows(rows)
        if whole.design.remote and (places[rows] == NEAR).all():  # then one trip serves for both
            near = replace(near, design=near.design.gathered())
            changed = near.design.rows(np.searchsorted(self.near, rows))
        weights = changes[:count] * np.array([~positive, positive])
        self._sums[:, :-1] += changed.tdot(weights)
        self._sums[:, -1] += weights.sum(axis=1)
        violators = places == VIOLATOR
        self.sides = [k for k in (0, 1) if (violators & self._classes[k]).any()]
        self.masses = self._sums[self.sides, -1]
        design = near.design.gathered(self._sums[self.sides, :-1] / self.masses[:, None])
        y = np.append(near.y, 2.0 * np.array(self.sides) - 1)
        problem = replace(whole, design=design, y=y, costs=np.append(near.costs, self.masses))
        return problem, point._replace(alpha=np.append(point.alpha[self.near], self.masses))

    def check(self, point: Candidate) -> tuple[Array, int]:
        """The margins of all rows, and how many are on the wrong side of their guess."""
        margins = self.whole.design.dot(point.w)
        return margins, _misplaced(margins, point.b, self.whole.y, self.places)

    def expand(self, point: Candidate) -> Candidate:
        """A working problem's point, with an alpha for every row."""
        alpha, count = self._merged.copy(), len(self.near)
        for side, mass, share in zip(self.sides, self.masses, point.alpha[count:], strict=True):
            if share != mass:
                alpha[self._classes[side]] *= share / mass
        alpha[self.near] = point.alpha[:count]
        return point._replace(alpha=alpha)
