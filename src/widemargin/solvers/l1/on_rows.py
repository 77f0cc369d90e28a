"""Solves a `Lasso` by Newton's method on its dual, which has an unknown for each curved row.

It suits the elastic net on wide data, whose support can far outnumber the rows. Let u be the fall
in beta. Given u, each column's step is its own small problem. The dual's slope is then
df - u / curvature, and its Hessian is the support's Gram matrix. On m rows a step costs m^2
for each weight, and m^3 / 3.
"""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.threads import checkpoint
from ..cholesky import Cholesky
from ..newton.line_search import best_length
from .lasso import Lasso

# Of a column's curvature. The step is divided by the diagonal, and under a smaller one the rounding
# of u would swamp it.
LEAST_DIAGONAL = 1e-10
MOST_STEPS = 40


def steps_alone(lasso: Lasso, rise: Array | float) -> Array:
    """`lasso.step_alone` for every unknown, after this rise in the gradient.

    The threshold cancels most of the gradient, so a small rise must be added last.
    """
    to_positive = -((lasso.gradient + lasso.thresholds) + rise) / lasso.diagonal
    to_negative = -((lasso.gradient - lasso.thresholds) + rise) / lasso.diagonal
    return np.minimum(np.maximum(-lasso.point, to_positive), to_negative)


def _newton_step(design: Design, lasso: Lasso, support: Array, downhill: Array) -> Array:
    """`support` is a mask of the unknowns."""
    m = design.shape[0]
    columns = np.flatnonzero(support[:-1])
    K = np.zeros((m, m))
    if len(columns):
        K = design.columns(columns).scaled(lasso.diagonal[columns] ** -0.5).gram()
    K += support[-1] / lasso.diagonal[-1]
    return Cholesky(design, K, 1 / lasso.curvature).solve(downhill)


def _length(lasso: Lasso, rise: Array, change: Array, slope: float, bend: float) -> float:
    """The best along a step in u that makes this change in the gradient."""
    first_step = steps_alone(lasso, rise)

    def derivatives(_: None, change: Array, t: float) -> tuple[float, float]:
        step = steps_alone(lasso, rise + t * change)
        has_weight = lasso.point + step != 0
        return change @ (first_step - step), (change**2 / lasso.diagonal) @ has_weight

    return best_length(derivatives, None, change, slope, bend, 1.0)


def solve(design: Design, lasso: Lasso, curved: Array) -> Array:
    """`curved` lists the rows that have curvature."""
    design = design.rows(curved).at_hand()
    curvature = lasso.curvature[curved]
    of_columns = np.append(design.column_squares(curvature), curvature.sum())
    diagonal = np.maximum(lasso.diagonal, LEAST_DIAGONAL * of_columns)
    lasso = lasso._replace(curvature=curvature, diagonal=diagonal)

    u = np.zeros(len(curved))
    rise = np.zeros(len(lasso.point))  # X' u, and then sum(u)
    step = steps_alone(lasso, rise)
    for _ in range(MOST_STEPS):
        checkpoint()
        signs = np.sign(lasso.point + step)
        support = (signs != 0) | (lasso.thresholds == 0)
        downhill = design.dot(step[:-1]) + step[-1] - u / curvature
        du = _newton_step(design, lasso, support, downhill)
        slope = -downhill @ du
        if not slope < 0:
            break
        change = np.append(design.tdot(du), du.sum())
        t = _length(lasso, rise, change, slope, bend=float(du @ (du / curvature)))
        u += t * du
        rise += t * change
        step = steps_alone(lasso, rise)
        keeps_signs = np.array_equal(signs[:-1], np.sign(lasso.point + step)[:-1])
        if t == 1 and keeps_signs:
            break
    return step
