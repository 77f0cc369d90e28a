"""The proof of many logistic problems on one Gram matrix. It asks what `on_gram` does."""

import numpy as np
from scipy.special import entr, expit

from ...machine.arrays import EPSILON, Array
from ..losses import Logistic
from .on_gram import ADMITTED_DRIFT, ADMITTED_VIOLATION, Proofs


def prove_all(
    Y: Array, costs: Array, fit_intercept: bool, norms: Array, B: Array, F: Array, intercepts: Array
) -> Proofs:
    """Judge each row of B, whose scores F are K beta + b. `norms` is K's diagonal."""
    margins = Y * F
    alpha = Y * B
    shares = np.divide(alpha, costs, out=np.zeros(B.shape), where=costs > 0)
    squared_lengths = np.vecdot(B, F - intercepts[:, None])
    primal = squared_lengths / 2 + np.vecdot(costs, Logistic().value(margins))
    entropies = entr(shares) - (1 - shares) * np.log1p(-np.minimum(shares, 1 - EPSILON / 2))
    dual = np.vecdot(costs, entropies) - squared_lengths / 2

    mass = alpha.sum(axis=1)
    # An error in a margin changes its row's alpha by at most the same share.
    errors = abs(alpha - costs * expit(-margins)).sum(axis=1)
    rounding = EPSILON * np.sqrt(B**2 @ norms * norms.max())
    is_sound = (errors <= ADMITTED_VIOLATION * mass) & (rounding <= ADMITTED_VIOLATION) & (mass > 0)
    is_sound &= ((alpha >= 0) & (alpha <= costs)).all(axis=1)
    if fit_intercept:
        is_sound &= abs(B.sum(axis=1)) <= ADMITTED_DRIFT * mass
    return Proofs(np.where(is_sound, abs(primal - dual) / primal, np.inf), intercepts)
