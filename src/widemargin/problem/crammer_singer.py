"""Crammer and Singer's problem, which fits all k classes at once.

    minimise |W|^2 / 2 + sum_i costs_i max(0, 1 - margin_i),
    where margin_i is row i's own score less the best of its rivals'.

In the dual, the rows gain the sum of their own classes' multipliers.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import compiled
from .joint import JointProblem


def constant_intercepts(b: Array) -> Array:
    """Under W = 0 they are a mean of 2 k points with whole coordinates: see the polish."""
    points = 2 * b.shape[-1]
    return np.round(points * b) / points


class CrammerSingerProblem(JointProblem):
    is_crammer_singer = True

    def margins(self, products: Array, b: Any) -> Array:
        products += np.reshape(b, (-1, 1))
        own_entries = self.codes, np.arange(len(self.codes))
        own_scores = products[own_entries]
        products[own_entries] = -np.inf
        return own_scores - products.max(axis=0)

    def constant_intercept(self, b: Any) -> Any:
        return constant_intercepts(b)

    @cached_property
    def constant_objective(self) -> float:
        """Either all classes tie and each row loses 1, or one leads and the other rows lose 2."""
        if self.hard:
            return np.inf
        total = float(self.costs.sum())
        heaviest = float(np.bincount(self.codes, self.costs).max())
        return min(total, 2 * (total - heaviest)) if self.fit_intercept else total

    @property
    def linear_reach(self) -> int:
        """Scores must be small enough for `constant_intercept` to round to the right point."""
        return -4 - 2 * math.ceil(math.log2(len(self.y)))

    def gain(self, beta: Array) -> float:
        return float(beta.sum(where=self.y > 0))

    def witness(self, weights: Array) -> Array:
        beta = self.feasible(weights * self.y)
        return abs(beta) / self.gain(beta)


@compiled
def tie_classes(free: Array, groups: Array) -> None:
    """Give classes one number in `groups` if a chain of rows ties their intercepts together.

    `free` is (n, k). A row ties the classes whose multipliers are off their bounds.
    """
    n, k = free.shape
    for c in range(k):
        groups[c] = c
    for i in range(n):
        group = -1
        for c in range(k):
            if free[i, c] and group < 0:
                group = groups[c]
            elif free[i, c] and groups[c] != group:
                absorbed = groups[c]
                for other in range(k):
                    if groups[other] == absorbed:
                        groups[other] = group


def all_tied(free: Array) -> Array:
    """For each of T problems, whether its rows leave no set of intercepts loose.

    `free` is (T, k, n).
    """
    groups = np.empty(free.shape[:2], np.intp)
    for own_free, own_groups in zip(np.ascontiguousarray(free.mT), groups, strict=True):
        tie_classes(own_free, own_groups)
    return np.ptp(groups, axis=1) == 0
