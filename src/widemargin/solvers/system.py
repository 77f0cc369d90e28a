"""The Newton equations, solved in whichever space is smaller.

With curvature h_i >= 0 on the rows, the step (dw, db) solves
    dw + X' u = -g,    sum(u) = -g_b,    where u = h (X dw + db).
Only the m rows with h > 0 take part. Eliminating u leaves d + 1 equations, whose matrix is updated
as rows come and go. Eliminating dw leaves m equations on the Gram matrix, which are factored if m
is small and otherwise left to conjugate gradients.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..design import Design
from ..machine import blas
from ..machine.arrays import Array
from ..machine.compiled import kernel
from ..machine.threads import blas_threads
from ..problem.problem import Problem
from .conjugate import ConjugateGradients

ALWAYS_COLUMNS = 300  # the d x d form is blind to the columns' scales, so it is preferred
ALWAYS_FACTORED = 1000  # unknowns up to which a factorisation is not worth avoiding
MOST_FACTORED = 8000

RowSolver = Callable[[Array, float], tuple[Array, float]]


@kernel
def _factor(A: Array, scale: float, size: int, diagonal: Array, R: Array) -> None:
    """Factor scale A + diag(diagonal), damping it by as little as rounding makes necessary."""
    damping = 0.0
    for _ in range(12):
        for i in range(size):
            source, target = A[i, i:size], R[i, i:size]
            for j in range(size - i):
                target[j] = scale * source[j]
            target[0] = (max(target[0], 0.0) + diagonal[i]) * (1 + damping)
        if blas.factorise(R, size):
            return
        damping = max(1e-14, 30 * damping)


class NewtonSystem:
    """Keeps what one step can hand on to the next."""

    def __init__(self, problem: Problem) -> None:
        self.design, self.fit_intercept = problem.design, problem.fit_intercept
        self.iterate = True  # until conjugate gradients prove dearer than a factorisation
        self._curvature: Array | None = None
        self._peak = 0

    def solve(self, curvature: Array, scale: float, g: Array, g_b: float) -> tuple[Array, float]:
        """(dw, db) for h = scale * curvature. A change of scale alone rebuilds nothing."""
        m, d = int(np.count_nonzero(curvature)), len(g)
        if m == 0:  # the objective is linear in b here, and the line search finds how far to go
            return (np.zeros(d), -float(np.sign(g_b))) if g_b else (-g, 0.0)
        size = min(m, d)
        if size > MOST_FACTORED or (size > ALWAYS_FACTORED and self.iterate):
            step = self._by_rows(scale * curvature, g, g_b, iterate=True)
            if self.iterate or size > MOST_FACTORED:
                return step
        if d <= max(ALWAYS_COLUMNS, min(2 * m, MOST_FACTORED)):
            return self._by_columns(curvature, scale, m, g, g_b)
        # The row form subtracts terms that exceed its answer by this factor.
        if d <= MOST_FACTORED and scale * (curvature * self._norms).max() > 1e13:
            return self._by_columns(curvature, scale, m, g, g_b)
        return self._by_rows(scale * curvature, g, g_b, iterate=False)

    @cached_property
    def _column_space(self) -> tuple[Array, Array, Array]:
        size = self.design.shape[1] + 1
        return np.empty((size, size)), np.empty((size, size)), np.append(np.ones(size - 1), 0)

    def _by_columns(self, curvature: Array, scale: float, m: int, g: Array, g_b: float) -> tuple[Array, float]:
        moments, R, identity = self._column_space
        change = curvature if self._curvature is None else curvature - self._curvature
        # Subtracting rows leaves their rounding behind, so start afresh once most have gone.
        if change is curvature or np.count_nonzero(change) >= m or 8 * m < self._peak:
            moments[:], change, self._peak = 0, curvature, 0
        self.design.add_moments(change, moments)
        self._curvature, self._peak = curvature.copy(), max(self._peak, m)
        size, step = len(g) + self.fit_intercept, np.zeros(len(R))
        step[:-1], step[-1] = -g, -g_b
        with blas_threads(size**3 / 3):
            _factor(moments, scale, size, identity, R)
        blas.solve_factored(R, size, step)
        return step[:-1], float(step[-1])

    @cached_property
    def _heavy(self) -> Array:
        """The few columns, if any, that dwarf all others and would drown them in a Gram matrix."""
        squares = self.design.column_squares(np.ones(self.design.shape[0]))
        order = np.argsort(-squares)
        rest = np.cumsum(squares[order][::-1])[::-1][1:33]  # all that is lighter than each leader
        cuts = np.flatnonzero((squares[order[: len(rest)]] > 10 * rest) & (rest > 0))
        return order[: cuts[-1] + 1 if len(cuts) else 0]

    @cached_property
    def _light(self) -> Design:
        if len(self._heavy) == 0:
            return self.design
        mask = np.ones(self.design.shape[1])
        mask[self._heavy] = 0
        return self.design.scaled(mask)

    @cached_property
    def _heavy_columns(self) -> Array:
        return np.array([self.design.panel(j, j + 1)[:, 0] for j in self._heavy])

    @cached_property
    def _norms(self) -> Array:
        return self._light.squared_norms()

    @cached_property
    def _gram(self) -> Array:
        return self._light.gram()

    def _factored(self, active: Array, ridge: Array) -> RowSolver:
        n, m = self.design.shape[0], len(active)
        if n <= 3000:
            K = self._gram if m == n else self._gram[np.ix_(active, active)]
        else:
            K = self._light.rows(active).gram()
        R, ones = np.empty((m, m)), np.ones(m)
        shift = float(K.trace()) / m if self.fit_intercept else 0.0  # see `face.Dual`
        with blas_threads(m**3 / 3):
            _factor(K + shift, 1.0, m, ridge, R)
        blas.solve_factored(R, m, ones)

        def solve(rhs: Array, total: float) -> tuple[Array, float]:
            u = rhs.copy()
            blas.solve_factored(R, m, u)
            level = (u.sum() - total) / ones.sum() if self.fit_intercept else 0.0
            return u - level * ones, level + shift * total

        return solve

    def _iterative(self, active: Array, ridge: Array) -> RowSolver:
        rows, norms = self._light.rows(active), self._norms[active]
        solver = ConjugateGradients(rows, ridge, norms, self.fit_intercept)
        size, h = min(rows.shape), 1 / ridge
        stiffness = 1 + float(h @ norms) / size
        limit = 5000 if size > MOST_FACTORED else 50 + size**3 // (200 * rows.stored + 1)

        def solve(rhs: Array, total: float) -> tuple[Array, float]:
            # The step is a difference, which is smaller than its terms by about the stiffness.
            goal = max(1e-5 / stiffness / stiffness, 1e-28) * (h @ rhs**2 + total**2 / h.sum())
            answer = solver.solve(rhs, total, h, goal, limit)
            self.iterate &= solver.converged
            return answer

        return solve

    def _by_rows(
        self, curvature: Array, g: Array, g_b: float, iterate: bool
    ) -> tuple[Array, float]:
        active = np.flatnonzero(curvature > 1e-40 * curvature.max())
        solve = (self._iterative if iterate else self._factored)(active, 1 / curvature[active])
        rows, heavy = self._light.rows(active), self._heavy
        u, level = solve(-rows.dot(g), -g_b)
        dw = -g
        if len(heavy):  # they stay unknowns of their own, as b does
            columns = self._heavy_columns[:, active]
            responses, levels = map(np.array, zip(*(solve(c, 0.0) for c in columns), strict=True))
            size, step = len(heavy), -g[heavy] - columns @ u
            R = np.empty((size, size))
            _factor(columns @ responses.T, 1.0, size, np.ones(size), R)
            blas.solve_factored(R, size, step)
            u, level, dw[heavy] = u + step @ responses, level + step @ levels, step
        return dw - rows.tdot(u), -level
