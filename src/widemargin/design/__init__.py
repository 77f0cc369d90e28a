"""The data matrix behind one interface, whatever its storage."""

from typing import Any

from .base import Design, Ramp
from .kinds import is_dask
from .single import design_of

__all__ = ["Design", "Ramp", "as_design"]


def as_design(X: Any) -> Design:
    """Wrap a real two-dimensional array of NumPy, SciPy, Dask, PyTorch or CuPy."""
    if isinstance(X, Design):
        return X
    if not is_dask(X):
        return design_of(X)
    from .chunked.grid import ChunkedDesign

    return ChunkedDesign(X)
