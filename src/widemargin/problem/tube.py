"""The losses of regression: max(0, |y - f| - epsilon), and its square.

A row's margin is how far inside the tube it lies, epsilon - |y - f|. The dual is a `BoxDual`
whose box lies on both sides of 0.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from ..machine.arrays import EPSILON, Array
from .losses import BALANCED, BoxLoss

ROUNDINGS = 8  # that the targets, their range and epsilon may have had between them
TUBE_LOSSES = ("epsilon_insensitive", "squared_epsilon_insensitive")


@dataclass(frozen=True)
class Tube(BoxLoss):
    name: str
    epsilon: float

    @property
    def piecewise_linear(self) -> bool:  # type: ignore[override]
        return self.name == "epsilon_insensitive"

    @property
    def has_sharp_edges(self) -> bool:  # type: ignore[override]
        return self.piecewise_linear and self.epsilon > 0

    def margins(self, y: Array, scores: Array) -> Array:
        return self.epsilon - abs(y - scores)

    def value(self, margins: Array) -> Array:
        outside = np.maximum(-margins, 0)
        return outside if self.piecewise_linear else outside**2

    def bounds(self, y: Array, costs: Array) -> tuple[Array, Array]:
        high = costs.copy() if self.piecewise_linear else np.where(costs > 0, np.inf, 0)
        return -high, high

    def flawless_intercept(self, y: Array, fit_intercept: bool) -> float | None:
        """The b with which the tube around w = 0 holds every row, if there is one."""
        b = y.min() / 2 + y.max() / 2 if fit_intercept else 0.0
        # Exact sums, since any loss at all would be the whole objective.
        above = math.fsum([y.max(), -b, -self.epsilon])
        below = math.fsum([b, -y.min(), -self.epsilon])
        return float(b) if max(above, below) <= 0 else None

    def barely_holds(self, y: Array, fit_intercept: bool) -> bool:
        half_range = np.ptp(y) / 2 if fit_intercept else abs(y).max()
        return bool(abs(half_range - self.epsilon) <= ROUNDINGS * EPSILON * abs(y).max())

    def constant_intercept(self, y: Array, costs: Array) -> float:
        y, costs = y[costs > 0], costs[costs > 0]
        if self.piecewise_linear:  # the loss is the mean distance to the tube's edges, less epsilon
            edges = np.concatenate([y - self.epsilon, y + self.epsilon])
            return _weighted_median(edges, np.tile(costs, 2))
        flawless = self.flawless_intercept(y, fit_intercept=True)
        if flawless is not None:
            return flawless

        def slope(b: float) -> float:
            beyond_tube = y - b - np.clip(y - b, -self.epsilon, self.epsilon)
            return float(costs @ beyond_tube)

        return float(brentq(slope, y.min(), y.max(), xtol=EPSILON * np.ptp(y), disp=False))


def _weighted_median(values: Array, weights: Array) -> float:
    """The midpoint, where a whole interval is one."""
    order = values.argsort()
    shares = weights[order].cumsum() / weights.sum()
    first, last = shares.searchsorted([0.5 - BALANCED, 0.5 + BALANCED])
    return float(values[order[first]] / 2 + values[order[last]] / 2)
