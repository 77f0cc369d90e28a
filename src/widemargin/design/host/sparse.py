"""A SciPy sparse matrix, read as CSR."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from ...machine.arrays import Array, aligned, read_only
from ...machine.compiled import compiled
from ...machine.simd_sums import LANES
from ...machine.threads import WORTH_A_THREAD, checkpoint, spread
from .. import lanes
from ..base import Design, GramRoot
from ..derived.blocks import BLOCK_ENTRIES
from ..derived.products import Products
from ..rows import SparseRows, entry, line

GRAM_BLOCK = 2**22  # entries of the Gram matrix made at a time
COMMON_SHARE = 1 / 16  # of the rows. A column in more is quicker to multiply as a dense one
USES_PER_COLUMN = 4  # non-zeros, from which interleaving the vectors costs less than it saves
LARGEST_INT32 = 2**31 - 1
DROPPED = -1  # in place of a column's new number


class _Packed(NamedTuple):
    """A copy of some of the columns."""

    design: "SparseDesign"
    dropped_squares: Array  # each row's sum of squares over the other columns


def _unsigned(indices: Array) -> Array:
    """Unsigned indices spare compiled code a test for negative ones at every entry."""
    return np.ascontiguousarray(indices).view(f"u{indices.itemsize}")


def _fits_32_bits(unsigned: Array) -> bool:
    """An index that was negative is now huge. So it stays whole, and is found out of range."""
    return bool(unsigned.itemsize <= 4 or unsigned.max(initial=0) <= LARGEST_INT32)


def _narrowed(indices: Array, indptr: Array) -> tuple[Array, Array]:
    """Those of 64 bits are copied into 32 where they fit, so that the same kernels serve both."""
    indices = _unsigned(indices)
    indptr = _unsigned(indptr)
    dtype = np.uint32 if _fits_32_bits(indices) and _fits_32_bits(indptr) else np.uint64
    return read_only(indices.astype(dtype, copy=False)), read_only(indptr.astype(dtype, copy=False))


@compiled
def _is_canonical(rows: SparseRows, width: int) -> bool:
    """Whether the indices are in range, and rise along every row.

    Faults are counted, since loops that never leave early can be vectorised.
    """
    indices, indptr = rows.indices, rows.indptr
    if indptr[0] != 0 or indptr[-1] != len(indices) or len(indices) != len(rows.values):
        return False
    out_of_range = 0
    for p in range(len(indices)):
        out_of_range += 1 if indices[p] >= width else 0
    falls = 0
    for p in range(len(indices) - 1):
        falls += 1 if indices[p] >= indices[p + 1] else 0
    falls_between_rows = 0
    for i in range(len(indptr) - 1):
        start = np.int64(indptr[i])
        stop = np.int64(indptr[i + 1])
        if not 0 <= start <= stop <= len(indices):
            return False
        if 0 < start < stop:
            falls_between_rows += 1 if indices[start - 1] >= indices[start] else 0
    return out_of_range == 0 and falls == falls_between_rows


@compiled
def _count_columns(rows: SparseRows, n: int, counts: Array) -> None:
    for i in range(n):
        _, columns = line(rows, i)
        for j in columns:
            counts[j] += 1


@compiled
def _pack(
    rows: SparseRows, new_columns: Array, csr: tuple[Array, Array, Array], dropped_squares: Array
) -> None:
    """Copy column j into csr as column new_columns[j], unless that is DROPPED.

    Each row's sum of squares over the dropped columns goes to `dropped_squares`.
    Every value is written, and a dropped one is overwritten by the next. That spares a branch, and
    needs one spare entry at the end.
    """
    data, indices, indptr = csr
    end = 0
    for i in range(len(dropped_squares)):
        values, columns = line(rows, i)
        squares = 0.0
        for p in range(len(values)):
            value = entry(rows, values[p], columns[p])
            new_column = new_columns[columns[p]]
            data[end] = value
            indices[end] = new_column
            is_dropped = new_column == DROPPED
            end += 0 if is_dropped else 1
            squares += value * value if is_dropped else 0.0
        indptr[i + 1] = end
        dropped_squares[i] = squares


class SparseDesign(Design):
    """CSR arrays, with sorted indices and no duplicates. Its copies are sparse too."""

    omits_zeros = True

    def __init__(self, data: Array, indices: Array, indptr: Array, width: int) -> None:
        self.given_type = data.dtype
        dtype = np.float32 if data.dtype == np.float32 else np.float64
        self.data = read_only(np.require(data, dtype, ["C_CONTIGUOUS", "ALIGNED"]))
        self.indices, self.indptr = _narrowed(indices, indptr)
        self.shape = len(indptr) - 1, width

    @classmethod
    def from_scipy(cls, X: Any) -> "SparseDesign":
        """Shares X's arrays if they are canonical CSR, and otherwise repairs a copy."""
        if X.format != "csr":
            X = X.tocsr()
        n, d = X.shape
        design = cls(X.data, X.indices, X.indptr, d)
        if design.shape == X.shape and _is_canonical(design.block(0, n), d):
            return design
        copy = sp.csr_array(X, dtype=np.float64, copy=True)
        copy.check_format()  # compiled code trusts the indices
        copy.sum_duplicates()
        repaired = cls(copy.data, copy.indices, copy.indptr, d)
        repaired.given_type = design.given_type
        return repaired

    @property
    def stored(self) -> int:
        rows_in_storage = len(self.indptr) - 1
        return len(self.data) * self.shape[0] // rows_in_storage

    def block(self, start: int, stop: int) -> SparseRows:
        indptr = self.indptr if len(self.chosen) else self.indptr[start : stop + 1]
        chosen = self.chosen[start:stop]
        return SparseRows(self.data, chosen, self.centre, self.scale, self.indices, indptr)

    def columns(self, index: Array) -> "SparseDesign":
        keep = np.zeros(self.shape[1], bool)
        keep[index] = True
        copy = self._packed(self._column_counts(), keep).design
        is_as_given = self.given_type == np.float32 or not self.is_transformed
        if is_as_given:
            copy.given_type = self.given_type
        return copy

    def gathered(self, extra: Array | None = None) -> "SparseDesign":
        keep_all = np.ones(self.shape[1], bool)
        copy = self._packed(self._column_counts(), keep_all).design
        if extra is None:
            return copy
        return self.from_scipy(sp.vstack([_as_scipy(copy), sp.csr_array(extra)], format="csr"))

    def array(self) -> Any:
        return _as_scipy(self.gathered())

    def dot(self, W: Array) -> Array:
        """Many vectors go LANES at a time, if they are short enough to be worth interleaving."""
        n, d = self.shape
        is_many = W.ndim == 2 and len(W) >= LANES and len(W) * self.stored > 2 * WORTH_A_THREAD
        if not (is_many and USES_PER_COLUMN * d < self.stored < BLOCK_ENTRIES):
            return super().dot(W)
        out = np.empty((len(W), n))

        def multiply(first: int) -> None:
            checkpoint()
            some = W[first : first + LANES]
            interleaved = aligned((d, LANES))
            interleaved[:, : len(some)] = some.T
            interleaved[:, len(some) :] = 0
            products = out[first : first + LANES]
            lanes.products(self.local(), n, interleaved.ravel(), np.empty(LANES), products)

        spread(multiply, range(0, len(W), LANES))
        return out

    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        """The common columns go to BLAS, and the rare ones to SciPy's sparse product."""
        n = self.shape[0]
        counts = self._column_counts()
        is_common = counts > max(1, COMMON_SHARE * n)
        rare, _ = self._packed(counts, keep=(counts > 1) & ~is_common)
        common, _ = self._packed(counts, keep=is_common)
        K = Products.gram(common)
        A = _as_scipy(rare)
        transpose = A.T.tocsr()
        step = max(1, GRAM_BLOCK // n)
        for start in range(0, n, step):
            checkpoint()
            rows = slice(start, start + step)
            K[rows] += (A[rows] @ transpose).toarray()
        np.fill_diagonal(K, self.squared_norms())
        return K

    def gram_times(self) -> Callable[[Array], Array]:
        shared, diagonal = self._shared_columns()
        if shared.shape[1] == 0:
            return lambda u: diagonal * u
        return lambda u: shared.dot(shared.tdot(u)) + diagonal * u

    def gram_root(self) -> GramRoot:
        shared, diagonal = self._shared_columns()
        rows = shared.local()
        return GramRoot(rows, rows, diagonal, shared.shape[1])

    def _full_columns(self) -> Array:
        return self._column_counts() == self.shape[0]

    def _column_counts(self) -> Array:
        """How many of the view's rows store a value, for each column."""
        n, d = self.shape
        counts = np.zeros(d, np.int64)
        _count_columns(self.block(0, n), n, counts)
        return counts

    def _shared_columns(self) -> _Packed:
        """Those that several rows use. Any other reaches X X' through its diagonal alone."""
        counts = self._column_counts()
        return self._packed(counts, keep=counts > 1)

    def _packed(self, counts: Array, keep: Array) -> _Packed:
        n, d = self.shape
        (kept,) = keep.nonzero()
        new_columns = np.full(d, DROPPED)
        new_columns[kept] = np.arange(len(kept))
        size = int(counts[kept].sum())
        index_type = np.int32 if max(size, len(kept)) < LARGEST_INT32 else np.int64
        data = np.empty(size + 1)
        indices = np.empty(size + 1, index_type)
        indptr = np.zeros(n + 1, index_type)
        dropped_squares = np.empty(n)
        _pack(self.block(0, n), new_columns, (data, indices, indptr), dropped_squares)
        copy = SparseDesign(data[:size], indices[:size], indptr, len(kept))
        return _Packed(copy, dropped_squares)


def _as_scipy(packed: SparseDesign) -> Any:
    """The arrays of a packed copy, which is no view, as SciPy's CSR array."""
    signed = f"i{packed.indices.itemsize}"
    arrays = packed.data, packed.indices.view(signed), packed.indptr.view(signed)
    return sp.csr_array(arrays, shape=packed.shape)
