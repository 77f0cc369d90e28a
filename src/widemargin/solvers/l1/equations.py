"""The Newton equations of `newton.factored` on one set of columns, in their cheapest form."""

from collections.abc import Callable

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ..newton.factored import ColumnFactor, NewtonStep, RowFactor, moments_of
from .lines import Lines
from .minimum_degree import MOST_ORDERED
from .sparse_factor import SparseCholesky

ALWAYS_DENSE = 200  # columns, up to which a dense factor takes less time than ordering a sparse one

# From g, g_b and the residuals in u = h (df - residuals), to dw, db and df
Solver = Callable[[Array, float, Array], tuple[Array, float, Array]]


def is_sparse(design: Design) -> bool:
    """Whether it is worth treating so, and may be copied for that."""
    return design.omits_zeros and design.sweepable and not design.is_dense


class InColumns:
    """The equations in dw and db."""

    def __init__(self, design: Design, fit_intercept: bool) -> None:
        self.design = design
        self.fit_intercept = fit_intercept
        self.sparse: SparseCholesky | None = None
        # The unknowns of the dense factor, which is most of the cost.
        self.n_dense = design.shape[1]
        if is_sparse(design) and ALWAYS_DENSE < design.shape[1] < MOST_ORDERED:
            self.sparse = SparseCholesky(Lines.rows_of(design, with_ones=fit_intercept))
            self.n_dense = self.sparse.n_dense

    def for_weights(self, h: Array, D: Array) -> Callable[[Array, float], NewtonStep]:
        """The function from g and g_b to dw and db. It serves until the next call."""
        design, sparse = self.design, self.sparse
        if sparse is None:
            return ColumnFactor(design, moments_of(design, h), D, self.fit_intercept).solve
        if not self.fit_intercept:
            sparse.factorise(h, D)
            return lambda g, _: (sparse.solve(-g), 0.0)
        sparse.factorise(h, np.append(D, 0))

        def with_intercept(g: Array, g_b: float) -> NewtonStep:
            step = sparse.solve(-np.append(g, g_b))
            return step[:-1], float(step[-1])

        return with_intercept

    def factorised(self, h: Array, D: Array) -> Solver:
        design = self.design
        solve_for_weights = self.for_weights(h, D)

        def solve(g: Array, g_b: float, residuals: Array) -> tuple[Array, float, Array]:
            dw, db = solve_for_weights(g - design.tdot(h * residuals), g_b - h @ residuals)
            return dw, db, design.dot(dw) + db

        return solve


class InRows:
    """The equations in u."""

    def __init__(self, design: Design, fit_intercept: bool) -> None:
        self.design = design
        self.fit_intercept = fit_intercept
        self.n_dense = design.shape[0]

    def factorised(self, h: Array, D: Array) -> Solver:
        """Every h must be positive."""
        design = self.design
        rows = RowFactor(design, design.scaled(D**-0.5).gram(), h, self.fit_intercept)

        def solve(g: Array, g_b: float, residuals: Array) -> tuple[Array, float, Array]:
            """Where D is tiny, df has more digits from u than from dw."""
            u, db = rows.solve(-residuals - design.dot(g / D), g_b)
            return -(g + design.tdot(u)) / D, db, residuals + u / h

        return solve


def cheapest(design: Design, fit_intercept: bool) -> InColumns | InRows:
    in_columns, in_rows = InColumns(design, fit_intercept), InRows(design, fit_intercept)
    return in_columns if in_columns.n_dense <= in_rows.n_dense else in_rows
