"""The Newton equations, solved in whichever space is smaller.

With curvature h_i >= 0 on the rows, the step (dw, db) solves
    dw + X' u = -g,    sum(u) = -g_b,    where u = h (X dw + db).
Only the m rows with h > 0 take part. Eliminating u leaves d + 1 equations, and eliminating dw
leaves m equations on the Gram matrix. Where both are large, conjugate gradients go first.
"""

from functools import cached_property

import numpy as np

from ..design import Design
from ..machine import blas
from ..machine.arrays import Array
from ..machine.compiled import compiled
from .budget import Budget
from .heavy import Split

ALWAYS_COLUMNS = 300  # the d x d form is blind to the columns' scales, so it is preferred
ALWAYS_FACTORED = 1000  # unknowns up to which a factorisation is not worth avoiding
MOST_FACTORED = 8000

Step = tuple[Array, float]


@compiled
def _update(curvature: Array, held: Array, change: Array, afresh: bool) -> bool:
    """Set `change` to what the moments lack. True if it is cheaper to start them afresh."""
    balance = 0
    for i in range(len(held)):
        change[i] = curvature[i] - held[i]
        held[i] = curvature[i]
        balance += int(change[i] != 0) - int(held[i] != 0)
    afresh |= balance >= 0
    for i in range(len(held) if afresh else 0):
        change[i] = held[i]
    return afresh


class _ColumnSpace:
    """d + 1 equations, whose matrix is updated as rows come and go."""

    def __init__(self, design: Design, fit_intercept: bool) -> None:
        n, d = design.shape
        self.design, self.size = design, d + fit_intercept
        self.moments, self.R = np.empty((2, d + 1, d + 1))
        self.identity = np.append(np.ones(d), 0)
        (self.held, self.change), self.peak = np.zeros((2, n)), 0

    def solve(self, curvature: Array, m: int, scale: float, g: Array, g_b: float) -> Step:
        # Subtracting rows leaves their rounding behind, so start afresh once most have gone.
        if _update(curvature, self.held, self.change, 8 * m < self.peak):
            self.moments[:], self.peak = 0, 0
        self.peak = max(self.peak, m)
        self.design.add_moments(self.change, self.moments)
        step = np.empty(len(self.R))
        step[:-1], step[-1] = -g, -g_b
        self.design.factorise_sum(self.moments, scale, self.size, self.identity, self.R)
        blas.solve_factored(self.R, self.size, step)
        return step[:-1], float(step[-1])


class _RowSpace(Split):
    """m equations. The heavy columns stay unknowns, as b does."""

    def __init__(self, design: Design, fit_intercept: bool) -> None:
        super().__init__(design)
        self.fit_intercept = fit_intercept

    def solve(self, h: Array, g: Array, g_b: float) -> Step:
        active = np.flatnonzero(h > 1e-40 * h.max())
        rows, heavy, m = self.light.rows(active), self.heavy, len(active)
        K = self.gram(active)
        # See `face.Dual`. It must not drown the rows with the most curvature, which may be short.
        shift = float(K.diagonal() @ h[active] / h[active].sum()) * self.fit_intercept
        K += shift
        R, columns = np.empty((m, m)), self.columns[:, active]
        rows.factorise_sum(K, 1.0, m, 1 / h[active], R)
        answers = np.vstack([np.ones(m), -rows.dot(g), columns])
        for answer in answers:
            blas.solve_factored(R, m, answer)
        # Each right-hand side's u, and the level that gives it the sum that it must have.
        ones, totals = answers[0], np.append(-g_b, np.zeros(len(heavy)))
        levels = (answers[1:].sum(axis=1) - totals) / ones.sum() * self.fit_intercept
        responses, dw = answers[1:] - levels[:, None] * ones, -g
        if size := len(heavy):
            step, R = dw[heavy] - columns @ responses[0], np.empty((size, size))
            blas.factorise_sum(columns @ responses[1:].T, 1.0, size, np.ones(size), R)
            blas.solve_factored(R, size, step)
            dw[heavy] = step
        mix = np.append(1, dw[heavy])
        return dw - rows.tdot(mix @ responses), float(shift * g_b - mix @ levels)


class NewtonSystem:
    """Keeps what one step can hand on to the next."""

    rough = False  # whether the last step had an error that a larger penalty would magnify

    def __init__(self, design: Design, fit_intercept: bool, budget: Budget) -> None:
        self.design, self.fit_intercept, self.budget = design, fit_intercept, budget
        self.iterate = True  # until conjugate gradients prove dearer than a factorisation
        self.strained = False  # whether wide data has outrun the row form's precision

    @cached_property
    def _columns(self) -> _ColumnSpace:
        return _ColumnSpace(self.design, self.fit_intercept)

    @cached_property
    def _rows(self) -> _RowSpace:
        return _RowSpace(self.design, self.fit_intercept)

    def solve(
        self, curvature: Array, scale: float, g: Array, g_b: float, accuracy: float = 1e-3
    ) -> Step:
        """(dw, db) for h = scale * curvature. Only conjugate gradients stop at `accuracy`."""
        d, m = len(g), int(np.count_nonzero(curvature > 0))
        if m == 0:  # the objective is linear in b here, and the line search finds how far to go
            return (np.zeros(d), -float(np.sign(g_b))) if g_b else (-g, 0.0)
        if min(m, d) > (ALWAYS_FACTORED if self.iterate else MOST_FACTORED):
            return self._iterated(scale * curvature, g, g_b, accuracy)
        by_columns = d <= max(ALWAYS_COLUMNS, min(2 * m, MOST_FACTORED))
        # The row form subtracts terms that exceed its answer by this factor.
        if not by_columns and scale * (curvature * self._rows.norms).max() > 1e13:
            by_columns = d <= min(MOST_FACTORED, len(curvature))
            self.strained = not by_columns
        if by_columns:
            return self._columns.solve(curvature, m, scale, g, g_b)
        return self._rows.solve(scale * curvature, g, g_b)

    def _iterated(self, h: Array, g: Array, g_b: float, accuracy: float) -> Step:
        """Conjugate gradients on the d + 1 equations. Cut short, they still go downhill."""
        active = np.flatnonzero(h > 0)
        rows, h = self.design.rows(active), h[active]
        size = min(rows.shape)
        limit = 1000 if size > MOST_FACTORED else 30 + size**3 // (100 * rows.stored + 1)
        inverse = 1 / np.append(1 + rows.column_squares(h), h.sum())
        inverse[-1] *= self.fit_intercept
        step, residual = np.zeros(len(inverse)), -np.append(g, g_b)
        direction = inverse * residual
        product = first = residual @ direction
        for _ in range(limit):
            if not product > accuracy**2 * first:
                break
            u = h * (rows.dot(direction[:-1]) + direction[-1])
            image = np.append(direction[:-1] + rows.tdot(u), u.sum())
            length = product / (direction @ image)
            step += length * direction
            residual -= length * image
            scaled, last = inverse * residual, product
            product = residual @ scaled
            direction = scaled + product / last * direction
            if not self.budget.allows():
                break
        else:
            self.iterate = False
        return step[:-1], float(step[-1])
