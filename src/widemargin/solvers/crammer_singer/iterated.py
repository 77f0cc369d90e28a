"""The Newton equations (see `system`), by conjugate gradients on the free entries of U."""

import numpy as np

from ...machine.arrays import Array, squared_length
from ..budget import Budget
from .curved_rows import ClassSteps, CurvedRows
from .entries import Entries, EntryEquations

ACCURACY = 1e-2  # the share of the gradient that a step may leave


def solve(curved: CurvedRows, budget: Budget, G: Array, g_b: Array) -> tuple[ClassSteps, bool]:
    """The step, and whether it came sooner than a factorisation's would have."""
    curved = curved._replace(design=curved.design.fetched())
    entries = Entries.of(curved.free)
    rows, classes = entries.rows, entries.classes
    norms, sigmas = curved.design.squared_norms()[rows], curved.sigmas[rows]
    equations = EntryEquations(curved.design, entries, norms, 1 / sigmas, curved.fit_intercept)
    # The intercept counts as one more column, whose square is a row's usual squared length.
    constant = 1 / equations.inverse_diagonal.mean() if curved.fit_intercept else 0.0
    goal = ACCURACY**2 * (squared_length(G) + constant * squared_length(g_b))

    def is_close_enough(_: Array, residual: Array) -> bool:
        """By what it leaves of the squared gradient, as if the rows were orthogonal."""
        return bool((sigmas * residual) ** 2 @ (norms + constant) <= goal)

    rhs = -curved.design.dot(G)[classes, rows]
    limit = equations.limit(min(curved.unknowns, G.size + len(G)))
    u, minus_db, solved = equations.solve(rhs, -g_b, is_close_enough, limit, budget)
    U = np.zeros(curved.free.T.shape)
    U[classes, rows] = u
    return (-G - curved.design.tdot(U), -minus_db), solved
