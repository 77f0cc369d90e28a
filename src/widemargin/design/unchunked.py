"""Picks the storage for an array that is all in one piece."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .base import Design
from .host import host_design


def unchunked_design(X: Any) -> Design:
    if isinstance(X, np.ndarray) or sp.issparse(X):
        return host_design(X)
    from .device import DeviceDesign  # the array API's adapters are optional

    return DeviceDesign(X)
