"""The penalty on w, and its share of the dual."""

from dataclasses import dataclass

import numpy as np

from ..design import Design
from ..machine.arrays import Array, squared_length

LEAST_SCALE = 1e-307  # one over a smaller deviation would overflow


@dataclass(frozen=True, eq=False)
class Penalty:
    """l1 |u|_1 + l2 |u|^2 / 2, where u = scale * w is the weights of the scaled columns."""

    scale: Array | None = None  # under `standardize`; otherwise every column has 1
    l1: float = 0.0
    l2: float = 1.0  # which is 1 wherever l1 is 0

    @classmethod
    def with_ratio(cls, l1_ratio: float) -> "Penalty":
        return cls(l1=l1_ratio, l2=1 - l1_ratio)

    @property
    def is_sparse(self) -> bool:
        """Whether it has an L1 part, and so w is not X' beta."""
        return self.l1 > 0

    @property
    def fixes_w(self) -> bool:
        """Whether the optimal w is sure to be unique. If not, a fit gives the shortest."""
        return self.l2 > 0

    def standardised(self, w: Array) -> Array:
        """The weights of the scaled columns."""
        return w if self.scale is None else w * self.scale

    def per_scale(self, values: Array) -> Array:
        """Raw weights from standardised ones, or a scaled row of X from a raw one."""
        return values if self.scale is None else values / self.scale

    def value(self, w: Array) -> float:
        u = self.standardised(w)
        value = self.l2 * squared_length(u) / 2 if self.l2 else 0.0
        return value + self.l1 * float(abs(u).sum()) if self.l1 else value

    def beta_limits(self, costs: Array, w: Array) -> Array:
        """For each row, a bound on the usual size of beta, by which to tell what is rounding.

        Under a huge C, rows that contradict each other have huge betas, which cancel in X' beta.
        An L1 part still feels the others, whose sizes add up to about the penalty.
        """
        if not (self.is_sparse and w.any()):
            return costs
        return np.minimum(costs, self.value(w) / len(costs))

    def admitted_share(self, v: Array) -> float:
        """How much of beta is feasible, at v = X' beta. Without an L2 part, |v| is at most l1."""
        if self.l2:
            return 1.0
        return float(self.l1 / np.maximum(self.l1, abs(self.per_scale(v)).max()))

    def conjugate(self, v: Array) -> float:
        """What the dual pays at a v that is admitted."""
        if not self.l2:
            return 0.0
        excess = self.per_scale(v)
        if self.l1:
            excess = np.maximum(abs(excess) - self.l1, 0)
        return squared_length(excess) / (2 * self.l2)

    def dual_error(self, v_error: float, objective: float) -> float:
        """The most that an error of this length in v moves the dual, beyond |w| times it."""
        return v_error * v_error / self.l2 if self.l2 else objective * v_error / self.l1


def column_scale(design: Design, weights: Array, fit_intercept: bool) -> Array:
    """What `standardize` divides by: the weighted deviations, and 1 for a constant column."""
    scale = design.column_deviations(weights)
    constant = scale < LEAST_SCALE
    scale[constant] = 1
    if fit_intercept and constant.any() and design.column_squares(weights)[constant].any():
        # The intercept absorbs a constant column, but the rounding of a large one would remain.
        low, high = design.column_ranges()
        rounded = constant & (low < high)
        scale[rounded] = np.maximum(abs(high[rounded]), 1)
    return scale
