"""The quadratic model whose minimum is a proximal Newton step. The intercept is the last unknown.

    minimise  gradient . step + sum_i curvature_i df_i^2 / 2 + sum(diagonal step^2) / 2
              + sum(thresholds |point + step|),       where df = [X 1] step

The step is solved for, and not the new point, so that it keeps its digits as it tends to 0.
"""

from typing import NamedTuple

from ...machine.arrays import Array
from ...machine.compiled import inlined


class Lasso(NamedTuple):
    point: Array  # w and b
    gradient: Array
    curvature: Array  # of each row
    diagonal: Array  # the L2 penalty, and the damping
    thresholds: Array  # 0 for the intercept, and infinite if there is none
    rounding: Array  # in each entry of the gradient


@inlined
def step_alone(weight: float, gradient: float, threshold: float, curvature: float) -> float:
    """The best step for one unknown, if no other moves."""
    to_positive = -(gradient + threshold) / curvature
    to_negative = -(gradient - threshold) / curvature
    return min(max(-weight, to_positive), to_negative)
