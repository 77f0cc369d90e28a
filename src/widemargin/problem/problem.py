"""One binary problem: minimise |scale * w|^2 / 2 + sum_i costs_i loss(y_i (x_i . w + b))."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..machine.compiled import compiled
from .losses import SQUARED_HINGE, Loss

LEAST_SCALE = 1e-307  # one over a smaller deviation would overflow


@dataclass(frozen=True, eq=False)
class Problem:
    """Every cost is positive, and either all are infinite (the hard margin) or none is.

    Under both hinges the dual is one quadratic programme, which is how the solvers see it:
    minimise |X' (alpha y)|^2 / 2 + sum(ridge alpha^2) / 2 - sum(alpha) over 0 <= alpha <= upper,
    with alpha . y = 0 if there is an intercept.
    """

    design: Design
    y: Array  # +1.0 or -1.0
    costs: Array
    loss: Loss
    fit_intercept: bool
    scale: Array | None = None  # the columns' deviations; folded into the design for the solvers

    @property
    def hard(self) -> bool:
        return bool(self.costs[0] == np.inf)

    @cached_property
    def upper(self) -> Array:
        return self.costs if self.loss.capped else np.full(len(self.y), np.inf)

    @cached_property
    def ridge(self) -> Array:
        return 0.5 / self.costs if self.loss is SQUARED_HINGE else np.zeros(len(self.y))

    def rows(self, index: Array) -> Self:
        """The problem on some of the rows."""
        design = self.design.rows(index)
        return replace(self, design=design, y=self.y.take(index, axis=-1), costs=self.costs[index])

    def origin(self) -> tuple[Array, Any]:
        """w = 0 and b = 0."""
        classes = self.y.shape[:-1]
        return np.zeros((*classes, self.design.shape[1])), np.zeros(classes) if classes else 0.0

    def margins(self, scores: Array, b: Any) -> Array:
        """Each row's margin, from the products X w, which are overwritten."""
        scores += b
        scores *= self.y
        return scores

    def gain(self, alpha: Array) -> float:
        return self.loss.gain(alpha, self.costs)

    def admits(self, alpha: Array, b: Any) -> bool:
        """Whether alpha meets the dual's constraints, and b is 0 if it must be."""
        total, excess, outside = tally(alpha, self.y, self.upper)
        return not outside and (abs(excess) <= 1e-12 * total if self.fit_intercept else b == 0)

    @property
    def linear_reach(self) -> int:
        """While no |x . w| can exceed 2 to this power, the hinge's w is linear in the costs."""
        return -1

    def constant_intercept(self, b: Any) -> Any:
        """The exact b for w = 0, given one within `linear_reach` of it."""
        return self.loss.constant_intercept(self.y, self.costs) if self.fit_intercept else 0.0

    @cached_property
    def constant_objective(self) -> float:
        """The least objective of any model with w = 0."""
        if self.hard:
            return np.inf
        margins = self.y * self.constant_intercept(0.0)
        return float(self.costs @ self.loss.value(margins))

    def feasible(self, alpha: Array) -> Array:
        """alpha clipped to its bounds, with one class lightened if alpha . y = 0 requires it."""
        return self.balanced(np.minimum(np.maximum(alpha, 0), self.upper))

    def balanced(self, alpha: Array) -> Array:
        total, excess, _ = tally(alpha, self.y, self.upper)
        if not (self.fit_intercept and abs(excess) > 1e-14 * total):
            return alpha
        ratio = max(0.0, (total - abs(excess)) / (total + abs(excess)))
        return np.where(self.y * excess > 0, alpha * ratio, alpha)


def column_scale(design: Design, weights: Array, fit_intercept: bool) -> Array:
    """What `standardize` divides by: the weighted deviations, and 1 for a constant column."""
    scale = design.column_deviations(weights)
    constant = scale < LEAST_SCALE
    scale[constant] = 1
    if fit_intercept and constant.any():
        # The intercept absorbs a constant column, but the rounding of a large one would remain.
        low, high = design.column_ranges()
        rounded = constant & (low < high)
        scale[rounded] = np.maximum(abs(high[rounded]), 1)
    return scale


@compiled
def tally(alpha: Array, y: Array, upper: Array) -> tuple[float, float, int]:
    """sum(alpha), alpha . y, and how many alphas lie outside their bounds."""
    total, excess, outside = 0.0, 0.0, 0
    for start in range(0, len(y), 1024):  # in two stages, so that rounding does not grow with n
        part, signs, tops = alpha[start : start + 1024], y[start:], upper[start:]
        plain, signed = 0.0, 0.0
        for i in range(len(part)):
            plain += part[i]
            signed += part[i] * signs[i]
            outside += not ((part[i] >= 0) & (part[i] <= tops[i]))
        total, excess = total + plain, excess + signed
    return total, excess, outside
