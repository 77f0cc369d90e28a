"""(K + diag(ridge)) u + b = rhs on sparse rows, by preconditioned conjugate gradients.

With an intercept, sum(u) is held at a given total, and b is that constraint's multiplier.
"""

from collections.abc import Callable

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ..budget import Budget
from ..conjugate import Product, solve_iteratively

MOST_ITERATIONS = 500  # several times what full precision takes, where the preconditioner suits

Criterion = Callable[[Array, float, Array], bool]  # whether to stop, given u, b and the residual


class RowEquations:
    def __init__(
        self, rows: Design, ridge: Array, zero_total: bool, budget: Budget, times_inverse: Product
    ) -> None:
        """The ridge must be positive. `times_inverse` applies the preconditioner."""
        self.times_gram = rows.gram_times()
        self.ridge = ridge
        self.budget = budget
        self.times_inverse = times_inverse
        self.b_per_residual = np.zeros(len(ridge))
        if zero_total:
            of_ones = times_inverse(np.ones(len(ridge)))
            self.b_per_residual = of_ones / of_ones.sum()

    def _times(self, u: Array) -> Array:
        return self.times_gram(u) + self.ridge * u

    def solve(
        self, rhs: Array, total: float, criterion: Criterion, limit: int = MOST_ITERATIONS
    ) -> tuple[Array, float, bool]:
        """u, b, and whether they met the criterion."""
        b = 0.0

        def precondition(residual: Array) -> Array:
            """b takes the part of the residual that would change sum(u)."""
            nonlocal b
            db = float(self.b_per_residual @ residual)
            b += db
            residual -= db
            return self.times_inverse(residual)

        def is_close_enough(u: Array, residual: Array) -> bool:
            return criterion(u, b, residual)

        start = total * self.b_per_residual
        u, solved = solve_iteratively(
            self._times, precondition, rhs, is_close_enough, limit, self.budget, start
        )
        return u, b, solved
