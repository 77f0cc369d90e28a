"""A SciPy sparse matrix, read as CSR."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from ..machine.arrays import Array, read_only
from ..machine.compiled import compiled
from ..machine.threads import checkpoint
from . import passes
from .host import HostDesign
from .rows import Rows, SparseRows, entry, line

GRAM_BLOCK = 2**22  # entries of the Gram matrix made at a time


def _unsigned(indices: Array) -> Array:
    """Unsigned indices spare the kernels a test for negative ones at every entry."""
    return read_only(np.ascontiguousarray(indices).view(f"u{indices.itemsize}"))


@compiled
def _canonical(rows: SparseRows, width: int) -> bool:
    """Whether the indices are in range, and rise along every row."""
    indices, indptr, faults = rows.indices, rows.indptr, 0
    if indptr[0] != 0 or indptr[-1] != len(indices) or len(indices) != len(rows.values):
        return False
    for p in range(len(indices)):
        faults += indices[p] >= width
    for p in range(len(indices) - 1):  # falls are counted, and excused where a row begins
        faults += indices[p] >= indices[p + 1]
    for i in range(len(indptr) - 1):
        start, stop = np.int64(indptr[i]), np.int64(indptr[i + 1])
        if not 0 <= start <= stop <= len(indices):
            return False
        faults -= int(0 < start < stop and indices[start - 1] >= indices[start])
    return faults == 0


@compiled
def _moments(rows: SparseRows, start: int, stop: int, weights: Array, out: Array) -> None:
    d = len(out) - 1
    for i in range(stop - start):
        weight = weights[start + i]
        if weight != 0:
            values, columns = line(rows, i)
            out[d, d] += weight
            for p in range(len(values)):
                value, target = weight * entry(rows, values[p], columns[p]), out[columns[p]]
                target[d] += value
                later, places = values[p:], columns[p:]
                for q in range(len(later)):
                    target[places[q]] += value * entry(rows, later[q], places[q])


@compiled
def _count_columns(rows: SparseRows, n: int, counts: Array) -> None:
    for i in range(n):
        for j in line(rows, i)[1]:
            counts[j] += 1


@compiled
def _pack(rows: SparseRows, places: Array, csr: tuple[Array, Array, Array], dropped: Array) -> None:
    """Copy column j to places[j]; where that is negative, add its squares to `dropped`."""
    data, indices, indptr = csr
    end = 0
    for i in range(len(dropped)):
        values, columns = line(rows, i)
        squares = 0.0
        for p in range(len(values)):
            value, place = entry(rows, values[p], columns[p]), places[columns[p]]
            data[end], indices[end] = value, place  # overwritten next if it is not kept
            end += place >= 0
            squares += value * value if place < 0 else 0.0
        indptr[i + 1], dropped[i] = end, squares


class SparseDesign(HostDesign):
    """CSR arrays, with sorted indices and no duplicates."""

    def __init__(self, data: Array, indices: Array, indptr: Array, width: int) -> None:
        dtype = np.float32 if data.dtype == np.float32 else np.float64
        self.data = read_only(np.require(data, dtype, ["C", "A"]))
        self.indices, self.indptr = _unsigned(indices), _unsigned(indptr)
        self.shape = len(indptr) - 1, width
        self.single = dtype == np.float32

    @classmethod
    def from_scipy(cls, X: Any) -> "SparseDesign":
        if X.format != "csr":
            X = X.tocsr()
        design = cls(X.data, X.indices, X.indptr, X.shape[1])
        if design.shape != X.shape or not _canonical(design._block(0, X.shape[0]), X.shape[1]):
            X = sp.csr_array(X, dtype=np.float64, copy=True)
            X.check_format()  # the kernels trust the indices
            X.sum_duplicates()
            single = design.single
            design = cls(X.data, X.indices, X.indptr, X.shape[1])
            design.single = single
        return design

    @property
    def stored(self) -> int:
        return len(self.data) * self.shape[0] // (len(self.indptr) - 1)

    def _block(self, start: int, stop: int) -> SparseRows:
        indptr = self.indptr if len(self.chosen) else self.indptr[start : stop + 1]
        chosen = self.chosen[start:stop]
        return SparseRows(self.data, chosen, self.centre, self.scale, self.indices, indptr)

    def _counts(self) -> Array:
        counts = np.zeros(self.shape[1], np.int64)
        _count_columns(self._block(0, self.shape[0]), self.shape[0], counts)
        return counts

    def _offsets(self) -> Array | None:
        # One zero in a column keeps its mean within sqrt(n) deviations: only full ones need this.
        three, centre = np.zeros((3, self.shape[1])), np.empty(self.shape[1])
        passes.combinations(self._spaced()._block(0, 3), 0, 3, 3, np.eye(3), three)
        if passes.middle(three, centre)[0] == 0:
            return None
        centre *= self._counts() == self.shape[0]
        return centre if centre.any() else None

    def _packed(self, counts: Array, keep: Array) -> tuple["SparseDesign", Array]:
        """A copy of the kept columns, and each row's sum of squares over the others."""
        (kept,), n = keep.nonzero(), self.shape[0]
        size, places = int(counts[kept].sum()), np.full(len(keep), -1)
        places[kept] = np.arange(len(kept))
        index = np.int32 if max(size, len(kept)) < 2**31 - 1 else np.int64
        data = np.empty(size + 1)
        indices = np.empty(size + 1, index)
        indptr = np.zeros(n + 1, index)
        dropped = np.empty(n)
        _pack(self._block(0, n), places, (data, indices, indptr), dropped)
        return SparseDesign(data[:size], indices[:size], indptr, len(kept)), dropped

    def _scipy(self) -> Any:
        """A packed design as SciPy's array."""
        signed = f"i{self.indices.itemsize}"
        parts = self.data, self.indices.view(signed), self.indptr.view(signed)
        return sp.csr_array(parts, shape=self.shape)

    def columns(self, index: Array) -> "SparseDesign":
        keep = np.zeros(self.shape[1], bool)
        keep[index] = True
        chosen = self._packed(self._counts(), keep)[0]
        chosen.single = self.single
        return chosen

    def panel(self, first: int, last: int) -> Array:
        return self.columns(np.arange(first, last))._scipy().toarray()

    def _shared_columns(self) -> tuple["SparseDesign", Array]:
        """A column that only one row uses reaches X X' through its diagonal alone."""
        counts = self._counts()
        return self._packed(counts, counts > 1)

    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        n = self.shape[0]
        shared, diagonal = self._shared_columns()
        A = shared._scipy()
        K, transpose, step = np.empty((n, n)), A.T.tocsr(), max(1, GRAM_BLOCK // n)
        for start in range(0, n, step):
            checkpoint()
            (A[start : start + step] @ transpose).toarray(out=K[start : start + step])
        K.flat[:: n + 1] += diagonal
        return K

    def gram_times(self) -> Callable[[Array], Array]:
        shared, diagonal = self._shared_columns()
        if shared.shape[1] == 0:
            return lambda u: diagonal * u
        return lambda u: shared.dot(shared.tdot(u)) + diagonal * u

    def add_moments(self, weights: Array, out: Array) -> None:
        n = self.shape[0]
        work = np.count_nonzero(weights != 0) / n * self.stored / n / 2
        if work * self.stored < 8 * out.size:  # not worth a matrix a thread
            _moments(self._block(0, n), 0, n, weights, out)
        else:
            out += self._sum(_moments, weights, shape=out.shape, work=work)

    def gathered(self, extra: Array | None = None) -> "SparseDesign":
        packed = self._packed(self._counts(), np.ones(self.shape[1], bool))[0]
        if extra is None:
            return packed
        return self.from_scipy(sp.vstack([packed._scipy(), sp.csr_array(extra)], format="csr"))

    def array(self) -> Any:
        return self.gathered()._scipy()

    def local(self) -> Rows:
        return self._block(0, self.shape[0])

    def gram_root(self) -> tuple[Rows, Array, int]:
        shared, diagonal = self._shared_columns()
        return shared.local(), diagonal, shared.shape[1]
