"""Many fits from one inverse, by block principal pivots.

Take a base partition of the rows into a free set F and the rest N, and let g = A beta + b, where
A = K + diag(ridge). One symmetric matrix T then gives what is unknown from what is known:

    (beta_F, -g_N) = T (g_F, beta_N),    where g_F is the target, and beta_N is at its bounds.

With every row free, T is the inverse Gram matrix with the intercept eliminated, and T y is the
interpolator. Another fit differs from the base in a few rows D: those held out, and those that
have changed sides. Swapping their known and unknown is a |D| x |D| solve with T_DD, so a block
pivot costs |D|^3 / 6 + |D| n, and every fold, left-out row and relabelling shares one T.
That makes relabellings 3 to 7 times as quick as the active-set method, and leave-one-out up to 2.

Detrending the rows, or taking confounds off, leaves K singular. Then not all rows can be free, and
the pivots need a start. They get it from a `guide`: the tableau of K with a small ridge added.
That is 1.3 to 2.7 times as quick as doing without a tableau.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from ...machine.arrays import Array
from ...machine.threads import blas_threads, checkpoint
from ...problem.dual import BoxDual
from . import inversion

LOW, FREE, HIGH = 0, 1, 2  # a row's side: where its beta is
LEAST_CONDITION = 1e-9  # the reciprocal condition number from which T is accurate enough
ON_THE_MARGIN = 1e-9  # a residual that is 0 as far as a proved fit can say
INVERTED_AT_ONCE = 3000  # rows up to which an inversion is over before Ctrl-C would seem ignored
WORK_BETWEEN_CHECKS = 2**32  # beyond that
# Of a row's usual squared length: the guide's ridge, and the least that a row of the base adds.
GUIDING_RIDGE = 1e-2
INDEPENDENT = 1e-5
LEAST_INDEPENDENT_SHARE = 0.75  # of the rows, below which too many would always be swapped


class Tableau(NamedTuple):
    T: Array
    sides: Array  # the base partition


class Guided(NamedTuple):
    guide: Tableau
    base: Tableau


def _inverse(R: Array) -> Array:
    n = len(R)
    if n <= INVERTED_AT_ONCE:
        return inversion.inverse(R)
    H = np.eye(n)
    for rows in np.array_split(H, n**3 // WORK_BETWEEN_CHECKS):
        checkpoint()
        rows[:] = scipy.linalg.cho_solve((R.T, True), rows.T, check_finite=False).T
    return H


def around(
    K: Array,
    ridge: Array,
    sides: Array,
    fit_intercept: bool,
    least_condition: float = LEAST_CONDITION,
) -> Tableau | None:
    """The tableau of a base partition, or None if its free rows are too nearly dependent."""
    free, fixed = np.flatnonzero(sides == FREE), np.flatnonzero(sides != FREE)
    if len(free) < 2:
        return None
    shift = K.trace() / len(K) if fit_intercept else 0.0  # see `State`
    A = K + np.diag(ridge) + shift
    coupling = A[np.ix_(free, fixed)]
    R = A[np.ix_(free, free)]
    if not inversion.factor_if_conditioned(R, least_condition):
        return None
    with blas_threads(len(K) ** 3):
        H = _inverse(R)
        G = H @ coupling
        schur = A[np.ix_(fixed, fixed)] - coupling.T @ G
    if fit_intercept:  # eliminate b by the constraint sum(beta) = 0
        free_sums = H.sum(axis=0)
        fixed_sums = G.sum(axis=0) - 1
        total = free_sums.sum()
        H -= np.outer(free_sums, free_sums / total)
        G -= np.outer(free_sums, fixed_sums / total)
        schur += np.outer(fixed_sums, fixed_sums / total)
    T = np.empty_like(A)
    T[np.ix_(free, free)] = H
    T[np.ix_(fixed, fixed)] = -schur
    T[np.ix_(free, fixed)] = -G
    T[np.ix_(fixed, free)] = -G.T
    return Tableau(T, sides)


def all_free(n: int) -> Array:
    """The interpolator's partition."""
    return np.full(n, FREE, np.int8)


def guided(K: Array, ridge: Array, fit_intercept: bool) -> Guided | None:
    """For rows of which a few depend on the others. The base leaves those few fixed."""
    n = len(K)
    typical = K.trace() / n
    A = K + np.diag(ridge) + (typical if fit_intercept else 0.0)
    _, order, rank, _ = scipy.linalg.lapack.dpstrf(A, tol=INDEPENDENT * typical)
    if rank < LEAST_INDEPENDENT_SHARE * n:
        return None
    sides = all_free(n)
    sides[order[rank:] - 1] = LOW  # LAPACK counts from 1
    base = around(K, ridge, sides, fit_intercept)
    guide = around(K, ridge + GUIDING_RIDGE * typical, all_free(n), fit_intercept)
    return None if base is None or guide is None else Guided(guide, base)


def sides_of(dual: BoxDual, beta: Array, scores: Array) -> Array:
    """A solved problem's partition. A row that is at its cost and on the margin counts as free."""
    residuals = dual.target - scores - dual.ridge * beta
    sides = all_free(len(beta))
    sides[(residuals > ON_THE_MARGIN) & np.isfinite(dual.high)] = HIGH
    sides[(residuals < -ON_THE_MARGIN) & np.isfinite(dual.low)] = LOW
    sides[(beta == 0) & (dual.high == 0)] = HIGH
    sides[(beta == 0) & (dual.low == 0)] = LOW
    return sides


def inverse_gram(K: Array, fit_intercept: bool) -> Array | None:
    """H, for which H y is the interpolator's beta. None if the rows are nearly dependent."""
    found = around(K, np.zeros(len(K)), all_free(len(K)), fit_intercept)
    return None if found is None else found.T
