"""Least-norm least squares on the labels: the w of least |w| that minimises |X w + b - y|.

Where the rows are independent this is the interpolator w = X' K^-1 y, by one Cholesky
factorisation of the Gram matrix; where the columns are, the normal equations play that part.
Either is refined against X itself, and trusted only if it is well conditioned. Otherwise QR
reduces X, a block at a time, to a triangle whose singular values reveal the rank. Data too large
for these goes to LSMR, which converges to the same w.
"""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator, lsmr

from ..design import Design
from ..machine import blas
from ..machine.arrays import EPSILON, Array
from ..machine.threads import blas_threads

MOST_SQUARE = 6000  # the largest square matrix that is formed
MOST_DECOMPOSED = 1200  # and the largest whose SVD ends before Ctrl-C would seem ignored
BLOCK = 2**21  # entries in a block of the QR factorisation


class _Centred:
    """X with its exact column means taken out, if there is an intercept to absorb them."""

    def __init__(self, design: Design, fit_intercept: bool) -> None:
        n, d = design.shape
        self.design, self.fit_intercept = design, fit_intercept
        self.mean = design.tdot(np.full(n, 1 / n)) if fit_intercept else np.zeros(d)

    def level(self, B: Array) -> Array:
        return B - B.mean(axis=-1, keepdims=True) if self.fit_intercept else B

    def dot(self, W: Array) -> Array:
        return self.level(self.design.dot(np.ascontiguousarray(W)))

    def tdot(self, B: Array) -> Array:
        return self.design.tdot(np.ascontiguousarray(self.level(B)))

    def refined(self, inverse: Callable[[Array], Array], Y: Array) -> Array:
        W = inverse(Y)
        for _ in range(2):
            W += inverse(Y - self.dot(W))
        return W


def _definite(A: Array) -> Callable[[Array], Array] | None:
    """A solver for A, or None unless A, scaled to a unit diagonal, is far from singular."""
    if not (A.diagonal() > 0).all():
        return None
    unit = A.diagonal() ** -0.5
    A *= unit * unit[:, None]
    norm = abs(A).sum(axis=0).max()
    with blas_threads(len(A) ** 3 / 3):
        R = np.ascontiguousarray(A)
        definite = blas.factorise(R, len(R))
    if not (definite and scipy.linalg.lapack.dpocon(R.T, norm, "L")[0] > 1e-10):
        return None
    return lambda B: scipy.linalg.cho_solve((R.T, True), (B * unit).T).T * unit


def _by_cholesky(X: _Centred, Y: Array) -> Array | None:
    n, d = X.design.shape
    if n <= d:
        K = X.design.gram()
        if X.fit_intercept:  # centring makes K singular, and a constant mends just that
            K = X.level(X.level(K).T)
            K += K.trace() / n**2
        by_rows = _definite(K)
        return None if by_rows is None else X.refined(lambda R: X.tdot(by_rows(R)), Y)
    moments = np.zeros((d + 1, d + 1))
    X.design.add_moments(np.ones(n), moments)
    upper = np.triu(moments[:d, :d] - n * np.outer(X.mean, X.mean))
    solve = _definite(upper + np.triu(upper, 1).T)
    return None if solve is None else X.refined(lambda R: solve(X.tdot(R)), Y)


def _triangle(blocks: Iterator[Array], width: int) -> Array:
    """R of the QR factorisation of the blocks, stacked."""
    R = np.empty((0, width))
    for block in blocks:
        with blas_threads(2 * len(block) * width**2):
            R = scipy.linalg.qr(np.vstack([R, block]), mode="raw", check_finite=False)[1]
    return R


def _by_qr(X: _Centred, Y: Array) -> Array:
    design, (n, d) = X.design, X.design.shape
    step, cutoff = max(BLOCK // min(n, d), min(n, d)), EPSILON * max(n, d)
    if n > d:
        spans = (np.arange(i, min(i + step, n)) for i in range(0, n, step))
        rows = (np.hstack([design.rows(i).panel(0, d) - X.mean, Y.T[i]]) for i in spans)
        R = _triangle(rows, d + len(Y))
        # The rank is judged on columns of one length, so that a small column is not mistaken
        # for a dependent one. The least norm is then taken in the columns' own units.
        lengths = np.linalg.norm(R[:, :d], axis=0)
        lengths[lengths == 0] = 1
        U, values, Vt = scipy.linalg.svd(R[:d, :d] / lengths)
        rank = np.count_nonzero(values > cutoff * values[0])
        W = (R[:d, d:].T @ U[:, :rank] / values[:rank]) @ Vt[:rank] / lengths
        null = np.where(abs(Vt[rank:]) > cutoff, Vt[rank:], 0) / lengths
        basis = scipy.linalg.qr(null.T, mode="economic")[0] if rank < d else null.T
        return W - W @ basis @ basis.T
    columns = (X.level(design.panel(j, min(j + step, d)).T) for j in range(0, d, step))
    _, values, Ut = scipy.linalg.svd(_triangle(columns, n))
    kept = values > cutoff * values[0]
    root = Ut[kept] / values[kept, None]
    return X.refined(lambda R: X.tdot(R @ root.T @ root), Y)


def _by_lsmr(X: _Centred, Y: Array) -> tuple[Array, bool]:
    operator = LinearOperator(X.design.shape, X.dot, X.tdot, dtype=np.float64)
    options = {"atol": 1e-13, "btol": 1e-13, "conlim": 0, "maxiter": 20_000}
    results = [lsmr(operator, y, **options) for y in Y]
    return np.array([result[0] for result in results]), all(result[1] != 7 for result in results)


def least_norm(design: Design, Y: Array, fit_intercept: bool) -> tuple[Array, Array, bool]:
    """(W, b, converged), with one row of W for each row of labels in Y."""
    centre = np.zeros(design.shape[1])
    if fit_intercept:
        design, centre = design.centred()
    unit = design.unit_exponent()
    X = _Centred(design.scaled(2.0**unit), fit_intercept)
    size, converged = min(design.shape), True
    W = _by_cholesky(X, X.level(Y)) if size <= MOST_SQUARE else None
    if W is None and size <= MOST_DECOMPOSED:
        W = _by_qr(X, X.level(Y))
    elif W is None:
        W, converged = _by_lsmr(X, X.level(Y))
    b = Y.mean(axis=1) * fit_intercept - W @ X.mean
    W = np.ldexp(W, unit)
    return W, b - W @ centre, converged
