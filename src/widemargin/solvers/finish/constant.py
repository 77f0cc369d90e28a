"""Decides whether a fit with flat scores is the constant model, and makes it exactly that.

Whether w = 0 is optimal depends neither on C nor on the columns' units. So where those leave a
solver unable to tell, the question is put again on columns of one size, at a C of about 1.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...machine.arrays import Array
from ...problem import constant
from ...problem.certificate import Certificate
from ...problem.penalty import LEAST_SCALE
from ...problem.problem import Problem
from ...problem.solution import Candidate, Solution
from .record import Record, judge

SAMPLED_ROWS = 64  # enough to show that most fits are not constant, without a pass over the data
SAMPLED_TARGET_ROWS = 8  # the same for a regression, where each costs a product with w
MAYBE_FLAT = 1e-6  # a spread of margins that a large offset's rounding can give a constant model
# Under L1 every class may have a constant model. Those whose intercepts are equal but for rounding,
# as under balanced weights, must tie exactly, or the rounding would choose the class.
INTERCEPT_DIGITS = 12

Solve = Callable[[Problem], Candidate]


def without_loss(shape: tuple[int, int], b: float) -> Solution:
    """For an intercept that alone leaves no loss: no objective is below 0."""
    n, d = shape
    certificate = Certificate("optimal", gap=0.0, primal=0.0, dual=0.0, route="constant")
    return Solution(np.zeros(d), b, np.zeros(n), certificate, iterations=0, cause="")


def _may_be_constant(margins: Array) -> bool:
    """A constant model gets some row wrong, and gives every row a margin of the same size."""
    if margins.min() > MAYBE_FLAT:
        return False
    sizes = abs(margins[:: 1 + len(margins) // SAMPLED_ROWS])
    return bool(sizes.max() - sizes.min() <= MAYBE_FLAT)


def _has_flat_sample(problem: Problem, point: Candidate) -> bool:
    """The same for a regression, whose margins do not show it."""
    n = len(problem.y)
    sample = problem.design.rows(np.arange(0, n, 1 + n // SAMPLED_TARGET_ROWS))
    return bool(np.ptp(sample.dot(point.w)) <= MAYBE_FLAT)


def _beta_when_rescaled(problem: Problem, sizes: Array, solve: Solve) -> Array | None:
    """Multipliers that prove w = 0, from the well-scaled problem; None if its w is not 0."""
    used = sizes > LEAST_SCALE
    design = problem.design.scaled(1 / np.where(used, sizes, 1))
    cost = 2.0 ** round(math.log2(problem.costs.mean()))  # a power of two divides exactly
    point = solve(replace(problem, design=design, costs=problem.costs / cost))
    if not constant.is_noise(point.w, point.beta, used.astype(float)):
        return None
    return point.beta * cost


def _beta_for_zero(problem: Problem, point: Candidate, solve: Solve) -> Array | None:
    """Multipliers that prove w = 0; None if the point's small w is a true one."""
    if problem.penalty.is_sparse:  # its zeros are exact already
        return None if point.w.any() else point.beta
    sizes = constant.column_sizes(problem.design)
    if constant.is_noise(point.w, point.beta, sizes):
        return point.beta
    if problem.stretchable and problem.loss.piecewise_linear and constant.is_flat(point.w, sizes):
        return _beta_when_rescaled(problem, sizes, solve)
    return None


def settle(record: Record, solve: Solve) -> None:
    """Put exact zeros in the place of a w that is only rounding noise."""
    problem = record.job.problem
    point, _, evidence = record.best
    if problem.hard or not point.finished:
        return
    if record.frame.units is not None:
        may_be_constant = _has_flat_sample(problem, point)
    else:
        may_be_constant = _may_be_constant(evidence.margins)
    if not may_be_constant:
        return
    beta = _beta_for_zero(problem, point, solve)
    if beta is not None:
        b = problem.constant_intercept(point.b)
        if problem.penalty.is_sparse and record.frame.units is None:
            b = round(b, INTERCEPT_DIGITS)
        record.forget()
        judge([record], [Candidate(np.zeros_like(point.w), b, beta, finished=True)])
