"""Least squares without some of its rows, from one factorisation of all of them.

On all the rows, the residuals of labels y are a multiple of H y, for one symmetric n x n matrix H.
A row whose label is its own prediction has no residual, and leaving it out changes nothing. So the
fit without the rows D is the fit on all rows, with those labels replaced by the solution of

    H_DD y_D = -H_DT y_T,    where T is the training rows.

That costs |D|^3 / 6. Nothing is refined afterwards, so both H and H_DD must be well conditioned.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg

from ...design import Design
from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.threads import blas_threads, checkpoint
from ..gram import inversion, tableau

# A reciprocal condition number that leaves the scores about nine digits.
LEAST_CONDITION = 1e-7
WORK_BETWEEN_CHECKS = 10**9  # operations in compiled code between two looks for Ctrl-C

Scratch = tuple[Array, Array, Array]  # for the held-out rows, their factor, and their labels


class Residuals(NamedTuple):
    """The fit on all rows, as a linear function of the labels."""

    H: Array
    factor: float  # the residuals are this times H y; 0 for the interpolator
    size: float  # of the terms that H was summed from, and so the unit of its rounding
    weights: Callable[[Array], Array]  # w, for each row of labels


def _of_wide(design: Design, ridge: float, fit_intercept: bool) -> Residuals | None:
    """H is the inverse of K + ridge, and H y is beta."""
    n = design.shape[0]
    ridges = np.full(n, ridge)
    base = tableau.around(
        design.gram(), ridges, tableau.all_free(n), fit_intercept, LEAST_CONDITION
    )
    if base is None:
        return None
    H = base.T
    return Residuals(H, ridge, H.diagonal().max(), lambda Y: design.tdot(Y @ H))


def _of_tall(design: Design, ridge: float, fit_intercept: bool) -> Residuals | None:
    """H is one minus the hat matrix Q Q', where Q R is X with the ridge as d more rows."""
    n, d = design.shape
    X = design.panel(0, d)
    if fit_intercept:
        X -= X.mean(axis=0)
    if not X.any():  # w = 0, whose scores must tie exactly
        return None
    with blas_threads(n * n * d):
        Q, R = np.linalg.qr(np.vstack([X, np.sqrt(ridge) * np.eye(d)]))
        with_unit_columns = R / np.linalg.norm(R, axis=0)
        if not scipy.linalg.lapack.dtrcon(with_unit_columns)[0] > LEAST_CONDITION:
            return None
        Q = Q[:n]
        H = -Q @ Q.T
    H[np.diag_indices(n)] += 1
    if fit_intercept:
        H -= 1 / n
    return Residuals(H, 1.0, 1.0, lambda Y: scipy.linalg.solve_triangular(R, (Y @ Q).T).T)


def residuals_of(design: Design, ridge: float, fit_intercept: bool) -> Residuals | None:
    """None if the problem is too nearly singular."""
    n, d = design.shape
    is_wide = d + fit_intercept >= n
    return (_of_wide if is_wide else _of_tall)(design, ridge, fit_intercept)


@compiled
def _factor_block(H: Array, least_pivot: float, is_held: Array, rows: Array, R: Array) -> int:
    """List the held-out rows, and factor H_DD. Returns their number, or -1 if it is singular."""
    m = 0
    for i in range(len(is_held)):
        if is_held[i]:
            rows[m] = i
            m += 1
    for p in range(m):
        for q in range(p, m):
            R[p, q] = H[rows[p], rows[q]]
    if not blas.factorise(R, m):
        return -1
    for p in range(m):
        if not R[p, p] * R[p, p] > least_pivot:
            return -1
    return m


@compiled
def _predict_each(
    H: Array, least_pivot: float, is_held: Array, HY: Array, scratch: Scratch, Y: Array, done: Array
) -> None:
    rows, R, values = scratch
    for t in range(len(Y)):
        m = _factor_block(H, least_pivot, is_held[t], rows, R)
        done[t] = m >= 0
        for problem in range(Y.shape[1] if m > 0 else 0):
            for p in range(m):
                values[p] = -HY[t, problem, rows[p]]
            blas.solve_factored(R, m, values)
            for p in range(m):
                Y[t, problem, rows[p]] = values[p]


def complete(residuals: Residuals, Y: Array, is_held: Array) -> Array:
    """Replace the held-out labels by their predictions. Returns the mask of the fits that could.

    Y is (fits, problems, n), and `is_held` is (fits, n).
    """
    H = residuals.H
    Y *= ~is_held[:, None]
    HY = (Y.reshape(-1, len(H)) @ H).reshape(Y.shape)
    most_held = int(is_held.sum(axis=1).max())
    scratch = np.empty(most_held, np.intp), np.empty((most_held, most_held)), np.empty(most_held)
    least_pivot = LEAST_CONDITION * residuals.size
    done = np.empty(len(Y), bool)
    step = 1 + WORK_BETWEEN_CHECKS // (1 + most_held**3)
    for first in range(0, len(Y), step):
        checkpoint()
        some = slice(first, first + step)
        _predict_each(H, least_pivot, is_held[some], HY[some], scratch, Y[some], done[some])
    return done


def hat_rows(residuals: Residuals, is_held: Array, tested: Array) -> Array | None:
    """The matrix that turns all n labels into one fit's scores of the `tested` rows."""
    H = residuals.H
    if not is_held[tested].all():
        return None
    rows = np.flatnonzero(is_held)
    R = np.empty((len(rows), len(rows)))
    if _factor_block(H, LEAST_CONDITION * residuals.size, is_held, rows, R) < 0:
        return None
    hat = -inversion.inverse(R)[rows.searchsorted(tested)] @ H[rows]
    hat[:, rows] = 0
    return hat
