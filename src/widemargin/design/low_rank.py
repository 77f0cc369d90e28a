"""A matrix less a product of low rank, which is never formed: a sparse matrix stays sparse."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..machine.arrays import Array, read_only
from .base import Design
from .derived.blocks import COPY_LIMIT
from .host.dense import DenseDesign
from .host.sparse import SparseDesign
from .rows import ALL_ROWS, UNCHANGED, DenseRows

BLOCK_ENTRIES = 2**20  # that are formed at a time for a pass


class LessLowRank(Design):
    """X - Z B. The first column of Z is all ones, so that B's first row can take any centre."""

    def __init__(self, X: Design, Z: Array, B: Array) -> None:
        self.X = X
        self.Z = Z
        self.B = B
        self.shape = X.shape
        self.copy_limit = min(X.copy_limit, COPY_LIMIT)

    def _view(self, X: Design, Z: Array, B: Array) -> "LessLowRank":
        view = LessLowRank(X, Z, B)
        view.n_eliminated = self.n_eliminated
        return view

    def rows(self, index: Array) -> "LessLowRank":
        return self._view(self.X.rows(index), self.Z[index], self.B)

    def transformed(self, offsets: Array | float, factors: Array | float) -> "LessLowRank":
        B = self.B.copy()
        B[0] += offsets
        return self._view(self.X.scaled(factors), self.Z, B * factors)

    def columns(self, index: Array) -> Design:
        return LessLowRank(self.X.columns(index), self.Z, self.B[:, index]).at_hand()

    def gathered(self, extra: Array | None = None) -> Design:
        values = self.array()
        return DenseDesign(values if extra is None else np.vstack([values, extra]))

    def panel(self, first: int, last: int) -> Array:
        return self.X.panel(first, last) - self.Z @ self.B[:, first:last]

    def block(self, start: int, stop: int) -> DenseRows:
        values = self.rows(np.arange(start, stop)).array()
        return DenseRows(read_only(values), ALL_ROWS, UNCHANGED, UNCHANGED)

    def _rows_per_block(self) -> int:
        return max(1, BLOCK_ENTRIES // self.shape[1])

    def dot(self, W: Array) -> Array:
        return self.X.dot(W) - W @ self.B.T @ self.Z.T

    def tdot(self, B: Array) -> Array:
        return self.X.tdot(B) - B @ self.Z @ self.B

    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        """From X's own where that is far quicker. Panels keep the digits that this one cancels."""
        if self.X.is_dense:
            return super().gram()
        Z, B = self.Z, self.B
        half_correction = Z @ (self.X.dot(B) - B @ B.T @ Z.T / 2)
        return self.X.gram() - half_correction - half_correction.T


class ScipyLessLowRank(LessLowRank):
    """The same of a CSR array. What a prediction asks of it runs no compiled kernel."""

    def __init__(self, matrix: Any, Z: Array, B: Array) -> None:
        self.matrix = matrix
        self.Z = Z
        self.B = B
        self.shape = matrix.shape
        self.copy_limit = COPY_LIMIT

    @cached_property
    def X(self) -> Design:  # type: ignore[override]
        return SparseDesign.from_scipy(self.matrix)

    def rows(self, index: Array) -> "ScipyLessLowRank":
        return ScipyLessLowRank(self.matrix[index], self.Z[index], self.B)

    def columns(self, index: Array) -> Design:
        return ScipyLessLowRank(self.matrix[:, index], self.Z, self.B[:, index])

    def array(self) -> Array:
        return self.matrix.toarray() - self.Z @ self.B

    def dot(self, W: Array) -> Array:
        return (self.matrix @ W.T).T - W @ self.B.T @ self.Z.T
