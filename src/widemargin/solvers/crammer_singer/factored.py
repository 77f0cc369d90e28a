"""The joint Newton equations (see `system`), by a Cholesky factorisation in either space."""

import numpy as np

from ...machine import blas
from ...machine.arrays import Array
from ...machine.threads import blas_threads
from ..newton.heavy import Split
from .direct import contrast_gram
from .face import Face, JointStep


def _solved(A: Array, diagonal: Array, right_hand_sides: Array) -> Array:
    """The solution under A + diag(diagonal) for each row of `right_hand_sides`."""
    size = len(A)
    R = np.empty(A.shape)
    with blas_threads(size**3 / 3):
        blas.factorise_sum(A, 1.0, size, diagonal, R)
    solutions = np.array(right_hand_sides, order="C")
    for solution in solutions:
        blas.solve_factored(R, size, solution)
    return solutions


def _step_under(H: Array, gradient: Array, penalised: int, group_means: Array) -> Array:
    """The step (k, width) under H (k, width, k, width), plus 1 on the first `penalised` columns.

    A move that a whole group of classes shares has no curvature in H. So it is solved apart from
    the rest, and H is given some there.
    """
    k, width = gradient.shape
    columns = np.arange(width)
    penalty = np.where(columns < penalised, 1.0, 0.0)
    usual_curvature = np.einsum("ajaj->j", H) / k
    usual_curvature[usual_curvature == 0] = 1
    H[:, columns, :, columns] += group_means * usual_curvature[:, None, None]
    shared = group_means @ gradient
    downhill = (shared - gradient).reshape(1, -1)
    step = _solved(H.reshape(k * width, -1), np.tile(penalty, k), downhill).reshape(k, width)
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
        moments = np.zeros((d + 1, d + 1))
        face.design.add_moments(weights * (free[first] & free[second]), moments)
        blas.mirror(moments)
        block = moments[:width, :width]
        H[first, :, second] = -block  # only the upper triangle is read
        H[first, :, first] += block
        H[second, :, second] += block
    step = _step_under(H, np.column_stack([G, g_b])[:, :width], d, face.group_means)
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
    K += shift  # as in `newton.system`
    K[np.diag_indices_from(K)] += 1 / face.sigmas
    A = contrast_gram(K, rows, contrasts)

    light, heavy = split.light.rows(face.places), split.heavy
    width = len(heavy) + 1 if face.fit_intercept else len(heavy)
    border_columns = np.vstack([split.columns[:, face.places[rows]], np.ones(len(rows))])[:width]
    border = (contrasts.T[:, None] * border_columns).reshape(-1, len(rows))
    gradient_scores = (light.dot(G).T[rows] * contrasts).sum(axis=1)
    solved = _solved(A, np.zeros(len(A)), np.vstack([-gradient_scores, border]))
    u, u_per_border = solved[0], solved[1:]

    border_step = np.zeros((k, 1))
    if width:
        H = (u_per_border @ border.T).reshape(k, width, k, width)
        gradient = np.column_stack([G[:, heavy], g_b])[:, :width] + (border @ u).reshape(k, -1)
        border_step = _step_under(H, gradient, len(heavy), face.group_means)
        u += border_step.ravel() @ u_per_border
    U = np.array([np.bincount(rows, u * contrast, len(K)) for contrast in contrasts.T])
    dW = -G - light.tdot(U)
    dW[:, heavy] = border_step[:, : len(heavy)]
    return dW, border_step[:, -1] + shift * g_b if face.fit_intercept else np.zeros(k)
