"""The data matrix behind one interface, whatever its storage."""

from typing import Any

import scipy.sparse as sp

from .base import Design
from .dense import DenseDesign
from .sparse import SparseDesign

__all__ = ["Design", "as_design"]


def as_design(X: Any) -> Design:
    """Wrap a real two-dimensional NumPy array or SciPy sparse matrix."""
    return SparseDesign.from_scipy(X) if sp.issparse(X) else DenseDesign.from_numpy(X)
