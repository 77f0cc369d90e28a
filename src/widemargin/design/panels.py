"""Compiled products of dense rows, through panels that are centred, scaled and sized for cache."""

import math

from ..machine.arrays import Array
from ..machine.blas import add_column_products
from ..machine.compiled import MANY_REGISTERS, compiled, inlined
from .rows import DenseRows, entry, line

TILE_ROWS = 4 if MANY_REGISTERS else 3


@inlined
def _copy_row(rows: DenseRows, i: int, first: int, last: int, factor: float, out: Array) -> None:
    part = DenseRows(rows.values, rows.chosen, rows.centre[first:last], rows.scale[first:last])
    values = line(rows, i)[0][first:last]
    for j in range(len(values)):
        out[j] = factor * entry(part, values[j], j)


@compiled
def fill(rows: DenseRows, n: int, first: int, last: int, out: Array) -> None:
    """Copy columns first to last into out, and clear any columns that are left over."""
    for i in range(n):
        _copy_row(rows, i, first, last, 1.0, out[i])
        for j in range(last - first, out.shape[1]):
            out[i, j] = 0


@compiled
def combine(rows: DenseRows, first: int, last: int, B: Array, out: Array) -> None:
    """Columns first to last of B X, a strip at a time, so that X is read once for all of B."""
    for left in range(first, last, 384):
        right = min(left + 384, last)
        part = DenseRows(rows.values, rows.chosen, rows.centre[left:right], rows.scale[left:right])
        for i in range(B.shape[1]):
            values = line(rows, i)[0][left:right]
            for k in range(len(B)):
                factor, total = B[k, i], out[k, left:right]
                for j in range(len(values) if factor != 0 else 0):
                    total[j] += factor * entry(part, values[j], j)


@compiled
def moments(
    rows: DenseRows, start: int, stop: int, weights: Array, panel: Array, out: Array
) -> None:
    """Add [X 1]' diag(weights) [X 1] to the upper triangle of out."""
    d = len(out) - 1
    for sign in (1.0, -1.0):
        held = 0
        for i in range(stop - start):
            if sign * weights[start + i] > 0:
                root = math.sqrt(sign * weights[start + i])
                _copy_row(rows, i, 0, d, root, panel[held])
                panel[held, d] = root
                held += 1
            if held == len(panel) or (held and i == stop - start - 1):
                add_column_products(panel[:held], sign, out)
                held = 0


@inlined
def _four(A: Array, i: int, first: int, last: int) -> tuple[Array, Array, Array, Array]:
    """Part of rows i to i + 3. The last row stands in for any beyond the end."""
    top = len(A) - 1
    second, third, fourth = min(i + 1, top), min(i + 2, top), min(i + 3, top)
    return A[i][first:last], A[second][first:last], A[third][first:last], A[fourth][first:last]


@compiled
def add_tiles(A: Array, B: Array, first: int, last: int, upper_only: bool, out: Array) -> None:
    """Add A B', over columns first to last, to out, in tiles that fit the registers.

    BLAS repacks both matrices before it multiplies them, which for few rows costs more than
    the multiplication does.
    """
    m, n = len(A), len(B)
    for i in range(0, m, TILE_ROWS):
        a0, a1, a2, a3 = _four(A, i, first, last)
        for j in range(i if upper_only else 0, n, 4):
            b0, b1, b2, b3 = _four(B, j, first, last)
            p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = r0 = r1 = r2 = r3 = s0 = s1 = s2 = s3 = 0.0
            for k in range(len(a0)):
                p, q, r, s = a0[k], a1[k], a2[k], a3[k]
                c = b0[k]
                p0, q0, r0, s0 = p0 + p * c, q0 + q * c, r0 + r * c, s0 + s * c
                c = b1[k]
                p1, q1, r1, s1 = p1 + p * c, q1 + q * c, r1 + r * c, s1 + s * c
                c = b2[k]
                p2, q2, r2, s2 = p2 + p * c, q2 + q * c, r2 + r * c, s2 + s * c
                c = b3[k]
                p3, q3, r3, s3 = p3 + p * c, q3 + q * c, r3 + r * c, s3 + s * c
            if TILE_ROWS == 3:  # which lets the compiler drop the fourth row's sums
                s0 = s1 = s2 = s3 = 0.0
            tile = (p0, p1, p2, p3, q0, q1, q2, q3, r0, r1, r2, r3, s0, s1, s2, s3)
            for down in range(min(TILE_ROWS, m - i)):
                for across in range(min(4, n - j)):
                    out[i + down, j + across] += tile[4 * down + across]
