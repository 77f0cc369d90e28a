"""The joint Newton equations (see `system`), by a Cholesky factorisation in either space."""

import numpy as np

from ...machine import blas
from ...machine.arrays import Array
from ..cholesky import Cholesky
from ..newton.factored import moments_of
from ..newton.heavy import Split
from .direct import contrast_gram
from .face import Face, JointStep


def _step_under(face: Face, H: Array, gradient: Array, penalised: int) -> Array:
    """The step (k, width) under H (k, width, k, width), plus 1 on the first `penalised` columns.

    A move that a whole group of classes shares has no curvature in H. So it is solved apart from
    the rest, and H is given some there.
    """
    k, width = gradient.shape
    group_means = face.group_means
    columns = np.arange(width)
    penalty = np.where(columns < penalised, 1.0, 0.0)
    usual_curvature = np.einsum("ajaj->j", H) / k
    usual_curvature[usual_curvature == 0] = 1
    H[:, columns, :, columns] += group_means * usual_curvature[:, None, None]
    shared = group_means @ gradient
    cholesky = Cholesky(face.design, H.reshape(k * width, -1), np.tile(penalty, k))
    step = cholesky.solve((shared - gradient).ravel()).reshape(k, width)
    return step - group_means @ step - shared * penalty


def by_columns(face: Face, G: Array, g_b: Array) -> JointStep:
    """k (d + 1) unknowns. A row adds to the block of each pair of its free classes."""
    k, d = G.shape
    width = d + 1 if face.fit_intercept else d
    weights = face.sigmas / face.free.sum(axis=1)
    free = np.ascontiguousarray(face.free.T)
    shared_rows = np.triu(free.astype(float) @ free.T, 1)
    H = np.zeros((k, width, k, width))
    for first, second in zip(*shared_rows.nonzero(), strict=True):
        moments = moments_of(face.design, weights * (free[first] & free[second]))
        blas.mirror(moments)
        block = moments[:width, :width]
        H[first, :, second] = -block  # only the upper triangle is read
        H[first, :, first] += block
        H[second, :, second] += block
    step = _step_under(face, H, np.column_stack([G, g_b])[:, :width], d)
    return step[:, :d], step[:, -1] if face.fit_intercept else np.zeros(k)


def by_rows(face: Face, split: Split, G: Array, g_b: Array) -> JointStep:
    """One unknown u for each free class of a row but its first, which takes the balance.

    The heavy columns and the intercepts stay unknowns too, and border the matrix.
    """
    k = len(G)
    first_free = face.free.argmax(axis=1)
    rows, classes = (face.free & (np.arange(k) != first_free[:, None])).nonzero()
    contrasts = np.eye(k)[classes] - np.eye(k)[first_free[rows]]  # each unknown's change in beta

    K = split.gram(face.places)
    shift = float(K.diagonal() @ face.sigmas / face.sigmas.sum()) if face.fit_intercept else 0.0
    K += shift  # as in `newton.factored`
    K[np.diag_indices_from(K)] += 1 / face.sigmas
    A = contrast_gram(K, rows, contrasts)

    light, heavy = split.light.rows(face.places), split.heavy
    width = len(heavy) + 1 if face.fit_intercept else len(heavy)
    border_columns = np.vstack([split.columns[:, face.places[rows]], np.ones(len(rows))])[:width]
    border = (contrasts.T[:, None] * border_columns).reshape(-1, len(rows))
    gradient_scores = (light.dot(G).T[rows] * contrasts).sum(axis=1)
    cholesky = Cholesky(light, A, np.zeros(len(A)))
    u, u_per_border = cholesky.solve(-gradient_scores), cholesky.solve_each(border)

    border_step = np.zeros((k, 1))
    if width:
        H = (u_per_border @ border.T).reshape(k, width, k, width)
        gradient = np.column_stack([G[:, heavy], g_b])[:, :width] + (border @ u).reshape(k, -1)
        border_step = _step_under(face, H, gradient, len(heavy))
        u += border_step.ravel() @ u_per_border
    U = np.array([np.bincount(rows, u * contrast, len(K)) for contrast in contrasts.T])
    dW = -G - light.tdot(U)
    dW[:, heavy] = border_step[:, : len(heavy)]
    return dW, border_step[:, -1] + shift * g_b if face.fit_intercept else np.zeros(k)
