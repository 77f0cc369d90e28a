"""Recognises the arrays of Dask, PyTorch and CuPy, and fetches them, without importing any."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.sparse as sp

# array_api_strict is the standard's own reference, which allows nothing beyond it.
DEVICE_LIBRARIES = {"torch", "cupy", "array_api_strict"}
# How far two computations of one number may differ, as sums in float32 do in another order.
RECOMPUTED_ROUNDING = 1e-6
EXACT_KINDS = "biuSU"  # NumPy's letters for booleans, integers and strings


def _libraries(X: Any) -> set[str]:
    """The packages that define X's class and its base classes."""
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


def moved_rows_error(collection: str) -> ValueError:
    return ValueError(
        f"The rows of {collection} change each time it is computed, as after a merge or a shuffle. "
        "Call persist() on the DataFrame or array, and then take X, y and weights from the result."
    )


def _same_values(first: Any, second: Any) -> bool:
    if np.shape(first) != np.shape(second):
        return False
    if sp.issparse(first):
        return bool((first != second).nnz == 0)
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype.kind == "f":
        return np.allclose(first, second, rtol=RECOMPUTED_ROUNDING, atol=0, equal_nan=True)
    if first.dtype.kind in EXACT_KINDS:
        return np.array_equal(first, second)
    return np.array_equal(first.astype(str), second.astype(str))  # so a missing value equals itself


def _from_device(values: Any) -> Any:
    if not is_device_array(values):
        return values
    libraries = _libraries(values)
    if "torch" in libraries:
        if "bfloat16" in str(values.dtype):  # which NumPy lacks
            values = values.float()
        return values.numpy(force=True)
    if "cupy" in libraries:
        return values.get()
    return np.from_dlpack(values).copy()  # older versions of NumPy give a read-only view


def to_host(values: Any) -> Any:
    """Labels, weights or results, brought from a cluster or a device if they are on one."""
    if not is_dask(values):
        return _from_device(values)
    # Labels are computed apart from X, so they match its rows only if their order is stable.
    computed = _from_device(values.compute())
    again = _from_device(values.compute())
    if not _same_values(computed, again):
        raise moved_rows_error("a Dask collection")
    return computed
