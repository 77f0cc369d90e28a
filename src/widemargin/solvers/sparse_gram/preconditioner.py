"""An approximate inverse of K + diag(ridge), for sparse rows such as word counts.

Two things slow conjugate gradients there. A few heavy columns U, the common words, give K large
eigenvalues. And rows that nearly repeat each other, as quotations do, give it small ones. So K is
split into U U', which Woodbury's identity handles exactly, and the light columns' share. That is
inverted as G'G, where G takes from each row what its nearest earlier rows explain (Vecchia, 1988).

On 6,200 rows of 20 Newsgroups, 8 digits take 2,700 iterations under the diagonal alone, 370 with
U, and under 80 with G too.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ...design import Design
from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.threads import checkpoint
from ..cholesky import Cholesky

# A column's load is its sum of squares over rows of length 1: about the eigenvalue that it adds.
HEAVY_LOAD = 3
MOST_HEAVY = 400  # columns. More save few iterations, and their matrix costs the square
LEAST_LIGHT = 1e-6  # of a row's heavy squares, added to its light ones so that G stays bounded
RARE_COUNT = 20  # of rows that use a column. Near repeats are looked for in such columns alone
NEIGHBOURS = 4
LEAST_COSINE = 0.02  # from the rare columns, that makes a row a neighbour
BAND_ROWS = 2048  # of G U, that are made dense at a time


class _Csr(NamedTuple):
    values: Array
    columns: Array
    edges: Array

    @classmethod
    def of(cls, matrix: Any) -> "_Csr":
        return cls(matrix.data, matrix.indices.astype(np.uintp), matrix.indptr.astype(np.intp))


@compiled
def _nearest_earlier(cosines: _Csr, neighbours: Array, nearness: Array) -> None:
    """Fill each row of `neighbours`, which comes holding its own number. `nearness` is scratch."""
    for i in range(len(neighbours)):
        for place in range(NEIGHBOURS):
            nearness[place] = LEAST_COSINE
        weakest = 0
        for p in range(cosines.edges[i], cosines.edges[i + 1]):
            other, cosine = np.intp(cosines.columns[p]), abs(cosines.values[p])
            if other < i and cosine > nearness[weakest]:
                neighbours[i, weakest] = other
                nearness[weakest] = cosine
                for place in range(NEIGHBOURS):
                    if nearness[place] < nearness[weakest]:
                        weakest = place


@inlined
def _fill_block(light: _Csr, diagonal: Array, rows: Array, spread: Array, K: Array) -> None:
    """The upper triangle of these rows' Gram matrix. A row that is listed again is left out.

    `spread` is scratch with a zero for each column.
    """
    values, columns, edges = light
    own = rows[-1]
    for a in range(len(rows)):
        for b in range(a, len(rows)):
            K[a, b] = 0.0
        K[a, a] = diagonal[rows[a]]
        if rows[a] == own:
            continue
        for p in range(edges[rows[a]], edges[rows[a] + 1]):
            spread[columns[p]] = values[p]
        for b in range(a + 1, len(rows)):
            if rows[b] != own or b == len(rows) - 1:
                product = 0.0
                for p in range(edges[rows[b]], edges[rows[b] + 1]):
                    product += values[p] * spread[columns[p]]
                K[a, b] = product
        for p in range(edges[rows[a]], edges[rows[a] + 1]):
            spread[columns[p]] = 0.0


@compiled
def _regress(
    light: _Csr, diagonal: Array, neighbours: Array, spread: Array, R: Array, G: Array
) -> None:
    """Set G's entries, which come as zeros. Each row of `neighbours` ends in the row itself."""
    size = NEIGHBOURS + 1
    for i in range(len(neighbours)):
        _fill_block(light, diagonal, neighbours[i], spread, R)
        if blas.factorise(R, size):
            G[i, -1] = 1.0
            blas.solve_backward(R, size, G[i])
        else:
            G[i, -1] = 1 / math.sqrt(diagonal[i])


def _whitening(light: Any, diagonal: Array) -> Any:
    """G, for the matrix that has the rows' products off its diagonal."""
    m, width = light.shape
    counts = np.bincount(light.indices, minlength=width)
    rare = light[:, np.flatnonzero((counts > 1) & (counts <= RARE_COUNT))]
    rare.data /= np.repeat(np.sqrt(diagonal), np.diff(rare.indptr))
    checkpoint()
    size = NEIGHBOURS + 1
    neighbours = np.repeat(np.arange(m), size).reshape(m, size)
    _nearest_earlier(_Csr.of(rare @ rare.T), neighbours, np.empty(NEIGHBOURS))
    G = np.zeros((m, size))
    _regress(_Csr.of(light), diagonal, neighbours, np.zeros(width), np.empty((size, size)), G)
    return sp.csr_array((G.ravel(), neighbours.ravel(), size * np.arange(m + 1)), shape=(m, m))


def _heavy_columns(squares: Any, ridge: Array) -> Array:
    """A mask. The loads are taken again on the light columns' lengths, which are what G sees."""
    is_heavy = np.zeros(squares.shape[1], bool)
    for _ in range(2):
        lengths = squares @ np.where(is_heavy, LEAST_LIGHT, 1.0) + ridge
        loads = (1 / lengths) @ squares
        candidates = np.flatnonzero(loads > HEAVY_LOAD)
        is_heavy[:] = False
        is_heavy[candidates[np.argsort(-loads[candidates])[:MOST_HEAVY]]] = True
    return is_heavy


class Preconditioner:
    def __init__(self, rows: Design, ridge: Array) -> None:
        """The ridge must be positive."""
        X = rows.sparse_part()
        squares = sp.csr_array((X.data**2, X.indices, X.indptr), shape=X.shape)
        is_heavy = _heavy_columns(squares, ridge)
        diagonal = squares @ np.where(is_heavy, LEAST_LIGHT, 1.0) + ridge
        self.U = X[:, np.flatnonzero(is_heavy)]
        self.G = _whitening(X[:, np.flatnonzero(~is_heavy)], diagonal)
        self._transposes = self.U.T, self.G.T

        heavy = self.U.shape[1]
        moments = np.zeros((heavy, heavy))
        for top in range(0, X.shape[0] if heavy else 0, BAND_ROWS):
            checkpoint()
            band = (self.G[top : top + BAND_ROWS] @ self.U).toarray()
            blas.add_column_products(band, 1.0, moments)
        self.capacitance = Cholesky(rows, moments, np.ones(heavy))  # Woodbury's I + U'G'G U

    def times(self, residual: Array) -> Array:
        U_transposed, G_transposed = self._transposes
        if_all_light = G_transposed @ (self.G @ residual)
        heavy_weights = self.capacitance.solve(U_transposed @ if_all_light)
        return G_transposed @ (self.G @ (residual - self.U @ heavy_weights))
