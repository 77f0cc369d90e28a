"""A matrix less a product of low rank, which is never formed: a sparse matrix stays sparse."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..machine.arrays import Array, read_only
from .base import Design, GramRoot
from .derived.blocks import COPY_LIMIT
from .host.dense import DenseDesign
from .host.sparse import SparseDesign
from .rows import ALL_ROWS, UNCHANGED, DenseRows, SparseRows

BLOCK_ENTRIES = 2**20  # that are formed at a time for a pass
MANY_COLUMNS = 1000  # up to which a fit forms a d x d matrix, for which the rows must be formed too
LEAST_UNEXPLAINED = 1e-4  # of a column's squares, which leaves their difference twelve digits
LEAST_VARIANCE = 1e-280  # below which the squares may have underflowed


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
        half_correction = self.Z @ self._partner().T
        return self.X.gram() - half_correction - half_correction.T

    def _partner(self) -> Array:
        """The H for which the Gram matrix is X X' - Z H' - H Z'."""
        return self.X.dot(self.B).T - self.Z @ (self.B @ self.B.T) / 2


class TextLessLowRank(LessLowRank):
    """The same of a sparse X with many columns, at the cost of X's non-zeros.

    Squares are multiplied out, and so lose the digits that Z B cancels. Ask `keeps_digits`.
    """

    def __init__(self, X: Design, Z: Array, B: Array) -> None:
        super().__init__(X, Z, B)
        n, d = self.shape
        self.copy_limit *= self.stored / (n * d)  # since a copy is dense

    @staticmethod
    def suits(X: Design) -> bool:
        return X.omits_zeros and not X.is_dense and X.shape[1] > MANY_COLUMNS

    @property
    def stored(self) -> int:
        return self.X.stored + self.Z.size

    def _view(self, X: Design, Z: Array, B: Array) -> LessLowRank:
        view = TextLessLowRank(X, Z, B)
        view.n_eliminated = self.n_eliminated
        return view

    def columns(self, index: Array) -> Design:
        X = self.X.columns(index)
        if self.suits(X):
            return TextLessLowRank(X, self.Z, self.B[:, index])
        return LessLowRank(X, self.Z, self.B[:, index]).at_hand()

    def _offsets(self) -> None:
        """Z B has taken off the columns' means."""

    def squared_norms(self) -> Array:
        return np.maximum(self.X.squared_norms() - 2 * np.vecdot(self.Z, self._partner()), 0)

    def _squares_and_terms(self, weights: Array) -> tuple[Array, Array]:
        """`column_squares`, and the size of the terms that they are the difference of."""
        B, weighted = self.B, self.Z.T * weights
        terms = self.X.column_squares(weights) + (B * (weighted @ self.Z @ B)).sum(axis=0)
        return terms - 2 * (B * self.X.tdot(weighted)).sum(axis=0), terms

    def column_squares(self, weights: Array) -> Array:
        return np.maximum(self._squares_and_terms(weights)[0], 0)

    def _variances(self, weights: Array) -> tuple[Array, Array]:
        """Of the columns; and the mask of those that cancellation or float64's range may spoil."""
        shares = weights / weights.sum()
        with np.errstate(all="ignore"):
            squares, terms = self._squares_and_terms(shares)
            variances = squares - self.tdot(shares) ** 2
        is_empty = (terms == 0) & ~self.B.any(axis=0)
        is_sound = variances > np.maximum(LEAST_UNEXPLAINED * terms, LEAST_VARIANCE)
        return variances, ~(is_empty | is_sound)

    def keeps_digits(self, weights: Array) -> bool:
        """Whether no column is nearly all Z B, in the rows that have weight."""
        _, is_doubtful = self._variances(weights)
        return not is_doubtful.any()

    def column_deviations(self, weights: Array) -> Array:
        variances, is_doubtful = self._variances(weights)
        return super().column_deviations(weights) if is_doubtful.any() else np.sqrt(variances)

    has_gram_root = True

    def gram_root(self) -> GramRoot:
        """[X Z H] and [X -H -Z], on X's own root."""
        shared, _, diagonal, width = self.X.gram_root()
        assert isinstance(shared, SparseRows)
        Z, H = self.Z, self._partner()
        left = _with_dense_columns(shared, width, np.hstack([Z, H]))
        right = _with_dense_columns(shared, width, -np.hstack([H, Z]))
        return GramRoot(left, right, diagonal, width + 2 * Z.shape[1])

    def sparse_part(self) -> Any:
        return self.X.sparse_part()


def _with_dense_columns(rows: SparseRows, width: int, extra: Array) -> SparseRows:
    """A copy of packed rows of this width, with these columns after their own."""
    n, count = extra.shape
    ends = np.repeat(rows.indptr[1:].astype(np.intp), count)
    values = np.insert(rows.values, ends, extra.ravel())
    indices = np.insert(rows.indices, ends, np.tile(width + np.arange(count), n))
    indptr = rows.indptr.astype(np.intp) + count * np.arange(n + 1)
    return SparseDesign(values, indices, indptr, width + count).block(0, n)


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
