"""The weights of an earlier fit, of which many fits keep only the multipliers and the scores.

On a path of C, starting from them and not from 0 saves up to a third of the time.
"""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...problem.penalty import Penalty
from ..newton.factored import ColumnFactor, moments_of

AT_THRESHOLD = 1e-7  # a column whose |X' beta| is this near l1, as a share of it, may have a weight
MOST_RECOVERED = 4000  # weights, beyond which a fit from 0 is quicker than finding them
LEAST_RIDGE = 1e-12  # of each column's squares, so that equal columns share their weight


def _fitted_to(scores: Array, support: Design) -> Array:
    """The weights with which these columns and an intercept give the scores."""
    support, _ = support.centred()
    moments = moments_of(support, np.ones(len(scores)))
    ridge = LEAST_RIDGE * moments.diagonal()[:-1]
    factor = ColumnFactor(support, moments, ridge, fit_intercept=True)
    w, _ = factor.solve(-support.tdot(scores), -scores.sum())
    return w


def weights(design: Design, penalty: Penalty, beta: Array, scores: Array) -> Array:
    """A row of weights for each row of beta and of the scores."""
    V = design.tdot(beta)
    if penalty.l2:
        return (V - np.clip(V, -penalty.l1, penalty.l1)) / penalty.l2
    W = np.zeros(V.shape)
    for w, v, own_scores in zip(W, V, scores, strict=True):
        support = np.flatnonzero(abs(v) >= (1 - AT_THRESHOLD) * penalty.l1)
        if 0 < len(support) <= min(MOST_RECOVERED, design.copy_limit / design.shape[0]):
            w[support] = _fitted_to(own_scores, design.columns(support).fetched())
    return W
