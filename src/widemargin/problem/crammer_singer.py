"""Crammer and Singer's problem, which fits all k classes at once.

    minimise |W|^2 / 2 + sum_i costs_i max(0, 1 - margin_i),
    where margin_i is row i's own score less the best of its rivals'.

Its dual has a multiplier for each row and class. A rival's is at most 0, and the row's own class
holds minus their sum, which is at most the cost. Then W = beta X, as for two classes. An intercept
requires each class's multipliers to sum to 0.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import compiled
from .problem import ADMITTED_TOTAL, ROUNDED_TOTAL, Problem

ADMITTED_ROW_TOTAL = 1e-13  # a row's sum of multipliers, over its own class's
BALANCING_ROUNDS = 50  # each is a Newton step, so a few nearly always do
SINGULAR = 1e-15  # the least singular value of the classes' Laplacian that is not rounding


class CrammerSingerProblem(Problem):
    """y and beta have shape (k, n), w (k, d) and b (k,). y is +1 in a row's own class, else -1."""

    is_crammer_singer = True

    @cached_property
    def codes(self) -> Array:
        """Each row's class."""
        return self.y.argmax(axis=0)

    def origin(self) -> tuple[Array, Any]:
        k = len(self.y)
        return np.zeros((k, self.design.shape[1])), np.zeros(k)

    def margins(self, products: Array, b: Any) -> Array:
        products += np.reshape(b, (-1, 1))
        own_entries = self.codes, np.arange(len(self.codes))
        own_scores = products[own_entries]
        products[own_entries] = -np.inf
        return own_scores - products.max(axis=0)

    def constant_intercept(self, b: Any) -> Any:
        """The intercepts are a mean of 2 k points with whole coordinates: see the polish."""
        points = 2 * len(b)
        return np.round(points * b) / points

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

    def admits(self, beta: Array, b: Any) -> bool:
        own = beta.sum(axis=0, where=self.y > 0)
        signs_right = (beta * self.y).min() >= 0
        rows_cancel = (abs(beta.sum(axis=0)) <= ADMITTED_ROW_TOTAL * own).all()
        if not (signs_right and rows_cancel and (own <= self.costs).all()):
            return False
        if not self.fit_intercept:
            return not b.any()
        return abs(beta.sum(axis=1)).max() <= ADMITTED_TOTAL * own.sum()

    def completed(self, beta: Array) -> Array:
        """The rivals' multipliers within their bounds, and each row's own made to match them."""
        rivals = np.minimum(beta, 0) * (self.y < 0)
        mass = -rivals.sum(axis=0)
        own = np.where(mass > (1 - ROUNDED_TOTAL) * self.costs, self.costs, mass)
        factors = own / np.where(mass > 0, mass, 1)
        return np.where(self.y > 0, own, rivals * factors)

    def feasible(self, beta: Array) -> Array:
        return self.balanced(self.completed(beta))

    def balanced(self, beta: Array) -> Array:
        """beta is a flow from each class to its rivals. Thin it until it is a circulation."""
        if not self.fit_intercept:
            return beta
        k = len(beta)
        for _ in range(BALANCING_ROUNDS):
            totals = beta.sum(axis=1)
            if abs(totals).max() <= ROUNDED_TOTAL * abs(beta).sum():
                return beta
            flows = np.array([np.bincount(self.codes, row, k) for row in abs(beta)])
            np.fill_diagonal(flows, 0)
            links = flows + flows.T
            laplacian = np.diag(links.sum(axis=0)) - links
            potentials = np.linalg.lstsq(laplacian, totals, SINGULAR)[0]
            factors = np.maximum(1 + potentials[:, None] - potentials, 0)
            factors /= factors.max(where=flows > 0, initial=1)
            beta = self.completed(beta * factors[:, self.codes])
        return np.zeros_like(beta)

    def exactly_balanced(self, beta: Array) -> Array:
        """No one multiplier can move alone."""
        return beta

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


def all_tied(free: Array) -> bool:
    """Whether the rows, here the columns of `free`, leave no set of intercepts loose."""
    groups = np.empty(len(free), np.intp)
    tie_classes(np.ascontiguousarray(free.T), groups)
    return not np.ptp(groups)
