"""X W' for a prediction, by NumPy and SciPy alone, so that nothing is compiled.

A sparse row meets few columns. W is best stored by columns (in Fortran's order) for it, since the
weights that it needs then lie together, and SciPy reads them where they are.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..machine.arrays import Array

# Picking the used columns out of X takes about as long, for each entry, as widening W by so many.
WEIGHTS_PER_ENTRY = 4


def _with_entries(X: Any, values: Array, columns: Array, width: int) -> Any:
    """A CSR array with as many entries in each row as X."""
    return type(X)((values, columns, X.indptr), shape=(X.shape[0], width))


@dataclass(frozen=True, eq=False)
class UsedColumns:
    """The columns for which a compact model holds weights. Any other has the weight 0."""

    places: Array  # in rising order
    width: int  # the number of all the columns

    @classmethod
    def of(cls, W: Array) -> "UsedColumns | None":
        """None if their places would take more room than the zeros do."""
        width = W.shape[1]
        places = np.flatnonzero(W.any(axis=0)).astype(np.min_scalar_type(width))
        if len(places) == 0:  # the first column stays, so that no array is empty
            places = np.zeros(1, places.dtype)
        bytes_of_zeros = (width - len(places)) * len(W) * W.itemsize
        return cls(places, width) if places.nbytes < bytes_of_zeros else None

    @property
    def is_valid(self) -> bool:
        places = self.places
        if places.ndim != 1 or places.dtype.kind not in "iu" or len(places) == 0:
            return False
        are_rising = (places[:-1] < places[1:]).all()
        return bool(are_rising and places[0] >= 0 and places[-1] < self.width)

    @cached_property
    def _ranks(self) -> Array:
        """For every column, its number among the used ones, counted from 1; or 0."""
        ranks = np.zeros(self.width, np.int32)
        ranks[self.places] = np.arange(1, len(self.places) + 1)
        return ranks

    def widened(self, W: Array) -> Array:
        """The weights of all the columns."""
        wide = np.zeros((len(W), self.width), order="F")
        wide[:, self.places] = W
        return wide

    def taken(self, X: Any) -> Any:
        """These columns of an array or a CSR array of finite values."""
        if isinstance(X, np.ndarray):
            return X[:, self.places]
        ranks = self._ranks[X.indices]
        is_used = ranks > 0  # any other entry becomes a 0 in the first column
        return _with_entries(X, X.data * is_used, ranks - is_used, len(self.places))


def products(X: Any, W: Array, used: UsedColumns | None = None) -> Array:
    """(rows, problems), for an array or a CSR array. With `used`, W has only those columns."""
    if used is not None:
        if len(W) * used.width < WEIGHTS_PER_ENTRY * X.size:
            W = used.widened(W)
        else:
            X = used.taken(X)
    is_stored_by_columns = W.flags.f_contiguous
    if isinstance(X, np.ndarray) or is_stored_by_columns or X.nnz > X.shape[1]:
        return X @ W.T
    # SciPy would first copy all of W. This copies a column for each entry.
    return _with_entries(X, X.data, np.arange(X.nnz), X.nnz) @ W.T[X.indices[: X.nnz]]
