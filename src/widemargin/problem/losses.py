"""Each loss's share of the primal and of the dual objective."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import xlog1py, xlogy

from ..machine.arrays import Array


class Loss(NamedTuple):
    """primal = |w|^2 / 2 + costs . value(margins), and dual = gain - |X' (alpha y)|^2 / 2."""

    name: str
    value: Callable[[Array], Array]
    gain: Callable[[Array, Array], float]
    capped: bool  # alpha <= costs


def slack(margins: Array) -> Array:
    shortfall = 1 - margins
    return np.maximum(shortfall, 0, out=shortfall)


def _entropy(alpha: Array, costs: Array) -> float:
    p = alpha / costs
    return float(-costs @ (xlogy(p, p) + xlog1py(1 - p, -p)))


HINGE = Loss("hinge", slack, lambda alpha, _: float(alpha.sum()), capped=True)
SQUARED_HINGE = Loss(
    "squared_hinge",
    lambda margins: slack(margins) ** 2,
    lambda alpha, costs: float(alpha @ (1 - alpha / costs / 4)),
    capped=False,
)
LOGISTIC = Loss("logistic", lambda margins: np.logaddexp(0, -margins), _entropy, capped=True)
LOSSES = {loss.name: loss for loss in (HINGE, SQUARED_HINGE, LOGISTIC)}
