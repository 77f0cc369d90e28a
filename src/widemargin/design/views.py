"""What every storage shares: its lazy views, and the statistics built from its passes."""

from abc import abstractmethod
from typing import Self

import numpy as np

from ..machine.arrays import Array, read_only
from . import passes, precise
from .base import Design, Ramp, Scan

ALL_ROWS = read_only(np.empty(0, np.intp))
UNCHANGED = read_only(np.empty(0))
# A column whose range is this share of its values holds only the rounding of a constant, such as a
# total of shares. That is 450 roundings of float64, and 8 of float32, which has few to spare.
DOUBLE_ROUNDING = 1e-13
SINGLE_ROUNDING = 1e-6


class ViewDesign(Design):
    """Row i is (X[chosen[i]] - centre) * scale. An empty array stands for "no change"."""

    chosen: Array = ALL_ROWS
    centre: Array = UNCHANGED
    scale: Array = UNCHANGED

    @abstractmethod
    def _squares(self, weights: Array, about: Array) -> Array:
        """Over each column's stored values: the weighted sums of 1, x - about and its square."""

    @abstractmethod
    def _ranges(self) -> tuple[Array, Array, Array]:
        """Each column's least and greatest value, and whether every row stores it."""

    @abstractmethod
    def _precise(self, w: Array, beta: Array) -> tuple[Array, Array]:
        """X w and X' beta, each as two rows: the float64 sums, and their errors."""

    def precisely(self, w: Array, b: float, beta: Array) -> tuple[Array, Array]:
        scores, pull = self._precise(w, beta)
        return precise.added(scores, np.array([[b], [0.0]])).sum(axis=0), pull.sum(axis=0)

    def _with_bend(self, margins: Array, sums: Array, costs: Array, ramp: Ramp, most: int) -> Scan:
        index = np.empty(most, np.intp)
        loss, count = passes.on_bend(margins, costs, ramp.low, ramp.high, index)
        index = index[:count]
        bend_costs = costs[index] * (count / max(1, len(index)))
        return Scan(lambda: margins, loss, count, sums, self.rows(index), bend_costs)

    def _offsets(self) -> Array | None:
        """What `centred` subtracts, or None where no column needs it."""
        n, d = self.shape
        centre = np.empty(d)
        far, length, spread = passes.middle(self._spaced().panel(0, d), centre)
        # A Gram matrix feels offsets through the rows' lengths, the d x d form in any one column.
        return None if far <= d // 2 * (n <= d) and length <= 9 * spread < np.inf else centre

    def column_squares(self, weights: Array) -> Array:
        return self._squares(weights, np.zeros(self.shape[1]))[2]

    def column_ranges(self) -> tuple[Array, Array]:
        return self._ranges()[:2]

    def column_deviations(self, weights: Array) -> Array:
        low, high, full = self._ranges()
        size = np.maximum(-low, high)
        rounding = size * (SINGLE_ROUNDING if self.single else DOUBLE_ROUNDING)
        varies = low < high - rounding
        # Powers of two scale exactly, and keep the squares from overflowing.
        unit = np.ldexp(1.0, -np.maximum(np.frexp(size)[1], -1000))
        view, share = self.scaled(unit), weights / weights.sum()
        mean = view.tdot(share)
        mass, first, second = view._squares(share, mean)
        gaps = np.where(full, 0, np.maximum(0, 1 - mass))
        variance = second + gaps * mean**2 - (first - gaps * mean) ** 2
        return np.where(varies, np.sqrt(np.maximum(variance, 0)) / unit, 0)

    def _view(self) -> Self:
        view = object.__new__(type(self))
        view.__dict__.update(self.__dict__)
        return view

    def rows(self, index: Array) -> Self:
        view = self._view()
        chosen = self.chosen[index] if len(self.chosen) else np.ascontiguousarray(index, np.intp)
        view.chosen, view.shape = read_only(chosen), (len(chosen), self.shape[1])
        return view

    def _transformed(self, offsets: Array | float, factors: Array | float) -> Self:
        view, d = self._view(), self.shape[1]
        centre, scale = (self.centre, self.scale) if len(self.scale) else (0.0, np.ones(d))
        centre = centre + offsets / np.where(scale == 0, 1, scale)
        view.centre, view.scale = read_only(centre), read_only(scale * factors)
        return view

    def scaled(self, factors: Array | float) -> Self:
        return self._transformed(0.0, factors)

    def centred(self) -> tuple[Self, Array]:
        offsets = self._offsets()
        if offsets is None:
            return self, np.zeros(self.shape[1])
        return self._transformed(offsets, 1.0), offsets

    def _spaced(self) -> Self:
        """Three rows, far apart."""
        n = self.shape[0]
        return self.rows(np.array([n // 6, n // 2, 5 * n // 6]))
