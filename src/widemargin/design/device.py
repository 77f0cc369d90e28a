"""A PyTorch or CuPy array, worked on where it lies, through the array API."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_torch_array

from ..machine.arrays import Array
from . import precise
from .base import Ramp, Scan
from .dense import DenseDesign
from .kinds import to_host
from .remote import RemoteDesign

BLOCK = {"cpu": 2**19, "other": 2**24}  # entries turned to float64 at a time
LARGE = 1000  # unknowns from which a factorisation is sent to the device


class DeviceDesign(RemoteDesign):
    """All arithmetic is in float64, whatever the array's own type."""

    def __init__(self, X: Any) -> None:
        if is_torch_array(X):
            if "strided" not in str(X.layout):
                raise ValueError(
                    "X is a sparse tensor. Pass a SciPy sparse matrix, or a dense one."
                )
            if X.device.type == "mps":
                raise ValueError("X is on Apple's GPU, which has no float64. Pass X.cpu().")
            X = X.detach()
        elif is_cupy_array(X) and X.device.id:  # CuPy's threads each start on the first GPU
            raise ValueError("A CuPy array must be on GPU 0. Choose it with CUDA_VISIBLE_DEVICES.")
        self.X, self.device, self.shape = X, device(X), (X.shape[0], X.shape[1])
        self.single = X.dtype == self.xp.float32
        if self.xp.isdtype(X.dtype, "complex floating"):
            raise ValueError("Complex data not supported. Pass the real and imaginary parts.")

    @property
    def xp(self) -> Any:
        return array_namespace(self.X)

    @property
    def stored(self) -> int:
        return self.shape[0] * self.shape[1]

    def _sent(self, values: Array) -> Any:
        return self.xp.asarray(np.require(values, None, ["C", "W"]), device=self.device)

    def _zeros(self, *shape: int) -> Any:
        return self.xp.zeros(shape, dtype=self.xp.float64, device=self.device)

    def _blocks(self, axis: int = 0, least: int = 1) -> Iterator[tuple[slice, Any]]:
        """Blocks of whole rows, or with axis 1 of whole columns. They must not be written to."""
        xp, size = self.xp, BLOCK["cpu" if str(self.device) == "cpu" else "other"]
        step, length = max(least, size // max(1, self.shape[1 - axis])), self.shape[axis]
        chosen, centre, scale = map(self._sent, (self.chosen, self.centre, self.scale))
        for first in range(0, length, step):
            part = slice(first, min(first + step, length))
            rows, columns = (slice(self.shape[0]), part) if axis else (part, slice(None))
            X = self.X[:, columns]
            X = xp.take(X, chosen[rows], axis=0) if len(self.chosen) else X[rows, :]
            X = xp.astype(X, xp.float64, copy=False)
            yield part, (X - centre[columns]) * scale[columns] if len(self.scale) else X

    def _products(self, W: Array, B: Array) -> tuple[Array, Array]:
        vectors, factors = self._sent(W), self._sent(B)
        scores, pulls = self._zeros(len(W), self.shape[0]), self._zeros(len(B), self.shape[1])
        for rows, X in self._blocks():
            if len(W):
                scores[:, rows] = vectors @ X.T
            if len(B):
                pulls += factors[:, rows] @ X
        return to_host(scores), to_host(pulls)

    def scan(self, w: Array, y: Array, costs: Array, ramp: Ramp, most: int) -> Scan:
        xp, (n, d), (b, low, high) = self.xp, self.shape, map(float, ramp)
        line, signs, prices = map(self._sent, (w, y, costs))
        margins, sums = self._zeros(n), self._zeros(2, d + 1)
        for rows, X in self._blocks():
            own = signs[rows] * (X @ line + b)
            half = prices[rows] / 2 * xp.clip((high - own) / (high - low), 0.0, 1.0)
            weights = half * xp.stack([1 - signs[rows], 1 + signs[rows]])
            margins[rows] = own
            sums += xp.concat([weights @ X, xp.sum(weights, axis=1, keepdims=True)], axis=1)
        return self._with_bend(to_host(margins), to_host(sums), costs, ramp, most)

    def gram(self, dtype: Any = np.float64) -> Array:
        K = self._zeros(self.shape[0], self.shape[0])
        for _, X in self._blocks(axis=1, least=512):
            K += X @ X.T
        return to_host((K + K.T) / 2).copy()

    def add_moments(self, weights: Array, out: Array) -> None:
        (live,), xp = weights.nonzero(), self.xp
        factors, total = self._sent(weights[live]), self._zeros(*out.shape)
        for rows, X in self.rows(live)._blocks(least=512):
            bordered = xp.concat([X, xp.ones_like(X[:, :1])], axis=1)
            total += (bordered.T * factors[rows]) @ bordered
        out += np.triu(to_host(total))

    def squared_norms(self) -> Array:
        out = self._zeros(self.shape[0])
        for rows, X in self._blocks():
            out[rows] = self.xp.sum(X * X, axis=1)
        return to_host(out)

    def _squares(self, weights: Array, about: Array) -> Array:
        (live,), out = weights.nonzero(), self._zeros(2, self.shape[1])
        factors, origin = self._sent(weights[live]), self._sent(about)
        for rows, X in self.rows(live)._blocks():
            apart = X - origin
            out += self.xp.stack([factors[rows] @ apart, factors[rows] @ (apart * apart)])
        return np.vstack([np.full(self.shape[1], weights.sum()), to_host(out)])

    def _ranges(self) -> tuple[Array, Array, Array]:
        xp, ends = self.xp, self._zeros(2, self.shape[1]) - np.inf
        for _, X in self._blocks():
            ends = xp.maximum(ends, xp.stack([-xp.min(X, axis=0), xp.max(X, axis=0)]))
        below, above = to_host(ends)
        return -below, above, np.ones(self.shape[1], bool)

    def _precise(self, w: Array, beta: Array) -> tuple[Array, Array]:
        """On the host, since the array API has no fused multiply-add."""
        scores, pull = np.empty((2, self.shape[0])), np.zeros((2, self.shape[1]))
        for rows, X in self._blocks():
            scores[:, rows], part = DenseDesign.from_numpy(to_host(X))._precise(w, beta[rows])
            pull = precise.added(pull, part)
        return scores, pull

    def columns(self, index: Array) -> Self:
        view = self._narrowed(index)
        view.X = self.xp.take(self.X, self._sent(np.asarray(index, np.int64)), axis=1)
        return view

    def array(self) -> Array:
        out = np.empty(self.shape)
        for rows, X in self._blocks():
            out[rows] = to_host(X)
        return out

    def factorise(self, R: Array, size: int) -> bool:
        if size < LARGE:
            return super().factorise(R, size)
        xp = self.xp
        try:
            upper = xp.triu(self._sent(R[:size, :size]))
            factor = to_host(xp.linalg.cholesky(upper + xp.triu(upper, k=1).T).T)
        except (RuntimeError, MemoryError, np.linalg.LinAlgError):  # no room, or not definite
            return super().factorise(R, size)
        R[:size, :size] = factor
        return bool((factor.diagonal() > 0).all())  # CuPy does not raise

    def factorise_sum(self, A: Array, scale: float, size: int, diagonal: Array, R: Array) -> None:
        if size >= LARGE:
            R[:size, :size] = scale * A[:size, :size]
            R[range(size), range(size)] = np.maximum(R.diagonal()[:size], 0) + diagonal[:size]
        if size < LARGE or not self.factorise(R, size):
            super().factorise_sum(A, scale, size, diagonal, R)
