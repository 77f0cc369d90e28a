"""The Newton equations (see `system`), by a Cholesky factorisation in either space."""

import numpy as np
import scipy.sparse as sp

from ...machine import blas
from ...machine.arrays import Array
from ...machine.threads import checkpoint
from ..cholesky import Cholesky
from ..newton.factored import intercept_shift, moments_of
from ..newton.heavy import Split
from .curved_rows import ClassSteps, CurvedRows

ROWS_BETWEEN_CHECKS = 512  # of a matrix, formed between two looks for Ctrl-C
PAIRS_PER_ROW = 2  # of classes, from which Python's time over each pair is most of a step


def _step_under(curved: CurvedRows, H: Array, gradient: Array, penalised: int) -> Array:
    """The step (k, width) under H (k, width, k, width), plus 1 on the first `penalised` columns.

    A move that a whole group of classes shares has no curvature in H. So it is solved apart from
    the rest, and H is given some there.
    """
    k, width = gradient.shape
    group_means = curved.group_means
    columns = np.arange(width)
    penalty = np.where(columns < penalised, 1.0, 0.0)
    usual_curvature = np.einsum("ajaj->j", H) / k
    usual_curvature[usual_curvature == 0] = 1
    H[:, columns, :, columns] += group_means * usual_curvature[:, None, None]
    shared = group_means @ gradient
    cholesky = Cholesky(curved.design, H.reshape(k * width, -1), np.tile(penalty, k))
    step = cholesky.solve((shared - gradient).ravel()).reshape(k, width)
    return step - group_means @ step - shared * penalty


def _curvature_by_pairs(curved: CurvedRows, weights: Array, pairs: Array, width: int) -> Array:
    """A pass over X for each pair of classes that share a row."""
    free = np.ascontiguousarray(curved.free.T)
    H = np.zeros((len(free), width, len(free), width))
    for first, second in pairs:
        moments = moments_of(curved.design, weights * (free[first] & free[second]))
        blas.mirror(moments)
        block = moments[:width, :width]
        H[first, :, second] = -block  # only the upper triangle is read
        H[first, :, first] += block
        H[second, :, second] += block
    return H


def _curvature_at_once(curved: CurvedRows, weights: Array, width: int) -> Array:
    """One product of a sparse matrix, which has a copy of each row for each of its free classes."""
    m, k = curved.free.shape
    X = np.column_stack([curved.design.panel(0, curved.design.shape[1]), np.ones(m)])[:, :width]
    X *= np.sqrt(weights)[:, None]
    rows, classes = curved.free.nonzero()
    starts = np.searchsorted(rows, np.arange(m + 1))
    copies = sp.bsr_array((X[rows, None], classes, starts), shape=(m, k * width))
    H = (-copies.T @ copies).toarray().reshape(k, width, k, width)
    own = np.arange(k)
    H[own, :, own] = 0
    H[own, :, own] = -H.sum(axis=2)
    return H


def by_columns(curved: CurvedRows, G: Array, g_b: Array) -> ClassSteps:
    """k (d + 1) unknowns. A row adds to the block of each pair of its free classes."""
    k, d = G.shape
    width = d + 1 if curved.fit_intercept else d
    weights = curved.sigmas / curved.free.sum(axis=1)
    pairs = np.argwhere(np.triu(curved.free.T.astype(float) @ curved.free, 1))
    if len(pairs) > PAIRS_PER_ROW * len(weights):
        H = _curvature_at_once(curved, weights, width)
    else:
        H = _curvature_by_pairs(curved, weights, pairs, width)
    step = _step_under(curved, H, np.column_stack([G, g_b])[:, :width], d)
    return step[:, :d], step[:, -1] if curved.fit_intercept else np.zeros(k)


def _contrast_gram(K: Array, rows: Array, contrasts: Array) -> Array:
    """The products of unknowns that each have a row of K, and a contrast over the classes."""
    A = K[np.ix_(rows, rows)]
    for first in range(0, len(A), ROWS_BETWEEN_CHECKS):
        checkpoint()
        part = slice(first, first + ROWS_BETWEEN_CHECKS)
        A[part] *= contrasts[part] @ contrasts.T
    return A


def solve_multipliers(
    curved: CurvedRows, K: Array, heavy_columns: Array, rhs: Array, G_heavy: Array, g_b: Array
) -> tuple[Array, Array, Array]:
    """U, the heavy columns' dW, and db, where U (K + 1 / sigma) = rhs + the scores of those two.

    There is an unknown for each free class of a row but its first, which takes the balance. The
    heavy columns and the intercepts stay unknowns too, and border the matrix. K is the Gram matrix
    of the other columns, and is overwritten.
    """
    k, n_heavy = G_heavy.shape
    first_free = curved.free.argmax(axis=1)
    is_unknown = curved.free & (np.arange(k) != first_free[:, None])
    rows, classes = is_unknown.nonzero()
    contrasts = np.eye(k)[classes] - np.eye(k)[first_free[rows]]  # each unknown's change in beta

    shift = intercept_shift(K, curved.sigmas) if curved.fit_intercept else 0.0
    K += shift
    K[np.diag_indices_from(K)] += 1 / curved.sigmas
    cholesky = Cholesky(curved.design, _contrast_gram(K, rows, contrasts), np.zeros(len(rows)))
    u = cholesky.solve((rhs.T[rows] * contrasts).sum(axis=1))

    width = n_heavy + 1 if curved.fit_intercept else n_heavy
    border_step = np.zeros((k, n_heavy + 1))
    if width:
        columns = np.vstack([heavy_columns[:, rows], np.ones(len(rows))])[:width]
        border = (contrasts.T[:, None] * columns).reshape(-1, len(rows))
        u_per_border = cholesky.solve_each(border)
        H = (u_per_border @ border.T).reshape(k, width, k, width)
        gradient = np.column_stack([G_heavy, g_b])[:, :width] + (border @ u).reshape(k, -1)
        border_step[:, :width] = _step_under(curved, H, gradient, n_heavy)
        u += border_step[:, :width].ravel() @ u_per_border
    U = np.array([np.bincount(rows, u * contrast, len(K)) for contrast in contrasts.T])
    return U, border_step[:, :-1], border_step[:, -1] + shift * g_b


def by_rows(curved: CurvedRows, split: Split, G: Array, g_b: Array) -> ClassSteps:
    light = split.light.rows(curved.places)
    K, heavy_columns = split.gram(curved.places), split.columns[:, curved.places]
    rhs, G_heavy = -light.dot(G), G[:, split.heavy]
    U, heavy_step, db = solve_multipliers(curved, K, heavy_columns, rhs, G_heavy, g_b)
    dW = -G - light.tdot(U)
    dW[:, split.heavy] = heavy_step
    return dW, db
