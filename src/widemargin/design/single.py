"""Picks the storage for an array that is all in one piece."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .dense import DenseDesign
from .sparse import SparseDesign
from .views import ViewDesign


def design_of(X: Any) -> ViewDesign:
    if isinstance(X, np.ndarray):
        return DenseDesign.from_numpy(X)
    if sp.issparse(X):
        return SparseDesign.from_scipy(X)
    from .device import DeviceDesign

    return DeviceDesign(X)
