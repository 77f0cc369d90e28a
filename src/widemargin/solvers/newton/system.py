"""The Newton equations, solved in whichever space is smaller.

With curvature h_i >= 0 on the rows, and the gradients g in w and g_b in b, the step (dw, db) solves
    dw + X' u = -g,    sum(u) = -g_b,    where u = h (X dw + db).
Only the m rows with h > 0 take part. Eliminating u leaves d + 1 equations, and eliminating dw
leaves m equations on the Gram matrix. Where both are large, conjugate gradients go first.
"""

import numpy as np

from ...design import Design
from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.lazy import lazy
from ..budget import Budget
from . import iterated
from .heavy import Split
from .iterated import NewtonStep

ALWAYS_COLUMNS = 300  # the d x d form is blind to the columns' scales, so it is preferred
ALWAYS_FACTORED = 1000  # unknowns up to which a factorisation is not worth avoiding
MOST_FACTORED = 8000  # whose matrix takes 0.5 GB
# The row form subtracts terms that exceed its answer by h |x|^2. Beyond this, few digits are left.
MOST_CANCELLATION = 1e13
NEGLIGIBLE_CURVATURE = 1e-40  # of the largest: one over less would overflow the factor
MOST_SHRINKAGE = 8  # of the rows in the moments, since subtracting leaves their rounding behind
ACCURACY = 1e-3  # the relative residual at which conjugate gradients stop, unless told
MOST_ITERATIONS = 1000  # of conjugate gradients, where no factorisation could take over
SLOW_ITERATIONS = 50  # under the diagonal, which cost as much as a solve on sparse rows


@compiled
def _update(curvature: Array, held: Array, change: Array, afresh: bool) -> bool:
    """Set `change` to what the moments lack. True if they must start afresh, or that is cheaper."""
    changed_rows = 0
    rows = 0
    for i in range(len(held)):
        change[i] = curvature[i] - held[i]
        held[i] = curvature[i]
        changed_rows += change[i] != 0
        rows += held[i] != 0
    if not (afresh or changed_rows >= rows):
        return False
    for i in range(len(held)):
        change[i] = held[i]
    return True


class _ColumnSpace:
    """d + 1 equations, whose matrix is updated as rows come and go."""

    def __init__(self, design: Design, fit_intercept: bool) -> None:
        n, d = design.shape
        self.design = design
        self.unknowns = d + 1 if fit_intercept else d
        self.moments, self.R = np.empty((2, d + 1, d + 1))
        self.penalised = np.append(np.ones(d), 0)
        self.held, self.change = np.zeros((2, n))  # the curvature that is in the moments
        self.most_rows = 0  # that they have held since they were started afresh

    def solve(self, curvature: Array, m: int, sigma: float, g: Array, g_b: float) -> NewtonStep:
        if _update(curvature, self.held, self.change, MOST_SHRINKAGE * m < self.most_rows):
            self.moments[:] = 0
            self.most_rows = 0
        self.most_rows = max(self.most_rows, m)
        self.design.add_moments(self.change, self.moments)
        self.design.factorise_sum(self.moments, sigma, self.unknowns, self.penalised, self.R)
        step = np.empty(len(self.R))
        step[:-1] = -g
        step[-1] = -g_b
        blas.solve_factored(self.R, self.unknowns, step)
        return step[:-1], float(step[-1])


class _RowSpace:
    """m equations: (K + 1 / h) u = db + the heavy columns' dw - X g, on the light columns' K."""

    def __init__(self, design: Design, fit_intercept: bool) -> None:
        self.split = Split(design)
        self.fit_intercept = fit_intercept

    def solve(self, h: Array, g: Array, g_b: float) -> NewtonStep:
        active = np.flatnonzero(h > NEGLIGIBLE_CURVATURE * h.max())
        m, h = len(active), h[active]
        light = self.split.light.rows(active)
        heavy, heavy_columns = self.split.heavy, self.split.columns[:, active]
        K = self.split.gram(active)
        # See `gram.state`. It must not drown the rows with the most curvature, which may be short.
        shift = float(K.diagonal() @ h / h.sum()) if self.fit_intercept else 0.0
        K += shift
        R = np.empty((m, m))
        light.factorise_sum(K, 1.0, m, 1 / h, R)

        # u is linear in its sources: b, the gradient, and each heavy column's step.
        solved = np.vstack([np.ones(m), -light.dot(g), heavy_columns])
        for right_hand_side in solved:
            blas.solve_factored(R, m, right_hand_side)
        u_per_b, u_per_source = solved[0], solved[1:]
        b_per_source = np.zeros(len(u_per_source))
        if self.fit_intercept:  # each source moves b so that u has the sum that it must
            totals = np.append(-g_b, np.zeros(len(heavy)))
            b_per_source = (totals - u_per_source.sum(axis=1)) / u_per_b.sum()
            u_per_source += b_per_source[:, None] * u_per_b

        dw = -g
        if len(heavy):
            dw[heavy] = _heavy_step(heavy_columns, u_per_source, dw[heavy])
        sources = np.append(1, dw[heavy])
        return dw - light.tdot(sources @ u_per_source), float(shift * g_b + sources @ b_per_source)


def _heavy_step(columns: Array, u_per_source: Array, downhill: Array) -> Array:
    """Solve dw + columns u = downhill, where u is the first source plus dw times the others."""
    size = len(columns)
    step = downhill - columns @ u_per_source[0]
    R = np.empty((size, size))
    blas.factorise_sum(columns @ u_per_source[1:].T, 1.0, size, np.ones(size), R)
    blas.solve_factored(R, size, step)
    return step


class NewtonSystem:
    """Keeps what one step can hand on to the next. Its flags are those of `lagrangian.System`."""

    def __init__(self, design: Design, fit_intercept: bool, budget: Budget) -> None:
        self.design = design
        self.fit_intercept = fit_intercept
        self.budget = budget
        self.inexact = False  # an error in (dw, db) is corrected by the next step, at any sigma
        self.imprecise = False
        self.iterated = False  # whether conjugate gradients gave the last step
        self._iterations_pay = True  # until they prove slower than a factorisation
        self._diagonal_is_slow = False
        self._rows_went_uphill = False
        n, d = design.shape
        self._rows_may_serve = not design.is_dense and design.sweepable and d > n / 2

    @lazy
    def _columns(self) -> _ColumnSpace:
        return _ColumnSpace(self.design, self.fit_intercept)

    @lazy
    def _rows(self) -> _RowSpace:
        return _RowSpace(self.design, self.fit_intercept)

    def solve(
        self, curvature: Array, sigma: float, g: Array, g_b: float, accuracy: float = ACCURACY
    ) -> NewtonStep:
        """The step for h = sigma * curvature. Only conjugate gradients stop at `accuracy`."""
        n, d = self.design.shape
        m = int(np.count_nonzero(curvature > 0))
        if m == 0:  # the objective is linear in b here, and the line search finds how far to go
            return (np.zeros(d), -float(np.sign(g_b))) if g_b else (-g, 0.0)
        self.iterated = min(m, d) > (ALWAYS_FACTORED if self._iterations_pay else MOST_FACTORED)
        if self.iterated:
            return self._iterate(sigma * curvature, g, g_b, accuracy)
        by_columns = d <= max(ALWAYS_COLUMNS, min(2 * m, MOST_FACTORED))
        if (
            not by_columns
            and sigma * (curvature * self._rows.split.norms).max() > MOST_CANCELLATION
        ):
            by_columns = d <= min(MOST_FACTORED, n)
            self.imprecise = not by_columns
        if by_columns or self._rows_went_uphill:
            return self._columns.solve(curvature, m, sigma, g, g_b)
        dw, db = self._rows.solve(sigma * curvature, g, g_b)
        if g @ dw + g_b * db > 0 and d <= min(MOST_FACTORED, n):  # rounding has spoiled the step
            self._rows_went_uphill = True
            return self._columns.solve(curvature, m, sigma, g, g_b)
        return dw, db

    def _iterate(self, h: Array, g: Array, g_b: float, accuracy: float) -> NewtonStep:
        """Under the diagonal while that is quick, and then on sparse rows if that works."""
        equations = iterated.Equations(self.design, self.fit_intercept, h, g, g_b, accuracy)
        if self._diagonal_is_slow and self._rows_may_serve:
            step, self._rows_may_serve = iterated.on_rows(equations, self.budget)
            if self._rows_may_serve:
                return step
        size = min(int(np.count_nonzero(h > 0)), len(g))
        limit = MOST_ITERATIONS if size > MOST_FACTORED else iterated.factorisation_cost(equations)
        if self._rows_may_serve:
            limit = min(limit, SLOW_ITERATIONS)
        step, solved = iterated.on_columns(equations, self.budget, limit)
        if not solved:
            self._diagonal_is_slow = True
            self._iterations_pay = self._rows_may_serve
        return step
