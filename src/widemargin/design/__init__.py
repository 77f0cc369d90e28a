"""The data matrix behind one interface, whatever its storage.

Each part imports only from those below it:

    chunked/        a Dask array, whose chunks are any of the storages below
    kernel/         a kernel that the caller gave in place of features
    low_rank        any design less a product of low rank, as when confounds are taken off
    unchunked       picks the storage for an array that is in one piece
    device          an array of PyTorch or CuPy
    remote          what those two share: the work goes to the data, and few rows come here
    host/           NumPy arrays, in memory or in a file, and SciPy's sparse matrices
    base            `Design`, and the three methods that a storage must supply
    derived/        the products, statistics and views that are built on those
    passes          compiled passes over a block of rows; `precise` has one in twice the precision
    rows            a block of rows, as compiled code reads it
    foreign_arrays  recognises the arrays of other libraries
"""

from typing import Any

from .base import Design, Scan
from .foreign_arrays import is_dask
from .passes import Ramp
from .unchunked import unchunked_design

__all__ = ["Design", "Ramp", "Scan", "as_design"]


def as_design(X: Any) -> Design:
    """Wrap a real two-dimensional array of NumPy, SciPy, Dask, PyTorch or CuPy."""
    if isinstance(X, Design):
        return X
    if is_dask(X):
        from .chunked.grid import ChunkedDesign  # Dask is optional

        return ChunkedDesign(X)
    return unchunked_design(X)
