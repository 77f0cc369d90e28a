"""What a solver may ask of the data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..machine.arrays import Array
from .rows import Rows


class Scan(NamedTuple):
    """One pass over the data at a given (w, b)."""

    margins: Array  # y f
    sums: Array  # (2, d): the weighted sums of the negative and of the positive rows
    masses: Array  # (2,): the sums of those weights


class Design(ABC):
    """An n x d matrix, seen through a lazy choice of rows and a lazy centring and scaling.

    No method writes to the data, and only those that say so may copy it. Results are
    float64 NumPy arrays. Several vectors travel as the rows of one array.
    """

    shape: tuple[int, int]

    @property
    @abstractmethod
    def stored(self) -> int:
        """About how many entries a pass over the matrix reads."""

    @abstractmethod
    def dot(self, W: Array) -> Array:
        """X w, for one vector or for each row of W."""

    @abstractmethod
    def tdot(self, B: Array) -> Array:
        """X' beta, for one vector or for each row of B. Rows with beta = 0 cost nothing."""

    @abstractmethod
    def precisely(self, w: Array, b: float, beta: Array) -> tuple[Array, Array]:
        """X w + b and X' beta, summed in twice float64's precision. It is slow."""

    @abstractmethod
    def scan(self, w: Array, b: float, y: Array, costs: Array, low: float, high: float) -> Scan:
        """The margins, and each class's rows summed with weights costs * ramp(margins).

        The ramp falls from 1 at a margin of `low` to 0 at `high`.
        """

    @abstractmethod
    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        """X X'. A storage that gains nothing from float32 may answer in float64."""

    @abstractmethod
    def add_moments(self, weights: Array, out: Array) -> None:
        """Add [X 1]' diag(weights) [X 1] to the upper triangle of out. Zero weights are free."""

    @abstractmethod
    def squared_norms(self) -> Array:
        """Each row's squared length: NaN or infinite if the row holds such a value."""

    @abstractmethod
    def column_squares(self, weights: Array) -> Array:
        """The diagonal of X' diag(weights) X."""

    @abstractmethod
    def column_ranges(self) -> tuple[Array, Array]:
        """Each column's least and greatest value."""

    @abstractmethod
    def column_deviations(self, weights: Array) -> Array:
        """Each column's weighted standard deviation: exactly 0 for a constant column."""

    @abstractmethod
    def rows(self, index: Array) -> "Design":
        """A view of the chosen rows."""

    @abstractmethod
    def columns(self, index: Array) -> "Design":
        """A copy of the chosen columns, whose indices must ascend."""

    @abstractmethod
    def scaled(self, factors: Array | float) -> "Design":
        """A view with each column multiplied by its factor."""

    @abstractmethod
    def centred(self) -> tuple["Design", Array]:
        """A view with any large offset taken out of the columns, and the vector subtracted."""

    @abstractmethod
    def gathered(self, extra: Array | None = None) -> "Design":
        """A copy in this process's memory, with the rows of `extra` appended. For few rows."""

    @abstractmethod
    def panel(self, first: int, last: int) -> Array:
        """Columns first to last as a dense array. For few rows or few columns."""

    @abstractmethod
    def local(self) -> Rows:
        """The rows in the form that compiled sweeps read: a copy, if they are not stored so."""

    @abstractmethod
    def gram_root(self) -> tuple[Rows, Array, int]:
        """(A, diagonal, A's width) with X X' = A A' + diag(diagonal). A may be a packed copy."""

    def gram_times(self) -> Callable[[Array], Array]:
        """The function u -> X X' u, prepared for many calls."""
        return lambda u: self.dot(self.tdot(u))

    @property
    def is_dense(self) -> bool:
        """Whether dense arithmetic suits it, however it is stored."""
        return 8 * self.stored > self.shape[0] * self.shape[1]

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.scaled(0.0).squared_norms()).all())

    def unit_exponent(self) -> int:
        """The power of two that brings the largest entry to about 1."""
        low, high = self.column_ranges()
        return min(1000, -math.frexp(min(max(high.max(), -low.min()), 1e308))[1])
