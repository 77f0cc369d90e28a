"""The multinomial problem, in which the softmax of a row's scores gives its classes' probabilities.

    minimise |W|^2 / 2 + sum_i costs_i (logsumexp(f_i) - f_i[own class])

That is the logistic loss of a margin: the row's own score, less the logsumexp of its rivals'. In
the dual beta_i = costs_i (own class's indicator - p_i), and a row gains the entropy of p_i.

In the functions the last two axes are the classes and the rows, so they also take many problems.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ..machine.arrays import EPSILON, Array
from .joint import JointProblem
from .losses import BALANCED, LEAST_SHARE


def lead_over_rivals(scores: Array, is_own: Array) -> Array:
    """Each row's margin, which is the log-odds of its own class."""
    own = np.where(is_own, scores, -np.inf).max(axis=-2)
    rivals = np.where(is_own, -np.inf, scores)
    best = rivals.max(axis=-2)
    rivals -= best[..., None, :]
    return own - best - np.log(np.exp(rivals, out=rivals).sum(axis=-2))


def entropies(shares: Array) -> Array:
    """Of each row, from beta over its cost: minus p for a rival, and 1 - p for its own class."""
    missing = shares.max(axis=-2)
    rivals = np.maximum(-shares, 0)
    # At a probability of 0 the term is 0, and the logarithms must stay finite for that.
    of_rivals = rivals * np.log(np.maximum(rivals, LEAST_SHARE))
    of_own = (1 - missing) * np.log1p(-np.minimum(missing, 1 - EPSILON / 2))
    return -of_own - of_rivals.sum(axis=-2)


def log_priors(class_costs: Array) -> Array:
    """The best intercepts for W = 0, which sum to 0. The last axis is the classes."""
    logs = np.log(class_costs)
    logs -= logs.mean(axis=-1, keepdims=True)
    are_balanced = abs(logs).max(axis=-1, keepdims=True) <= BALANCED
    return np.where(are_balanced, 0.0, logs)


class MultinomialProblem(JointProblem):
    is_multinomial = True

    def margins(self, products: Array, b: Any) -> Array:
        products += np.reshape(b, (-1, 1))
        return lead_over_rivals(products, self.y > 0)

    def constant_intercept(self, b: Any) -> Any:
        if not self.fit_intercept:
            return np.zeros(len(self.y))
        return log_priors(np.bincount(self.codes, self.costs))

    @cached_property
    def constant_objective(self) -> float:
        w, b = self.origin()
        return self.objective(w, self.margins(np.zeros(self.y.shape), self.constant_intercept(b)))

    def gain(self, beta: Array) -> float:
        return float(self.costs @ entropies(beta / self.costs))
