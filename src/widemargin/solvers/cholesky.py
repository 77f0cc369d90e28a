"""A Cholesky factorisation, for every system that is small enough to factor.

In m unknowns it costs m^3 / 3, and then 2 m^2 for each solution.
"""

import numpy as np

from ..design import Design
from ..machine import blas
from ..machine.arrays import Array

MOST_FACTORED = 8000  # unknowns, whose matrix takes 0.5 GB


class Cholesky:
    """R'R = scale A + diag(diagonal), with the diagonal raised if rounding makes that necessary.

    It reads the upper triangle of A, in as many rows as the diagonal has entries. The work is done
    on the design's own processor.
    """

    def __init__(self, design: Design, A: Array, diagonal: Array, scale: float = 1.0) -> None:
        size = len(diagonal)
        self.R = np.zeros((size, size))
        design.factorise_sum(A, scale, size, diagonal, self.R)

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
