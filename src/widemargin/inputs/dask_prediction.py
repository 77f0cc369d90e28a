"""A fitted model's predictions on a Dask array, as a lazy Dask array."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..design.foreign_arrays import is_device_array
from ..machine.arrays import Array
from .matrix import HostMatrix, RemoteMatrix
from .non_finite import Origin

Finish = Callable[[Array], Array]  # from the scores (n, problems) to one result for each row


def _chunk_products(
    chunk: Any, W: Array, row_edges: Array, column_edges: Array, block_id: Any = None
) -> Array:
    """One chunk's share of X W'. Dask passes its place in the grid as `block_id`."""
    from ..design.chunked.tiles import readable

    band, strip = block_id
    left, right = column_edges[strip], column_edges[strip + 1]
    origin = Origin(row_edges[band], left)
    chunk = readable(chunk)
    matrix = RemoteMatrix(chunk, origin) if is_device_array(chunk) else HostMatrix(chunk, origin)
    return matrix.products(W[:, left:right])


def _finish_band(finish: Finish, b: Array, shares: Array) -> Array:
    """`shares` holds the products of a band's chunks, side by side."""
    n_rows, width = shares.shape
    n_chunks = width // len(b)
    products = shares.reshape(n_rows, n_chunks, len(b)).sum(axis=1)
    return finish(products + b)


def predict_lazily(X: Any, W: Array, b: Array, finish: Finish) -> Any:
    """finish(X W' + b). Only the chunks' products are brought together."""
    import dask.array as da
    from dask import delayed

    heights, widths = X.chunks
    shares = X.map_blocks(
        _chunk_products,
        delayed(W.copy()),
        delayed(np.cumsum([0, *heights])),
        delayed(np.cumsum([0, *widths])),
        chunks=(heights, (len(W),) * len(widths)),
        meta=np.empty((0, 0)),
    )
    empty_result = finish(np.zeros((1, len(W))))[:0]
    # Axis i runs over the rows, j over the shares, and k over a row's results if it has several.
    if empty_result.ndim == 1:
        result_axes, new_axes = "i", {}
    else:
        result_axes, new_axes = "ik", {"k": empty_result.shape[1]}
    job = partial(_finish_band, finish, b.copy())
    return da.blockwise(
        job, result_axes, shares, "ij", new_axes=new_axes, concatenate=True, meta=empty_result
    )
