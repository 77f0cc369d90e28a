"""An interior point's Newton equations, factored in whichever space is smaller.

diagonal dw - X' d_beta = right,    sum(d_beta) = -total,
where d_beta = pushed - curvature df, and df = X dw + db.
"""

import numpy as np

from ...design import Design
from ...machine import blas
from ...machine.arrays import Array

Step = tuple[Array, float, Array]  # dw, db and df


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

    def _in_columns(self, right: Array, total: float, pushed: Array) -> Step:
        of_b = total + pushed.sum() if self.fit_intercept else 0
        step = self._solved(np.append(right + self.design.tdot(pushed), of_b))
        dw, db = step[:-1], step[-1]
        return dw, db, self.design.dot(dw) + db

    def _in_rows(self, right: Array, total: float, pushed: Array) -> Step:
        """Near the end `pushed` is huge and `diagonal` tiny, so their ratio is never formed."""
        design = self.design
        d_beta = self._solved(pushed / self.curvature - design.dot(right / self.diagonal))
        db = 0.0
        if self.fit_intercept:
            fall_per_b = self._solved(np.ones(self.size))
            db = (total + d_beta.sum()) / fall_per_b.sum()
            d_beta -= db * fall_per_b
        dw = (right + design.tdot(d_beta)) / self.diagonal
        return dw, db, (pushed - d_beta) / self.curvature

    def solve(self, right: Array, total: float, pushed: Array) -> Step:
        in_space = self._in_columns if self.by_columns else self._in_rows
        return in_space(right, total, pushed)
