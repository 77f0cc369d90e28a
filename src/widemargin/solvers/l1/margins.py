"""Where each row stands beside its margin. These are `problem.dual`'s functions, on all rows."""

import numpy as np

from ...machine.arrays import Array
from ...problem.dual import AT_BREAKPOINT, BoxDual
from ...problem.problem import Problem


def row_gains(dual: BoxDual, beta: Array, scores: Array) -> tuple[Array, Array]:
    """How fast the dual improves as each beta rises, and as it falls; -inf where it may not."""
    residuals = dual.target - scores - dual.ridge * beta
    upward = residuals - np.where(beta >= 0, dual.epsilon, -dual.epsilon)
    downward = -residuals - np.where(beta <= 0, dual.epsilon, -dual.epsilon)
    return np.where(beta < dual.high, upward, -np.inf), np.where(beta > dual.low, downward, -np.inf)


def snapped(problem: Problem, w: Array, beta: Array) -> tuple[Array, Array]:
    """beta, put on any breakpoint that only a solver's error keeps it from; and the free rows."""
    sizes = abs(beta)
    bounds = np.where(beta > 0, problem.dual.high, problem.dual.low)
    usual = np.minimum(problem.penalty.beta_limits(problem.costs, w), sizes.mean())
    is_zero = sizes <= AT_BREAKPOINT * usual
    is_bound = ~is_zero & (sizes >= (1 - AT_BREAKPOINT) * abs(bounds))
    return np.where(is_zero, 0.0, np.where(is_bound, bounds, beta)), ~(is_zero | is_bound)
