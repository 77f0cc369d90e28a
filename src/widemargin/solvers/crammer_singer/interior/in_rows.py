"""The matrix of `equations`, inverted through the rows where those are fewer than the weights.

It is A - V'V. A has a block for each class: the penalty, plus each entry's curvature times x x'.
V has a row for each row of X with several curved entries: each one's curvature times x, over the
root of their total. By Woodbury's identity only A's blocks and I - V A^-1 V' need factors.
"""

import math
from typing import NamedTuple

import numpy as np

from ....machine import blas
from ....machine.arrays import Array
from ....machine.compiled import compiled, inlined
from .lists import Point, add_row, score


class RowFactors(NamedTuple):
    """The arrays with a place for each row hold only the curved ones, at their front."""

    n_rows: Array  # one element: how many rows are curved
    rows: Array
    totals: Array  # of each one's curvatures
    curvatures: Array  # (k, n)
    members: Array  # the places of those that list one class
    Z: Array  # (n, width): their rows of X, as that class's factor transforms them
    block: Array
    factors: Array  # (k width, width): those of A's blocks, one below another
    levels: Array  # an unknown for each
    correction: Array  # (k, width)

    @classmethod
    def empty(cls, n: int, k: int, width: int) -> "RowFactors":
        return cls(
            n_rows=np.zeros(1, np.intp),
            rows=np.empty(n, np.intp),
            totals=np.empty(n),
            curvatures=np.empty((k, n)),
            members=np.empty(n, np.uint32),
            Z=np.empty((n, width)),
            block=np.empty((width, width)),
            factors=np.empty((k * width, width)),
            levels=np.empty(n),
            correction=np.empty((k, width)),
        )


@compiled
def find_curved(point: Point, curvatures: Array, out: RowFactors) -> float:
    """Fill in the curved rows. Returns the largest sum of one class's curvatures."""
    k = len(point.W)
    count = 0
    for i in range(len(point.starts) - 1):
        total = 0.0
        n_curved = 0
        for e in range(point.starts[i], point.starts[i + 1]):
            total += curvatures[e]
            n_curved += curvatures[e] > 0
        if n_curved < 2:
            continue
        for c in range(k):
            out.curvatures[c, count] = 0.0
        for e in range(point.starts[i], point.starts[i + 1]):
            out.curvatures[point.classes[e], count] += curvatures[e]
        out.rows[count] = i
        out.totals[count] = total
        count += 1
    out.n_rows[0] = count
    stiffest = 0.0
    for c in range(k):
        total = 0.0
        for place in range(count):
            total += out.curvatures[c, place]
        stiffest = max(stiffest, total)
    return stiffest


@inlined
def _factorise_class(X: Array, c: int, diagonal: Array, out: RowFactors) -> int:
    """Factor its block, and leave its part of V R^-1 in Z. Returns how many rows that has."""
    width = X.shape[1]
    size = 0
    for place in range(out.n_rows[0]):
        if out.curvatures[c, place] > 0:
            root = math.sqrt(out.curvatures[c, place])
            x, z = X[out.rows[place]], out.Z[size]
            for j in range(width):
                z[j] = root * x[j]
            out.members[size] = place
            size += 1
    Z, factor = out.Z[:size], out.factors[c * width : (c + 1) * width]
    blas.column_products(Z, out.block)
    blas.factorise_sum(out.block, 1.0, width, diagonal[c * width :], factor)
    blas.solve_rows_forward(factor, Z)
    for member in range(size):
        place = out.members[member]
        root = math.sqrt(out.curvatures[c, place] / out.totals[place])
        for j in range(width):
            Z[member, j] *= root
    return size


@compiled
def factorise(X: Array, diagonal: Array, out: RowFactors, M: Array, R: Array) -> None:
    """After `find_curved`. `diagonal` is added to A. R gets the rows' factor. M is scratch."""
    count = out.n_rows[0]
    for place in range(count):
        for other in range(count):
            M[place, other] = 0.0
        M[place, place] = 1.0
        out.levels[place] = 0.0  # it stands in for a diagonal to add
    for c in range(len(out.curvatures)):
        size = _factorise_class(X, c, diagonal, out)
        blas.row_products(out.Z[:size], R)
        for member in range(size):
            target = M[out.members[member]]
            members, products = out.members[member:size], R[member, member:size]
            for other in range(size - member):
                target[members[other]] -= products[other]
    blas.factorise_sum(M, 1.0, count, out.levels, R)


@inlined
def _solve_blocks(factors: Array, W: Array) -> None:
    k, width = W.shape
    for c in range(k):
        blas.solve_factored(factors[c * width : (c + 1) * width], width, W[c])


@compiled
def solve(X: Array, point: Point, curvatures: Array, found: RowFactors, R: Array, W: Array) -> None:
    """Overwrite the right-hand side W with the solution."""
    count, levels, correction = found.n_rows[0], found.levels, found.correction
    _solve_blocks(found.factors, W)
    for place in range(count):
        i = found.rows[place]
        total = 0.0
        for e in range(point.starts[i], point.starts[i + 1]):
            total += curvatures[e] * score(X, i, W, point.classes[e])
        levels[place] = total / math.sqrt(found.totals[place])
    blas.solve_factored(R, count, levels)

    for c in range(len(W)):
        for j in range(W.shape[1]):
            correction[c, j] = 0.0
    for place in range(count):
        i = found.rows[place]
        level = levels[place] / math.sqrt(found.totals[place])
        for e in range(point.starts[i], point.starts[i + 1]):
            add_row(X, i, curvatures[e] * level, correction, point.classes[e])
    _solve_blocks(found.factors, correction)
    for c in range(len(W)):
        for j in range(W.shape[1]):
            W[c, j] += correction[c, j]
