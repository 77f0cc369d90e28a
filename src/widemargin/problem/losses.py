"""The losses. Each answers for its own share of the primal and of the dual:

    primal = penalty(w) + costs . value(margins)
    dual   = gain(beta) - penalty's conjugate at X' beta

`y` and `costs` have an entry for each row, or a row of those for each of many problems.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from ..machine.arrays import EPSILON, Array
from .dual import BoxDual

BALANCED = 1e-12  # a mean label this small is the rounding of balanced class weights
LEAST_SHARE = 5e-324  # the least positive float


def slack(margins: Array) -> Array:
    shortfall = 1 - margins
    return np.maximum(shortfall, 0, out=shortfall)


def _mean_label(y: Array, costs: Array) -> float:
    mean = float(costs @ y / costs.sum())
    return 0.0 if abs(mean) <= BALANCED else mean


def _towards_labels(y: Array, most: Array) -> tuple[Array, Array]:
    """The box in which beta has its label's sign, and a size of at most `most`."""
    far_end = y * most
    low = np.minimum(far_end, 0)
    return low, np.maximum(far_end, 0, out=far_end)


class Loss(ABC):
    name: str
    # Whether a margin of 1 or more costs nothing. Stretching (w, b) then clears rounding errors,
    # and an infinite cost is the hard margin.
    has_margin = False
    # Whether it is piecewise linear. Most multipliers then sit at a bound and grow with C, a range
    # of b can be optimal, and w = 0 is a common optimum.
    piecewise_linear = False
    has_sharp_edges = False  # whether it is a tube that `solvers.narrower_tube` may narrow
    gives_log_odds = False  # whether the scores are those
    flawless_margin = 1.0  # a margin whose loss is 0 in float64
    # The curvature, for each unit of cost, that a gradient step must allow for. A piecewise linear
    # loss borrows the logistic's.
    step_curvature = 0.25

    def margins(self, y: Array, scores: Array) -> Array:
        """What the loss is a falling function of. The scores may be overwritten."""
        return np.multiply(scores, y, out=scores)

    @abstractmethod
    def value(self, margins: Array) -> Array:
        """Each row's loss at a cost of 1."""

    @abstractmethod
    def bounds(self, y: Array, costs: Array) -> tuple[Array, Array]:
        """The least and the greatest beta of each row. Both are 0 where the cost is."""

    @abstractmethod
    def gain(self, y: Array, costs: Array, beta: Array) -> float:
        """The rows' share of the dual objective, for a beta within its bounds."""

    @abstractmethod
    def constant_intercept(self, y: Array, costs: Array) -> float:
        """The best b for w = 0."""

    def flawless_intercept(self, y: Array, fit_intercept: bool) -> float | None:
        """The b with which w = 0 leaves no loss at all, if there is one."""
        has_one_label = y.min() == y.max()
        return y[0] * self.flawless_margin if fit_intercept and has_one_label else None

    def barely_holds(self, y: Array, fit_intercept: bool) -> bool:
        """Whether it is a matter of rounding if there is a `flawless_intercept`."""
        return False

    def at(self, C: float) -> "Loss":
        """The loss to pose at this cost. Under a hard margin both hinges are one problem."""
        return HINGE if self.has_margin and math.isinf(C) else self


class BoxLoss(Loss):
    """A loss whose dual is a `BoxDual`, and which every solver of that can therefore fit."""

    epsilon = 0.0

    def ridge(self, costs: Array) -> Array:
        """A squared loss adds beta^2 / 4C to the dual. A row without a cost has no beta."""
        if self.piecewise_linear:
            return np.zeros(costs.shape)
        return np.divide(0.5, costs, out=np.zeros(costs.shape), where=costs > 0)

    def dual(self, y: Array, costs: Array, fit_intercept: bool) -> BoxDual:
        low, high = self.bounds(y, costs)
        return BoxDual(y, low, high, self.ridge(costs), self.epsilon, fit_intercept)

    def gain(self, y: Array, costs: Array, beta: Array) -> float:
        gain = beta @ y
        if self.epsilon:
            gain -= self.epsilon * abs(beta).sum()
        if not self.piecewise_linear:
            gain -= (self.ridge(costs) * beta) @ beta / 2
        return float(gain)


class Hinge(BoxLoss):
    name = "hinge"
    has_margin = True
    piecewise_linear = True

    def value(self, margins: Array) -> Array:
        return slack(margins)

    def bounds(self, y: Array, costs: Array) -> tuple[Array, Array]:
        return _towards_labels(y, costs)

    def constant_intercept(self, y: Array, costs: Array) -> float:
        """The heavier class's label. If neither is, 0 is the midpoint of the optimal b."""
        return float(np.sign(_mean_label(y, costs)))


class SquaredHinge(BoxLoss):
    name = "squared_hinge"
    has_margin = True
    step_curvature = 2.0

    def value(self, margins: Array) -> Array:
        return slack(margins) ** 2

    def bounds(self, y: Array, costs: Array) -> tuple[Array, Array]:
        return _towards_labels(y, np.where(costs > 0, np.inf, 0))

    def constant_intercept(self, y: Array, costs: Array) -> float:
        return _mean_label(y, costs)


class SquaredError(BoxLoss):
    """That of `MinNormClassifier`. It is solved directly, and so is not one of `LOSSES`."""

    name = "squared_error"

    def value(self, margins: Array) -> Array:
        return (1 - margins) ** 2

    def bounds(self, y: Array, costs: Array) -> tuple[Array, Array]:
        high = np.where(costs > 0, np.inf, 0)
        return -high, high

    def constant_intercept(self, y: Array, costs: Array) -> float:
        return _mean_label(y, costs)


class Logistic(Loss):
    name = "logistic"
    gives_log_odds = True
    flawless_margin = 750.0

    def value(self, margins: Array) -> Array:
        return np.maximum(-margins, 0) + np.log1p(np.exp(-abs(margins)))  # logaddexp is slower

    def bounds(self, y: Array, costs: Array) -> tuple[Array, Array]:
        return _towards_labels(y, costs)

    def gain(self, y: Array, costs: Array, beta: Array) -> float:
        """Each row's cost times the entropy of alpha / cost."""
        share = abs(beta) / costs
        # At a share of 0 or 1 the entropy is 0, and the logarithms must stay finite for that.
        log_share = np.log(np.maximum(share, LEAST_SHARE))
        log_rest = np.log1p(-np.minimum(share, 1 - EPSILON / 2))
        return float(-costs @ (share * log_share + (1 - share) * log_rest))

    def constant_intercept(self, y: Array, costs: Array) -> float:
        if _mean_label(y, costs) == 0:
            return 0.0
        return math.log((costs @ (y > 0)) / (costs @ (y < 0)))


HINGE = Hinge()
SQUARED_ERROR = SquaredError()
LOSSES: dict[str, Loss] = {loss.name: loss for loss in (HINGE, SquaredHinge(), Logistic())}
