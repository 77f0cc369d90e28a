"""Least-norm least squares on the labels: the w of least |w| that minimises |X w + b - y|.

Where the rows are independent this is the interpolator w = X' K^-1 y, by one Cholesky
factorisation at n^2 d. Where the columns are, the normal equations play that part, at n d^2.
Either is refined against X itself, and trusted only if it is well conditioned. Otherwise QR
reduces X, a block at a time, to a triangle whose singular values reveal the rank. Data too large
for these goes to LSMR, which converges to the same w.

With a ridge, the same methods minimise |X w + b - y|^2 + ridge |w|^2.

Y and W have a row for each problem.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator, lsmr

from ...design import Design
from ...machine.arrays import EPSILON, Array
from ...machine.threads import blas_threads
from ..gram import inversion

BLOCK = 2**21  # entries in a block of the QR factorisation
# From this reciprocal condition number each refinement gains six digits, so two are enough.
LEAST_CONDITION = 1e-10
REFINEMENTS = 2
LSMR_OPTIONS = {"atol": 1e-13, "btol": 1e-13, "conlim": 0, "maxiter": 20_000}  # on to rounding
LSMR_RAN_OUT = 7  # its reason for stopping, at maxiter

Inverse = Callable[[Array], Array]


class Weights(NamedTuple):
    W: Array
    converged: bool = True  # which only an iteration can fail to


class Centred:
    """X with its exact column means taken out, if there is an intercept to absorb them."""

    def __init__(self, design: Design, fit_intercept: bool, ridge: float) -> None:
        n, d = design.shape
        self.design = design
        self.ridge = ridge
        self.fit_intercept = fit_intercept
        self.mean = design.tdot(np.full(n, 1 / n)) if fit_intercept else np.zeros(d)

    def centre(self, B: Array) -> Array:
        """Each row of B, which has an entry for each row of X, less its mean."""
        return B - B.mean(axis=-1, keepdims=True) if self.fit_intercept else B

    def dot(self, W: Array) -> Array:
        return self.centre(self.design.dot(np.ascontiguousarray(W)))

    def tdot(self, B: Array) -> Array:
        return self.design.tdot(np.ascontiguousarray(self.centre(B)))

    def dual_solution(self, inverse: Inverse, Y: Array) -> Array:
        """W = X' B, refined against X. `inverse` is that of K + ridge."""
        B = inverse(Y)
        W = self.tdot(B)
        for _ in range(REFINEMENTS):
            step = inverse(Y - self.dot(W) - self.ridge * B)
            B += step
            W += self.tdot(step)
        return W

    def primal_solution(self, inverse: Inverse, Y: Array) -> Array:
        """The same, from the inverse of X'X + ridge."""
        W = inverse(self.tdot(Y))
        for _ in range(REFINEMENTS):
            W += inverse(self.tdot(Y - self.dot(W)) - self.ridge * W)
        return W


def _inverse_if_definite(A: Array) -> Inverse | None:
    """None unless A, scaled to a unit diagonal, is far from singular. It overwrites A."""
    if not (A.diagonal() > 0).all():
        return None
    scale = A.diagonal() ** -0.5
    A *= scale * scale[:, None]
    R = np.ascontiguousarray(A)
    if not inversion.factor_if_conditioned(R, LEAST_CONDITION):
        return None
    return lambda B: scipy.linalg.cho_solve((R.T, True), (B * scale).T).T * scale


def _by_gram(X: Centred, Y: Array) -> Array | None:
    K = X.design.gram()
    if X.fit_intercept:  # centring makes K singular, and a constant mends just that
        K = X.centre(X.centre(K).T)
        K += K.trace() / len(K) ** 2
    K[np.diag_indices_from(K)] += X.ridge
    inverse = _inverse_if_definite(K)
    return None if inverse is None else X.dual_solution(inverse, Y)


def _by_normal_equations(X: Centred, Y: Array) -> Array | None:
    scatter, _ = X.design.scatter(np.ones(X.design.shape[0]), about_mean=X.fit_intercept)
    scatter[np.diag_indices_from(scatter)] += X.ridge
    inverse = _inverse_if_definite(scatter)
    return None if inverse is None else X.primal_solution(inverse, Y)


def by_cholesky(X: Centred, Y: Array) -> Weights | None:
    """None if the matrix is too nearly singular."""
    n, d = X.design.shape
    W = _by_gram(X, Y) if n <= d else _by_normal_equations(X, Y)
    return None if W is None else Weights(W)


def _triangle(blocks: Iterable[Array], width: int) -> Array:
    """R of the QR factorisation of the blocks, stacked."""
    R = np.empty((0, width))
    for block in blocks:
        with blas_threads(2 * len(block) * width**2):
            R = scipy.linalg.qr(np.vstack([R, block]), mode="raw", check_finite=False)[1]
    return R


def _block_edges(length: int, width: int) -> list[tuple[int, int]]:
    step = max(BLOCK // width, width)
    return [(first, min(first + step, length)) for first in range(0, length, step)]


def _by_qr_of_rows(X: Centred, Y: Array) -> Array:
    n, d = X.design.shape
    cutoff = EPSILON * n

    def with_labels(first: int, last: int) -> Array:
        rows = X.design.rows(np.arange(first, last)).panel(0, d)
        return np.hstack([rows - X.mean, Y.T[first:last]])

    R = _triangle((with_labels(*edges) for edges in _block_edges(n, d)), d + len(Y))
    if X.ridge:  # it is d more rows, whose labels are 0
        R = _triangle([R, math.sqrt(X.ridge) * np.eye(d, d + len(Y))], d + len(Y))
    # The rank is judged on columns of one length, so that a small column is not mistaken for a
    # dependent one. The least norm is then taken in the columns' own units.
    lengths = np.linalg.norm(R[:, :d], axis=0)
    lengths[lengths == 0] = 1
    U, values, Vt = scipy.linalg.svd(R[:d, :d] / lengths)
    rank = np.count_nonzero(values > cutoff * values[0])
    W = (R[:d, d:].T @ U[:, :rank] / values[:rank]) @ Vt[:rank] / lengths
    if rank == d:
        return W
    null_vectors = np.where(abs(Vt[rank:]) > cutoff, Vt[rank:], 0) / lengths
    null_space = scipy.linalg.qr(null_vectors.T, mode="economic")[0]
    return W - W @ null_space @ null_space.T


def _by_qr_of_columns(X: Centred, Y: Array) -> Array:
    n, d = X.design.shape
    columns = (X.centre(X.design.panel(*edges).T) for edges in _block_edges(d, n))
    _, values, Ut = scipy.linalg.svd(_triangle(columns, n))
    kept = values > EPSILON * d * values[0]
    damped_values = np.hypot(values[kept], math.sqrt(X.ridge))
    root = Ut[kept] / damped_values[:, None]  # root' root is the pseudoinverse of K + ridge
    return X.dual_solution(lambda R: R @ root.T @ root, Y)


def by_qr(X: Centred, Y: Array) -> Weights:
    n, d = X.design.shape
    return Weights(_by_qr_of_columns(X, Y) if n <= d else _by_qr_of_rows(X, Y))


def by_lsmr(X: Centred, Y: Array) -> Weights:
    operator = LinearOperator(X.design.shape, X.dot, X.tdot, dtype=np.float64)
    runs = [lsmr(operator, y, damp=math.sqrt(X.ridge), **LSMR_OPTIONS) for y in Y]
    weights, reasons, *_ = zip(*runs, strict=True)
    return Weights(np.array(weights), converged=LSMR_RAN_OUT not in reasons)
