"""How exactly to solve for the next Newton step, and when to stop.

A step's size is the most that it moves a score. Far from the optimum a rough step does as well as
an exact one. Near it, an accuracy of the size's square root still converges superlinearly.
"""

import math
from typing import NamedTuple

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.problem import ADMITTED_TOTAL
from ..logistic.newton import FINISHED_ERROR, MOST_NOISY_STEPS, NOISY_STEP, ROUNDING_STEP
from .rows import SoftmaxRows

ROUGH_ACCURACY = 0.3
AIMED_ERROR = FINISHED_ERROR / 100  # of the last step, which the intercepts' constraint needs
FINISHED_GAP = 1e-13  # so far within tol that no rounding of the proof matters
BALANCED_TOTAL = ADMITTED_TOTAL / 2  # of a class's multipliers


class Progress(NamedTuple):
    expected: float  # the size of the next step
    last_size: float
    moved: float  # the sum of the sizes
    noisy_steps: int  # which were small, and failed to halve


@inlined
def no_progress() -> Progress:
    return Progress(math.inf, math.inf, 0.0, 0)


@inlined
def accuracy(progress: Progress) -> float:
    """The residual that the next step may leave, as a share of the gradient."""
    expected = max(progress.expected, AIMED_ERROR)
    return min(ROUGH_ACCURACY, max(math.sqrt(expected), AIMED_ERROR / expected))


@inlined
def after_step(progress: Progress, size: float, is_solved: bool) -> Progress:
    error = max(accuracy(progress), size) if is_solved else 1.0
    is_noisy = progress.last_size / 2 <= size < NOISY_STEP
    return Progress(
        expected=size * min(1.0, error),
        last_size=size,
        moved=progress.moved + size,
        noisy_steps=progress.noisy_steps + int(is_noisy),
    )


@compiled
def complete_descent(rows: SoftmaxRows, W: Array, fit_intercept: bool, descent: Array) -> bool:
    """Turn beta [X 1] into minus the gradient. Returns whether that is small enough for the proof.

    The gap is half the square of the weights' gradient, and the objective is at least half of
    |W|^2 plus half of sum |beta|.
    """
    k, d = len(W), W.shape[1] - 1
    mass = 0.0
    squared_weights = 0.0
    squared_gradient = 0.0
    is_balanced = True
    for c in range(k):
        class_mass = 0.0
        for beta in rows.beta[c]:
            class_mass += abs(beta) / 2
        mass += class_mass
        is_balanced &= abs(descent[c, d]) <= BALANCED_TOTAL * class_mass or not fit_intercept
        for j in range(d):
            descent[c, j] -= W[c, j]
            squared_weights += W[c, j] * W[c, j]
            squared_gradient += descent[c, j] * descent[c, j]
    if is_balanced:  # under a tiny C the rounding of this gradient would drown the weights'
        for c in range(k):
            descent[c, d] = 0.0
    return is_balanced and squared_gradient <= FINISHED_GAP * (squared_weights + mass)


@inlined
def is_finished(progress: Progress, is_stationary: bool) -> bool:
    """Whether the optimum is reached, or rounding lets the steps come no closer."""
    is_exact = progress.expected <= max(ROUNDING_STEP, FINISHED_ERROR * min(1.0, progress.moved))
    return (is_exact and is_stationary) or progress.noisy_steps >= MOST_NOISY_STEPS
