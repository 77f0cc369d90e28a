"""The Newton equations of a linear model, factored in either space.

With a curvature h >= 0 for each row and a positive diagonal D from the penalty, they are
    D dw + X' u = -g,    sum(u) = -g_b,    where u = h (X dw + db).
Eliminating u leaves d + 1 equations, and eliminating dw leaves one for each row that has curvature.
Without an intercept, db is 0 and sum(u) is free.
"""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ..cholesky import Cholesky

NewtonStep = tuple[Array, float]  # dw, db


def moments_of(design: Design, curvature: Array) -> Array:
    """The upper triangle of [X 1]' diag(curvature) [X 1]."""
    d = design.shape[1]
    moments = np.zeros((d + 1, d + 1))
    design.add_moments(curvature, moments)
    return moments


def intercept_shift(K: Array, h: Array) -> float:
    """A constant to add to all of K, which b absorbs. Without it centred rows make K singular.

    It must not drown the rows with the most curvature, which may be short.
    """
    return float(K.diagonal() @ h / h.sum())


class ColumnFactor:
    """The equations in dw and db. Their matrix is `scale` times the moments, plus D."""

    def __init__(
        self, design: Design, moments: Array, D: Array, fit_intercept: bool, scale: float = 1.0
    ) -> None:
        self.fit_intercept = fit_intercept
        diagonal = np.concatenate([D, [0.0]]) if fit_intercept else D
        self.cholesky = Cholesky(design, moments, diagonal, scale)

    def update(self, rows: Design, change: Array) -> bool:
        """Follow a change in these rows' h. False if that has spoilt the factor."""
        m, d = rows.shape
        panel = rows.panel(0, d)
        if self.fit_intercept:
            panel = np.column_stack([panel, np.ones(m)])
        return self.cholesky.update(panel, change)

    def solve(self, g: Array, g_b: float) -> NewtonStep:
        if not self.fit_intercept:
            return self.cholesky.solve(-g), 0.0
        step = self.cholesky.solve(-np.concatenate([g, [g_b]]))
        return step[:-1], float(step[-1])


class RowFactor:
    """The equations in u: (K + 1 / h) u = rhs + db, where K = X X' / D and rhs = -X g / D."""

    def __init__(self, design: Design, K: Array, h: Array, fit_intercept: bool) -> None:
        """K is overwritten, and every h must be positive."""
        self.fit_intercept = fit_intercept
        self.shift = intercept_shift(K, h) if fit_intercept else 0.0
        K += self.shift
        self.cholesky = Cholesky(design, K, 1 / h)
        self.u_per_b = self.cholesky.solve(np.ones(len(h)))

    def solve(self, rhs: Array, g_b: float) -> tuple[Array, float]:
        """u and db."""
        u = self.cholesky.solve(rhs)
        if not self.fit_intercept:
            return u, 0.0
        shifted_db = -(g_b + u.sum()) / self.u_per_b.sum()
        return u + shifted_db * self.u_per_b, float(shifted_db + self.shift * g_b)
