"""The caller's X once it is checked: one interface, whether it is in this process or elsewhere."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..design import Design, as_design
from ..design.foreign_arrays import is_dask, is_device_array
from ..machine.arrays import Array
from ..model.products import UsedColumns, products
from . import non_finite
from .non_finite import Origin

# Hashed features can leave nearly all columns empty. They are left out of a fit where the columns
# are so many that vectors of that length are slow, and far outnumber the stored entries.
MANY_COLUMNS = 2**16
COLUMNS_PER_ENTRY = 4


class Matrix(ABC):
    """It is wrapped as a `Design` at most once, and scanned for NaN at most once."""

    shape: tuple[int, int]
    is_here: bool  # whether it lies in this process, and not on a cluster or a device
    _known_finite = False

    @abstractmethod
    def design(self) -> Design:
        """What the solvers read."""

    @abstractmethod
    def in_memory(self, caller: str) -> Any:
        """As an array of NumPy or SciPy. `caller` is named in the error if it is too large."""

    @abstractmethod
    def entries(self, rows: Array, columns: Array | slice) -> Any:
        """A part of it, as an array of NumPy or SciPy."""

    @abstractmethod
    def for_splitter(self) -> Any:
        """What the caller's own splitter gets as X."""

    @abstractmethod
    def products(
        self, W: Array, rows: slice | None = None, used: UsedColumns | None = None
    ) -> Array:
        """X W', on these rows or on all. It refuses values that are not finite.

        With `used`, W has only those columns.
        """

    @abstractmethod
    def non_finite_error(self) -> ValueError:
        """The error that says where the first NaN or infinity is."""

    @abstractmethod
    def with_only(self, is_kept: Array) -> "Matrix":
        """A copy with zeros in all but these columns."""

    def used_columns(self) -> tuple[Design, Array | None]:
        """The design less its empty columns, and the others' places; or all of it, and None."""
        return self.design(), None

    def require_in_memory(self, caller: str) -> None:
        """`caller` is named in the error if X is too large to be brought here."""
        if not (self.is_here or self.design().sweepable):
            raise ValueError(f"{caller} works in this process's memory. Pass X as a NumPy array.")

    def is_finite(self) -> bool:
        if not self._known_finite:
            design, _ = self.used_columns()
            self._known_finite = design.is_finite()
        return self._known_finite

    def require_finite(self) -> None:
        if not self.is_finite():
            raise self.non_finite_error()


def _with_only(X: Any, is_kept: Array) -> Any:
    """`Matrix.with_only`, for an array of NumPy or SciPy."""
    if not sp.issparse(X):
        return np.where(is_kept, X, 0)
    copy = X.tocsr(copy=True)
    copy.data[~is_kept[copy.indices]] = 0
    return copy


def _chunk_with_only(chunk: Any, is_kept: Array, block_info: Any) -> Any:
    first, last = block_info[0]["array-location"][1]
    return _with_only(chunk, is_kept[first:last])


class HostMatrix(Matrix):
    """A real NumPy array or CSR matrix. Predicting needs no design, and so compiles nothing."""

    is_here = True

    def __init__(self, array: Any, origin: Origin | None = None) -> None:
        self.array = array
        self.shape = array.shape
        self.origin = origin
        self._design: Design | None = None
        self._used_columns: tuple[Design, Array] | None = None

    def design(self) -> Design:
        if self._design is None:
            self._design = as_design(self.array)
        return self._design

    def in_memory(self, caller: str) -> Any:
        return self.array

    def entries(self, rows: Array, columns: Array | slice) -> Any:
        return self.array[rows][:, columns]

    def for_splitter(self) -> Any:
        return self.array

    def non_finite_error(self) -> ValueError:
        return non_finite.error_in_array(self.array, self.origin)

    def with_only(self, is_kept: Array) -> Matrix:
        return HostMatrix(_with_only(self.array, is_kept))

    def used_columns(self) -> tuple[Design, Array | None]:
        X = self.array
        stored = 0 if isinstance(X, np.ndarray) else X.nnz
        if stored == 0 or X.shape[1] <= max(MANY_COLUMNS, COLUMNS_PER_ENTRY * stored):
            return super().used_columns()
        if self._used_columns is None:
            places, indices = np.unique(X.indices, return_inverse=True)
            parts = X.data, indices.astype(X.indptr.dtype), X.indptr
            narrow = sp.csr_array(parts, shape=(X.shape[0], len(places)))
            self._used_columns = as_design(narrow), places
        return self._used_columns

    def products(
        self, W: Array, rows: slice | None = None, used: UsedColumns | None = None
    ) -> Array:
        X = self.array if rows is None else self.array[rows]
        with np.errstate(all="ignore"):
            if isinstance(X, np.ndarray):
                return self._dense_products(X, W, used)
            self._require_finite_values(X.data)
            return products(X, W, used).astype(np.float64, copy=False)

    def _dense_products(self, X: Array, W: Array, used: UsedColumns | None) -> Array:
        scores = np.empty((len(X), len(W)))
        step = non_finite.rows_per_block(self.shape[1])
        for top in range(0, len(X), step):
            block = X[top : top + step].astype(np.float64, copy=False)
            self._require_finite_values(block)
            scores[top : top + step] = products(block, W, used)
        return scores

    def _require_finite_values(self, values: Array) -> None:
        # The sum is the quicker test, but finite values can overflow it.
        if not (np.isfinite(values.sum()) or np.isfinite(values).all()):
            raise self.non_finite_error()


class RemoteMatrix(Matrix):
    """What is read only through its design: an array of Dask, PyTorch or CuPy, or any `Design`."""

    is_here = False

    def __init__(self, array: Any, origin: Origin | None = None) -> None:
        self._array = array
        self._design = as_design(array)
        self.shape = self._design.shape
        self.origin = origin

    def design(self) -> Design:
        return self._design

    def in_memory(self, caller: str) -> Any:
        self.require_in_memory(caller)
        return self._design.array()

    def entries(self, rows: Array, columns: Array | slice) -> Any:
        places = np.arange(self.shape[1])[columns]
        return self._design.rows(rows).columns(places).array()

    def for_splitter(self) -> Any:
        return np.empty((self.shape[0], 0))

    def non_finite_error(self) -> ValueError:
        return non_finite.error_in_design(self._design, self.origin)

    def with_only(self, is_kept: Array) -> Matrix:
        X = self._array
        if is_dask(X):
            return RemoteMatrix(X.map_blocks(_chunk_with_only, is_kept=is_kept, meta=X._meta))
        if is_device_array(X):
            from array_api_compat import array_namespace, device

            xp = array_namespace(X)
            mask = xp.asarray(is_kept, device=device(X))
            return RemoteMatrix(xp.where(mask, X, xp.zeros_like(X[:1, :])))
        return HostMatrix(_with_only(self._design.array(), is_kept))

    def products(
        self, W: Array, rows: slice | None = None, used: UsedColumns | None = None
    ) -> Array:
        design = self._design
        if rows is not None:
            design = design.rows(np.arange(self.shape[0])[rows])
        # A last row of zeros shows, in the same pass, whether any value is not finite.
        vectors = np.zeros((len(W) + 1, self.shape[1]))
        vectors[:-1] = W if used is None else used.widened(W)
        scores = design.dot(vectors)
        if not np.isfinite(scores[-1]).all():
            raise self.non_finite_error()
        return scores[:-1].T
