"""A NumPy array of any real type and memory order."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..machine import blas
from ..machine.arrays import Array, aligned, read_only
from ..machine.threads import WORTH_A_THREAD, available, blas_threads, checkpoint, shares, spread
from . import panels
from .base import COPY_LIMIT
from .host import HostDesign
from .rows import DenseRows, Rows
from .views import ALL_ROWS

SMALL = 2**21  # entries: an array this small is converted once, not on every pass
BLOCK = 2**18  # entries converted at a time otherwise
PANEL = 512  # the most columns in a panel of the Gram matrix
FEW_VECTORS = 16
FEW_ROWS = 320  # up to here `add_tiles` beats BLAS


def _readable(X: Array) -> bool:
    """Whether the kernels can read X where it lies."""
    return X.flags.c_contiguous and X.flags.aligned and X.dtype in (np.float64, np.float32)


def _mapped(X: Any) -> bool:
    """Whether X lies in a file, through however many views."""
    while isinstance(X, np.ndarray | memoryview):
        X = X.base if isinstance(X, np.ndarray) else X.obj
    return isinstance(X, mmap.mmap)


def _converted(X: Array) -> Array:
    if X.flags.c_contiguous and not X.flags.aligned:  # as off a network; bytes copy far quicker
        X = X.view(np.uint8).copy().view(X.dtype)
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    return read_only(np.require(X, dtype, ["C", "A"]))


def _tiled(A: Array, B: Array) -> Array:
    out = np.zeros((len(A), len(B)))
    panels.add_tiles(read_only(np.ascontiguousarray(A)), B, 0, B.shape[1], False, out)
    return out


class DenseDesign(HostDesign):
    """Row-major floats are read in place; anything else is converted a block at a time."""

    def __init__(self, X: Array) -> None:
        self.X, self.shape, self.in_place = read_only(X), X.shape, _readable(X)
        self.single = X.dtype == np.float32
        if X.size > COPY_LIMIT and _mapped(X):
            self.copy_limit = COPY_LIMIT

    @classmethod
    def from_numpy(cls, X: Array) -> "DenseDesign":
        return cls(X if _readable(X) or X.size > SMALL else _converted(X))

    @property
    def stored(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def sweepable(self) -> bool:
        return self.in_place or super().sweepable

    def _block_rows(self) -> int:
        return super()._block_rows() if self.in_place else max(8, BLOCK // self.shape[1])

    def _block(self, start: int, stop: int) -> DenseRows:
        if not self.in_place:
            return self._convert(slice(start, stop), slice(None))
        X = self.X if len(self.chosen) else self.X[start:stop]
        return DenseRows(X, self.chosen[start:stop], self.centre, self.scale)

    def _convert(self, rows: slice, columns: slice) -> DenseRows:
        part = self.X[self.chosen[rows] if len(self.chosen) else rows, columns]
        return DenseRows(_converted(part), ALL_ROWS, self.centre[columns], self.scale[columns])

    def _fill(self, first: int, last: int, out: Array) -> None:
        n = self.shape[0]
        if self.in_place:
            panels.fill(self._block(0, n), n, first, last, out)
        else:
            panels.fill(self._convert(slice(n), slice(first, last)), n, 0, last - first, out)

    @property
    def _plain(self) -> bool:
        """Whether BLAS can take the array as it is."""
        unchanged = len(self.chosen) == len(self.scale) == 0 < self.shape[0]
        return unchanged and self.in_place and self.X.itemsize == 8

    def dot(self, W: Array) -> Array:
        if not self._plain:
            return super().dot(W)
        X, several = self.X, W.ndim == 2 and len(W) > 1
        pieces = shares(len(X), X.size * (1 + several), 1 + 3 * (not several))
        if len(pieces) == 1 and not several:
            return W @ X.T
        out = np.zeros((*W.shape[:-1], len(X)))

        def run(share: tuple[int, int]) -> None:
            rows = slice(*share)
            if several and len(W) <= FEW_VECTORS:
                out[:, rows] = _tiled(W, X[rows])
            else:
                np.matmul(W, X[rows].T, out=out[..., rows])

        spread(run, pieces)
        return out

    def tdot(self, B: Array) -> Array:
        (n, d), several = self.shape, B.ndim == 2 and len(B) > 1
        if several and self.in_place and d >= n:
            out, rows = np.zeros((len(B), d)), self._block(0, n)
            spread(lambda share: panels.combine(rows, *share, B, out), shares(d, B.size * d / 4))
            return out
        X = self.X
        if not self._plain or (
            X.size > 50_000 and 14 * np.count_nonzero(B[..., ::7] != 0) < n * (1 + 3 * several)
        ):
            return super().tdot(B)  # which skips the zeros
        pieces = shares(n, X.size * (1 + 2 * several))
        if len(pieces) == 1:
            return B @ X
        return np.sum(spread(lambda rows: B[..., slice(*rows)] @ X[slice(*rows)], pieces), axis=0)

    def panel(self, first: int, last: int) -> Array:
        out = np.empty((self.shape[0], last - first))
        self._fill(first, last, out)
        return out

    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        n, d = self.shape
        tiled = n <= FEW_ROWS and dtype == np.float64

        def run(share: tuple[int, int]) -> Array:
            start, stop = share
            count = -(-(stop - start) // (min(1024, 100_000 // n) if tiled else PANEL))
            width = -(-(stop - start) // (16 * count)) * 16
            K = np.zeros((n, n), dtype)
            panel = self.X if tiled and self._plain and n <= 128 else aligned((n, width), dtype)
            for first in range(start, stop, width):
                checkpoint()
                last = min(first + width, stop)
                if panel is self.X:
                    panels.add_tiles(panel, panel, first, last, True, K)
                    continue
                self._fill(first, last, panel)
                if tiled:
                    panels.add_tiles(read_only(panel), read_only(panel), 0, width, True, K)
                else:
                    blas.add_row_products(panel, K)
            return K

        if tiled or 8 * available() * n <= d:  # there is room for a matrix a thread
            K, *others = spread(run, shares(d, n * n * d / 24, 3 if tiled else 1))
            for other in others:
                K += other
        else:
            with blas_threads(n * n * d):
                K = run((0, d))
        blas.mirror(K)
        return K

    def add_moments(self, weights: Array, out: Array) -> None:
        n, d = self.shape
        count = int(np.count_nonzero(weights != 0))
        shape, work = (max(1, min(count, 256)), d + 1), count * d * (1 + d / 24)
        if self.in_place and work < max(2 * WORTH_A_THREAD, 8 * out.size):
            panels.moments(self._block(0, n), 0, n, weights, np.empty(shape), out)
            return

        def arguments() -> tuple[Array, Array, Array]:
            return weights, np.empty(shape), np.zeros(out.shape)

        for part in self._each(panels.moments, arguments, work / (n * d)):
            out += part

    def columns(self, index: Array) -> "DenseDesign":
        X = self.X[np.ix_(self.chosen, index)] if len(self.chosen) else self.X.take(index, axis=1)
        if len(self.scale):
            X = (X - self.centre[index]) * self.scale[index]
        return DenseDesign(_converted(X))

    def gathered(self, extra: Array | None = None) -> "DenseDesign":
        n, d = self.shape
        X = np.empty((n + (0 if extra is None else len(extra)), d))
        self._fill(0, d, X)
        if extra is not None:
            X[n:] = extra
        return DenseDesign(X)

    def array(self) -> Array:
        return self.panel(0, self.shape[1])

    def local(self) -> Rows:
        return self._block(0, self.shape[0])

    def gram_root(self) -> tuple[Rows, Array, int]:
        return self.local(), np.zeros(self.shape[0]), self.shape[1]
