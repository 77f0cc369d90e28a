"""The data matrix behind one interface, whatever its storage."""

from typing import Any

import numpy as np

from .base import Design
from .dense import DenseDesign
from .sparse import SparseDesign

__all__ = ["Design", "as_design"]


def as_design(X: Any) -> Design:
    """Wrap a real two-dimensional NumPy array or SciPy sparse matrix."""
    return DenseDesign.from_numpy(X) if isinstance(X, np.ndarray) else SparseDesign.from_scipy(X)
