"""The Cholesky factor R of A' diag(h) A + diag(D), for a sparse A such as word counts.

Most words are rare, and their rows of R are sparse. Those come first, and leave a dense corner for
the common words. A row of R is that row of the matrix, less the products of the earlier rows of R.
Both are sums over sparse rows, so A's rows and R's are held together, and R's have a weight of -1.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.interrupts import checkpoint
from ...machine.threads import blas_threads
from .lines import Lines
from .minimum_degree import ordered

NO_ROW = -1
ROWS_BETWEEN_CHECKPOINTS = 1024


class Factor(NamedTuple):
    """Its unknowns are numbered by their places in the order of elimination."""

    # The sparse rows of R and then the rows of A, in CSR form. Each of R's starts at its diagonal.
    values: Array
    places: Array
    indptr: Array
    n_sparse: int
    corner: Array  # the rest of R


class _Queues(NamedTuple):
    """Each sparse row waits at the place of its next entry, in a linked list."""

    first: Array  # the row that heads each place's list
    following: Array  # the row behind each row
    entries: Array  # each row's next entry


@inlined
def _enqueue(factor: Factor, queues: _Queues, row: int, entry: int) -> None:
    if entry < factor.indptr[row + 1]:
        place = factor.places[entry]
        queues.entries[row] = entry
        queues.following[row] = queues.first[place]
        queues.first[place] = row


@inlined
def _sum_row(factor: Factor, queues: _Queues, weights: Array, k: int, total: Array) -> float:
    """Add row k of the weighted products to `total`. Returns A's part of its diagonal."""
    squares = 0.0
    row = queues.first[k]
    while row != NO_ROW:
        following, entry = queues.following[row], queues.entries[row]
        values = factor.values[entry : factor.indptr[row + 1]]
        places = factor.places[entry : factor.indptr[row + 1]]
        multiple = weights[row] * values[0]
        squares += max(0.0, multiple * values[0])
        for q in range(len(values)):
            total[places[q]] += multiple * values[q]
        _enqueue(factor, queues, row, entry + 1)
        row = following
    return squares


@compiled
def _factorise(
    factor: Factor, queues: _Queues, weights: Array, D: Array, damping: float, total: Array
) -> bool:
    """With the diagonal raised by the share `damping`. False if the matrix is not definite."""
    values, places, indptr, n_sparse, corner = factor
    queues.first[:] = NO_ROW
    total[:] = 0
    for row in range(n_sparse, len(weights)):
        if weights[row] != 0:
            _enqueue(factor, queues, row, indptr[row])
    for k in range(len(D)):
        if (k + 1) % ROWS_BETWEEN_CHECKPOINTS == 0:
            checkpoint()
        squares = _sum_row(factor, queues, weights, k, total)
        total[k] += D[k] + damping * squares
        if k >= n_sparse:
            source, target = total[k:], corner[k - n_sparse, k - n_sparse :]
            for q in range(len(source)):
                target[q] = source[q]
                source[q] = 0
            continue
        if not total[k] > 0:
            return False
        root = math.sqrt(total[k])
        for entry in range(indptr[k], indptr[k + 1]):
            values[entry] = total[places[entry]] / root
            total[places[entry]] = 0
        _enqueue(factor, queues, k, indptr[k] + 1)
    return blas.factorise(corner, len(corner))


@inlined
def _row(factor: Factor, k: int) -> tuple[float, Array, Array]:
    """A sparse row of R: its diagonal, and its other entries' values and places."""
    start, stop = factor.indptr[k], factor.indptr[k + 1]
    return factor.values[start], factor.values[start + 1 : stop], factor.places[start + 1 : stop]


@compiled
def solve_in_place(factor: Factor, x: Array) -> None:
    for k in range(factor.n_sparse):
        diagonal, values, places = _row(factor, k)
        known = x[k] / diagonal
        x[k] = known
        for q in range(len(values)):
            x[places[q]] -= known * values[q]
    blas.solve_factored(factor.corner, len(factor.corner), x[factor.n_sparse :])
    for k in range(factor.n_sparse - 1, -1, -1):
        diagonal, values, places = _row(factor, k)
        rest = x[k]
        for q in range(len(values)):
            rest -= values[q] * x[places[q]]
        x[k] = rest / diagonal


@inlined
def _rotation(diagonal: float, carried: float) -> tuple[float, float, float]:
    """The new diagonal, the cosine and the sine that fold a carried entry into a row."""
    if diagonal == math.inf:  # the row is dropped already
        return diagonal, 1.0, 0.0
    if carried == math.inf:  # this is the row to drop, which changes places with the carried one
        return carried, 0.0, 1.0
    length = math.sqrt(diagonal * diagonal + carried * carried)
    return length, diagonal / length, carried / length


@compiled
def drop(factor: Factor, place: int, carried: Array) -> None:
    """Hold an unknown at 0 from now on, by adding infinity to its diagonal.

    That is an update of rank one, by Givens rotations, which fills no new entry of R.
    """
    n_sparse, corner = factor.n_sparse, factor.corner
    carried[:] = 0
    carried[place] = math.inf
    for k in range(place, n_sparse):
        if carried[k] != 0:
            diagonal, values, places = _row(factor, k)
            factor.values[factor.indptr[k]], cosine, sine = _rotation(diagonal, carried[k])
            for q in range(len(values)):
                own, other = values[q], carried[places[q]]
                values[q] = cosine * own + sine * other
                carried[places[q]] = cosine * other - sine * own
    for k in range(len(corner)):
        if carried[n_sparse + k] != 0:
            corner[k, k], cosine, sine = _rotation(corner[k, k], carried[n_sparse + k])
            values, rest = corner[k, k + 1 :], carried[n_sparse + k + 1 :]
            for q in range(len(values)):
                own, other = values[q], rest[q]
                values[q] = cosine * own + sine * other
                rest[q] = cosine * other - sine * own


class SparseCholesky:
    """For the rows of one A, under any h and D."""

    factor: Factor

    def __init__(self, A: Lines) -> None:
        self.order, pattern = ordered(A)
        self.n_sparse = pattern.n_lines
        self.n_dense = A.width - self.n_sparse
        self.rows = pattern.followed_by(A).transposed().transposed(self.order)

    def factorise(self, h: Array, D: Array) -> None:
        """The diagonal is raised by as little as rounding makes necessary."""
        values, places, indptr, m = self.rows
        corner = np.empty((self.n_dense, self.n_dense))
        self.factor = Factor(values, places, indptr, self.n_sparse, corner)
        queues = _Queues(np.empty(m, np.intp), *np.empty((2, self.rows.n_lines), np.intp))
        weights = np.concatenate([np.full(self.n_sparse, -1.0), h])
        damping = blas.LEAST_DAMPING
        with blas_threads(blas.cholesky_flops(self.n_dense)):
            for _ in range(blas.ATTEMPTS):
                if _factorise(self.factor, queues, weights, D[self.order], damping, np.empty(m)):
                    return
                damping *= blas.DAMPING_GROWTH

    def solve(self, rhs: Array) -> Array:
        in_order = rhs[self.order]
        solve_in_place(self.factor, in_order)
        solution = np.empty(len(rhs))
        solution[self.order] = in_order
        return solution
