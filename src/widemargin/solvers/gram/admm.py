"""Starts for many problems on tall data, by the alternating direction method of multipliers.

Where the classes overlap, as they do under relabelling, most rows are at a bound. The active-set
method moves those one at a time, and takes hundreds of pivots even from a neighbouring fold. ADMM
splits the scores from the loss. With a vector s for each problem and a step rho, it repeats

    g = clip(target - s, low / rho, high / rho),    s += relaxation (P (s + 2 g) - s - g),

where P = Q Q' is the hat matrix of ridge regression, and beta tends to rho g. P depends on neither
the labels nor the held-out rows, so an iteration of all the problems is two matrix products. Some
tens of them, in float32, leave a handful of pivots. Nothing here needs to be accurate.
It makes a searchlight 1.3 times as quick, and its relabellings 4 times.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.threads import checkpoint
from ...problem.dual import BoxDual, clip, shrink
from .matrix import Gram

# These were tuned on noise and on brain scans, for 5 to 200 columns and C from 0.01 to 10,000.
ITERATIONS = 40
RELAXATION = 1.7
STEP_PER_COST = 0.2
STEP_PER_SMOOTH_COST = 0.3  # under a ridge
# On data that is nearly square, or has more columns, SMO gives as good a start sooner.
LEAST_ROWS_PER_COLUMN = 1.4
MOST_COLUMNS = 500
LEAST_PROBLEMS = 4  # over which P and the calls from Python are spread
DAMPING = 1e-10  # of X'X, so that dependent columns can be factored
NUMBERS_AT_ONCE = 2**15  # in each array of a group of problems, so that they stay in cache


def pays(gram: Gram, costs: Array) -> bool:
    n, d = gram.design.shape
    is_tall = d <= min(MOST_COLUMNS, n / LEAST_ROWS_PER_COLUMN)
    return is_tall and len(costs) >= LEAST_PROBLEMS and 0 < costs.max() < math.inf


def _root_of_hat_matrix(gram: Gram, step: float, has_intercept: bool) -> Array | None:
    """Q', whose last row is for the intercept."""
    n, d = gram.design.shape
    X = gram.design.panel(0, d)
    if gram.kept is not None:
        X *= gram.kept
    if has_intercept:
        X -= X.mean(axis=0)
    A = X.T @ X
    A.flat[:: d + 1] += 1 / step + DAMPING * A.diagonal()
    if not (math.isfinite(A.trace()) and blas.factorise(A, d)):
        return None
    inverse, _ = scipy.linalg.lapack.dtrtri(A.T, lower=True)
    root = np.empty((d + 1, n), np.float32)
    root[:d] = np.tril(inverse) @ X.T
    root[d] = has_intercept / math.sqrt(n)
    return root


class _Arrays(NamedTuple):
    """Each is (problems, n), in float32."""

    target: Array
    low: Array  # over rho, as is `high`
    high: Array
    shrinkage: Array  # what a ridge multiplies g by
    s: Array
    g: Array
    reflected: Array  # s + 2 g
    projected: Array  # P times that


@compiled
def _load(duals: BoxDual, step: float, arrays: _Arrays) -> None:
    for t in range(len(duals.target)):
        for i in range(duals.target.shape[1]):
            arrays.target[t, i] = duals.target[t, i]
            arrays.low[t, i] = duals.low[t, i] / step
            arrays.high[t, i] = duals.high[t, i] / step
            arrays.shrinkage[t, i] = 1 / (1 + step * duals.ridge[t, i])


@compiled
def _advance(arrays: _Arrays, epsilon: float) -> None:
    """One iteration's work between its products."""
    target, low, high, shrinkage, s, g, reflected, projected = arrays
    relaxation = np.float32(RELAXATION)
    threshold: Any = np.float32(epsilon)  # so that the loop stays in float32
    for t in range(len(s)):
        for i in range(s.shape[1]):
            s[t, i] += relaxation * (projected[t, i] - s[t, i] - g[t, i])
        for i in range(s.shape[1]):
            unbounded = shrink(target[t, i] - s[t, i], threshold) * shrinkage[t, i]
            g[t, i] = clip(unbounded, low[t, i], high[t, i])
        for i in range(s.shape[1]):
            reflected[t, i] = s[t, i] + g[t, i] + g[t, i]


@compiled
def _iterate(
    root: Array, duals: BoxDual, step: float, arrays: _Arrays, between: Array, B: Array
) -> None:
    """`arrays` come as zeros. B gets the starts."""
    _load(duals, step, arrays)
    for _ in range(ITERATIONS):
        _advance(arrays, duals.epsilon)
        blas.times_gram(arrays.reflected, root, between, arrays.projected)
    for t in range(len(B)):
        for i in range(B.shape[1]):  # rounding must not leave a row just short of its bound
            g = arrays.g[t, i]
            if not math.isfinite(g):
                B[t, i] = 0.0
            elif g == arrays.low[t, i]:
                B[t, i] = duals.low[t, i]
            elif g == arrays.high[t, i]:
                B[t, i] = duals.high[t, i]
            else:
                B[t, i] = step * g


def starts(gram: Gram, duals: BoxDual, costs: Array) -> Array | None:
    """A beta for each problem, which is nearly feasible. None if X'X overflows."""
    usual_cost = float(costs.sum()) / np.count_nonzero(costs)
    step = usual_cost * (STEP_PER_SMOOTH_COST if duals.ridge.any() else STEP_PER_COST)
    root = _root_of_hat_matrix(gram, step, duals.zero_total)
    if root is None:
        return None
    count, n = costs.shape
    B = np.empty((count, n))
    size = max(LEAST_PROBLEMS, NUMBERS_AT_ONCE // n)
    for first in range(0, count, size):
        checkpoint()
        part = slice(first, first + size)
        shape = B[part].shape
        arrays = _Arrays(*np.zeros((len(_Arrays._fields), *shape), np.float32))
        between = np.empty((shape[0], len(root)), np.float32)
        _iterate(root, duals.take(part), step, arrays, between, B[part])
    return B
