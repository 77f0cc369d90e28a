"""ADMM on a `BoxDual`, with a step rho for each row.

It splits the scores from the loss. With multipliers a, an iteration is

    beta = a + rho (target - f), shrunk by rho epsilon and clipped to the box,
    (I + X' diag(rho) X) dw = X' (2 beta - a) - w,

and then w and a move along dw and beta - a. That is a pass over X, another over the free rows,
and a solve with a matrix that does not change. The right-hand side is exact, and any larger matrix
converges to the same point. So float32 will do for the matrix, as long as it errs upwards.
"""

import numpy as np

from ...design import Design
from ...machine import blas
from ...machine.arrays import Array
from ...problem.dual import BoxDual
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget

DAMPING = 2e-6  # of the matrix's diagonal: about the most that float32 takes off an eigenvalue
CLEAR_OF_DAMPING = 2  # the factor by which a pivot must exceed it to say anything of the data
RELAXATION = 1.8  # the length of each move. ADMM converges below 2
WATCHED_ITERATIONS = 5  # the last ones of a run, in which rows that change sides are counted


def _weights_of(problem: Problem) -> Array:
    return np.ones(len(problem.y)) if problem.hard else problem.costs / np.median(problem.costs)


class Matrix:
    """That of the iterations, in w and b. A row's step is its weight times one that all the rows
    share, plus any extra of its own. Only the rows with an extra cost time when the steps change.

    It is formed about the rows' mean, so that an offset costs float32 no digits.
    """

    steps: Array

    def __init__(self, problem: Problem, first_step: float) -> None:
        n, d = problem.design.shape
        self.problem = problem
        self.mean = problem.design.tdot(np.full(n, 1 / n)) if problem.fit_intercept else np.zeros(d)
        self._centred = problem.design.transformed(self.mean, 1.0)
        self.weights = _weights_of(problem)
        self._first_step = first_step  # with it, the moments are well within float32's range
        self._shared, self._moments, self._R = np.zeros((3, d + 1, d + 1), np.float32)
        self._size = d + problem.fit_intercept
        self._centred.add_moments(first_step * self.weights, self._shared)

    def set_steps(self, shared_step: float, extras: Array) -> None:
        self.steps = shared_step * self.weights + extras
        np.multiply(self._shared, shared_step / self._first_step, out=self._moments)
        self._centred.add_moments(extras, self._moments)
        diagonal = DAMPING * self._moments.diagonal().astype(np.float64)
        diagonal[:-1] += 1
        self.problem.design.factorise_sum(self._moments, 1.0, self._size, diagonal, self._R)

    @property
    def is_too_coarse(self) -> bool:
        """Whether most of the factor is damping, as where a few directions drown all the others."""
        pivots = self._R.diagonal()[: self._size] ** 2
        damping = DAMPING * self._moments.diagonal()[: self._size]
        return not np.mean(pivots > CLEAR_OF_DAMPING * damping) > 1 / 2

    def solve(self, rhs: Array, rhs_b: float) -> tuple[Array, float]:
        """dw and db."""
        step = np.append(rhs - rhs_b * self.mean, rhs_b).astype(np.float32)
        blas.solve_factored(self._R, self._size, step)
        dw = step[:-1].astype(np.float64)
        db = float(step[-1]) - float(dw @ self.mean) if self.problem.fit_intercept else 0.0
        return dw, db


def _is_free(dual: BoxDual, beta: Array) -> Array:
    return (dual.low < beta) & (beta < dual.high) & (beta != 0)


def _next_beta(dual: BoxDual, anchor: Array, steps: Array, scores: Array) -> Array:
    moved = anchor + steps * (dual.target - scores)
    threshold = steps * dual.epsilon
    shrunk = moved - np.clip(moved, -threshold, threshold)
    return np.clip(shrunk / (1 + steps * dual.ridge), dual.low, dual.high)


def _sums(design: Design, beta: Array) -> Array:
    """X' beta, and last sum(beta)."""
    return np.append(design.tdot(beta), beta.sum())


def iterate(matrix: Matrix, start: Candidate, count: int, budget: Budget) -> tuple[Candidate, int]:
    """The point after so many iterations, and how many rows changed sides in the last few."""
    design, dual, steps = matrix.problem.design, matrix.problem.dual, matrix.steps
    w, b, beta, _ = start
    sums = _sums(design, beta)
    anchor, anchor_sums = beta, sums
    was_free = _is_free(dual, beta)
    for left in range(count, 0, -1):
        if not budget.allows():
            break
        budget.spend(1)
        if left == WATCHED_ITERATIONS:
            was_free = _is_free(dual, beta)
        new_beta = _next_beta(dual, anchor, steps, design.dot(w) + b)
        sums = sums + _sums(design, new_beta - beta)
        beta = new_beta
        reflected = 2 * sums - anchor_sums
        dw, db = matrix.solve(reflected[:-1] - w, reflected[-1])
        length = RELAXATION if left > 1 else 1.0  # the last w must go with beta
        w = w + length * dw
        b = b + length * db
        anchor = anchor + length * (beta - anchor)
        anchor_sums = anchor_sums + length * (sums - anchor_sums)
    crossed = int(np.count_nonzero(_is_free(dual, beta) != was_free))
    return Candidate(w, b, beta), crossed
