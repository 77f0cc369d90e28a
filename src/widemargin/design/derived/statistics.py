"""The rows' lengths; the columns' ranges, deviations and offsets."""

import math
from typing import NamedTuple, Self

import numpy as np

from ...machine.arrays import Array
from .. import passes
from .products import Products

# A column whose range is this share of its values holds only the rounding of a constant, such as a
# total of shares. That is 450 roundings of float64, and 8 of float32, which has few to spare.
FLOAT64_ROUNDING = 1e-13
FLOAT32_ROUNDING = 1e-6
LARGEST_EXPONENT = 1000  # of a power of two that data is scaled by. Float64 ends at 1023
NEARLY_INFINITE = 1e308  # stands in for infinity, which has no exponent
FAR_ROWS = 3  # rows are centred if they lie this many times farther from 0 than from each other
MORE_ROWS = 32  # that get a look before tall data is centred, which slows every pass


class Ranges(NamedTuple):
    """An entry for each column."""

    low: Array
    high: Array
    full: Array  # whether every row stores a value


class ColumnSums(NamedTuple):
    """Weighted sums over each column's stored values x, about a given point."""

    weight: Array  # of 1
    linear: Array  # of x - about
    squares: Array  # of (x - about)^2


class Statistics(Products):
    def squared_norms(self) -> Array:
        """Each row's squared length: NaN or infinite if the row holds such a value."""
        out = np.empty(self.shape[0])
        self._run_pass(passes.squared_norms, out)
        return out

    def longest(self) -> float:
        """The largest of `squared_norms`."""
        return float(self.squared_norms().max())

    def is_finite(self) -> bool:
        # Zero times a finite value is 0, with no overflow. Zero times any other is NaN.
        return bool(np.isfinite(self.scaled(0.0).squared_norms()).all())

    def ranges(self) -> Ranges:
        """Each column's least and greatest value, omitted zeros included."""
        n, d = self.shape

        def nothing_seen() -> tuple[Array]:
            return (np.repeat([[np.inf], [-np.inf], [0.0]], d, axis=1),)

        by_thread = self._pass_by_thread(passes.ranges, nothing_seen)
        lows, highs, counts = np.stack(by_thread, axis=1)
        full = counts.sum(axis=0) == n
        low = lows.min(axis=0)
        high = highs.max(axis=0)
        np.minimum(low, 0, out=low, where=~full)
        np.maximum(high, 0, out=high, where=~full)
        return Ranges(low, high, full)

    def column_ranges(self) -> tuple[Array, Array]:
        """Each column's least and greatest value."""
        ranges = self.ranges()
        return ranges.low, ranges.high

    def unit_exponent(self) -> int:
        """The power of two that brings the largest entry to about 1."""
        low, high = self.column_ranges()
        largest = max(high.max(), -low.min())
        _, exponent = math.frexp(min(largest, NEARLY_INFINITE))
        return min(LARGEST_EXPONENT, -exponent)

    def column_sums(self, weights: Array, about: Array) -> ColumnSums:
        sums = self._sum_pass(passes.column_sums, weights, about, shape=(3, self.shape[1]))
        return ColumnSums(*sums)

    def column_squares(self, weights: Array) -> Array:
        """The diagonal of X' diag(weights) X."""
        return self.column_sums(weights, np.zeros(self.shape[1])).squares

    def column_deviations(self, weights: Array) -> Array:
        """Each column's weighted standard deviation: 0 if it is constant but for rounding."""
        low, high, full = self.ranges()
        size = np.maximum(-low, high)
        rounding = FLOAT32_ROUNDING if self.given_type == np.float32 else FLOAT64_ROUNDING
        varies = low < high - rounding * size

        # Powers of two scale exactly, and keep the squares from overflowing.
        _, exponents = np.frexp(size)
        factors = np.ldexp(1.0, np.minimum(-exponents, LARGEST_EXPONENT))
        view = self.scaled(factors)

        shares = weights / weights.sum()
        mean = view.tdot(shares)
        sums = view.column_sums(shares, about=mean)
        share_omitted = np.where(full, 0, np.maximum(0, 1 - sums.weight))
        mean_square = sums.squares + share_omitted * mean**2
        error_of_mean = sums.linear - share_omitted * mean
        variance = np.maximum(mean_square - error_of_mean**2, 0)
        return np.where(varies, np.sqrt(variance) / factors, 0)

    def centred(self, has_intercept: bool = True) -> tuple[Self, Array]:
        """A view less any large offsets, if an intercept can absorb them; and those offsets."""
        offsets = self._offsets() if has_intercept else None
        if offsets is None:
            return self, np.zeros(self.shape[1])
        return self.transformed(offsets, 1.0), offsets

    def _offsets(self) -> Array | None:
        """The median of three rows that are far apart, or None if X needs no centring."""
        n, d = self.shape
        three_rows = self.rows(np.array([n // 6, n // 2, 5 * n // 6])).panel(0, d)
        median = np.empty(d)
        far_columns, squared_length, squared_spread = passes.median_of_three(three_rows, median)

        if self.omits_zeros:
            # One zero in a column keeps its mean within sqrt(n) deviations of 0. So only full
            # columns need centring, and the matrix stays as sparse as it was.
            if far_columns == 0:
                return None
            median *= self._full_columns()
            return median if median.any() else None

        # A Gram matrix feels offsets through the rows' lengths, the d x d form in any one column.
        far_columns_allowed = d // 2 if n <= d else 0
        bound = FAR_ROWS**2 * squared_spread
        rows_are_near_zero = math.isfinite(bound) and squared_length <= bound
        if rows_are_near_zero and far_columns > far_columns_allowed and n > max(d, MORE_ROWS):
            far_columns = self._count_far_columns(median)
        if rows_are_near_zero and far_columns <= far_columns_allowed:
            return None
        return median

    def _count_far_columns(self, centre: Array) -> int:
        """From more rows, since three can agree by chance."""
        n, d = self.shape
        sample = self.rows(np.arange(MORE_ROWS) * n // MORE_ROWS).panel(0, d)
        is_unlike_centre = passes.FAR_COLUMN * abs(sample - centre) >= abs(centre)
        return d - int(np.count_nonzero(is_unlike_centre.any(axis=0)))

    def _full_columns(self) -> Array:
        """Whether every row stores a value, for each column."""
        return self.ranges().full
