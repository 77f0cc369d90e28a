"""A Cholesky factorisation, for every system that is small enough to factor.

In m unknowns it costs m^3 / 3, and then 2 m^2 for each solution.
"""

import numpy as np

from ..design import Design
from ..machine import blas
from ..machine.arrays import Array
from ..machine.threads import checkpoint

MOST_FACTORED = 8000  # unknowns, whose matrix takes 0.5 GB
UPDATED_AT_ONCE = 16  # rows, which stay in cache while the factor streams past them


class Cholesky:
    """R'R = scale A + diag(diagonal), with the diagonal raised if rounding makes that necessary.

    It reads the upper triangle of A, in as many rows as the diagonal has entries. The work is done
    on the design's own processor.
    """

    def __init__(self, design: Design, A: Array, diagonal: Array, scale: float = 1.0) -> None:
        size = len(diagonal)
        self.R = np.zeros((size, size))
        design.factorise_sum(A, scale, size, diagonal, self.R)

    def update(self, rows: Array, weights: Array) -> bool:
        """Add rows' diag(weights) rows to R'R, at 3 m^2 a row. False if that has spoilt it."""
        order = np.argsort(weights < 0, kind="stable")  # adding first keeps it definite
        roots = np.sqrt(abs(weights[order]))
        scaled = rows[order] * roots[:, None]
        signs = np.sign(weights[order])
        for first in range(0, len(rows), UPDATED_AT_ONCE):
            checkpoint()
            part = slice(first, first + UPDATED_AT_ONCE)
            if not blas.update_factor(self.R, scaled[part], signs[part]):
                return False
        return True

    def solve(self, rhs: Array) -> Array:
        solution = np.array(rhs)
        blas.solve_factored(self.R, len(self.R), solution)
        return solution

    def solve_each(self, rows: Array) -> Array:
        """The solution for each row."""
        solutions = np.array(rows, order="C")
        for solution in solutions:
            blas.solve_factored(self.R, len(self.R), solution)
        return solutions
