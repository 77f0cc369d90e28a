"""Each loss's share of the primal and of the dual objective."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import xlog1py, xlogy

from ..machine.arrays import Array

BALANCED = 1e-12  # a mean label this small is the rounding of balanced class weights


class Loss(NamedTuple):
    """primal = |w|^2 / 2 + costs . value(margins), and dual = gain - |X' (alpha y)|^2 / 2."""

    name: str
    value: Callable[[Array], Array]
    gain: Callable[[Array, Array], float]
    capped: bool  # alpha <= costs
    best_constant: Callable[[float, float], float]  # from the two classes' total costs

    def constant_intercept(self, y: Array, costs: Array) -> float:
        """The best b for w = 0."""
        positive, negative = costs[y > 0].sum(), costs[y < 0].sum()
        return self.best_constant(float(positive), float(negative))


def slack(margins: Array) -> Array:
    shortfall = 1 - margins
    return np.maximum(shortfall, 0, out=shortfall)


def _entropy(alpha: Array, costs: Array) -> float:
    p = alpha / costs
    return float(-costs @ (xlogy(p, p) + xlog1py(1 - p, -p)))


def _mean_label(positive: float, negative: float) -> float:
    mean = (positive - negative) / (positive + negative)
    return 0.0 if abs(mean) <= BALANCED else mean


def _heavier_label(positive: float, negative: float) -> float:
    """With classes of equal cost, every b between the labels is optimal, and 0 is the midpoint."""
    return float(np.sign(_mean_label(positive, negative)))


def _log_odds(positive: float, negative: float) -> float:
    return math.log(positive / negative) if _mean_label(positive, negative) else 0.0


HINGE = Loss(
    "hinge",
    slack,
    lambda alpha, _: float(alpha.sum()),
    capped=True,
    best_constant=_heavier_label,
)
SQUARED_HINGE = Loss(
    "squared_hinge",
    lambda margins: slack(margins) ** 2,
    lambda alpha, costs: float(alpha @ (1 - alpha / costs / 4)),
    capped=False,
    best_constant=_mean_label,
)
LOGISTIC = Loss(
    "logistic",
    lambda margins: np.logaddexp(0, -margins),
    _entropy,
    capped=True,
    best_constant=_log_odds,
)
LOSSES = {loss.name: loss for loss in (HINGE, SQUARED_HINGE, LOGISTIC)}
