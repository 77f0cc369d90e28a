"""What a solver may ask of the data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..machine import blas
from ..machine.arrays import Array
from ..machine.threads import blas_threads
from .rows import Rows

COPY_LIMIT = 2**24  # entries that may be copied at a time out of a file, a cluster or a device


class Ramp(NamedTuple):
    """With intercept b, a row's weight falls from 1 at a margin of `low` to 0 at `high`."""

    b: float
    low: float
    high: float


class Scan(NamedTuple):
    """One pass over the data at a given (w, b)."""

    margins: Callable[[], Array]  # y f, which a cluster sends only if it is asked
    loss: float  # of the hinge, rounded off so that the ramp is its slope
    on_bend: int  # how many rows lie on that bend
    sums: Array  # (2, d + 1): each class's weighted sum of rows, and last the sum of its weights
    bend: "Design"  # a sample of the rows on the bend
    bend_costs: Array  # the cost of each, times the number of rows that it stands for


class Design(ABC):
    """An n x d matrix, seen through a lazy choice of rows and a lazy centring and scaling.

    No method writes to the data, and only those that say so may copy it. Results are
    float64 NumPy arrays. Several vectors travel as the rows of one array.
    """

    shape: tuple[int, int]
    copy_limit: float = math.inf  # the most entries that a caller may copy into this process
    single = False  # whether the caller's values were rounded to float32
    remote = False  # whether the data lies outside this process's address space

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
    def scan(self, w: Array, y: Array, costs: Array, ramp: Ramp, most: int) -> Scan:
        """The margins, sums with weights costs * ramp(margins), and about `most` rows."""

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
        """Each column's weighted standard deviation: 0 if it is constant but for rounding."""

    @abstractmethod
    def rows(self, index: Array) -> "Design":
        """A view of the chosen rows."""

    @abstractmethod
    def columns(self, index: Array) -> "Design":
        """The chosen columns, perhaps as a copy. Their indices must ascend."""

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
    def array(self) -> Any:
        """A float64 copy, as a NumPy array or a SciPy CSR array. For few rows."""

    @abstractmethod
    def panel(self, first: int, last: int) -> Array:
        """Columns first to last as a dense array. For few rows or few columns."""

    @abstractmethod
    def local(self) -> Rows:
        """The rows in the form that compiled sweeps read: a copy, if they are not stored so."""

    @abstractmethod
    def gram_root(self) -> tuple[Rows, Array, int]:
        """(A, diagonal, A's width) with X X' = A A' + diag(diagonal). A may be a packed copy."""

    def products(self, W: Array, B: Array) -> tuple[Array, Array]:
        """`dot` and `tdot`, in one pass where a pass is dear."""
        return self.dot(W), self.tdot(B)

    def longest(self) -> float:
        """The largest of `squared_norms`."""
        return float(self.squared_norms().max())

    def at_hand(self) -> "Design":
        """A copy in this process's memory if it fits `copy_limit`, and otherwise the view."""
        return self.gathered() if self.stored <= self.copy_limit else self

    def fetched(self) -> "Design":
        """`at_hand` if the data lies on a cluster or a device, and otherwise the view itself."""
        return self

    def factorise(self, R: Array, size: int) -> bool:
        """`blas.factorise`, on the storage's own processor if it has one."""
        with blas_threads(size**3 / 3):
            return bool(blas.factorise(R, size))

    def factorise_sum(self, A: Array, scale: float, size: int, diagonal: Array, R: Array) -> None:
        """The same for `blas.factorise_sum`."""
        with blas_threads(size**3 / 3):
            blas.factorise_sum(A, scale, size, diagonal, R)

    @property
    def can_delegate(self) -> bool:
        """Whether `delegate` may take any work."""
        return False

    def delegate(
        self, job: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Any]]:
        """Offer each call of `job` to the processes that hold the data, if there are any.

        Yields (the call's number, its result), in any order; the rest are left to the caller.
        An argument that is a view of this design may arrive as its `array`. The job can change
        nothing here.
        """
        return iter(())

    @property
    def sweepable(self) -> bool:
        """Whether `local` and `gram_root` may be called."""
        return self.stored <= self.copy_limit

    @property
    def row_copy_limit(self) -> float:
        return self.copy_limit * self.shape[0] / max(1, self.stored)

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
