"""The Newton equations (see `system`), by conjugate gradients in either space."""

from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ..budget import Budget
from ..conjugate import Vectors, conjugate_gradients, full_step
from ..sparse_gram.equations import RowEquations
from ..sparse_gram.preconditioner import Preconditioner

FEWEST_ITERATIONS = 30  # beyond those that cost as much as a factorisation
ENTRY_COST = 100  # of size^3 in a factorisation, that take as long as an iteration on one entry
FLAT_ROW = 1e-4  # h |x|^2, below which a row adds too little to the penalty's curvature to count

NewtonStep = tuple[Array, float]  # dw, db


class Equations(NamedTuple):
    design: Design
    fit_intercept: bool
    h: Array
    g: Array
    g_b: float
    accuracy: float  # the relative error at which to stop


def factorisation_cost(equations: Equations) -> int:
    """In iterations, and a few more."""
    rows = equations.design.rows(np.flatnonzero(equations.h > 0))
    return FEWEST_ITERATIONS + min(rows.shape) ** 3 // (ENTRY_COST * rows.stored + 1)


class _Columns:
    """The d + 1 equations for `conjugate_gradients`, under their diagonal. b comes last."""

    def __init__(self, equations: Equations, budget: Budget) -> None:
        active = np.flatnonzero(equations.h > 0)
        self.budget = budget
        self.rows = equations.design.rows(active)
        self.h = equations.h[active]
        self.inverse_diagonal = 1 / np.append(1 + self.rows.column_squares(self.h), self.h.sum())
        if not equations.fit_intercept:
            self.inverse_diagonal[-1] = 0
        self.accuracy = equations.accuracy
        self.goal: float | None = None

    def precondition(self, vectors: Vectors) -> None:
        np.multiply(self.inverse_diagonal, vectors.residual, out=vectors.preconditioned)

    def is_solved(self, _: Vectors, product: float) -> bool:
        """Cut short by the budget, the step still goes downhill."""
        if self.goal is None:
            self.goal = self.accuracy**2 * product
        return not (product > self.goal and self.budget.allows())

    def multiply(self, vectors: Vectors) -> None:
        dw, db = vectors.direction[:-1], vectors.direction[-1]
        u = self.h * (self.rows.dot(dw) + db)
        np.add(dw, self.rows.tdot(u), out=vectors.image[:-1])
        vectors.image[-1] = u.sum()


def on_columns(equations: Equations, budget: Budget, limit: int) -> tuple[NewtonStep, bool]:
    """The step, and whether it reached the accuracy. It goes downhill either way."""
    vectors = Vectors.starting_at_zero(-np.append(equations.g, equations.g_b))
    steps = _Columns.precondition, _Columns.is_solved, _Columns.multiply, full_step
    _, solved = conjugate_gradients(_Columns(equations, budget), vectors, limit, *steps)
    return (vectors.solution[:-1], float(vectors.solution[-1])), solved


def on_rows(equations: Equations, budget: Budget) -> tuple[NewtonStep, bool]:
    """The same from (K + 1 / h) u = db - X g, for sparse rows. Only an accurate step is of use."""
    design, fit_intercept, h, g, g_b, accuracy = equations
    stiffness = h * (design.squared_norms() + fit_intercept)
    active = np.flatnonzero(stiffness >= min(FLAT_ROW, FLAT_ROW * stiffness.max()))
    active = active[h[active] > 0]
    rows, h = design.rows(active), h[active]
    rhs = -rows.dot(g)
    squared_gradient = float(g @ g)

    def is_accurate(u: Array, minus_db: float, residual: Array) -> bool:
        """Both are squared lengths under the Hessian: of the step, and at most of its error."""
        descent = squared_gradient - rhs @ u + g_b * minus_db
        return bool(h @ residual**2 <= accuracy**2 * descent)

    ridge = 1 / h
    preconditioner = Preconditioner(rows, ridge)
    system = RowEquations(rows, ridge, fit_intercept, budget, preconditioner.times)
    u, minus_db, solved = system.solve(rhs, -g_b, is_accurate)
    return (-g - rows.tdot(u), -minus_db), solved
