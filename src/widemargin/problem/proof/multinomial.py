"""The duality gaps of many multinomial problems on the same rows. A row of cost 0 takes no part."""

import numpy as np

from ...machine.arrays import Array
from ..losses import Logistic
from ..multinomial import entropies, lead_over_rivals
from ..problem import ADMITTED_TOTAL


def gaps(
    Z: Array, is_own: Array, costs: Array, W: Array, scores: Array, B: Array, fit_intercept: bool
) -> Array:
    """Z is the (n, d) data and W is (T, k, d). `is_own`, the scores and B are (T, k, n).

    B must be a softmax's, so that only the intercepts' constraint is left to check.
    """
    T, k, n = B.shape
    losses = Logistic().value(lead_over_rivals(scores, is_own))
    primal = (W * W).sum(axis=(1, 2)) / 2 + np.vecdot(costs, losses)

    V = (B.reshape(T * k, n) @ Z).reshape(T, -1)
    shares = B / np.where(costs > 0, costs, 1)[:, None]
    dual = np.vecdot(costs, entropies(shares)) - np.vecdot(V, V) / 2

    mass = B.max(axis=1).sum(axis=1)
    is_balanced = abs(B.sum(axis=2)).max(axis=1) <= ADMITTED_TOTAL * mass
    is_feasible = is_balanced | (not fit_intercept)
    return np.where(is_feasible, abs(primal - dual) / primal, np.inf)
