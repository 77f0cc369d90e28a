"""`Design`: what a solver may ask of the data, and what a storage must supply for it."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..machine import blas
from ..machine.arrays import Array
from ..machine.threads import blas_threads
from . import passes
from .derived.statistics import Statistics
from .passes import Ramp
from .rows import Rows


class Scan(NamedTuple):
    """One pass over the data at a given (w, b). The bend is where the `Ramp` is falling."""

    margins: Callable[[], Array]  # y f, which a cluster sends only if it is asked
    loss: float  # of the hinge, rounded off so that the ramp is its slope
    on_bend: int  # how many rows lie on the bend
    sums: Array  # (2, d + 1): each class's weighted sum of rows, and last the sum of its weights
    bend: "Design"  # a sample of the rows on the bend
    bend_costs: Array  # the cost of each, times the number of rows that it stands for


class GramRoot(NamedTuple):
    """X X' = left right' + diag(diagonal). Most often the two factors are the same rows."""

    left: Rows
    right: Rows
    diagonal: Array
    width: int  # of either factor


class Design(Statistics):
    """An n x d matrix, seen through a lazy choice of rows and a lazy centring and scaling.

    No method writes to the data, and only those that say so may copy it. Results are
    float64 NumPy arrays. Several vectors travel as the rows of one array.

    A storage sets `shape` and supplies three methods: `block`, `columns` and `gathered`. All the
    others are built on those, here and in `derived/`. It overrides one only to be quicker.
    """

    remote = False  # whether the data lies outside this process's address space
    has_costly_passes = False  # whether a pass waits for a disk or a scheduler
    stands_for_kernel = False  # whether the caller gave the rows' products, and not the rows
    has_features = True  # which only such a design may lack
    gram_is_kernel = True  # whether `gram` gives `kernel`, to float64's rounding
    n_eliminated = 0  # of its columns, which the view has set to zero in place of dropping them

    # The core, with `Blocks.block`

    @abstractmethod
    def columns(self, index: Array) -> "Design":
        """The chosen columns of the view, perhaps as a copy. Their indices must ascend."""

    @abstractmethod
    def gathered(self, extra: Array | None = None) -> "Design":
        """A copy in this process's memory, with the rows of `extra` appended. For few rows."""

    @property
    def n_columns_left(self) -> int:
        return self.shape[1] - self.n_eliminated

    # Copies

    def array(self) -> Any:
        """A float64 copy, as a NumPy array or a SciPy CSR array. For few rows."""
        return self.panel(0, self.shape[1])

    @property
    def row_copy_limit(self) -> float:
        """`copy_limit`, in rows."""
        return self.copy_limit * self.shape[0] / max(1, self.stored)

    def at_hand(self) -> "Design":
        """A copy in this process's memory if it fits `copy_limit`, and otherwise the view."""
        return self.gathered() if self.stored <= self.copy_limit else self

    def converted(self) -> "Design":
        """For hundreds of passes: a copy if each would convert the values, and else the view."""
        return self

    def fetched(self) -> "Design":
        """`at_hand` if the data lies on a cluster or a device, and otherwise the view itself."""
        return self.at_hand() if self.remote else self

    # All the rows at once, for the compiled sweeps of coordinate descent and the like

    @property
    def sweepable(self) -> bool:
        """Whether `local` may be called."""
        return self.stored <= self.copy_limit

    @property
    def has_gram_root(self) -> bool:
        """Whether `gram_root` and `sparse_part` may be called."""
        return self.sweepable

    def local(self) -> Rows:
        """The rows in the form that compiled code reads: a copy, if they are not stored so."""
        return self.block(0, self.shape[0])

    def gram_root(self) -> GramRoot:
        """Rows that give the Gram matrix at the least cost. They may be a packed copy."""
        n, d = self.shape
        rows = self.local()
        return GramRoot(rows, rows, np.zeros(n), d)

    def sparse_part(self) -> Any:
        """A SciPy CSR copy, which may leave out a part of low rank. For a preconditioner."""
        return sp.csr_array(self.array())

    # The scan, which brings tall data down to the rows near the margin

    def scan(self, w: Array, y: Array, costs: Array, ramp: Ramp, most: int) -> Scan:
        """The margins, sums with weights costs * ramp(margins), and about `most` rows."""
        n, d = self.shape
        margins = np.empty(n)
        in_floats = Ramp(*map(float, ramp))  # other types would each be compiled for
        sums = self._sum_pass(passes.scan, w, in_floats, y, costs, margins, shape=(2, d + 1))
        return self._finished_scan(margins, sums, costs, ramp, most)

    def _finished_scan(
        self, margins: Array, sums: Array, costs: Array, ramp: Ramp, most: int
    ) -> Scan:
        """The part of a scan that needs only the margins."""
        sample = np.empty(most, np.intp)
        loss, on_bend = passes.sample_bend(margins, costs, ramp.low, ramp.high, sample)
        sample = sample[:on_bend]
        rows_stood_for = on_bend / max(1, len(sample))
        bend_costs = costs[sample] * rows_stood_for
        return Scan(lambda: margins, loss, on_bend, sums, self.rows(sample), bend_costs)

    # Where work is done, and of which kind

    def kernel(self) -> Any:
        """The `Kernel` of the view's rows, if it `stands_for_kernel`."""
        raise TypeError("These rows were given as features, and not as a kernel.")

    def with_features(self) -> "Design":
        """The view itself; or if it has none, the rows of its kernel's factor, at a cost of n^3."""
        return self

    def factorise(self, R: Array, size: int) -> bool:
        """`blas.factorise`, on the storage's own processor if it has one."""
        with blas_threads(blas.cholesky_flops(size)):
            return bool(blas.factorise(R, size))

    def factorise_sum(self, A: Array, scale: float, size: int, diagonal: Array, R: Array) -> None:
        """The same for `blas.factorise_sum`."""
        with blas_threads(blas.cholesky_flops(size)):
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
