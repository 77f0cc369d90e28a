"""Decides whether a fit with flat scores is the constant model, and makes it exactly that.

Whether w = 0 is optimal depends neither on C nor on the columns' units. So where those leave a
solver unable to tell, the question is put again on columns of one size, at a C of about 1.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..machine.arrays import Array
from ..problem import constant
from ..problem.certificate import Candidate
from ..problem.losses import HINGE
from ..problem.problem import LEAST_SCALE, Problem


def _rescaled_alpha(
    problem: Problem, sizes: Array, solve: Callable[[Problem], Candidate]
) -> Array | None:
    """Multipliers that prove w = 0, from the well-scaled problem; None if its w is not 0."""
    used = sizes > LEAST_SCALE
    design = problem.design.scaled(1 / np.where(used, sizes, 1))
    cost = 2.0 ** round(math.log2(problem.costs.mean()))  # a power of two divides exactly
    point = solve(replace(problem, design=design, costs=problem.costs / cost))
    if not constant.is_noise(point.w, point.alpha, used.astype(float)):
        return None
    return point.alpha * cost


def exact_optimum(
    problem: Problem, point: Candidate, solve: Callable[[Problem], Candidate]
) -> Candidate | None:
    """The constant model with its multipliers, or None if the point's small w is a true one."""
    sizes = constant.column_sizes(problem.design)
    alpha: Array | None = None
    if constant.is_noise(point.w, point.alpha, sizes):
        alpha = point.alpha
    elif problem.loss is HINGE and constant.is_flat(point.w, sizes):
        alpha = _rescaled_alpha(problem, sizes, solve)
    if alpha is None:
        return None
    b = problem.constant_intercept(point.b)
    return Candidate(np.zeros_like(point.w), b, alpha, finished=True)
