"""Names for the array types, and allocation on cache lines."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
EPSILON = float(np.finfo(np.float64).eps)
CACHE_LINE = 64  # bytes


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """An uninitialised array that starts on a cache line, where vector loads cost half as much."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    address, _ = raw.__array_interface__["data"]
    start = -address % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def read_only(array: Array) -> Array:
    """A view that cannot be written to. It also spares a second compilation for read-only input."""
    view = array.view()
    view.flags.writeable = False
    return view


def stacked(vectors: list[Array]) -> Array:
    """The vectors as the rows of one array. A single one is not copied."""
    return vectors[0][None] if len(vectors) == 1 else np.array(vectors)


def scattered(
    values: Array, places: Array | None, length: int, order: Literal["C", "F"] = "C"
) -> Array:
    """The values at these places of a longer last axis, and 0 elsewhere. None is every place."""
    if places is None:
        return values
    out = np.zeros((*values.shape[:-1], length), order=order)
    out[..., places] = values
    return out


def squared_length(array: Array) -> float:
    flat = array.ravel()
    return float(flat.dot(flat))
