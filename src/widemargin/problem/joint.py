"""What the problems that fit all k classes at once have in common: their dual's constraints.

There is a multiplier for each row and class. A rival's is at most 0, and the row's own class
holds minus their sum, which is at most the cost. Then W = beta X, as for two classes. An intercept
requires each class's multipliers to sum to 0.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ..machine.arrays import Array
from .problem import ADMITTED_TOTAL, ROUNDED_TOTAL, Problem

ADMITTED_ROW_TOTAL = 1e-13  # a row's sum of multipliers, over its own class's
BALANCING_ROUNDS = 50  # each is a Newton step, so a few nearly always do
SINGULAR = 1e-15  # the least singular value of the classes' Laplacian that is not rounding


class JointProblem(Problem):
    """y and beta have shape (k, n), w (k, d) and b (k,). y is +1 in a row's own class, else -1."""

    @cached_property
    def codes(self) -> Array:
        """Each row's class."""
        return self.y.argmax(axis=0)

    def origin(self) -> tuple[Array, Any]:
        k = len(self.y)
        return np.zeros((k, self.design.shape[1])), np.zeros(k)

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
