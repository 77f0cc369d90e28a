"""A copy of X in float32, for the products within a Newton step. They take half the time.

A step need not be exact, since the next gradient comes from X itself.
"""

from typing import Any

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.threads import shares, spread

LEAST_STORED = 2**16  # below this the calls cost more than the arithmetic
LEAST_SPARSE_VECTORS = 16  # with fewer, the design's own loop over the vectors is as quick
NEGLIGIBLE = 1e-20  # of the vectors' length. Smaller entries could underflow, which is slow
MULTIPLICATIONS_PER_READ = 8  # that take as long as one entry takes to come from memory
ENTRIES_AT_ONCE = 2**18  # that pass through float64 as X is copied


@compiled
def _round(V: Array, length: np.float64, out: Array) -> None:
    for c in range(len(V)):
        for j in range(V.shape[1]):
            value = V[c, j] * (1 / length)
            out[c, j] = value if abs(value) > NEGLIGIBLE else 0.0


def _in_range(V: Array) -> tuple[Array, np.float64]:
    """V over its length, in float32; and that length."""
    length = np.float64(np.linalg.norm(V) or 1)
    rounded = np.empty(V.shape, np.float32)
    _round(V, length, rounded)
    return rounded, length


def _dense_copy(design: Design) -> Array:
    n, d = design.shape
    X = np.empty((n, d), np.float32)
    step = 1 + ENTRIES_AT_ONCE // d
    for first in range(0, n, step):
        rows = np.arange(first, min(n, first + step))
        X[rows] = design.rows(rows).panel(0, d)
    return X


class RoundedDense:
    """`dot` and `tdot` are those of a `Design`, for rows of vectors. Threads share out the rows."""

    def __init__(self, design: Design) -> None:
        self.X = _dense_copy(design)

    def _bands(self, k: int) -> list[slice]:
        work = self.X.size * (1 + k / MULTIPLICATIONS_PER_READ)
        return [slice(*share) for share in shares(len(self.X), work)]

    def dot(self, W: Array) -> Array:
        rounded, length = _in_range(W)
        out = np.empty((len(W), len(self.X)))

        def multiply(rows: slice) -> None:
            np.multiply(rounded @ self.X[rows].T, length, out=out[:, rows])

        spread(multiply, self._bands(len(W)))
        return out

    def tdot(self, B: Array) -> Array:
        rounded, length = _in_range(B)
        parts = spread(lambda rows: rounded[:, rows] @ self.X[rows], self._bands(len(B)))
        total = np.array(parts, np.float64).sum(axis=0)
        return length * total


class RoundedSparse:
    """The same. Threads share out the vectors, and a non-zero meets all of a thread's at once."""

    def __init__(self, design: Design) -> None:
        self.X = design.array().astype(np.float32)
        self.transposed = self.X.T.tocsr()

    @staticmethod
    def _times(A: Any, V: Array) -> Array:
        """V A'."""
        out = np.empty((len(V), A.shape[0]))

        def multiply(share: tuple[int, int]) -> None:
            some = slice(*share)
            rounded, length = _in_range(V[some])
            np.multiply((A @ rounded.T).T, length, out=out[some])

        spread(multiply, shares(len(V), len(V) * A.nnz))
        return out

    def dot(self, W: Array) -> Array:
        return self._times(self.X, W)

    def tdot(self, B: Array) -> Array:
        return self._times(self.transposed, B)


Multiplier = Design | RoundedDense | RoundedSparse


def quickest(design: Design, k: int) -> Multiplier:
    """For products with k vectors at a time."""
    may_copy = not design.remote and design.stored <= design.copy_limit
    if not may_copy or design.stored < LEAST_STORED:
        return design
    if design.is_dense:
        return RoundedDense(design)
    return RoundedSparse(design) if k >= LEAST_SPARSE_VECTORS else design
