"""Chooses the way to solve each `Lasso` on one working set: pivots, its dual, or sweeps."""

import numpy as np

from ...design import Design
from ...machine import memory
from ...machine.arrays import Array
from ...machine.lazy import lazy
from ..cholesky import MOST_FACTORED
from . import by_sweeps, on_hessian, on_rows, on_support
from .equations import ALWAYS_DENSE, is_sparse
from .lasso import Lasso
from .lines import Lines

FEW_COLUMNS = 500  # up to which a Hessian is quick to form and to factor
# Weights for each curved row, from which the rows' system is the better one. With thousands of
# weights on a hundred rows, it more than halves a fit's time.
WIDE = 2
# Rows for each column, from which an interior point's steps cost more than any pivots. On wide
# dense data it takes about half their time.
TALL = 8

# Sweeps that have not converged give way to a factor: at first after so many, and then once they
# have cost this share of the last factor.
FIRST_SWEEPS = 60
SHARE_OF_FACTOR = 0.3
LEAST_SWEEPS = 12
MOST_SWEEPS = 600


class StepSolver:
    def __init__(self, is_close: bool) -> None:
        self.is_close = is_close
        self.most_sweeps = LEAST_SWEEPS if is_close else FIRST_SWEEPS
        self.is_rough = False  # whether the last step was only approximate

    def adopt(self, design: Design) -> None:
        self.design = design
        self.sweeps = is_sparse(design) and design.shape[1] > ALWAYS_DENSE
        vars(self).pop("_columns", None)

    @lazy
    def _columns(self) -> Lines:
        return Lines.rows_of(self.design, with_ones=True).transposed()

    @property
    def suits_interior_point(self) -> bool:
        """Whether an exact step costs much of one of that method's."""
        n, size = self.design.shape
        can_be_factored = self.sweeps or min(n, size) <= MOST_FACTORED
        return size > max(FEW_COLUMNS, n / TALL) and can_be_factored

    def _by_sweeps(self, lasso: Lasso, curved: Array, error: float) -> Array | None:
        """And by a sparse factor, if they are slow. None if a factor in the rows is cheaper."""
        state = by_sweeps.first_state(self._columns, lasso, curved)
        has_converged = by_sweeps.descend(lasso, state, error, self.most_sweeps)
        # In the last rounds curvatures can differ so much that sweeps only seem to converge.
        self.is_rough = has_converged and not self.is_close
        if self.is_rough:
            return state.step
        support = on_support.Support(lasso, state)
        if support.n_dense <= min(MOST_FACTORED, max(WIDE * len(curved), FEW_COLUMNS)):
            support.descend()
            worthwhile = int(SHARE_OF_FACTOR * support.cost)
            self.most_sweeps = min(max(worthwhile, LEAST_SWEEPS), MOST_SWEEPS)
            return state.step
        if len(curved) <= MOST_FACTORED:
            return None
        self.most_sweeps = MOST_SWEEPS
        self.is_rough = True
        return state.step

    def solve(self, lasso: Lasso, error: float) -> Array:
        """`error` is that of the point, as in `L1Outcome`."""
        design = self.design
        size = design.shape[1]
        self.is_rough = False
        if size <= FEW_COLUMNS and not self.sweeps:
            return on_hessian.solve(design, lasso)
        curved = np.flatnonzero(lasso.curvature)
        m = len(curved)
        if m == 0:
            return on_rows.steps_alone(lasso, 0.0)
        if self.sweeps and (step := self._by_sweeps(lasso, curved, error)) is not None:
            return step
        n_weights = np.count_nonzero(lasso.point[:-1])
        is_wide = self.sweeps or n_weights > WIDE * m or size > max(m, MOST_FACTORED)
        unknowns = m if is_wide else size
        memory.require(2 * unknowns**2, f"A step in {unknowns:,} unknowns", "Use a smaller C")
        if is_wide:
            return on_rows.solve(design, lasso, curved)
        return on_hessian.solve(design, lasso)
