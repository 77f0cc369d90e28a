"""A NumPy array of any real type and memory order.

It overrides the derived products where BLAS, or a loop that knows the rows are dense, is quicker.
Without the overrides a wide fit takes 1.4 to 2.3 times as long, and a tall one 1.1 times.
"""

import math
import mmap
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...machine import blas
from ...machine.arrays import Array, aligned, read_only
from ...machine.shared_passes import is_in_step
from ...machine.threads import WORTH_A_THREAD, available, blas_threads, checkpoint, shares, spread
from ..base import Design
from ..derived.blocks import COPY_LIMIT
from ..derived.products import MOMENTS_PANEL_ROWS, WORTH_A_MATRIX
from ..rows import ALL_ROWS, DenseRows
from . import few_rows, panels, tiled

# An array that compiled code cannot read in place
CONVERTED_WHOLE = 2**21  # entries up to which it is converted once, and not on every pass
CONVERTED_BLOCK = 2**18  # entries that are otherwise converted at a time
LEAST_BLOCK_ROWS = 8  # so that a column-major array is read in whole cache lines

# Sharing work out. It is counted in entries read, as `WORTH_A_THREAD` is.
MULTIPLICATIONS_PER_READ = 24  # a matrix product makes so many, in the time that one read takes
COMBINATIONS_PER_READ = 4  # the same for `panels.combine`
SEVERAL_DOT_COST = 2  # of `dot` with several vectors, in passes
SEVERAL_TDOT_COST = 3  # the same for `tdot`
DOT_SHARES = 4  # for each thread, so that one that starts late delays the others little
GRAM_SHARES = 3  # the same
COLUMNS_PER_ROW = 8  # for each thread, from which a Gram matrix each is small beside X

# `tdot` skips the rows whose factors are zero, if that beats BLAS's reading them all
WORTH_COUNTING_ZEROS = 50_000  # entries of X
ZEROS_STRIDE = 7  # they are counted in a sample. A prime is unlikely to match a pattern of rows
COUNTED_WHOLE = 1000  # factors up to which that is quicker than taking the sample
SKIP_BELOW = 0.5  # nonzero factors for each row, with one vector
SKIP_BELOW_SEVERAL = 2  # the same with several
# With one vector, on short rows that stream from memory, it beats BLAS even if none is zero.
BEYOND_CACHE = 2**22  # entries of X
SHORT_ROW = 1024

COLUMNS_PER_USED = 40  # from which `sparse_dot` copies the used ones, in place of reading all

# Where `few_rows` beats BLAS
FEW_VECTORS = 16  # in `dot`; and the same for `panels.combine` in `tdot`
FEW_ROWS = 320  # in `gram`
FEW_ROWS_IN_PLACE = 128  # up to here it does not pay to copy the columns into a panel first

# Panels
BLAS_PANEL_COLUMNS = 512
FEW_ROWS_PANEL_COLUMNS = 1024
FEW_ROWS_PANEL_ENTRIES = 100_000  # which stay in the second cache
COLUMNS_PER_CACHE_LINE = 16  # of float32. A width is a multiple, so that each row is aligned


def _is_readable(X: Array) -> bool:
    """Whether compiled code can read X where it lies."""
    return X.flags.c_contiguous and X.flags.aligned and X.dtype in (np.float64, np.float32)


def _is_mapped(X: Any) -> bool:
    """Whether X lies in a file, through however many views."""
    while isinstance(X, np.ndarray | memoryview):
        X = X.base if isinstance(X, np.ndarray) else X.obj
    return isinstance(X, mmap.mmap)


def _converted(X: Array) -> Array:
    """X in a form that compiled code can read."""
    if X.flags.c_contiguous and not X.flags.aligned:  # as off a network; bytes copy far quicker
        X = X.view(np.uint8).copy().view(X.dtype)
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    return read_only(np.require(X, dtype, ["C_CONTIGUOUS", "ALIGNED"]))


def _few_rows_product(A: Array, B: Array) -> Array:
    """A B'."""
    out = np.zeros((len(A), len(B)))
    few_rows.add_product(read_only(np.ascontiguousarray(A)), B, 0, B.shape[1], False, out)
    return out


def _nonzeros(B: Array) -> int:
    """About how many there are."""
    if B.size <= COUNTED_WHOLE:
        return int(np.count_nonzero(B))
    return ZEROS_STRIDE * int(np.count_nonzero(B[..., ::ZEROS_STRIDE] != 0))


def _panel_width(columns: int, widest: int) -> int:
    """The width at which so many columns make the fewest panels, all about alike."""
    panel_count = math.ceil(columns / widest)
    cache_lines = math.ceil(columns / (panel_count * COLUMNS_PER_CACHE_LINE))
    return cache_lines * COLUMNS_PER_CACHE_LINE


class DenseDesign(Design):
    """Row-major floats are read in place; anything else is converted a block at a time."""

    def __init__(self, X: Array) -> None:
        self.X = read_only(X)
        self.shape = X.shape
        self.in_place = _is_readable(X)
        self.given_type = X.dtype
        if X.size > COPY_LIMIT and _is_mapped(X):
            self.copy_limit = COPY_LIMIT
            self.has_costly_passes = True

    @classmethod
    def from_numpy(cls, X: Array) -> "DenseDesign":
        is_converted = X.size <= CONVERTED_WHOLE and not _is_readable(X)
        design = cls(_converted(X) if is_converted else X)
        design.given_type = X.dtype
        return design

    # The core

    def block(self, start: int, stop: int) -> DenseRows:
        if not self.in_place:
            return self._converted_part(start, stop, slice(None))
        X = self.X if len(self.chosen) else self.X[start:stop]
        return DenseRows(X, self.chosen[start:stop], self.centre, self.scale)

    def columns(self, index: Array) -> "DenseDesign":
        X = self.X[np.ix_(self.chosen, index)] if len(self.chosen) else self.X.take(index, axis=1)
        if self.is_transformed:
            return DenseDesign(_converted((X - self.centre[index]) * self.scale[index]))
        copy = DenseDesign(_converted(X))
        copy.given_type = self.given_type
        return copy

    def gathered(self, extra: Array | None = None) -> "DenseDesign":
        n, d = self.shape
        extra_rows = 0 if extra is None else len(extra)
        X = np.empty((n + extra_rows, d))
        self._fill(0, d, X)
        if extra is not None:
            X[n:] = extra
        return DenseDesign(X)

    def converted(self) -> Design:
        if self.in_place or self.stored > self.copy_limit:
            return self
        values = self.block(0, self.shape[0]).values
        copy = DenseDesign(values)
        copy.given_type, copy.centre, copy.scale = self.given_type, self.centre, self.scale
        return copy

    # Reading

    @property
    def sweepable(self) -> bool:
        return self.in_place or super().sweepable

    @property
    def _suits_blas(self) -> bool:
        """Whether the view is the array as it stands, in row-major float64, and is read at once."""
        if self.has_costly_passes and is_in_step():
            return False
        has_all_rows = len(self.chosen) == 0 and self.shape[0] > 0
        is_unchanged = has_all_rows and not self.is_transformed
        return is_unchanged and self.in_place and self.X.dtype == np.float64

    def _rows_per_block(self) -> int:
        if self.in_place:
            return super()._rows_per_block()
        return max(LEAST_BLOCK_ROWS, CONVERTED_BLOCK // self.shape[1])

    def _converted_part(self, start: int, stop: int, columns: slice) -> DenseRows:
        values = _converted(self.X[self.stored_rows(start, stop), columns])
        return DenseRows(values, ALL_ROWS, self.centre[columns], self.scale[columns])

    def _fill(self, first: int, last: int, out: Array) -> None:
        """Copy columns first to last into out, and clear any columns that are left over."""
        n = self.shape[0]
        if self.in_place:
            panels.fill(self.block(0, n), n, first, last, out)
        else:
            panels.fill(self._converted_part(0, n, slice(first, last)), n, 0, last - first, out)

    def panel(self, first: int, last: int) -> Array:
        out = np.empty((self.shape[0], last - first))
        self._fill(first, last, out)
        return out

    def _fill_tile(self, rows: slice, columns: slice, out: Array) -> None:
        self.rows(np.arange(rows.start, rows.stop))._fill(columns.start, columns.stop, out)

    # Products with vectors

    def _shares_for(self, vectors: Array, least_cost: float) -> list[tuple[int, int]]:
        """Of the rows, for a matrix product that costs at least so many passes."""
        passes = max(least_cost, len(vectors) / MULTIPLICATIONS_PER_READ)
        return shares(self.shape[0], passes * self.stored)

    def sparse_dot(self, W: Array) -> Array:
        used = np.flatnonzero(np.atleast_2d(W).any(axis=0))
        are_few = 0 < len(used) * COLUMNS_PER_USED <= self.shape[1]
        if not (are_few and self.shape[0] * len(used) <= self.copy_limit):
            return self.dot(W)
        return self.columns(used).dot(W.take(used, axis=-1))

    def dot(self, W: Array) -> Array:
        if not self._suits_blas:
            if W.ndim == 1 or len(W) < tiled.WORTH_TILES:
                return super().dot(W)
            return tiled.dot(self._fill_tile, self.shape, self._shares_for(W, SEVERAL_DOT_COST), W)
        X = self.X
        several = W.ndim == 2 and len(W) > 1
        if several:
            pieces = self._shares_for(W, SEVERAL_DOT_COST)
        else:
            pieces = shares(len(X), X.size, per_thread=DOT_SHARES)
            if len(pieces) == 1:
                return W @ X.T
        out = np.zeros((*W.shape[:-1], len(X)))

        def multiply(share: tuple[int, int]) -> None:
            rows = slice(*share)
            if several and len(W) <= FEW_VECTORS:
                out[:, rows] = _few_rows_product(W, X[rows])
            else:
                np.matmul(W, X[rows].T, out=out[..., rows])

        spread(multiply, pieces)
        return out

    def tdot(self, B: Array) -> Array:
        n, d = self.shape
        several = B.ndim == 2 and len(B) > 1
        if several and self.in_place and d >= n and len(B) <= FEW_VECTORS:
            return self._tdot_by_columns(B)
        if not self._suits_blas:
            if not several or _nonzeros(B) <= tiled.WORTH_TILES * n:
                return super().tdot(B)
            pieces = self._shares_for(B, SEVERAL_TDOT_COST)
            return tiled.tdot(self._fill_tile, self.shape, pieces, B)
        if self._skipping_zeros_pays(B, several):
            return super().tdot(B)
        X = self.X
        pieces = self._shares_for(B, SEVERAL_TDOT_COST) if several else shares(n, X.size)
        if len(pieces) == 1:
            return B @ X

        def multiply(share: tuple[int, int]) -> Array:
            rows = slice(*share)
            return B[..., rows] @ X[rows]

        return np.sum(spread(multiply, pieces), axis=0)

    def _tdot_by_columns(self, B: Array) -> Array:
        """For wide data, where the threads' long results would be costly to add up."""
        n, d = self.shape
        rows = self.block(0, n)
        out = np.zeros((len(B), d))
        pieces = shares(d, B.size * d / COMBINATIONS_PER_READ)
        spread(lambda share: panels.combine(rows, *share, B, out), pieces)
        return out

    def _skipping_zeros_pays(self, B: Array, several: bool) -> bool:
        if self.X.size <= WORTH_COUNTING_ZEROS:
            return False
        if not several and self.X.size >= BEYOND_CACHE and self.shape[1] <= SHORT_ROW:
            return True
        most_per_row = SKIP_BELOW_SEVERAL if several else SKIP_BELOW
        return _nonzeros(B) < most_per_row * self.shape[0]

    # Products with itself

    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        n, d = self.shape
        work = n * n * d / MULTIPLICATIONS_PER_READ
        if n <= FEW_ROWS and dtype == np.float64:
            pieces = shares(d, work, per_thread=GRAM_SHARES)
            parts = spread(lambda share: self._gram_of_few_rows(*share), pieces)
        elif d >= COLUMNS_PER_ROW * available() * n:
            parts = spread(lambda share: self._gram_by_blas(*share, dtype), shares(d, work))
        else:
            with blas_threads(n * n * d):
                parts = [self._gram_by_blas(0, d, dtype)]
        K, *others = parts
        for other in others:
            K += other
        blas.mirror(K)
        return K

    def _gram_of_few_rows(self, start: int, stop: int) -> Array:
        """The upper triangle of the Gram matrix of columns start to stop."""
        n = self.shape[0]
        widest = min(FEW_ROWS_PANEL_COLUMNS, FEW_ROWS_PANEL_ENTRIES // n)
        width = _panel_width(stop - start, widest)
        reads_in_place = self._suits_blas and n <= FEW_ROWS_IN_PLACE
        panel = None if reads_in_place else aligned((n, width))
        K = np.zeros((n, n))
        for first in range(start, stop, width):
            checkpoint()
            last = min(first + width, stop)
            if panel is None:
                few_rows.add_product(self.X, self.X, first, last, True, K)
            else:
                self._fill(first, last, panel)
                filled = read_only(panel)
                few_rows.add_product(filled, filled, 0, width, True, K)
        return K

    def _gram_by_blas(self, start: int, stop: int, dtype: DTypeLike) -> Array:
        """The same, in either precision."""
        n = self.shape[0]
        width = _panel_width(stop - start, BLAS_PANEL_COLUMNS)
        panel = aligned((n, width), dtype)
        K = np.zeros((n, n), dtype)
        for first in range(start, stop, width):
            checkpoint()
            self._fill(first, min(first + width, stop), panel)
            blas.add_row_products(panel, K)
        return K

    def add_moments(self, weights: Array, out: Array) -> None:
        if self._needs_panels(out):
            super().add_moments(weights, out)
            return
        n, d = self.shape
        weighted_rows = int(np.count_nonzero(weights != 0))
        panel_shape = max(1, min(weighted_rows, MOMENTS_PANEL_ROWS)), d + 1
        work = weighted_rows * d * (1 + d / MULTIPLICATIONS_PER_READ)
        is_worth_threads = work >= max(2 * WORTH_A_THREAD, WORTH_A_MATRIX * out.size)
        if self.in_place and not is_worth_threads:
            panels.moments(self.block(0, n), 0, n, weights, np.empty(panel_shape), out)
            return

        def arguments() -> tuple[Array, Array, Array]:
            return weights, np.empty(panel_shape), np.zeros(out.shape)

        for part in self._pass_by_thread(panels.moments, arguments, cost=work / (n * d)):
            out += part
