"""Starts for many problems on tall data, by the alternating direction method of multipliers.

Where the classes overlap, as they do under relabelling, most rows are at a bound. The active-set
method moves those one at a time, and takes hundreds of pivots even from a neighbouring fold. ADMM
splits the scores from the loss. With a vector s for each problem and a step rho, it repeats

    g = clip(target - s, low / rho, high / rho),    s += relaxation (P (s + 2 g) - s - g),

where P = Q Q' is the hat matrix of ridge regression, and beta tends to rho g. P depends on neither
the labels nor the held-out rows, so an iteration of all the problems is two matrix products. Some
tens of them, in float32, leave a handful of pivots. Nothing here needs to be accurate.
"""

import math
from typing import Any

import numpy as np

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
    A[np.diag_indices(d)] += 1 / step + DAMPING * A.diagonal()
    if not (np.isfinite(A).all() and blas.factorise(A, d)):
        return None
    root = np.empty((d + 1, n), np.float32)
    root[:d] = np.linalg.inv(np.triu(A)).T @ X.T
    root[d] = has_intercept / math.sqrt(n)
    return root


@compiled
def _advance(duals: BoxDual, projected: Array, s: Array, g: Array, reflected: Array) -> None:
    """One iteration's work between its products. All are flat, and `ridge` holds 1 / (1 + it)."""
    relaxation = np.float32(RELAXATION)
    epsilon: Any = np.float32(duals.epsilon)  # so that the loop stays in float32
    for i in range(len(s)):
        s[i] += relaxation * (projected[i] - s[i] - g[i])
        unbounded = shrink(duals.target[i] - s[i], epsilon) * duals.ridge[i]
        g[i] = clip(unbounded, duals.low[i], duals.high[i])
        reflected[i] = s[i] + g[i] + g[i]


def _iterate(root: Array, duals: BoxDual, step: float) -> Array:
    arrays = duals.target, duals.low / step, duals.high / step, 1 / (1 + step * duals.ridge)
    target, low, high, shrinkage = (array.astype(np.float32).ravel() for array in arrays)
    scaled = BoxDual(target, low, high, shrinkage, duals.epsilon, duals.zero_total)
    projected, s, g, reflected = np.zeros((4, target.size), np.float32)
    shape = duals.target.shape
    projected_rows, reflected_rows = projected.reshape(shape), reflected.reshape(shape)
    for _ in range(ITERATIONS):
        _advance(scaled, projected, s, g, reflected)
        np.matmul(reflected_rows @ root.T, root, out=projected_rows)

    # Rounding must not leave a row just short of its bound.
    beta = np.where(g == low, duals.low.ravel(), step * g.astype(float))
    return np.where(g == high, duals.high.ravel(), beta).reshape(shape)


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
        B[part] = _iterate(root, duals.take(part), step)
    return np.nan_to_num(B, copy=False, posinf=0, neginf=0)
