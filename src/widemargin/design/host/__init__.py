"""The storages in this process's address space: NumPy's arrays and SciPy's sparse matrices."""

from typing import Any

import numpy as np

from ..base import Design
from .dense import DenseDesign
from .sparse import SparseDesign


def host_design(X: Any) -> Design:
    if isinstance(X, np.ndarray):
        return DenseDesign.from_numpy(X)
    return SparseDesign.from_scipy(X)
