"""An interior point's Newton equations, factored in whichever space is smaller.

diagonal dw + X' u = right,    sum(u) = total,    where u = curvature df and df = X dw + db.
"""

import numpy as np

from ...design import Design
from ...machine import blas
from ...machine.arrays import Array


class NormalEquations:
    def __init__(
        self, design: Design, curvature: Array, diagonal: Array, fit_intercept: bool
    ) -> None:
        n, d = design.shape
        self.design = design
        self.curvature = curvature
        self.diagonal = diagonal
        self.fit_intercept = fit_intercept
        self.by_columns = d <= n
        if self.by_columns:
            self.size = d + fit_intercept
            matrix = np.zeros((d + 1, d + 1))
            design.add_moments(curvature, matrix)
            added = np.append(diagonal, 0)
        else:
            self.size = n
            matrix = design.scaled(diagonal**-0.5).gram()
            added = 1 / curvature
        self.R = np.empty(matrix.shape)
        design.factorise_sum(matrix, 1.0, self.size, added, self.R)

    def _solved(self, right: Array) -> Array:
        blas.solve_factored(self.R, self.size, right)
        return right

    def solve(self, right: Array, total: float) -> tuple[Array, float, Array]:
        """dw, db and df."""
        design = self.design
        if self.by_columns:
            step = self._solved(np.append(right, total if self.fit_intercept else 0))
            return step[:-1], step[-1], design.dot(step[:-1]) + step[-1]
        u = self._solved(design.dot(right / self.diagonal))
        db = 0.0
        if self.fit_intercept:
            u_per_b = self._solved(np.ones(self.size))
            db = (total - u.sum()) / u_per_b.sum()
            u += db * u_per_b
        return (right - design.tdot(u)) / self.diagonal, db, u / self.curvature
