"""What runs on a worker: a chunk becomes an ordinary design, which does its share of a pass.

An operation takes the tile, its parts of the vectors with an entry per row, and then of those with
an entry per column. One for `ChunkedDesign._pass` returns its own two such arrays.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...machine.arrays import Array
from ..base import Ramp
from ..kinds import is_device_array
from ..single import design_of
from ..views import ViewDesign
from . import wire
from .row_order import RowOrder

Pair = tuple[Array, Array]
BITS_PER_INDEX = 64


class Side:
    """What the chunks along one band of rows, or one strip of columns, are told."""

    def __init__(self, length: int, index: Array | None, vectors: Sequence[Array]) -> None:
        self.length = length
        self.vectors = [wire.pack(vector) for vector in vectors]
        self.listed = index
        self.marked = None
        if index is not None:
            mask_is_shorter = length < BITS_PER_INDEX * len(index)
            if mask_is_shorter and (np.diff(index) > 0).all():
                self.listed = None
                self.marked = np.packbits(np.bincount(index) > 0)

    @property
    def index(self) -> Array | None:
        return self.listed if self.marked is None else np.flatnonzero(np.unpackbits(self.marked))


def readable(chunk: Any) -> Any:
    """A chunk as one of the arrays that `design_of` takes."""
    if np.ma.is_masked(chunk):
        raise ValueError("X has masked entries. Fill them in, or drop their rows or columns.")
    if hasattr(chunk, "to_scipy_sparse"):  # of the package `sparse`
        chunk = chunk.to_scipy_sparse()
    if sp.issparse(chunk):
        return chunk.tocsr()
    return chunk if is_device_array(chunk) else np.asarray(chunk)


def is_sparse(chunk: Any) -> bool:
    return bool(sp.issparse(readable(chunk)))


def measure(chunk: Any) -> tuple[tuple[int, int, int], RowOrder]:
    """(rows, columns, stored entries), and the order of the rows."""
    chunk = readable(chunk)
    n, d = chunk.shape
    stored = chunk.nnz if sp.issparse(chunk) else n * d
    order = RowOrder()
    order.check(chunk)
    return (n, d, stored), order


def visit(
    operation: Callable[..., Any],
    sparse: bool,
    chunk: Any,
    order: RowOrder,
    band: Side,
    strip: Side,
) -> Any:
    """The strip's first two vectors are the view's centre and scale."""
    chunk = readable(chunk)
    if tuple(chunk.shape) != (band.length, strip.length):  # the kernels trust the shape
        raise ValueError(
            f"A chunk of X has shape {chunk.shape}, where {(band.length, strip.length)} was "
            "expected. Correct the array's `chunks`; or if it changes between runs, persist it."
        )
    order.check(chunk)
    if sparse != sp.issparse(chunk):
        chunk = sp.csr_array(chunk) if sparse else chunk.toarray()
    tile: Any = design_of(chunk)
    rows, columns = band.index, strip.index
    if rows is not None:
        tile = tile.rows(rows)
    if columns is not None:
        tile = tile.columns(columns)
    centre, scale, *by_column = map(wire.unpack, strip.vectors)
    if len(scale):
        tile = tile._transformed(centre, scale)
    with np.errstate(all="ignore"):  # overflow shows in the certificate, which names its cause
        return operation(tile, *map(wire.unpack, band.vectors), *by_column)


def joined(pieces: list[list[Any]], places: Array | None) -> Any:
    """One array from a grid of them. `places` says where their rows belong."""
    sparse = sp.issparse(pieces[0][0])
    X = sp.csr_array(sp.bmat(pieces, format="csr")) if sparse else np.block(pieces)
    return X if places is None else X[np.argsort(places)]


def visit_joined(
    operation: Callable[..., Any], pieces: list[list[Any]], places: Array | None, *vectors: Array
) -> Any:
    with np.errstate(all="ignore"):
        return operation(design_of(joined(pieces, places)), *map(np.array, vectors))


def array(tile: ViewDesign) -> Any:
    return tile.array()


def products(tile: ViewDesign, B: Array, W: Array) -> Pair:
    n, d = tile.shape
    scores = tile.dot(W) if len(W) else np.empty((0, n))
    return scores, tile.tdot(B) if len(B) else np.empty((0, d))


def precise(tile: ViewDesign, beta: Array, w: Array) -> Pair:
    return tile._precise(w, beta)


def squared_norms(tile: ViewDesign) -> Pair:
    return tile.squared_norms()[None], np.empty((0, tile.shape[1]))


def squares(tile: ViewDesign, weights: Array, about: Array) -> Pair:
    return np.empty((0, tile.shape[0])), tile._squares(weights, about)


def ranges(tile: ViewDesign) -> Pair:
    """In a form whose maximum over the tiles is the whole's."""
    low, high, full = tile._ranges()
    return np.empty((0, tile.shape[0])), np.array([-low, high, ~full])


def scan(
    ramp: Ramp, share: float, tile: ViewDesign, y: Array, costs: Array, w: Array
) -> tuple[Any, ...]:
    """`share` is the most rows of the bend to return, for each row of the tile."""
    margins, *totals, bend, bend_costs = tile.scan(w, y, costs, ramp, 1 + int(share * len(y)))
    return margins(), *totals, bend.array(), bend_costs


def longest(tile: ViewDesign) -> float:
    return tile.longest()


def gram(tile: ViewDesign) -> Array:
    return tile.gram()


def moments(tile: ViewDesign, weights: Array) -> Array:
    out = np.zeros((tile.shape[1] + 1,) * 2)
    tile.add_moments(weights, out)
    return out
