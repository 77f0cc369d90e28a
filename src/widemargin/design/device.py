"""A PyTorch or CuPy array, worked on where it lies, through the array API.

Only `precise_products` is left to the host, since the array API has no fused multiply-add.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_torch_array
from numpy.typing import DTypeLike

from ..machine.arrays import EPSILON, Array
from .base import Scan
from .derived.statistics import ColumnSums, Ranges
from .foreign_arrays import to_host
from .passes import Ramp
from .remote import RemoteDesign

# Entries that are turned to float64 at a time: few for a processor's cache, many to fill a GPU.
CPU_BLOCK = 2**19
GPU_BLOCK = 2**24
PRODUCT_DEPTH = 512  # the least inner size of a matrix product, to pay for adding up its result
LARGE_SYSTEM = 1000  # unknowns from which a factorisation is sent to the device

DeviceArray = Any


def _checked(X: DeviceArray) -> DeviceArray:
    """X without any record of gradients, if it is an array that can be worked on."""
    if is_torch_array(X):
        if "strided" not in str(X.layout):
            raise ValueError("X is a sparse tensor. Pass a SciPy sparse matrix, or a dense one.")
        if X.device.type == "mps":
            raise ValueError("X is on Apple's GPU, which has no float64. Pass X.cpu().")
        X = X.detach()
    elif is_cupy_array(X) and X.device.id != 0:  # CuPy's threads each start on the first GPU
        raise ValueError("A CuPy array must be on GPU 0. Choose it with CUDA_VISIBLE_DEVICES.")
    if array_namespace(X).isdtype(X.dtype, "complex floating"):
        raise ValueError("Complex data not supported. Pass the real and imaginary parts.")
    return X


class DeviceDesign(RemoteDesign):
    """All arithmetic is in float64, whatever the array's own type."""

    def __init__(self, X: DeviceArray) -> None:
        self.X = _checked(X)
        self.device = device(self.X)
        self.shape = X.shape[0], X.shape[1]
        self.given_type = np.dtype(np.float32 if X.dtype == self.xp.float32 else np.float64)

    @property
    def xp(self) -> Any:
        """The array API's functions for X's library."""
        return array_namespace(self.X)

    def _to_device(self, values: Array) -> DeviceArray:
        # PyTorch refuses negative strides, and warns of an array that cannot be written to.
        accepted = np.require(values, requirements=["C_CONTIGUOUS", "WRITEABLE"])
        return self.xp.asarray(accepted, device=self.device)

    def _zeros(self, *shape: int) -> DeviceArray:
        return self.xp.zeros(shape, dtype=self.xp.float64, device=self.device)

    def _slices(self, count: int, entries_each: int, least: int) -> Iterator[slice]:
        """Cut `count` rows or columns into blocks, of at least `least`."""
        entries = CPU_BLOCK if str(self.device) == "cpu" else GPU_BLOCK
        step = max(least, entries // max(1, entries_each))
        for first in range(0, count, step):
            yield slice(first, min(first + step, count))

    def _parts(self, places: list[tuple[slice, slice]]) -> Iterator[DeviceArray]:
        """The view's values at each (rows, columns), in float64. They must not be written to."""
        xp = self.xp
        chosen = self._to_device(self.chosen)
        centre = self._to_device(self.centre)
        scale = self._to_device(self.scale)
        for rows, columns in places:
            part = self.X[:, columns]
            part = xp.take(part, chosen[rows], axis=0) if len(self.chosen) else part[rows, :]
            part = xp.astype(part, xp.float64, copy=False)
            if self.is_transformed:
                part = (part - centre[columns]) * scale[columns]
            yield part

    def row_blocks(self, least: int = 1) -> Iterator[tuple[slice, DeviceArray]]:
        """Blocks of whole rows on the device, each after its place in the view."""
        n, d = self.shape
        slices = list(self._slices(n, d, least))
        blocks = self._parts([(rows, slice(None)) for rows in slices])
        return zip(slices, blocks, strict=True)

    def columns(self, index: Array) -> Self:
        view = self._view_for_columns(index)
        view.X = self.xp.take(self.X, self._to_device(np.asarray(index, np.int64)), axis=1)
        return view

    def array(self) -> Array:
        out = np.empty(self.shape)
        for rows, X in self.row_blocks():
            out[rows] = to_host(X)
        return out

    def _products(self, W: Array, B: Array) -> tuple[Array, Array]:
        n, d = self.shape
        device_W = self._to_device(W)
        device_B = self._to_device(B)
        scores = self._zeros(len(W), n)
        combinations = self._zeros(len(B), d)
        for rows, X in self.row_blocks():
            if len(W):
                scores[:, rows] = device_W @ X.T
            if len(B):
                combinations += device_B[:, rows] @ X
        return to_host(scores), to_host(combinations)

    def scan(self, w: Array, y: Array, costs: Array, ramp: Ramp, most: int) -> Scan:
        xp = self.xp
        n, d = self.shape
        b, low, high = map(float, ramp)
        device_w = self._to_device(w)
        device_y = self._to_device(y)
        device_costs = self._to_device(costs)
        margins = self._zeros(n)
        sums = self._zeros(2, d + 1)
        for rows, X in self.row_blocks():
            signs = device_y[rows]
            block_margins = signs * (X @ device_w + b)
            margins[rows] = block_margins
            heights = xp.clip((high - block_margins) / (high - low), 0.0, 1.0)
            in_class = xp.stack([1 - signs, 1 + signs]) / 2  # 1 or 0, the negative class first
            weights = device_costs[rows] * heights * in_class
            sums += xp.concat([weights @ X, xp.sum(weights, axis=1, keepdims=True)], axis=1)
        return self._finished_scan(to_host(margins), to_host(sums), costs, ramp, most)

    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        n, d = self.shape
        K = self._zeros(n, n)
        panels = [(slice(n), columns) for columns in self._slices(d, n, PRODUCT_DEPTH)]
        for X in self._parts(panels):
            K += X @ X.T
        symmetric = (K + K.T) / 2
        return to_host(symmetric).copy()  # which is row-major, whatever the device chose

    def add_moments(self, weights: Array, out: Array) -> None:
        xp = self.xp
        weighted_rows = np.flatnonzero(weights)
        device_weights = self._to_device(weights[weighted_rows])
        total = self._zeros(*out.shape)
        for rows, X in self.rows(weighted_rows).row_blocks(least=PRODUCT_DEPTH):
            with_ones = xp.concat([X, xp.ones_like(X[:, :1])], axis=1)
            total += (with_ones.T * device_weights[rows]) @ with_ones
        out += np.triu(to_host(total))

    def squared_norms(self) -> Array:
        out = self._zeros(self.shape[0])
        for rows, X in self.row_blocks():
            out[rows] = self.xp.sum(X * X, axis=1)
        return to_host(out)

    def column_sums(self, weights: Array, about: Array) -> ColumnSums:
        d = self.shape[1]
        weighted_rows = np.flatnonzero(weights)
        device_weights = self._to_device(weights[weighted_rows])
        device_about = self._to_device(about)
        linear = self._zeros(d)
        squares = self._zeros(d)
        for rows, X in self.rows(weighted_rows).row_blocks():
            differences = X - device_about
            linear += device_weights[rows] @ differences
            squares += device_weights[rows] @ (differences * differences)
        return ColumnSums(np.full(d, weights.sum()), to_host(linear), to_host(squares))

    def ranges(self) -> Ranges:
        xp = self.xp
        d = self.shape[1]
        low = self._zeros(d) + np.inf
        high = self._zeros(d) - np.inf
        for _, X in self.row_blocks():
            low = xp.minimum(low, xp.min(X, axis=0))
            high = xp.maximum(high, xp.max(X, axis=0))
        return Ranges(to_host(low), to_host(high), full=np.ones(d, bool))

    def factorise(self, R: Array, size: int) -> bool:
        if size < LARGE_SYSTEM:
            return super().factorise(R, size)
        xp = self.xp
        try:
            upper = xp.triu(self._to_device(R[:size, :size]))
            symmetric = upper + xp.triu(upper, k=1).T
            factor = to_host(xp.linalg.cholesky(symmetric).T)
        except (RuntimeError, MemoryError, np.linalg.LinAlgError):  # out of memory, or indefinite
            return super().factorise(R, size)
        if not self._is_factor(factor, symmetric, R.diagonal()[:size]):
            return super().factorise(R, size)
        R[:size, :size] = factor
        return True

    def _is_factor(self, R: Array, A: DeviceArray, diagonal: Array) -> bool:
        """Whether R'R v = A v, up to rounding, for a random v. The diagonal is A's.

        Where a factorisation fails, CuPy raises nothing and may return any numbers at all.
        """
        size = len(R)
        has_positive_diagonals = (diagonal > 0).all() and (R.diagonal() > 0).all()
        if not has_positive_diagonals:
            return False
        # Entry (i, j) of a true R'R is off by at most about size * EPSILON * scales[i] * scales[j].
        scales = np.sqrt(diagonal)
        direction = np.random.default_rng(0).standard_normal(size)
        v = direction / scales
        errors = np.abs(R.T @ (R @ v) - to_host(A @ self._to_device(v)))
        return bool((errors <= size * EPSILON * np.linalg.norm(direction) * scales).all())

    def factorise_sum(self, A: Array, scale: float, size: int, diagonal: Array, R: Array) -> None:
        if size >= LARGE_SYSTEM:
            corner = R[:size, :size]
            corner[:] = scale * A[:size, :size]
            np.fill_diagonal(corner, np.maximum(corner.diagonal(), 0) + diagonal[:size])
            if self.factorise(R, size):
                return
        super().factorise_sum(A, scale, size, diagonal, R)  # which damps the diagonal if it must
