"""Tells the arrays of Dask, PyTorch and CuPy from others, without importing any of them."""

from importlib.util import find_spec
from typing import Any

import numpy as np

# array_api_strict is the standard's own reference, which allows nothing beyond it.
DEVICE_LIBRARIES = {"torch", "cupy", "array_api_strict"}


def _libraries(X: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(X).__mro__}


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and "dask" in _libraries(X)


def is_device_array(X: Any) -> bool:
    """Without the array API's adapters, a tensor on the CPU is read as a NumPy array."""
    if isinstance(X, np.ndarray) or DEVICE_LIBRARIES.isdisjoint(_libraries(X)):
        return False
    if find_spec("array_api_compat"):
        return True
    if str(X.device) != "cpu":
        raise ImportError(f"An array on {X.device} needs: pip install 'widemargin[gpu]'")
    return False


def to_host(values: Any) -> Any:
    """Labels, weights or results, brought from a cluster or a device if they are on one."""
    if is_dask(values):
        values = values.compute()
    if not is_device_array(values):
        return values
    if "torch" in (libraries := _libraries(values)):
        return (values.float() if "bfloat16" in str(values.dtype) else values).numpy(force=True)
    return values.get() if "cupy" in libraries else np.from_dlpack(values)
