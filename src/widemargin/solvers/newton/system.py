"""The Newton equations (see `factored`) under the L2 penalty, by whichever way is cheapest.

Only the m rows with curvature take part. Forming and factoring the equations costs m d^2 + d^3 / 3
in the columns, and m^2 d + m^3 / 3 in the rows. Where both are large, conjugate gradients may go
first. In the columns, a step in which few rows have changed updates the last factor, at 3 d^2 each.
"""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.lazy import lazy
from ..budget import Budget
from ..cholesky import MOST_FACTORED, Cholesky
from . import iterated
from .factored import ColumnFactor, NewtonStep, RowFactor
from .heavy import Split

ALWAYS_COLUMNS = 300  # the d x d form is blind to the columns' scales, so it is preferred
# Unknowns up to which a factorisation is not worth avoiding. Beyond, on text, conjugate gradients
# take under half the time.
ALWAYS_FACTORED = 1000
# The row form subtracts terms that exceed its answer by h |x|^2. Beyond this, few digits are left.
MOST_CANCELLATION = 1e13
NEGLIGIBLE_CURVATURE = 1e-40  # of the largest: one over less would overflow the factor
MOST_SHRINKAGE = 8  # of the rows in the moments, since subtracting leaves their rounding behind
WORTH_UPDATING = 200  # columns, from which a factor takes longer to make than Python to update it
COLUMNS_PER_UPDATE = 20  # for each changed row, from which updating a factor beats making it again
ACCURACY = 1e-3  # the relative residual at which conjugate gradients stop, unless told
MOST_ITERATIONS = 1000  # of conjugate gradients, where no factorisation could take over
# Under the diagonal. They cost as much as a solve on sparse rows, which on word counts more than
# halves a fit's time.
SLOW_ITERATIONS = 50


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
    """d + 1 equations, whose matrix is updated as rows come and go. That can halve a fit."""

    def __init__(self, design: Design, fit_intercept: bool) -> None:
        n, d = design.shape
        self.design = design
        self.fit_intercept = fit_intercept
        self.moments = np.empty((d + 1, d + 1))
        self.D = np.ones(d)
        self.held, self.change = np.zeros((2, n))  # the curvature that is in the moments
        self.most_rows = 0  # that they have held since they were started afresh
        self.factor: ColumnFactor | None = None  # kept only if it is worth updating
        self.factored = np.zeros(0)  # the h that is in it

    def _updated_factor(self, h: Array) -> ColumnFactor | None:
        """The last factor, if so few rows have changed that it can follow them."""
        factor, self.factor = self.factor, None
        if factor is None:
            return None
        changed = np.flatnonzero(h != self.factored)
        if len(changed) == 0:
            return factor
        if len(changed) * COLUMNS_PER_UPDATE > len(self.D):
            return None
        change = h[changed] - self.factored[changed]
        return factor if factor.update(self.design.rows(changed), change) else None

    def _new_factor(self, curvature: Array, m: int, sigma: float) -> ColumnFactor:
        if _update(curvature, self.held, self.change, MOST_SHRINKAGE * m < self.most_rows):
            self.moments[:] = 0
            self.most_rows = 0
        self.most_rows = max(self.most_rows, m)
        self.design.add_moments(self.change, self.moments)
        return ColumnFactor(self.design, self.moments, self.D, self.fit_intercept, sigma)

    def solve(self, curvature: Array, m: int, sigma: float, g: Array, g_b: float) -> NewtonStep:
        if len(g) < WORTH_UPDATING:
            return self._new_factor(curvature, m, sigma).solve(g, g_b)
        h = sigma * curvature
        self.factor = self._updated_factor(h) or self._new_factor(curvature, m, sigma)
        self.factored = h
        return self.factor.solve(g, g_b)


class _RowSpace:
    """m equations on the light columns' Gram matrix. The heavy columns' steps stay unknowns."""

    def __init__(self, design: Design, fit_intercept: bool) -> None:
        self.split = Split(design)
        self.fit_intercept = fit_intercept

    def solve(self, h: Array, g: Array, g_b: float) -> NewtonStep:
        curved = np.flatnonzero(h > NEGLIGIBLE_CURVATURE * h.max())
        light, heavy = self.split.light.rows(curved), self.split.heavy
        factor = RowFactor(light, self.split.gram(curved), h[curved], self.fit_intercept)
        u, db = factor.solve(-light.dot(g), g_b)
        dw = -g
        if len(heavy):
            # u and db are linear in the heavy columns' step, which solves dw + columns u = -g.
            columns = self.split.columns[:, curved]
            responses = [factor.solve(column, 0.0) for column in columns]
            u_per_dw, db_per_dw = map(np.array, zip(*responses, strict=True))
            schur_complement = Cholesky(light, columns @ u_per_dw.T, np.ones(len(heavy)))
            dw[heavy] = schur_complement.solve(-g[heavy] - columns @ u)
            u += dw[heavy] @ u_per_dw
            db += float(dw[heavy] @ db_per_dw)
        return dw - light.tdot(u), db


class NewtonSystem:
    """Keeps what one step can hand on to the next. Its flags are those of `lagrangian.System`."""

    def __init__(
        self, design: Design, fit_intercept: bool, budget: Budget, may_iterate: bool = True
    ) -> None:
        self.design = design
        self.fit_intercept = fit_intercept
        self.budget = budget
        self.inexact = False  # an error in (dw, db) is corrected by the next step, at any sigma
        self.imprecise = False
        self.iterated = False  # whether conjugate gradients gave the last step
        self._iterations_pay = may_iterate  # until they prove slower than a factorisation
        self._diagonal_is_slow = False
        self._rows_went_uphill = False
        n, d = design.shape
        self._may_iterate_on_rows = not design.is_dense and design.sweepable and d > n / 2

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
        d = len(g)
        m = int(np.count_nonzero(curvature > 0))
        if m == 0:  # the objective is linear in b here, and the line search finds how far to go
            return (np.zeros(d), -float(np.sign(g_b))) if g_b else (-g, 0.0)
        self.iterated = min(m, d) > (ALWAYS_FACTORED if self._iterations_pay else MOST_FACTORED)
        if self.iterated:
            return self._iterate(sigma * curvature, g, g_b, accuracy)
        columns_are_cheaper = d <= max(ALWAYS_COLUMNS, min(2 * m, MOST_FACTORED))
        step = None if columns_are_cheaper else self._try_rows(sigma * curvature, g, g_b)
        return step or self._columns.solve(curvature, m, sigma, g, g_b)

    def _try_rows(self, h: Array, g: Array, g_b: float) -> NewtonStep | None:
        """None if rounding spoils the step, and the columns could do better."""
        n, d = self.design.shape
        has_alternative = d <= min(MOST_FACTORED, n)
        loses_digits = (h * self._rows.split.norms).max() > MOST_CANCELLATION
        if has_alternative and (loses_digits or self._rows_went_uphill):
            return None
        self.imprecise |= bool(loses_digits)
        dw, db = self._rows.solve(h, g, g_b)
        self._rows_went_uphill = g @ dw + g_b * db > 0
        return None if has_alternative and self._rows_went_uphill else (dw, db)

    def _iterate(self, h: Array, g: Array, g_b: float, accuracy: float) -> NewtonStep:
        """Under the diagonal while that is quick, and then on sparse rows if that works."""
        equations = iterated.NewtonEquations(self.design, self.fit_intercept, h, g, g_b, accuracy)
        if self._diagonal_is_slow and self._may_iterate_on_rows:
            step, self._may_iterate_on_rows = iterated.on_rows(equations, self.budget)
            if self._may_iterate_on_rows:
                return step
        size = min(int(np.count_nonzero(h > 0)), len(g))
        limit = MOST_ITERATIONS if size > MOST_FACTORED else iterated.factorisation_cost(equations)
        if self._may_iterate_on_rows:
            limit = min(limit, SLOW_ITERATIONS)
        step, solved = iterated.on_columns(equations, self.budget, limit)
        if not solved:
            self._diagonal_is_slow = True
            self._iterations_pay = self._may_iterate_on_rows
        return step
