"""The penalty on w, and its share of the dual."""

from dataclasses import dataclass

import numpy as np

from ..design import Design
from ..machine.arrays import Array, squared_length

LEAST_SCALE = 1e-307  # one over a smaller deviation would overflow


@dataclass(frozen=True, eq=False)
class Penalty:
    """|scale * w|^2 / 2: the L2 penalty on the weights of columns divided by their `scale`."""

    scale: Array | None = None  # under `standardize`; otherwise every column has 1

    def standardised(self, w: Array) -> Array:
        """The weights of the scaled columns."""
        return w if self.scale is None else w * self.scale

    def per_scale(self, values: Array) -> Array:
        """Raw weights from standardised ones, or a scaled row of X from a raw one."""
        return values if self.scale is None else values / self.scale

    def value(self, w: Array) -> float:
        return squared_length(self.standardised(w)) / 2

    def conjugate(self, v: Array) -> float:
        """What the dual pays at v = X' beta."""
        return squared_length(self.per_scale(v)) / 2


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
