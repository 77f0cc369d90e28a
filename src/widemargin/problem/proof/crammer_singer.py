"""The gaps of many of Crammer and Singer's problems on one X. A row of cost 0 takes no part."""

import numpy as np

from ...machine.arrays import Array
from ..dual import KKT_TOLERANCE
from ..joint import ADMITTED_ROW_TOTAL
from ..problem import ADMITTED_TOTAL

# It clears margins that fall short of 1 by a solver's tolerance, which a large C would magnify.
STRETCH = 1 + 2 * KKT_TOLERANCE


def _are_feasible(is_own: Array, costs: Array, B: Array, fit_intercept: bool) -> Array:
    own = B.max(axis=1)
    signs_right = np.where(is_own, B >= 0, B <= 0).all(axis=(1, 2))
    rows_cancel = abs(B.sum(axis=1)) <= ADMITTED_ROW_TOTAL * own
    rows_right = (rows_cancel & (own <= costs)).all(axis=1)
    is_balanced = abs(B.sum(axis=2)).max(axis=1) <= ADMITTED_TOTAL * own.sum(axis=1)
    return signs_right & rows_right & (is_balanced | (not fit_intercept))


def gaps(
    X: Array, is_own: Array, costs: Array, W: Array, scores: Array, B: Array, fit_intercept: bool
) -> Array:
    """X is (n, d) and W is (T, k, d). `is_own`, the scores and B are (T, k, n)."""
    T, k, n = B.shape
    own_scores = np.where(is_own, scores, -np.inf).max(axis=1)
    margins = own_scores - np.where(is_own, -np.inf, scores).max(axis=1)
    penalties = (W * W).sum(axis=(1, 2)) / 2

    def objective(factor: float) -> Array:
        return factor**2 * penalties + np.vecdot(costs, np.maximum(1 - factor * margins, 0))

    primal = np.minimum(objective(1), objective(STRETCH))
    V = (B.reshape(T * k, n) @ X).reshape(T, -1)
    dual = B.sum(axis=(1, 2), where=is_own) - np.vecdot(V, V) / 2
    is_feasible = _are_feasible(is_own, costs, B, fit_intercept)
    return np.where(is_feasible, abs(primal - dual) / primal, np.inf)
