"""The Newton equations (see `factored`), by conjugate gradients in either space."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ..budget import Budget
from ..conjugate import solve_iteratively
from ..sparse_gram.equations import RowEquations
from ..sparse_gram.preconditioner import Preconditioner
from .factored import NewtonStep

FEWEST_ITERATIONS = 30  # beyond those that cost as much as a factorisation
ENTRY_COST = 100  # of size^3 in a factorisation, that take as long as an iteration on one entry
FLAT_ROW = 1e-4  # h |x|^2, below which a row adds too little to the penalty's curvature to count


class NewtonEquations(NamedTuple):
    design: Design
    fit_intercept: bool
    h: Array
    g: Array
    g_b: float
    accuracy: float  # the relative error at which to stop


def factorisation_cost(equations: NewtonEquations) -> int:
    """In iterations, and a few more."""
    rows = equations.design.rows(np.flatnonzero(equations.h > 0))
    return FEWEST_ITERATIONS + min(rows.shape) ** 3 // (ENTRY_COST * rows.stored + 1)


def on_columns(equations: NewtonEquations, budget: Budget, limit: int) -> tuple[NewtonStep, bool]:
    """The step, and whether it reached the accuracy. It goes downhill either way.

    The preconditioner is the diagonal. The unknowns are dw, and last db.
    """
    design, fit_intercept, h, g, g_b, accuracy = equations
    curved = np.flatnonzero(h > 0)
    rows, h = design.rows(curved), h[curved]
    inverse_diagonal = np.append(1 / (1 + rows.column_squares(h)), fit_intercept / h.sum())
    rhs = -np.append(g, g_b)
    goal = accuracy**2 * (inverse_diagonal @ rhs**2)

    def times_hessian(step: Array) -> Array:
        dw, db = step[:-1], step[-1]
        u = h * (rows.dot(dw) + db)
        return np.append(dw + rows.tdot(u), u.sum())

    def is_accurate(_: Array, residual: Array) -> bool:
        return bool(inverse_diagonal @ residual**2 <= goal)

    precondition = partial(np.multiply, inverse_diagonal)
    step, solved = solve_iteratively(times_hessian, precondition, rhs, is_accurate, limit, budget)
    return (step[:-1], float(step[-1])), solved


def on_rows(equations: NewtonEquations, budget: Budget) -> tuple[NewtonStep, bool]:
    """The same from (K + 1 / h) u = db - X g, for sparse rows. Only an accurate step is of use."""
    design, fit_intercept, h, g, g_b, accuracy = equations
    strength = h * (design.squared_norms() + fit_intercept)
    is_strong = strength >= FLAT_ROW * min(1.0, strength.max())
    curved = np.flatnonzero(is_strong & (h > 0))
    rows, h = design.rows(curved), h[curved]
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
