"""What runs on a worker: a chunk becomes an ordinary design, a tile, and does its share of a pass.

An operation takes the tile, its parts of the vectors with an entry per row, and then its parts of
those with an entry per column.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ...machine.arrays import Array
from ..base import Design
from ..foreign_arrays import is_device_array
from ..passes import Ramp
from ..unchunked import unchunked_design
from . import packing
from .row_order import OrderCheck

BITS_PER_INDEX = 64


class Results(NamedTuple):
    """What a pass finds. Each array may hold any number of vectors, as its rows."""

    per_row: Array
    per_column: Array


class Measurements(NamedTuple):
    """Of one chunk."""

    height: int
    width: int
    stored: int
    order: OrderCheck


class ScanTotals(NamedTuple):
    """A tile's `Scan` without its margins, and with the rows on the bend as an array."""

    loss: float
    on_bend: int
    sums: Array
    bend: Any
    bend_costs: Array


class Message:
    """What the chunks along one band or strip are told: which rows or columns, and the vectors."""

    def __init__(self, length: int, index: Array | None, vectors: Sequence[Array]) -> None:
        self.length = length
        self._vectors = [packing.pack(vector) for vector in vectors]
        self._index = index
        self._index_as_mask = None
        if index is not None:
            mask_is_shorter = length < BITS_PER_INDEX * len(index)
            if mask_is_shorter and (np.diff(index) > 0).all():
                self._index = None
                self._index_as_mask = np.packbits(np.bincount(index) > 0)

    def index(self) -> Array | None:
        if self._index_as_mask is None:
            return self._index
        return np.flatnonzero(np.unpackbits(self._index_as_mask))

    def vectors(self) -> list[Array]:
        return [packing.unpack(vector) for vector in self._vectors]


# From chunks to tiles


def readable(chunk: Any) -> Any:
    """A chunk as one of the arrays that `unchunked_design` takes."""
    if np.ma.is_masked(chunk):
        raise ValueError("X has masked entries. Fill them in, or drop their rows or columns.")
    if hasattr(chunk, "to_scipy_sparse"):  # of the package `sparse`
        chunk = chunk.to_scipy_sparse()
    if sp.issparse(chunk):
        return chunk.tocsr()
    return chunk if is_device_array(chunk) else np.asarray(chunk)


def is_sparse(chunk: Any) -> bool:
    return bool(sp.issparse(readable(chunk)))


def measure(chunk: Any) -> Measurements:
    chunk = readable(chunk)
    n, d = chunk.shape
    stored = chunk.nnz if sp.issparse(chunk) else n * d
    order = OrderCheck()
    order.check(chunk)
    return Measurements(n, d, stored, order)


def visit(
    operation: Callable[..., Any],
    sparse: bool,
    chunk: Any,
    order: OrderCheck,
    band: Message,
    strip: Message,
) -> Any:
    """Run the operation on a chunk. The strip's first vectors are the view's centre and scale."""
    chunk = readable(chunk)
    expected_shape = band.length, strip.length
    if tuple(chunk.shape) != expected_shape:  # compiled code trusts the shape
        raise ValueError(
            f"A chunk of X has shape {chunk.shape}, where {expected_shape} was "
            "expected. Correct the array's `chunks`; or if it changes between runs, persist it."
        )
    order.check(chunk)
    if sparse != sp.issparse(chunk):
        chunk = sp.csr_array(chunk) if sparse else chunk.toarray()

    tile = unchunked_design(chunk)
    rows = band.index()
    if rows is not None:
        tile = tile.rows(rows)
    columns = strip.index()
    if columns is not None:
        tile = tile.columns(columns)
    centre, scale, *column_vectors = strip.vectors()
    if len(scale):
        tile = tile.transformed(centre, scale)

    with np.errstate(all="ignore"):  # overflow shows in the certificate, which names its cause
        return operation(tile, *band.vectors(), *column_vectors)


def joined(pieces: list[list[Any]], row_places: Array | None) -> Any:
    """One array from a grid of them, with its rows moved to their places."""
    sparse = sp.issparse(pieces[0][0])
    X = sp.csr_array(sp.bmat(pieces, format="csr")) if sparse else np.block(pieces)
    return X if row_places is None else X[np.argsort(row_places)]


def visit_joined(
    operation: Callable[..., Any], pieces: list[list[Any]], row_places: Array | None, *vectors: Any
) -> Any:
    """Run the operation on one tile that is made of several chunks' pieces."""
    with np.errstate(all="ignore"):
        tile = unchunked_design(joined(pieces, row_places))
        writable_vectors = [np.array(vector) for vector in vectors]
        return operation(tile, *writable_vectors)


# Operations whose `Results` are merged along the bands and the strips


def _nothing(length: int) -> Array:
    return np.empty((0, length))


def products(tile: Design, B: Array, W: Array) -> Results:
    n, d = tile.shape
    scores = tile.dot(W) if len(W) else _nothing(n)
    combinations = tile.tdot(B) if len(B) else _nothing(d)
    return Results(scores, combinations)


def precise_products(tile: Design, beta: Array, w: Array) -> Results:
    return Results(*tile.precise_products(w, beta))


def squared_norms(tile: Design) -> Results:
    return Results(tile.squared_norms()[None], _nothing(tile.shape[1]))


def column_sums(tile: Design, weights: Array, about: Array) -> Results:
    return Results(_nothing(tile.shape[0]), np.array(tile.column_sums(weights, about)))


def ranges(tile: Design) -> Results:
    """In a form whose maximum over the tiles is the whole's."""
    low, high, full = tile.ranges()
    return Results(_nothing(tile.shape[0]), np.array([-low, high, ~full]))


# Other operations


def array(tile: Design) -> Any:
    return tile.array()


def scan(
    ramp: Ramp, share: float, tile: Design, y: Array, costs: Array, w: Array
) -> tuple[Array, ScanTotals]:
    """The margins, and the rest. At most `share` of the tile's rows are sampled from the bend."""
    found = tile.scan(w, y, costs, ramp, most=1 + int(share * len(y)))
    totals = ScanTotals(found.loss, found.on_bend, found.sums, found.bend.array(), found.bend_costs)
    return found.margins(), totals


def gram(tile: Design) -> Array:
    return tile.gram()


def moments(tile: Design, weights: Array) -> Array:
    size = tile.shape[1] + 1
    out = np.zeros((size, size))
    tile.add_moments(weights, out)
    return out
