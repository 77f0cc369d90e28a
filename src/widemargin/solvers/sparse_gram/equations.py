"""(K + diag(ridge)) u + b = rhs on sparse rows, by preconditioned conjugate gradients.

With an intercept, sum(u) is held at a given total, and b is that constraint's multiplier.
"""

from collections.abc import Callable

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ..budget import Budget
from ..conjugate import Vectors, conjugate_gradients, full_step

MOST_ITERATIONS = 500  # several times what full precision takes, where the preconditioner suits

Criterion = Callable[[Array, float, Array], bool]  # whether to stop, given u, b and the residual


class RowEquations:
    _is_close_enough: Criterion

    def __init__(
        self,
        rows: Design,
        ridge: Array,
        zero_total: bool,
        budget: Budget,
        times_inverse: Callable[[Array], Array],
    ) -> None:
        """The ridge must be positive. `times_inverse` applies the preconditioner."""
        self.times_gram = rows.gram_times()
        self.ridge = ridge
        self.budget = budget
        self.times_inverse = times_inverse
        self.b = 0.0
        self.b_per_residual = np.zeros(len(ridge))
        if zero_total:
            of_ones = self.times_inverse(np.ones(len(ridge)))
            self.b_per_residual = of_ones / of_ones.sum()

    def precondition(self, vectors: Vectors) -> None:
        """b takes the part of the residual that would change sum(u)."""
        db = float(self.b_per_residual @ vectors.residual)
        self.b += db
        vectors.residual[:] -= db
        vectors.preconditioned[:] = self.times_inverse(vectors.residual)

    def is_solved(self, vectors: Vectors, product: float) -> bool:
        can_go_on = product > 0 and self.budget.allows()
        return not can_go_on or self._is_close_enough(vectors.solution, self.b, vectors.residual)

    def multiply(self, vectors: Vectors) -> None:
        vectors.image[:] = self.times_gram(vectors.direction) + self.ridge * vectors.direction

    def solve(self, rhs: Array, total: float, criterion: Criterion) -> tuple[Array, float, bool]:
        """u, b, and whether they met the criterion."""
        self.b = 0.0
        self._is_close_enough = criterion
        vectors = Vectors.starting_at_zero(rhs)
        # The directions keep the sum of u, so the start must have the total.
        vectors.direction[:] = total * self.b_per_residual
        self.multiply(vectors)
        full_step(self, vectors, 1.0)
        steps = RowEquations.precondition, RowEquations.is_solved, RowEquations.multiply, full_step
        conjugate_gradients(self, vectors, MOST_ITERATIONS, *steps)
        return vectors.solution, self.b, criterion(vectors.solution, self.b, vectors.residual)
