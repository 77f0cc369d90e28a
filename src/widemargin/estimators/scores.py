"""A fitted model's scores. On arrays in memory they compile nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..design import Design, as_design
from ..design.kinds import is_device_array
from ..inputs.matrices import BLOCK, refuse_non_finite
from ..machine.arrays import Array

Finish = Callable[[Array], Array]  # from the scores (n, problems) to one result for each row


def _product(X: Any, W: Array) -> Array:
    if isinstance(X, np.ndarray) or X.nnz > X.shape[1]:
        return X @ W.T
    return np.transpose([X @ w for w in W])  # SciPy would first copy all of W


def products(X: Any, W: Array, origin: tuple[float, int] | None = None) -> Array:
    """X W', for finite X. `origin` is as in `refuse_non_finite`."""
    if isinstance(X, Design):  # a row of zeros shows the values that are not finite
        *found, zeros = X.dot(np.vstack([W, np.zeros(X.shape[1])]))
        if not np.isfinite(zeros).all():
            refuse_non_finite(X, origin)
        return np.transpose(found)
    (n, d), dense = X.shape, isinstance(X, np.ndarray)
    step, scores = max(1, BLOCK // max(1, d) if dense else n), np.empty((n, len(W)))
    with np.errstate(all="ignore"):
        for start in range(0, n, step):
            block = X[start : start + step].astype(np.float64, copy=False) if dense else X
            values = block if dense else block.data
            if not (np.isfinite(values.sum()) or np.isfinite(values).all()):
                refuse_non_finite(X, origin)
            scores[start : start + step] = _product(block, W)
    return scores


def _of_chunk(chunk: Any, W: Array, tops: Array, lefts: Array, block_id: Any = None) -> Array:
    from ..design.chunked.tiles import readable

    chunk, (i, j) = readable(chunk), block_id
    X = as_design(chunk) if is_device_array(chunk) else chunk
    return products(X, W[:, lefts[j] : lefts[j + 1]], (tops[i], lefts[j]))


def _of_band(finish: Finish, b: Array, parts: Array) -> Array:
    return finish(parts.reshape(len(parts), parts.shape[1] // len(b), len(b)).sum(axis=1) + b)


def lazily(X: Any, W: Array, b: Array, finish: Finish) -> Any:
    """finish(X W' + b) as a Dask array. Only the chunks' products are brought together."""
    import dask.array as da
    from dask import delayed

    edges = [delayed(np.cumsum([0, *sizes])) for sizes in X.chunks]
    chunks = X.chunks[0], (len(W),) * X.numblocks[1]
    parts = X.map_blocks(_of_chunk, delayed(W.copy()), *edges, chunks=chunks, meta=np.empty((0, 0)))
    meta = finish(np.zeros((1, len(W))))[:0]
    axes, job = "ik"[: meta.ndim], partial(_of_band, finish, b.copy())
    new = dict(zip(axes[1:], meta.shape[1:], strict=True))
    return da.blockwise(job, axes, parts, "ij", new_axes=new, concatenate=True, meta=meta)
