"""Crammer and Singer's problem, which fits all k classes at once.

    minimise |W|^2 / 2 + sum_i costs_i max(0, 1 - margin_i),
    where margin_i is row i's own score less the best of its rivals'.

Its dual has a multiplier alpha >= 0 for each row and rival. Their sum stands in the row's own
class, and is at most the cost. With y = +1 there and -1 elsewhere, W = (alpha y) X as for a binary
problem. An intercept requires each class's alpha y to sum to 0.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..machine.arrays import Array
from .problem import Problem


class JointProblem(Problem):
    """y and alpha have shape (k, n), w has shape (k, d), and b has shape (k,)."""

    @cached_property
    def codes(self) -> Array:
        return self.y.argmax(axis=0)

    def margins(self, scores: Array, b: Any) -> Array:
        scores += np.reshape(b, (-1, 1))
        own = self.codes, np.arange(len(self.codes))
        margins = scores[own]
        scores[own] = -np.inf
        return margins - scores.max(axis=0)

    def gain(self, alpha: Array) -> float:
        return float(alpha.sum(where=self.y > 0))

    def admits(self, alpha: Array, b: Any) -> bool:
        beta, own = alpha * self.y, alpha.sum(axis=0, where=self.y > 0)
        bounded = alpha.min() >= 0 and (own <= self.costs).all()
        if not (bounded and (abs(beta.sum(axis=0)) <= 1e-13 * own).all()):
            return False
        return (
            abs(beta.sum(axis=1)).max() <= 1e-12 * own.sum() if self.fit_intercept else not b.any()
        )

    def completed(self, alpha: Array) -> Array:
        """The rivals' alphas, made positive and no more than the cost, with their sum."""
        rivals = np.maximum(alpha, 0) * (self.y < 0)
        total = rivals.sum(axis=0)
        own = np.where(total > (1 - 1e-14) * self.costs, self.costs, total)
        return np.where(self.y > 0, own, rivals * (own / np.where(total > 0, total, 1)))

    def feasible(self, alpha: Array) -> Array:
        return self.balanced(self.completed(alpha))

    def balanced(self, alpha: Array) -> Array:
        """alpha is a flow from each class to its rivals. Thin it until it is a circulation."""
        k = len(alpha)
        for _ in range(50 * self.fit_intercept):
            excess = (alpha * self.y).sum(axis=1)
            if abs(excess).max() <= 1e-14 * alpha.sum():
                return alpha
            flows = np.array([np.bincount(self.codes, row, k) for row in alpha]) * (1 - np.eye(k))
            links = flows + flows.T
            level = np.linalg.lstsq(np.diag(links.sum(axis=0)) - links, excess, 1e-15)[0]
            factors = np.maximum(1 + level[:, None] - level, 0)
            factors /= factors.max(where=flows > 0, initial=1)
            alpha = self.completed(alpha * factors[:, self.codes])
        return 0 * alpha if self.fit_intercept else alpha

    @property
    def linear_reach(self) -> int:
        return -4 - 2 * math.ceil(math.log2(len(self.y)))

    @cached_property
    def constant_objective(self) -> float:
        """Either all classes tie and each row loses 1, or one leads and the other rows lose 2."""
        if self.hard:
            return np.inf
        total = float(self.costs.sum())
        heaviest = float(np.bincount(self.codes, self.costs).max())
        return min(total, 2 * (total - heaviest)) if self.fit_intercept else total

    def constant_intercept(self, b: Any) -> Any:
        """The intercepts are a mean of 2 k points with whole coordinates (see `joint.tidy`)."""
        return np.round(2 * len(b) * b) / (2 * len(b))
