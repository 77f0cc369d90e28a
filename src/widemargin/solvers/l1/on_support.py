"""Improves a rough step for a `Lasso` on sparse columns, by solving for it on its own support.

With the signs fixed, the minimum solves a linear system, which has a sparse factor. Go towards it
until a weight reaches 0, drop that one from the factor, and go on. No column joins the support:
sweeps do that well, and this does what they do badly, which is to move along a flat valley.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.interrupts import checkpoint
from . import by_sweeps
from .lasso import Lasso
from .lines import line
from .minimum_degree import MOST_ORDERED
from .sparse_factor import Factor, SparseCholesky, drop, solve_in_place

NO_PLACE = -1
MOST_DROPS = 150  # which cost a few factors. Sweeps drop any more at less cost
LARGE_CORNER = 1000  # unknowns, from which a drop takes long enough to look for Ctrl-C

# In the time that a sweep takes for one entry, a dense factor does so much of its size cubed. And
# ordering, forming and factoring the sparse rows cost so many sweeps over them.
DENSE_SPEED = 100
SPARSE_PASSES = 5


class _State(NamedTuple):
    """In the factor's order."""

    point: Array
    step: Array
    signs: Array  # of the weights; 0 for the intercept, and for those that are dropped
    downhill: Array  # after the step: minus the objective's slope
    direction: Array


@inlined
def _first_to_vanish(state: _State) -> tuple[float, int]:
    """How much of the direction keeps every sign, and the place of the weight that ends it."""
    length = 1.0
    place = NO_PLACE
    for p, sign in enumerate(state.signs):
        fall = -state.direction[p] * sign
        room = max(0.0, (state.point[p] + state.step[p]) * sign)
        if fall * length > room:
            length = room / fall
            place = p
    return length, place


@compiled
def _descend(factor: Factor, state: _State) -> None:
    point, step, signs, downhill, direction = state
    for _ in range(MOST_DROPS):
        if len(factor.corner) >= LARGE_CORNER:
            checkpoint()
        for p in range(len(step)):
            direction[p] = downhill[p]
        solve_in_place(factor, direction)
        length, place = _first_to_vanish(state)
        for p in range(len(step)):
            step[p] += length * direction[p]
            downhill[p] *= 1 - length
        if place == NO_PLACE:
            return
        step[place] = -point[place]
        signs[place] = 0
        drop(factor, place, direction)


class Support:
    """That of the sweeps' step, which `descend` improves in place."""

    def __init__(self, lasso: Lasso, swept: by_sweeps.State) -> None:
        self.lasso = lasso
        self.swept = swept
        self.signs = np.sign(lasso.point + swept.step)
        self.signs[-1] = 0
        self.unknowns = np.flatnonzero((self.signs != 0) | (lasso.thresholds == 0))
        self.n_dense = len(self.unknowns)
        if len(self.unknowns) <= MOST_ORDERED:
            self.rows = swept.columns.transposed(self.unknowns)
            self.cholesky = SparseCholesky(self.rows)
            self.n_dense = self.cholesky.n_dense

    @property
    def cost(self) -> float:
        """Of `descend`, in sweeps."""
        entries = self.n_dense**3 / DENSE_SPEED + SPARSE_PASSES * len(self.cholesky.rows.values)
        return entries / int(self.swept.columns.indptr[-1])

    def _rise(self) -> Array:
        """In the gradient of each unknown, from the step so far."""
        rows, step = self.rows, self.swept.step
        roots, _ = line(self.swept.columns, len(step) - 1)
        df = self.swept.df + step[-1] * roots
        terms = rows.values * np.repeat(df, np.diff(rows.indptr))
        own = (self.lasso.diagonal * step)[self.unknowns]
        return np.bincount(rows.indices, terms, minlength=rows.width) + own

    def descend(self) -> None:
        lasso, step, cholesky = self.lasso, self.swept.step, self.cholesky
        cholesky.factorise(np.ones(self.rows.n_lines), lasso.diagonal[self.unknowns])
        order = self.unknowns[cholesky.order]
        signs = self.signs[order]
        slope = lasso.gradient[order] + lasso.thresholds[order] * signs
        # The threshold cancels most of the gradient, so a small rise must be added last.
        slope += self._rise()[cholesky.order]
        state = _State(lasso.point[order], step[order], signs, -slope, np.empty(len(order)))
        _descend(cholesky.factor, state)
        step[order] = state.step
