"""Many fits from one inverse.

Take a base partition of the rows into a free set F and the rest N, and let g = A beta + b, where
A = K + diag(ridge). One symmetric matrix T then gives what is unknown from what is known:

    (beta_F, -g_N) = T (g_F, beta_N).

With every row free, T is the inverse Gram matrix with the intercept eliminated, and T y is the
interpolator. Another fit differs from the base in a few rows D: those held out, and those that
have changed sides. Swapping their known and unknown is a |D| x |D| solve with T_DD, so a block
pivot costs |D|^3 / 6 + |D| n, and every fold, left-out row and relabelling shares one T.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from ..machine.arrays import Array
from ..machine.compiled import kernel
from ..machine.threads import blas_threads

MOST_PIVOTS = 12
ZERO, FREE, FULL = 0, 1, 2  # where a row's alpha is


class Tableau(NamedTuple):
    T: Array
    sides: Array  # the base partition


def tableau(K: Array, ridge: Array, sides: Array, fit_intercept: bool) -> Tableau | None:
    """None if the free rows are too nearly dependent for T to be accurate."""
    free, fixed = np.flatnonzero(sides == FREE), np.flatnonzero(sides != FREE)
    if len(free) < 2:
        return None
    A = K + np.diag(ridge) + fit_intercept * K.trace() / len(K)  # see `face.Dual`
    block, coupling = A[np.ix_(free, free)], A[np.ix_(free, fixed)]
    with blas_threads(len(K) ** 3):
        R, failed = scipy.linalg.lapack.dpotrf(block)
        if failed or not scipy.linalg.lapack.dpocon(R, abs(block).sum(axis=0).max())[0] > 1e-9:
            return None
        H = scipy.linalg.lapack.dpotri(R)[0]
        H += np.triu(H, 1).T
        G = H @ coupling
        S = A[np.ix_(fixed, fixed)] - coupling.T @ G
    if fit_intercept:
        ones, excess = H.sum(axis=0), G.sum(axis=0) - 1
        total = ones.sum()
        H -= np.outer(ones, ones / total)
        G -= np.outer(ones, excess / total)
        S += np.outer(excess, excess / total)
    T = np.empty_like(A)
    T[np.ix_(free, free)], T[np.ix_(fixed, fixed)] = H, -S
    T[np.ix_(free, fixed)], T[np.ix_(fixed, free)] = -G, -G.T
    return Tableau(T, sides)


@kernel
def _add_row(row: Array, factor: float, out: Array) -> None:
    for j in range(len(out)):
        out[j] += factor * row[j]


@kernel
def _swap(T: Array, rows: Array, step: Array, work: Array) -> None:
    """Solve T[rows, rows] x = step in place. It is quasi-definite, and so needs no pivoting."""
    m = len(rows)
    for p in range(m):
        source, target = T[rows[p]], work[p]
        for q in range(p, m):
            target[q] = source[rows[q]]
        target[m] = step[p]
    for p in range(m):
        pivot, inverse = work[p], 1 / work[p, p]
        for q in range(p + 1, m):
            factor, later, target = pivot[q] * inverse, pivot[q : m + 1], work[q, q : m + 1]
            for j in range(len(target)):
                target[j] -= factor * later[j]
    for p in range(m - 1, -1, -1):
        total, later, known = work[p, m], work[p, p + 1 : m], step[p + 1 : m]
        for j in range(len(later)):
            total -= later[j] * known[j]
        step[p] = total / work[p, p]


class Scratch(NamedTuple):
    sides: Array
    rows: Array
    vectors: Array  # the known side, T times it, that with D swapped, and the swap's step
    work: Array

    @classmethod
    def for_rows(cls, n: int) -> "Scratch":
        most = min(400, 3 * n // 5)  # swapped rows, beyond which the support side is cheaper
        blank = np.zeros((4, n)), np.empty((most, most + 1))
        return cls(np.empty(n, np.int8), np.empty(n, np.uintp), *blank)


@kernel
def _pivot(base: Tableau, y: Array, upper: Array, scratch: Scratch, beta: Array) -> int:
    """Solve on the current partition, and move its misplaced rows. Returns how many, or -1."""
    T, sides, rows, vectors = base.T, scratch.sides, scratch.rows, scratch.vectors
    known, image, out, step = vectors[0], vectors[1], vectors[2], vectors[3]
    n, m = len(y), 0
    for i in range(n):
        beta[i] = y[i] * upper[i] if sides[i] == FULL else 0.0
        wanted = y[i] if base.sides[i] == FREE else beta[i]
        if wanted != known[i]:
            _add_row(T[i], wanted - known[i], image)
            known[i] = wanted
        rows[m] = i
        m += (sides[i] == FREE) != (base.sides[i] == FREE)
    if m > len(scratch.work):
        return -1
    for p in range(m):
        i = rows[p]
        step[p] = (-y[i] if sides[i] == FREE else beta[i]) - image[i]
    _swap(T, rows[:m], step, scratch.work)
    for i in range(n):
        out[i] = image[i]
    for p in range(m):
        _add_row(T[rows[p]], step[p], out)
    for p in range(m):  # now `out` holds beta on the free rows, and -g on the others
        i = rows[p]
        out[i] = step[p] if sides[i] == FREE else -known[i] - step[p]
    moved = 0
    for i in range(n):
        side, signed, top = sides[i], y[i] * out[i], upper[i]
        if_free = ZERO if signed < 0 else (FULL if signed > top else FREE)
        slack = (1 + signed) if side == ZERO else -(1 + signed)
        new = if_free if side == FREE else (FREE if (slack > 1e-11) & (top > 0) else side)
        beta[i] = out[i] if side == FREE else beta[i]
        moved += new != side
        sides[i] = new
    return moved


@kernel
def solve(base: Tableau, Y: Array, uppers: Array, scratch: Scratch, B: Array) -> None:
    """Fill each row of B with the beta for those labels and bounds, or with zeros on failure."""
    sides, related = scratch.sides, False
    for t in range(len(Y)):
        y, upper, last = Y[t], uppers[t], uppers[t - 1]
        for i in range(len(y) if related else 0):
            related &= y[i] == Y[t - 1, i]
        for i in range(len(y)):  # the last fold's partition is a better guess than the base
            side = sides[i] if related and last[i] > 0 else base.sides[i]
            sides[i] = side if upper[i] > 0 else ZERO
        moved = 1
        for _ in range(MOST_PIVOTS):
            if moved > 0:
                moved = _pivot(base, y, upper, scratch, B[t])
        related = moved == 0
        for i in range(0 if related else len(y)):
            B[t, i] = 0
