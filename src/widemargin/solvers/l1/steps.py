"""Chooses the way to solve each `Lasso` on one working set: pivots, its dual, or sweeps."""

import numpy as np

from ...design import Design, as_design
from ...machine import memory
from ...machine.arrays import Array
from ...machine.lazy import lazy
from ..cholesky import MOST_FACTORED
from . import by_sweeps, on_hessian, on_rows
from .lasso import Lasso

FEW_COLUMNS = 500  # up to which a Hessian is quick to form and to factor
# Weights for each curved row, from which the rows' system is the better one. With thousands of
# weights on a hundred rows, it more than halves a fit's time.
WIDE = 2
# Rows for each column, from which an interior point's steps cost more than any pivots. On wide
# dense data it takes about half their time.
TALL = 8


class StepSolver:
    def __init__(self, seed: int, may_sweep: bool) -> None:
        self.random = np.random.default_rng(seed)
        self.sweeps_pay = may_sweep  # until they once fail to converge
        self.is_rough = False  # whether the last step was only approximate

    def adopt(self, design: Design) -> None:
        self.design = design
        vars(self).pop("_transposed", None)

    @lazy
    def _transposed(self) -> Design:
        return as_design(self.design.array().T)

    @property
    def _can_sweep(self) -> bool:
        """On long documents, sweeps take under half the time of pivots."""
        design = self.design
        return design.omits_zeros and design.sweepable and not design.is_dense

    @property
    def pivots_are_slow(self) -> bool:
        """Whether a step may take many pivots, each of which costs much of a factorisation."""
        n, size = self.design.shape
        if self._can_sweep and self.sweeps_pay:
            return False
        return size > max(FEW_COLUMNS, n / TALL) and min(n, size) <= MOST_FACTORED

    def solve(self, lasso: Lasso) -> Array:
        design = self.design
        size = design.shape[1]
        self.is_rough = False
        if size <= FEW_COLUMNS:
            return on_hessian.solve(design, lasso)
        curved = np.flatnonzero(lasso.curvature)
        m = len(curved)
        if m == 0:
            return on_rows.steps_alone(lasso, 0.0)
        if self._can_sweep and (self.sweeps_pay or min(size, m) > MOST_FACTORED):
            self.is_rough = True
            step, self.sweeps_pay = by_sweeps.solve(self._transposed, lasso, curved, self.random)
            return step
        n_weights = np.count_nonzero(lasso.point[:-1])
        is_wide = n_weights > WIDE * m or size > max(m, MOST_FACTORED)
        unknowns = m if is_wide else size
        memory.require(2 * unknowns**2, f"A step in {unknowns:,} unknowns", "Use a smaller C")
        if is_wide:
            return on_rows.solve(design, lasso, curved)
        return on_hessian.solve(design, lasso)
