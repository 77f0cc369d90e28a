"""The quadratic model whose minimum is a proximal Newton step. The intercept is the last unknown.

    minimise  gradient . step + sum_i curvature_i df_i^2 / 2 + sum(diagonal step^2) / 2
              + sum(thresholds |line + step|),       where df = [X 1] step

The step is solved for, and not the new line, so that it keeps its digits as it tends to 0.
"""

from typing import NamedTuple

from ...machine.arrays import Array
from ...machine.compiled import inlined


class Lasso(NamedTuple):
    line: Array  # w and b
    gradient: Array
    curvature: Array  # of each row
    diagonal: Array  # the L2 penalty, and the damping
    thresholds: Array  # 0 for the intercept, and infinite if there is none
    noise: Array  # the rounding of each gradient


@inlined
def step_alone(weight: float, gradient: float, threshold: float, second: float) -> float:
    """The best step for one unknown, whose second derivative is given, if no other moves."""
    to_positive = -(gradient + threshold) / second
    to_negative = -(gradient - threshold) / second
    return min(max(-weight, to_positive), to_negative)
